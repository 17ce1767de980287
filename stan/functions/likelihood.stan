/**
 * The probability of each label at each latent score: the one likelihood of every treatment
 * and both routes. The caller lists only the terms that its ratings need, each of them once.
 *
 * A stage's probability is the difference of two normal tail areas. Both are taken on the side
 * away from the score, where they are small and keep their digits.
 *
 * @param score  latent scores
 * @param shift  item x rater effects, each added to every score
 * @param cut    cut points; the two indices after them stand for minus and plus infinity
 * @param lean   values of p; the index after them stands for one half
 * @param side   for each tail area, 1 for the lower and -1 for the upper
 * @param tail   rows: each tail area's cut point and score
 * @param stage  rows: each stage's larger and smaller tail area
 * @param bridge rows: each bridge's lower stage, upper stage and lean
 * @return a row for each shift; a column for each stage, then for each bridge
 */
matrix label_probability(vector score, vector shift, vector cut, vector lean, data vector side,
                         array[,] int tail, array[,] int stage, array[,] int bridge) {
  int nodes = rows(shift);
  int stages = size(stage[1]);
  int bridges = size(bridge[1]);
  vector[rows(cut) + 2] edge = append_row(cut, [-1e6, 1e6]');
  vector[rows(lean) + 1] lower_weight = append_row(lean, 0.5);
  vector[rows(side)] distance = side .* (in_fast_layout(edge)[tail[1]] - score[tail[2]]);
  matrix[nodes, rows(side)] area = Phi(rep_matrix(distance', nodes)
                                       - in_fast_layout(shift) * side');
  matrix[nodes, stages] plain = area[ : , stage[1]] - area[ : , stage[2]];
  matrix[nodes, stages + bridges] probability;
  probability[ : , 1 : stages] = plain;
  if (bridges > 0) {
    matrix[nodes, bridges] higher = plain[ : , bridge[2]];
    probability[ : , (stages + 1) : (stages + bridges)] = higher
        + diag_post_multiply(plain[ : , bridge[1]] - higher, lower_weight[bridge[3]]);
  }
  return probability;
}

/**
 * The log probability of bridging or not, given the stage. It does not involve the latent score,
 * so it comes out of the integral as counts.
 *
 * @param rate    b: a row for each rater-read, a column for each boundary
 * @param lean    p for each rater-read
 * @param bridged how often each bridge was given
 * @param plain   how often each stage was given
 */
real log_bridging(matrix rate, vector lean, data matrix bridged, data matrix plain) {
  vector[rows(rate)] never = zeros_vector(rows(rate));
  return sum(bridged .* log(rate))
         + sum(plain .* log1m(append_col(diag_pre_multiply(lean, rate), never)
                              + append_col(never, diag_pre_multiply(1 - lean, rate))));
}
