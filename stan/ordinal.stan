// The latent model of ordinal ratings, described in docs/model.md. A slot is one rater at one
// read. Every parameter is unconstrained, so that draws serve directly as starts and as a metric.
functions {
  #include functions/layout.stan
  #include functions/likelihood.stan
  #include functions/integration.stan
  #include functions/priors.stan
  #include functions/transforms.stan
}
data {
  // The design
  int<lower=2> categories;
  int<lower=1> raters;
  int<lower=raters> slots;
  array[slots] int<lower=1, upper=raters> slot_rater;  // in order
  array[raters] int<lower=1> rater_slots;
  int<lower=0, upper=1> has_split;
  int<lower=0, upper=1> has_item_rater;
  int<lower=0> drifts;  // slots - raters, or 0

  // Bridges, for the slots that have a p and, among them, for those that have a rate
  int<lower=0> leans;
  int<lower=0, upper=leans> rates;
  int<lower=1> bridgers;
  array[rates] int<lower=1, upper=bridgers> rate_bridger;
  matrix[rates, categories - 1] bridged_count;
  matrix[rates, categories] plain_count;

  // Priors
  real<lower=0> item_scale, item_rater_scale, rater_scale, drift_scale, cut_scale, taper_scale;
  int<lower=0, upper=1> published_priors;
  int<lower=1> lean_components;
  matrix[lean_components, 3] lean_prior;

  // Rough precisions, which set the units of the parameters and nothing else
  real<lower=0> cases_unit, split_unit, item_rater_unit, rate_error_var, lean_stretch;
  vector<lower=0>[raters] rater_items, rater_lone_share;
  vector<lower=0>[drifts] drift_error_var;

  // Terms of the likelihood: see label_probability
  int<lower=1> scores, tails, stages, nodes;
  int<lower=0> bridges;
  array[scores] int<lower=1, upper=slots> score_slot;
  vector[tails] side;
  array[2, tails] int<lower=1> tail;
  array[2, stages] int<lower=1, upper=tails> stage;
  array[3, bridges] int<lower=1> bridge;
  vector[nodes] node, node_weight;
  int<lower=1> most_reads;
  array[most_reads] int<lower=1> cells_with_read;
  array[sum(cells_with_read)] int<lower=1, upper=stages + bridges> cell_label;

  // Effects integrated out. A term is an item's pattern at one grid point. Lone items, their
  // patients' only ones, come first; the others are linked through their patients. The last
  // term is zero, and stands for the grid points that a linked item does not need.
  int<lower=0> terms, term_cells, lone_terms, lone_items;
  int<lower=0> linked_items, points, patient_points, patients, members;
  vector[terms > 0 ? scores : 0] score_z;
  array[term_cells] int<lower=1, upper=cells_with_read[1]> term_cell;
  array[terms + 1] int term_start;
  vector[terms] term_offset;
  array[lone_items + 1] int lone_start;
  vector[lone_items] lone_count;
  vector[points] grid;
  vector[patient_points] patient_grid, patient_log_weight;
  array[linked_items, points] int<lower=1, upper=terms> linked_term;
  array[members] int<lower=1, upper=linked_items> patient_item;
  array[patients + 1] int patient_start;
  vector[patients] patient_count;

  // Effects sampled. A lone item has the patient after the last.
  int<lower=0> sampled_patients, sampled_items, sampled_cells;
  array[sampled_items] int<lower=1, upper=sampled_patients + 1> item_patient;
  array[sampled_items > 0 ? scores : 0] int<lower=1, upper=sampled_items> score_item;
  array[sampled_cells > 0 ? scores : 0] int<lower=1, upper=sampled_cells> score_cell;

  int<lower=0, upper=1> show_terms;
}
transformed data {
  int has_rater = raters > 1;
  int has_drift = drifts > 0;
  int boundary_contrasts = rates > 0 ? categories - 2 : 0;
  int has_rater_boundary = boundary_contrasts > 0 && bridgers > 1;
  vector[raters] slot_weight = inv(to_vector(rater_slots));
  matrix[patient_points, points] patient_point = rep_matrix(patient_grid, points);
  matrix[patient_points, points] item_gap = rep_matrix(grid', patient_points) - patient_point;
  vector[term_cells] term_ones = ones_vector(term_cells);
  vector[lone_terms] lone_ones = ones_vector(lone_terms);
  array[lone_terms] int lone_term = linspaced_int_array(lone_terms, 1, max(1, lone_terms));
}
parameters {
  vector[categories - 1] cut_raw;
  real cases_raw;
  array[has_split] real split_raw;
  array[has_item_rater] real item_rater_raw;
  array[has_rater] real log_rater_sd;
  vector[raters - 1] rater_raw;
  array[has_drift] real log_drift_sd;
  vector[drifts] drift_raw;
  vector[leans] lean_raw;
  vector[rates] rate_level;
  vector[boundary_contrasts] rate_boundary;
  array[has_rater_boundary] real log_rater_boundary_sd;
  matrix[has_rater_boundary * (bridgers - 1), boundary_contrasts] rater_boundary_raw;
  vector[sampled_patients] patient_z;
  vector[sampled_items] item_z;
  vector[sampled_cells] cell_z;
}
transformed parameters {
  real var_item_rater = 0;
  real var_cases;
  real item_share = 1;
  real var_rater = has_rater ? exp(2 * log_rater_sd[1]) : 0;
  real var_drift = has_drift ? exp(2 * log_drift_sd[1]) : 0;
  vector[categories - 1] cut;
  vector[raters] rater_mean = zeros_vector(raters);  // over the rater's slots
  vector[slots] slot_effect;
  vector[leans] logit_lean = lean_raw + lean_stretch * (sinh(lean_raw) - lean_raw);
  vector[leans] lean = inv_logit(logit_lean);
  real cut_var;
  {
    // The likelihood is nearly normal in the log of each level's cumulative variance.
    if (has_item_rater) {
      var_item_rater = expm1(soft_positive_jacobian(item_rater_raw[1], item_rater_unit));
      jacobian += log1p(var_item_rater);
    }
    real cases_gain = soft_positive_jacobian(cases_raw, cases_unit);
    real var_total = (1 + var_item_rater) * exp(cases_gain);
    var_cases = (1 + var_item_rater) * expm1(cases_gain);
    jacobian += log(var_total);
    if (has_split) {
      real item_gain = cases_gain * soft_fraction_jacobian(split_raw[1], split_unit);
      item_share = expm1(item_gain) / expm1(cases_gain);
      jacobian += log1p(var_item_rater) + item_gain + log(cases_gain);
    }
    cut = sqrt(var_total) * cut_points_jacobian(cut_raw);
    cut_var = square(cut_scale) * (published_priors ? 1 : var_total);
    jacobian += 0.5 * (categories - 1) * log(var_total);

    // Ratings say less about a shift where cut points are few and far apart.
    real noise = 1 + sqrt(var_total) / (categories - 1);
    if (has_rater) {
      vector[raters] unit = posterior_sd(var_rater + var_drift * slot_weight,
                                         (noise + var_item_rater + var_cases * rater_lone_share)
                                         ./ rater_items);
      rater_mean = contrasts_jacobian(rater_raw, unit);
      jacobian += log(var_rater);
    }
    slot_effect = rater_mean[slot_rater];
    if (has_drift) {
      vector[drifts] unit = posterior_sd(rep_vector(var_drift, drifts), noise * drift_error_var);
      vector[drifts] drift = unit .* drift_raw;
      int before = 0;
      for (r in 1 : raters) {
        if (rater_slots[r] > 1) {
          slot_effect[(before + 1) : (before + rater_slots[r])]
            += sum_to_zero_constrain(segment(drift, before - r + 2, rater_slots[r] - 1));
        }
        before += rater_slots[r];
      }
      jacobian += sum(log(unit)) + log(var_drift) + normal_lpdf(drift | 0, sqrt(var_drift));
    }
    jacobian += sum(log1p(lean_stretch * (cosh(lean_raw) - 1)));
  }
}
model {
  target += log_variance_prior(var_cases * item_share, item_scale, published_priors);
  if (has_split) {
    target += log_variance_prior(var_cases * (1 - item_share), item_scale, published_priors);
  }
  if (has_item_rater) {
    target += log_variance_prior(var_item_rater, item_rater_scale, published_priors);
  }
  if (has_rater) {
    target += log_variance_prior(var_rater, rater_scale, published_priors);
  }
  if (has_drift) {
    target += log_variance_prior(var_drift, drift_scale, 0);
  }
  // Perfect agreement bounds no variance, and would otherwise need an endless grid.
  target += -square((var_cases + var_item_rater) / square(taper_scale));

  // Raters and cut points share one unknown origin. The paper's intercept moves the cut points.
  target += log_contrast_density(cut, rep_vector(cut_var, categories - 1));
  vector[raters + 1] around_origin = append_row(rater_mean, mean(cut));
  vector[raters + 1] origin_var = append_row(var_rater + var_drift * slot_weight + 1e-12,
                                             cut_var * (1.0 / (categories - 1) + published_priors));
  target += log_contrast_density(around_origin, origin_var);
  target += log_lean_prior(logit_lean, lean_prior);

  if (rates > 0) {
    // beta is the mean over raters of beta + gamma; the prior allows for gamma's part in it.
    real var_rater_boundary = has_rater_boundary ? exp(2 * log_rater_boundary_sd[1]) : 0;
    matrix[bridgers, categories - 1] boundary = rep_matrix(sum_to_zero_constrain(rate_boundary)',
                                                           bridgers);
    if (has_rater_boundary) {
      real unit = inv_sqrt(inv(var_rater_boundary) + inv(rate_error_var));
      boundary += unit * sum_to_zero_constrain(rater_boundary_raw);
      target += normal_lpdf(to_vector(rater_boundary_raw) | 0, sqrt(var_rater_boundary) / unit)
                + log_variance_prior(var_rater_boundary, 0.5, 0) + log(var_rater_boundary);
    }
    rate_level ~ normal(-1, 1.5);
    rate_boundary ~ normal(0, sqrt(1 + var_rater_boundary / bridgers));
    matrix[rates, categories - 1] rate = inv_logit(rep_matrix(rate_level, categories - 1)
                                                   + boundary[rate_bridger]);
    target += log_bridging(rate, lean, bridged_count, plain_count);
  }

  vector[scores] score = slot_effect[score_slot];
  if (terms > 0) {
    score += sqrt(var_cases) * score_z;
  } else {
    vector[sampled_patients + 1] patient = append_row(sqrt(1 - item_share) * patient_z, 0);
    vector[sampled_patients + 1] item_sd = append_row(rep_vector(sqrt(item_share),
                                                                 sampled_patients), 1);
    vector[sampled_items] item = patient[item_patient] + item_sd[item_patient] .* item_z;
    score += sqrt(var_cases) * item[score_item];
    if (sampled_cells > 0) {
      score += sqrt(var_item_rater) * cell_z[score_cell];
    }
    patient_z ~ std_normal();
    item_z ~ std_normal();
    cell_z ~ std_normal();
  }
  vector[nodes] shift = (has_item_rater ? sqrt(var_item_rater) : 0) * node;
  matrix[nodes, stages + bridges] probability = label_probability(score, shift, cut, lean, side,
                                                                  tail, stage, bridge);
  vector[cells_with_read[1]] log_cell = log_cell_probability(probability, node_weight, cell_label,
                                                             cells_with_read);

  if (terms == 0) {
    target += sum(log_cell);
  } else {
    vector[terms] term = exp(group_sums(log_cell, term_ones, term_cell, term_start) + term_offset);
    if (lone_items > 0) {
      target += dot_product(lone_count, log(group_sums(term, lone_ones, lone_term, lone_start)));
    }
    if (patients > 0) {
      matrix[points, linked_items] linked = rep_matrix(0, points, linked_items);
      for (i in 1 : linked_items) {
        linked[ : , i] = term[linked_term[i]];
      }
      matrix[patient_points, points] weight = item_given_patient(patient_point, item_gap,
                                                                 grid[2] - grid[1], item_share);
      matrix[patient_points, linked_items] log_item = log(weight * linked + 1e-300);
      for (i in 1 : patients) {
        int items = patient_start[i + 1] - patient_start[i];
        target += patient_count[i]
                  * log_sum_exp(log_item[ : , segment(patient_item, patient_start[i], items)]
                                * ones_vector(items) + patient_log_weight);
      }
    }
  }
}
generated quantities {
  // Each rater's own effect, which the likelihood sees only together with their drift
  vector[raters] rater_effect = rater_mean;
  if (has_rater && has_drift) {
    vector[raters + 1] var_ = append_row(var_rater + var_drift * slot_weight,
                                         cut_var / (categories - 1));
    real origin = normal_rng(precision_weighted_mean(append_row(rater_mean, mean(cut)), var_),
                             inv_sqrt(sum(inv(var_))));
    vector[raters] own = var_rater ./ head(var_, raters);
    rater_effect = to_vector(normal_rng(origin + own .* (rater_mean - origin),
                                        sqrt(var_drift * own .* slot_weight)));
  }

  // For choosing the grid, and the points of it that each item needs
  array[3] real spread = {var_cases, var_item_rater, item_share};
  vector[show_terms ? terms : 0] log_term;
  if (show_terms) {
    log_term = group_sums(log_cell_probability(label_probability(slot_effect[score_slot]
                                                                 + sqrt(var_cases) * score_z,
                                                                 sqrt(var_item_rater) * node, cut,
                                                                 lean, side, tail, stage, bridge),
                                               node_weight, cell_label, cells_with_read),
                          term_ones, term_cell, term_start);
  }
}
