# The demo. Its ratings are simulated by simulate_demo.py; true_values.csv holds the truth.
title: Fibrosis staging by four pathologists
simulated: true

ratings:
  file: ratings.csv
  columns: {patient: patient, item: biopsy, rater: pathologist, read: test}
  scales:
    fibrosis: {column: stage, levels: [0, 1, 2, 3, 4]}
  methods: [mixture, expanded, up, down, random]

interval: 0.95
seed: 1
output: results
