// Normal and multivariate-t models of standardised readings, with all item effects integrated out.
// Two readings of an item covary by stable[raters], plus fleeting[raters] if at the same read.
// A block holds the items that are laid out alike. Under the normal model, its rows may be any
// with the same sums of squares and products as the items' own.
functions {
  #include functions/continuous_priors.stan
}
data {
  int<lower=1> raters;
  int<lower=1> width; // of `stable` and `fleeting`
  int<lower=0> covariates;
  int<lower=0, upper=1> unstructured; // a free covariance matrix, in place of variance components
  int<lower=0, upper=1> has_patient;
  int<lower=0, upper=1> has_item_rater;
  int<lower=0, upper=1> linked;
  int<lower=0, upper=1> random_raters;
  int<lower=0, upper=1> heavy;
  int<lower=0> rereaders; // unstructured only
  array[rereaders] int<lower=1, upper=raters> rereader;

  int<lower=1> blocks;
  array[blocks] int<lower=1> block_size;
  array[blocks] int<lower=1> block_rows;
  vector<lower=1>[blocks] block_items;
  array[sum(block_size)] int<lower=1, upper=width> place_rater;
  array[sum(block_size)] int<lower=1> place_read;

  int<lower=1> cells;
  vector[cells] value;
  vector[cells] intercept;
  matrix[cells, covariates] covariate;
  array[cells] int<lower=1, upper=raters> rater;
  int<lower=0> patients; // 0 unless `has_patient` or `heavy`
  vector[patients] patient_size;
  array[patients ? sum(block_rows) : 0] int<lower=1, upper=patients> row_patient;

  int<lower=1, upper=3> prior; // of variance components: half-t, objective or conjugate
  vector[2] prior_values; // the objective prior's powers, or the gamma's shape and rate
  real covariance_df; // of an inverse-Wishart with no scatter
  real mean_prior_centre;
  real<lower=0> mean_prior_precision;
  vector[2] nu_range;

  // Rough estimates, which only shape the parameters.
  vector[raters] rough_mean;
  matrix[unstructured * raters, unstructured * raters] rough_stable;
  matrix[rereaders, rereaders] rough_fleeting;
}
transformed data {
  int structured = 1 - unstructured;
  int rows_in_all = sum(block_rows);
  real items = sum(block_items);
  real readings = dot_product(block_items, to_vector(block_size));
  real units = has_patient ? patients : items;
  array[blocks] matrix[max(block_size), max(block_size)] same_read;
  {
    int place = 0;
    for (b in 1 : blocks) {
      for (i in 1 : block_size[b]) {
        for (j in 1 : block_size[b]) {
          same_read[b, i, j] = place_read[place + i] == place_read[place + j];
        }
      }
      place += block_size[b];
    }
  }
}
parameters {
  vector[raters] mean_z;
  matrix[raters, covariates] slope_z;
  vector<lower=0>[has_patient] sd_patient;
  vector<lower=0>[structured] sd_item;
  vector<lower=0>[random_raters] sd_rater;
  vector<lower=0>[has_item_rater] sd_item_rater;
  vector<lower=0>[structured * linked] sd_occasion;
  vector<lower=0>[unstructured ? rereaders * (1 - linked) : 1] sd_error;
  array[unstructured] cholesky_factor_cov[raters] stable_z;
  array[unstructured * linked] cholesky_factor_cov[max(1, rereaders)] fleeting_z;
  vector<lower=nu_range[1], upper=nu_range[2]>[heavy] nu;
}
transformed parameters {
  vector[raters] rater_mean;
  matrix[raters, covariates] slope;
  matrix[unstructured * raters, unstructured * raters] cov;
  matrix[unstructured * raters, unstructured * raters] error_cov;
  real log_root = 0; // half the log determinant of the covariance of the raters' means
  if (unstructured) {
    cov = tcrossprod(rough_stable * stable_z[1]);
    error_cov = rep_matrix(0, raters, raters);
    if (rereaders) {
      error_cov[rereader, rereader] = linked ? tcrossprod(rough_fleeting * fleeting_z[1])
                                      : diag_matrix(square(sd_error));
    }
    matrix[raters, raters] root = cholesky_decompose((cov + error_cov * (items * raters / readings))
                                                     / items + dot_self(sd_patient) / units);
    rater_mean = rough_mean + root * mean_z;
    if (covariates) {
      slope = root * slope_z;
    }
    log_root = sum(log(diagonal(root)));
    jacobian += (1 + covariates) * log_root;
  } else {
    // The means are measured in about their posterior SDs, so that there is no funnel.
    real noise = dot_self(sd_item_rater) / items + dot_self(sd_error) * raters / readings;
    real precision = mean_prior_precision
                     + inv(dot_self(sd_patient) / units + dot_self(sd_item) / items
                           + noise / raters);
    real kept = random_raters ? inv(1 + noise / dot_self(sd_rater)) : 1;
    rater_mean = (mean_prior_centre * mean_prior_precision / precision
                  + mean(mean_z) * sqrt(raters / precision))
                 + kept * (rough_mean - mean(rough_mean))
                 + sqrt(kept * noise) * (mean_z - mean(mean_z));
    jacobian += ((raters - 1) * log(kept * noise) - log(precision)) / 2;
  }
}
model {
  matrix[width, width] stable;
  matrix[width, width] fleeting;
  if (unstructured) {
    stable = cov;
    fleeting = error_cov;
    // The objective prior is on the covariance of the raters' means, as in the one-way model.
    target += cholesky_volume(rough_stable * stable_z[1])
              - (covariance_df + raters + 1) * log_root;
    if (rereaders) {
      // Flat on SDs near a singular `cov`. Flat on variances, it would invent item x rater effects.
      target += log_root - sum(log(diagonal(stable_z[1])));
    }
    if (linked) {
      target += separation_prior(rough_fleeting * fleeting_z[1]);
    }
    sd_error ~ student_t(3, 0, 1);
  } else {
    stable = add_diag(rep_matrix(dot_self(sd_item), width, width), dot_self(sd_item_rater));
    fleeting = add_diag(rep_matrix(dot_self(sd_occasion), width, width), dot_self(sd_error));
    if (prior == 1) {
      append_row(sd_item, sd_error) ~ student_t(3, 0, 1);
    } else if (prior == 2) {
      target += objective_prior(sd_item[1], sd_error[1], prior_values, readings / items);
    } else {
      target += conjugate_prior(append_row(sd_item, sd_error), prior_values[1], prior_values[2]);
    }
    target += -mean_prior_precision * square(mean(rater_mean) - mean_prior_centre) / 2;
  }
  append_row(sd_patient, sd_rater) ~ student_t(3, 0, 1);
  append_row(sd_item_rater, sd_occasion) ~ student_t(3, 0, 1);
  if (random_raters) {
    target += -(raters - 1) * (log(sd_rater[1]) + variance(rater_mean) / dot_self(sd_rater) / 2);
  }

  vector[cells] residual = value - intercept .* rater_mean[rater];
  if (covariates) {
    residual -= rows_dot_product(covariate, slope[rater]);
  }
  // For each row r with covariance V: r' V^-1 r, 1' V^-1 r and 1' V^-1 1.
  vector[rows_in_all] distances;
  vector[has_patient * rows_in_all] pulls;
  vector[has_patient * rows_in_all] weights;
  int place = 1;
  int cell = 1;
  int first = 1;
  for (b in 1 : blocks) {
    int m = block_size[b];
    int last = first + block_rows[b] - 1;
    array[m] int who = segment(place_rater, place, m);
    matrix[m, m] root = cholesky_decompose(stable[who, who]
                                           + fleeting[who, who] .* same_read[b, 1 : m, 1 : m]);
    matrix[m, block_rows[b]] white = mdivide_left_tri_low(root,
                                       to_matrix(segment(residual, cell, m * block_rows[b]), m,
                                                 block_rows[b]));
    distances[first : last] = columns_dot_self(white)';
    if (has_patient) {
      vector[m] ones = mdivide_left_tri_low(root, ones_vector(m));
      pulls[first : last] = (ones' * white)';
      weights[first : last] = rep_vector(dot_self(ones), block_rows[b]);
    }
    target += -block_items[b] * sum(log(diagonal(root)));
    place += m;
    cell += m * block_rows[b];
    first = last + 1;
  }
  vector[patients] by_patient = zeros_vector(patients);
  if (has_patient) {
    vector[patients] pull = zeros_vector(patients);
    vector[patients] widening = zeros_vector(patients);
    for (r in 1 : rows_in_all) {
      by_patient[row_patient[r]] += distances[r];
      pull[row_patient[r]] += pulls[r];
      widening[row_patient[r]] += weights[r];
    }
    widening = 1 + dot_self(sd_patient) * widening;
    by_patient -= dot_self(sd_patient) * square(pull) ./ widening;
    target += -sum(log(widening)) / 2;
  } else if (heavy) {
    by_patient[row_patient] = distances;
  }
  if (heavy) {
    vector[patients] shape = (nu[1] + patient_size) / 2;
    target += sum(lgamma(shape)) - patients * lgamma(nu[1] / 2) - readings * log(nu[1]) / 2
              - dot_product(shape, log1p(by_patient / nu[1]));
  } else {
    target += -sum(has_patient ? by_patient : distances) / 2;
  }
}
