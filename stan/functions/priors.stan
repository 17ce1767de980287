/**
 * A half-t(3) prior as a log density of the variance.
 *
 * @param on_variance 1 if the half-t is on the variance itself, 0 if on the standard deviation
 */
real log_variance_prior(real var_, data real scale, int on_variance) {
  return on_variance ? student_t_lpdf(var_ | 3, 0, scale)
                     : student_t_lpdf(sqrt(var_) | 3, 0, scale) - 0.5 * log(var_);
}

real precision_weighted_mean(vector x, vector var_) {
  return sum(x ./ var_) / sum(inv(var_));
}

/** The log density of independent normals, with their common mean integrated out. */
real log_contrast_density(vector x, vector var_) {
  return -0.5 * (sum(square(x - precision_weighted_mean(x, var_)) ./ var_) + sum(log(var_))
                 + log(sum(inv(var_))));
}

/**
 * The log density of logit(p), where p has a mixture of Beta distributions.
 *
 * @param component rows of two shapes and a log weight, less the log Beta function
 */
real log_lean_prior(vector logit_lean, data matrix component) {
  real total = 0;
  for (x in logit_lean) {
    total += log_sum_exp(component * [log_inv_logit(x), log1m_inv_logit(x), 1]');
  }
  return total;
}

/** The log density of normal effects that have been centred, which leaves `free` of them. */
real log_centred_density(vector x, int free, real var_) {
  return -0.5 * (dot_self(x) / var_ + free * log(var_));
}
