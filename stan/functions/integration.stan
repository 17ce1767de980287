/** Sums of the elements of x that `member` lists, the i-th sum beginning at `start[i]`. */
vector group_sums(vector x, data vector ones, array[] int member, array[] int start) {
  return csr_matrix_times_vector(size(start) - 1, rows(x), ones, member, start, x);
}

/**
 * The log probability of one rater's reads of one item, with item x rater integrated out.
 *
 * @param probability a row for each node, a column for each label
 * @param weight      the nodes' weights
 * @param label       the label of each cell's first read, then of each second read, and so on
 * @param cells       how many cells have each read; those with the most reads come first
 */
vector log_cell_probability(matrix probability, data vector weight, array[] int label,
                            array[] int cells) {
  matrix[rows(probability), cells[1]] joint = probability[ : , head(label, cells[1])];
  for (read in 2 : size(cells)) {
    array[cells[read]] int next = segment(label, sum(head(cells, read - 1)) + 1, cells[read]);
    if (cells[read] == cells[1]) {
      joint = joint .* probability[ : , next];
    } else {
      joint[ : , 1 : cells[read]] = joint[ : , 1 : cells[read]] .* probability[ : , next];
    }
  }
  // The floor keeps the gradient finite where a far grid point has underflowed.
  return log((weight' * joint)' + 1e-300);
}

/**
 * Weights that integrate over an item's score (columns) given its patient's effect (rows).
 * The patient's points are among the item's, so the weights stay exact as items become identical.
 *
 * @param patient_grid, grid evenly spaced, in SDs
 * @param item_share         the share of the cases' variance that lies within patients
 */
matrix item_given_patient(data vector patient_grid, data vector grid, real item_share) {
  vector[rows(patient_grid)] centre = sqrt(1 - item_share) * patient_grid;
  matrix[rows(centre), rows(grid)] gap = rep_matrix(in_fast_layout(centre), rows(grid))
                                         - rep_matrix(grid', rows(centre));
  matrix[rows(centre), rows(grid)] density = exp((-0.5 / item_share) * square(gap));
  return diag_pre_multiply(inv(density * ones_vector(rows(grid))), density);
}
