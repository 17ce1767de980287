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
 * @param noise  residual SDs; as many indices again stand for the same, with the upper tail
 * @param lean   values of p; the index after them stands for one half
 * @param tail   rows: each tail area's cut point, score and noise
 * @param stage  rows: each stage's larger and smaller tail area
 * @param bridge rows: each bridge's lower stage, upper stage and lean
 * @return a row for each shift; a column for each stage, then for each bridge
 */
matrix label_probability(vector score, vector shift, vector cut, vector noise, vector lean,
                         array[,] int tail, array[,] int stage, array[,] int bridge) {
  int nodes = rows(shift);
  int tails = size(tail[1]);
  int stages = size(stage[1]);
  int bridges = size(bridge[1]);
  vector[rows(cut) + 2] edge = append_row(cut, [-1e9, 1e9]');
  vector[2 * rows(noise)] signed_precision = inv(append_row(noise, -noise));
  vector[rows(lean) + 1] lower_weight = append_row(lean, 0.5);

  vector[tails] slope = in_fast_layout(signed_precision)[tail[3]];
  vector[tails] distance = slope .* (in_fast_layout(edge)[tail[1]] - score[tail[2]]);
  matrix[nodes, tails] area = Phi(rep_matrix(distance', nodes) - in_fast_layout(shift) * slope');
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
 * The log of the factor by which the chance of bridging multiplies a label's probability. It
 * does not involve the latent score, so it comes out of the integral.
 *
 * @param rate    values of b; the index after the last stands for zero
 * @param lean    values of p
 * @param report  rows: each label's lean, and the rates at the boundaries above and below its
 *                (lower) stage
 * @param bridged 1 for a bridge and 0 for a stage
 */
vector log_bridging(matrix rate, vector lean, array[,] int report, data vector bridged) {
  vector[num_elements(rate) + 1] b = append_row(to_vector(rate), 0);
  vector[rows(bridged)] p = lean[report[1]];
  return log(bridged .* b[report[2]]
             + (1 - bridged) .* (1 - p .* b[report[2]] - (1 - p) .* b[report[3]]));
}
