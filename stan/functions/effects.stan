/**
 * Each item's effect from standard normals.
 *
 * @param patient    each item's patient; the index after the last for a patient's only item
 * @param item_share the share of the variance that lies within patients
 */
vector case_effects(vector patient_z, vector item_z, array[] int patient, real item_share) {
  vector[rows(patient_z) + 1] of_patient = append_row(sqrt(1 - item_share) * patient_z, 0);
  vector[rows(patient_z) + 1] item_sd = append_row(rep_vector(sqrt(item_share), rows(patient_z)), 1);
  return of_patient[patient] + item_sd[patient] .* item_z;
}

/** Each slot's departure from its rater's mean, from the contrasts between a rater's slots. */
vector slot_drift(vector contrast, array[] int rater_slots) {
  vector[sum(rater_slots)] drift = zeros_vector(sum(rater_slots));
  int before = 0;
  for (r in 1 : size(rater_slots)) {
    if (rater_slots[r] > 1) {
      drift[(before + 1) : (before + rater_slots[r])]
        = sum_to_zero_constrain(segment(contrast, before - r + 2, rater_slots[r] - 1));
    }
    before += rater_slots[r];
  }
  return drift;
}

/**
 * A rater's own cut points. Their gaps are stretched, and their weighted mean stays where it
 * was, so that a shift of them all is severity alone.
 */
vector stretched(vector cut, row_vector log_stretch, data vector weight) {
  int gaps = rows(cut) - 1;
  vector[gaps + 1] move = cumulative_sum(append_row(0, (tail(cut, gaps) - head(cut, gaps))
                                                       .* expm1(log_stretch')));
  return cut + move - dot_product(weight, move);
}

/**
 * Cut points whose every second category is a bridge, with the bridges widened about their
 * middles. Two bridges and the stage between them share a fixed distance, so none can overlap.
 */
vector widened(vector cut, vector log_widening) {
  int bridges = rows(log_widening);
  array[bridges] int odd = linspaced_int_array(bridges, 1, 2 * bridges - 1);
  array[bridges] int even = linspaced_int_array(bridges, 2, 2 * bridges);
  vector[bridges] middle = (cut[odd] + cut[even]) / 2;
  vector[bridges] half = (cut[even] - middle) .* exp(log_widening);
  vector[bridges + 1] squeeze = rep_vector(1, bridges + 1);
  for (j in 2 : bridges) {
    squeeze[j] = (middle[j] - middle[j - 1])
                 / (half[j - 1] + cut[odd[j]] - cut[even[j - 1]] + half[j]);
  }
  vector[2 * bridges] moved;
  moved[odd] = middle - half .* head(squeeze, bridges);
  moved[even] = middle + half .* tail(squeeze, bridges);
  return moved;
}
