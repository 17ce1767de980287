// Changes of variable that make the posterior nearly normal. None of them changes the model.

/** A positive number: exponential below `unit` and linear above, so with no steep wall. */
real soft_positive_jacobian(real x, data real unit) {
  jacobian += log_inv_logit(x);
  return unit * log1p_exp(x);
}

/** A number in (0, 1): linear in the middle, and exponential within `unit` of each end. */
real soft_fraction_jacobian(real x, data real unit) {
  jacobian += log_inv_logit(x) + log1m_inv_logit(x - 1 / unit);
  return unit * (log1p_exp(x) - log1p_exp(x - 1 / unit));
}

/** Cut points of a standard normal, from the log ratios of the categories' shares. */
vector cut_points_jacobian(vector x) {
  vector[rows(x) + 1] log_share = log_softmax(sum_to_zero_constrain(x));
  vector[rows(x)] cut = inv_Phi(cumulative_sum(exp(head(log_share, rows(x)))));
  jacobian += sum(log_share) + 0.5 * dot_self(cut);
  return cut;
}

/**
 * An effect's posterior SD, given the variances of its prior and of its estimate. Effects
 * measured in this unit are centred where the data are strong and non-centred where they are weak.
 */
vector posterior_sd(vector prior_var, vector error_var) {
  return inv_sqrt(inv(prior_var) + inv(error_var));
}

/** Effects, known only up to a common shift, in units of their posterior SDs. */
vector contrasts_jacobian(vector x, vector prior_var, vector error_var) {
  vector[rows(prior_var)] unit = posterior_sd(prior_var, error_var);
  jacobian += sum(log(unit)) + log(sum(inv(unit)));
  return unit .* sum_to_zero_constrain(x);
}

/** Effects with one prior variance and a mean of zero. */
vector centred_jacobian(vector x, real prior_var, vector error_var) {
  vector[rows(error_var)] effect = contrasts_jacobian(x, rep_vector(prior_var, rows(error_var)),
                                                      error_var);
  return effect - mean(effect);
}

/** A variance from the log of its standard deviation; zero if the model has none. */
real variance_jacobian(array[] real log_sd) {
  real log_var = 2 * sum(log_sd);
  jacobian += log_var;
  return size(log_sd) * exp(log_var);
}
