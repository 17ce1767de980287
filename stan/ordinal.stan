// The latent model of ordinal ratings, described in docs/model.md. A slot is one rater at one
// read. Every parameter is unconstrained, so that draws serve directly as starts and as a metric.
functions {
  #include functions/layout.stan
  #include functions/likelihood.stan
  #include functions/integration.stan
  #include functions/effects.stan
  #include functions/priors.stan
  #include functions/transforms.stan
}
data {
  // The design. A profile is a distinct row of covariates.
  int<lower=2> categories;
  int<lower=1> raters, slots, profiles;
  array[slots] int<lower=1, upper=raters> slot_rater;  // in order
  array[raters] int<lower=1> rater_slots;
  int<lower=0, upper=1> has_split, has_item_rater, has_drift, by_rater, own_widths, by_item;
  int<lower=0> covariates, lean_covariates;
  matrix[profiles, covariates] design;
  matrix[covariates, covariates] covariate_covariance;
  vector[categories - 1] boundary_weight;

  // Bridges, for the slots that have a p and, among them, for those that have a rate.
  // A slot's p is one lean, or under by_item one for each of its ratings.
  int<lower=0> lean_slots, rates, leans, reports;
  int<lower=1> bridgers;
  array[rates] int<lower=1, upper=bridgers> rate_bridger;
  array[by_item * leans] int<lower=1> lean_slot, lean_item;
  matrix[by_item * leans, lean_covariates] lean_profile;
  array[3, reports] int<lower=1> report;
  vector[reports] report_bridged, report_count;

  // Priors
  real<lower=0> item_scale, item_rater_scale, rater_scale, drift_scale, cut_scale, taper_scale;
  real<lower=0> covariate_scale, shape_scale;
  int<lower=0, upper=1> published_priors;
  int<lower=1> lean_components;
  matrix[lean_components, 3] lean_prior;

  // Rough precisions, which set the units of the parameters and nothing else
  real<lower=0> cases_unit, split_unit, item_rater_unit, sparsity, rate_error_var, lean_stretch;
  vector<lower=0>[raters] rater_items, rater_lone_share, noise_error_var;
  matrix<lower=0>[raters, own_widths ? categories %/% 2 : categories - 2] gap_error_var;
  vector<lower=0>[slots] width_error_var;
  vector<lower=0>[has_drift * (slots - raters)] drift_error_var;

  // Terms of the likelihood: see label_probability and log_cell_probability
  int<lower=1> scores, tails, stages, nodes, most_reads;
  int<lower=0> bridges;
  array[scores] int<lower=1> score_slot, score_profile;
  array[3, tails] int<lower=1> tail_area;
  array[2, stages] int<lower=1, upper=tails> stage;
  array[3, bridges] int<lower=1> bridge;
  vector[nodes] node, node_weight;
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
  matrix[linked_items, covariates] item_profile;
  array[members] int<lower=1, upper=linked_items> patient_item;
  array[patients + 1] int patient_start;
  vector[patients] patient_count;

  // Effects sampled
  int<lower=0> sampled_patients, sampled_items, sampled_cells;
  array[sampled_items] int<lower=1, upper=sampled_patients + 1> item_patient;
  array[sampled_items > 0 ? scores : 0] int<lower=1, upper=sampled_items> score_item;
  array[sampled_cells > 0 ? scores : 0] int<lower=1, upper=sampled_cells> score_cell;

  // What to generate from given draws
  int<lower=0, upper=1> show_terms, show_patients, show_stages;
}
transformed data {
  int has_rater = raters > 1;
  int drifts = has_drift * (slots - raters);
  int gaps = has_rater * (by_rater || own_widths) * cols(gap_error_var);
  int cutters = own_widths ? slots : by_rater ? raters : 1;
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
  vector[covariates] covariate_raw;
  array[has_rater] real log_rater_sd;
  vector[raters - 1] rater_raw;
  array[has_drift] real log_drift_sd;
  vector[drifts] drift_raw;
  array[by_rater] real log_noise_sd;
  vector[by_rater * (raters - 1)] noise_raw;
  array[gaps > 0] real log_gap_sd;
  matrix[raters - 1, gaps] gap_raw;
  array[own_widths] real log_width_sd;
  vector[own_widths * (slots - 1)] width_raw;
  vector[lean_slots] lean_raw;
  vector[rates] rate_level;
  vector[boundary_contrasts] rate_boundary;
  array[has_rater_boundary] real log_rater_boundary_sd;
  matrix[has_rater_boundary * (bridgers - 1), boundary_contrasts] rater_boundary_raw;
  vector[by_item * lean_covariates] lean_effect;
  array[by_item] real log_lean_item_sd;
  array[by_item * has_split] real log_lean_patient_sd;
  vector[by_item * sampled_patients] lean_patient_z;
  vector[by_item * sampled_items] lean_item_z;
  vector[sampled_patients] patient_z;
  vector[sampled_items] item_z;
  vector[sampled_cells] cell_z;
}
transformed parameters {
  real var_item_rater = 0;
  real var_cases;
  real item_share = 1;
  real var_rater = variance_jacobian(log_rater_sd);
  real var_drift = variance_jacobian(log_drift_sd);
  real var_log_noise = variance_jacobian(log_noise_sd);
  real var_log_gap = variance_jacobian(log_gap_sd);
  real var_log_width = variance_jacobian(log_width_sd);
  real var_rater_boundary = variance_jacobian(log_rater_boundary_sd);
  real var_lean_item = variance_jacobian(log_lean_item_sd);
  real var_lean_patient = variance_jacobian(log_lean_patient_sd);
  real var_score;  // of one rater's scores, given the covariates
  real cut_var;  // of the cut points' prior
  vector[covariates] effect;
  vector[categories - 1] cut;
  vector[raters] rater_mean = zeros_vector(raters);  // over the rater's slots
  vector[drifts] drift;
  vector[slots] slot_effect;
  vector[cutters] log_noise = zeros_vector(cutters);
  matrix[raters, gaps] log_gap;
  vector[own_widths * slots] log_width;
  matrix[categories - 1, cutters] rater_cut;
  vector[lean_slots] logit_lean = lean_raw + lean_stretch * (sinh(lean_raw) - lean_raw);
  matrix[rates, categories - 1] rate;
  {
    // The likelihood is nearly normal in the log of each level's cumulative variance.
    if (has_item_rater) {
      var_item_rater = expm1(soft_positive_jacobian(item_rater_raw[1], item_rater_unit));
      jacobian += log1p(var_item_rater);
    }
    real cases_gain = soft_positive_jacobian(cases_raw, cases_unit);
    var_cases = (1 + var_item_rater) * expm1(cases_gain);
    var_score = 1 + var_item_rater + var_cases;
    jacobian += log(var_score);
    if (has_split) {
      real item_gain = cases_gain * soft_fraction_jacobian(split_raw[1], split_unit);
      item_share = expm1(item_gain) / expm1(cases_gain);
      jacobian += log1p(var_item_rater) + item_gain + log(cases_gain);
    }

    // Effects and cut points grow with the scores' spread, so they are measured in it.
    effect = sqrt(var_score) * covariate_raw;
    real var_total = var_score;
    if (covariates > 0) {
      var_total += quad_form(covariate_covariance, effect);
    }
    cut = sqrt(var_total) * cut_points_jacobian(cut_raw);
    cut_var = square(cut_scale) * (published_priors ? 1 : var_total);
    jacobian += 0.5 * (covariates * log(var_score) + (categories - 1) * log(var_total));

    // Ratings say less about a shift where cut points are few and far apart.
    real error_var = 1 + sparsity * sqrt(var_total);
    if (has_rater) {
      rater_mean = contrasts_jacobian(rater_raw, var_rater + var_drift * slot_weight,
                                      (error_var + var_item_rater + var_cases * rater_lone_share)
                                      ./ rater_items);
    }
    slot_effect = rater_mean[slot_rater];
    if (has_drift) {
      vector[drifts] unit = posterior_sd(rep_vector(var_drift, drifts), error_var * drift_error_var);
      drift = unit .* drift_raw;
      jacobian += sum(log(unit));
      slot_effect += slot_drift(drift, rater_slots);
    }

    rater_cut = rep_matrix(cut, cutters);
    for (k in 1 : gaps) {
      log_gap[ : , k] = centred_jacobian(gap_raw[ : , k], var_log_gap, gap_error_var[ : , k]);
    }
    if (by_rater) {
      log_noise = centred_jacobian(noise_raw, var_log_noise, error_var * noise_error_var);
      for (r in 1 : (gaps > 0) * raters) {
        rater_cut[ : , r] = stretched(cut, log_gap[r], boundary_weight);
      }
    }
    if (own_widths) {
      log_width = centred_jacobian(width_raw, var_log_width, width_error_var);
      for (s in 1 : slots) {
        vector[categories %/% 2] own = rep_vector(log_width[s], categories %/% 2);
        if (gaps > 0) {
          own += log_gap[slot_rater[s]]';
        }
        rater_cut[ : , s] = widened(cut, own);
      }
    }

    jacobian += sum(log1p(lean_stretch * (cosh(lean_raw) - 1)));
    if (rates > 0) {
      matrix[bridgers, categories - 1] boundary = rep_matrix(sum_to_zero_constrain(rate_boundary)',
                                                             bridgers);
      if (has_rater_boundary) {
        boundary += inv_sqrt(inv(var_rater_boundary) + inv(rate_error_var))
                    * sum_to_zero_constrain(rater_boundary_raw);
      }
      rate = inv_logit(rep_matrix(rate_level, categories - 1) + boundary[rate_bridger]);
    }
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
    drift ~ normal(0, sqrt(var_drift));
  }
  // Perfect agreement bounds no variance, and would otherwise need an endless grid.
  target += -square((var_cases + var_item_rater) / square(taper_scale));
  effect ~ normal(0, covariate_scale * (published_priors ? 1 : sqrt(var_score)));

  // Raters and cut points share one unknown origin. The paper's intercept moves the cut points.
  vector[raters + 1] around_origin = append_row(rater_mean, mean(cut));
  vector[raters + 1] origin_var = append_row(var_rater + var_drift * slot_weight + 1e-12,
                                             cut_var * (1.0 / (categories - 1) + published_priors));
  target += log_contrast_density(around_origin, origin_var);
  target += log_contrast_density(cut, rep_vector(cut_var, categories - 1));

  if (by_rater) {
    target += log_variance_prior(var_log_noise, shape_scale, 0)
              + log_centred_density(log_noise, raters - 1, var_log_noise);
  }
  if (gaps > 0) {
    target += log_variance_prior(var_log_gap, shape_scale, 0)
              + log_centred_density(to_vector(log_gap), (raters - 1) * gaps, var_log_gap);
  }
  if (own_widths) {
    target += log_variance_prior(var_log_width, 1, 0)
              + log_centred_density(log_width, slots - 1, var_log_width);
  }

  target += log_lean_prior(logit_lean, lean_prior);
  vector[leans] lean;
  if (by_item) {
    real var_lean = var_lean_patient + var_lean_item;
    vector[sampled_items] of_item = case_effects(lean_patient_z, lean_item_z, item_patient,
                                                 var_lean_item / var_lean);
    vector[leans] logit_p = logit_lean[lean_slot] + sqrt(var_lean) * of_item[lean_item];
    if (lean_covariates > 0) {
      logit_p += lean_profile * lean_effect;
    }
    lean = inv_logit(logit_p);
    target += log_variance_prior(var_lean_item, 1, 0);
    if (has_split) {
      target += log_variance_prior(var_lean_patient, 1, 0);
    }
    lean_effect ~ normal(0, 1.5);
    lean_patient_z ~ std_normal();
    lean_item_z ~ std_normal();
  } else {
    lean = inv_logit(logit_lean);
  }
  if (rates > 0) {
    // rate_boundary is the mean over raters of beta + gamma, and its prior allows for gamma.
    rate_level ~ normal(-1, 1.5);
    rate_boundary ~ normal(0, sqrt(1 + var_rater_boundary / bridgers));
    if (has_rater_boundary) {
      target += log_variance_prior(var_rater_boundary, 0.5, 0);
      to_vector(rater_boundary_raw) ~ normal(0, sqrt(1 + var_rater_boundary / rate_error_var));
    }
    target += dot_product(report_count, log_bridging(rate, lean, report, report_bridged));
  }

  vector[scores] score = slot_effect[score_slot];
  if (covariates > 0) {
    score += (design * effect)[score_profile];
  }
  if (terms > 0) {
    score += sqrt(var_cases) * score_z;
  } else {
    vector[sampled_items] of_item = case_effects(patient_z, item_z, item_patient, item_share);
    score += (sqrt(var_cases) * of_item)[score_item];
    if (sampled_cells > 0) {
      score += (sqrt(var_item_rater) * cell_z)[score_cell];
    }
    patient_z ~ std_normal();
    item_z ~ std_normal();
    cell_z ~ std_normal();
  }
  vector[nodes] shift = (has_item_rater ? sqrt(var_item_rater) : 0) * node;
  vector[num_elements(rater_cut)] all_cuts = to_vector(rater_cut);
  vector[cutters] noise = exp(log_noise);
  matrix[nodes, stages + bridges] probability = label_probability(score, shift, all_cuts, noise,
                                                                  lean, tail_area, stage, bridge);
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
      matrix[patient_points, points] weight = item_given_patient(patient_point, item_gap,
                                                                 grid[2] - grid[1], item_share);
      matrix[patient_points, linked_items] log_item = log(weight * on_grid(term, linked_term)
                                                          + 1e-300);
      for (i in 1 : patients) {
        int first = patient_start[i];
        int last = patient_start[i + 1] - 1;
        target += patient_count[i]
                  * log_sum_exp(log_patient_terms(log_item, patient_item[first : last],
                                                  patient_log_weight));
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
                                        sqrt(var_drift * own .* slot_weight) + 1e-12));
  }

  // For choosing the grid, and the points of it that each item needs. Precise raters need more.
  real precision = mean(exp(-2 * log_noise));
  array[3] real spread = {precision * var_cases, precision * var_item_rater, item_share};
  vector[show_terms * terms] log_term;
  // For linked items: each patient's log likelihood, and each item's stage on the panel's scale
  vector[show_patients * patients] log_patient;
  vector[show_patients * reports] log_report;
  matrix[categories, show_stages * members] item_stage;
  if (show_terms || show_patients || show_stages) {
    vector[scores] score = slot_effect[score_slot] + (design * effect)[score_profile]
                           + sqrt(var_cases) * score_z;
    matrix[nodes, stages + bridges] probability
      = label_probability(score, sqrt(var_item_rater) * node, to_vector(rater_cut), exp(log_noise),
                          inv_logit(logit_lean), tail_area, stage, bridge);
    vector[terms] log_items = group_sums(log_cell_probability(probability, node_weight, cell_label,
                                                              cells_with_read),
                                         term_ones, term_cell, term_start);
    if (show_terms) {
      log_term = log_items;
    } else {
      vector[terms] term = exp(log_items + term_offset);
      matrix[points, linked_items] item = on_grid(term, linked_term);
      matrix[patient_points, points] weight = item_given_patient(patient_point, item_gap,
                                                                 grid[2] - grid[1], item_share);
      matrix[patient_points, linked_items] log_item = log(weight * item + 1e-300);
      vector[categories - 1] panel_cut = rater_cut * ones_vector(cutters) / cutters
                                         - mean(rater_mean);
      for (i in 1 : patients) {
        int first = patient_start[i];
        int last = patient_start[i + 1] - 1;
        vector[patient_points] joint = log_patient_terms(log_item, patient_item[first : last],
                                                         patient_log_weight);
        if (show_patients) {
          log_patient[i] = log_sum_exp(joint);
        }
        for (m in first : (show_stages * last)) {
          int j = patient_item[m];
          vector[points] mass = (weight' * softmax(joint - log_item[ : , j])) .* item[ : , j];
          vector[points] item_score = sqrt(var_cases) * grid + item_profile[j] * effect;
          item_stage[ : , m] = interval_masses(mass, item_score, panel_cut);
        }
      }
      if (show_patients && reports > 0) {
        log_report = log_bridging(rate, inv_logit(logit_lean), report, report_bridged);
      }
    }
  }
}
