format: 1
simulated: true
ratings:
  file: ratings.csv
  columns: {item: biopsy, rater: reader}
  scales:
    fibrosis: {column: stage, levels: [0, 1, 2, 3]}
  methods: [mixture]
  rater_profiles: false
output: stored
