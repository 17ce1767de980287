# Simulated by simulate.py: pathologist C reads 2 points high and skipped four re-reads, and B's
# second read of B007 is 20 points too high.
title: Fat area, in percent of the biopsy
simulated: true

ratings:
  file: ratings.csv
  columns: {item: biopsy}
  wide:
    A1: {rater: A, read: 1}
    A2: {rater: A, read: 2}
    B1: {rater: B, read: 1}
    B2: {rater: B, read: 2}
    C1: {rater: C, read: 1}
    C2: {rater: C, read: 2}
  scales:
    fat_area: {type: continuous, ratio: true, tolerance: 5}
