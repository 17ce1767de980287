/**
 * The one-way model's objective priors, as a density over the two standard deviations.
 *
 * Over the variances it is error^-a (error + d item)^-b.
 *
 * @param power The exponents a and b.
 * @param d The mean number of readings of an item.
 */
real objective_prior(real sd_item, real sd_error, vector power, real d) {
  return (1 - 2 * power[1]) * log(sd_error) + log(sd_item)
         - power[2] * log(square(sd_error) + d * square(sd_item));
}

/** A gamma prior on the precisions, as a density over the standard deviations. */
real conjugate_prior(vector sds, real shape, real rate) {
  return -sum((2 * shape + 1) * log(sds) + rate * inv_square(sds));
}

/** The log Jacobian from a covariance matrix to its Cholesky factor, up to a constant. */
real cholesky_volume(matrix root) {
  int k = rows(root);
  return dot_product(reverse(linspaced_vector(k, 1, k)), log(diagonal(root)));
}

/** Half-t(3) standard deviations and uniform correlations, over the Cholesky factor. */
real separation_prior(matrix root) {
  vector[rows(root)] sds = sqrt(rows_dot_self(root));
  return cholesky_volume(root) + student_t_lpdf(sds | 3, 0, 1) - rows(root) * sum(log(sds));
}
