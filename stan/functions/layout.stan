/**
 * x, unchanged, in the compiler's fast matrix layout. A variable that starts as a constant is
 * given that layout, and passes it on. `stanc --O1 --debug-mem-patterns` shows which have it.
 */
vector in_fast_layout(vector x) {
  vector[rows(x)] copy = rep_vector(0, rows(x));
  copy += x;
  return copy;
}
