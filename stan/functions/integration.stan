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
 * The k for which weights exp(-k n^2) on the integers n have this variance. It is 1 / (2 variance)
 * for a wide curve, but that would leave a narrow one with almost no variance at all.
 */
real lattice_curvature(real var_) {
  real k = 0.5 / var_;
  if (var_ < 1) {
    vector[13] n2 = square(linspaced_vector(13, -6, 6));
    k = fmin(k, log(2 / var_));
    for (newton_step in 1 : 4) {
      vector[13] weight = softmax(-k * n2);
      real m2 = dot_product(weight, n2);
      k += log(m2 / var_) * m2 / (dot_product(weight, square(n2)) - square(m2));
    }
  }
  return k;
}

/**
 * Weights that integrate over an item's score (columns) given its patient's effect (rows): the
 * normal density with mean sqrt(1 - item_share) patient and variance item_share, written around
 * the patient's own grid point so that it stays accurate as a patient's items become identical.
 *
 * @param patient    for each weight, the patient's effect in its SDs; a point of the items' grid
 * @param gap        for each weight, the item's score in its SDs, less `patient`
 * @param step       of the items' grid
 * @param item_share the share of the cases' variance that lies within patients
 */
matrix item_given_patient(data matrix patient, data matrix gap, data real step, real item_share) {
  real curvature = lattice_curvature(item_share / square(step)) / square(step);
  matrix[rows(gap), cols(gap)] tilt = rep_matrix(-inv(1 + sqrt(1 - item_share)), rows(gap),
                                                 cols(gap));
  matrix[rows(gap), cols(gap)] density = exp(tilt .* (patient .* gap)
                                             - rep_matrix(curvature, rows(gap), cols(gap))
                                               .* square(gap));
  return diag_pre_multiply(inv(density * ones_vector(cols(gap))), density);
}

/** The likelihood of each linked item (columns) at each grid point. */
matrix on_grid(vector term, array[,] int item_term) {
  matrix[size(item_term[1]), size(item_term)] values = rep_matrix(0, size(item_term[1]),
                                                                  size(item_term));
  for (i in 1 : size(item_term)) {
    values[ : , i] = term[item_term[i]];
  }
  return values;
}

/** The log joint probability of a patient's items' ratings and of each effect of the patient. */
vector log_patient_terms(matrix log_item, array[] int items, data vector log_weight) {
  return log_item[ : , items] * ones_vector(size(items)) + log_weight;
}

/** The probability between cut points, of a distribution given as masses on an even grid. */
vector interval_masses(vector mass, vector grid, vector cut) {
  vector[rows(cut)] below;
  for (k in 1 : rows(cut)) {
    below[k] = dot_product(mass, fmin(1, fmax(0, (cut[k] - grid) / (grid[2] - grid[1]) + 0.5)));
  }
  return (append_row(below, sum(mass)) - append_row(0, below)) / sum(mass);
}
