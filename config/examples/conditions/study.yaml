# Simulated by simulate.py: pathologist C is severe, older patients have higher stages, and
# digital slides add 5% to the noise.
title: Glass against digital slides
simulated: true

ratings:
  file: ratings.csv
  columns: {item: biopsy, rater: pathologist, condition: medium}
  scales:
    fibrosis: {column: stage, levels: [0, 1, 2, 3, 4], decision_level: 3}
  covariates: {age: numeric}
  compare: {reference: glass, margin: 0.1}
  methods: [mixture, expanded]
