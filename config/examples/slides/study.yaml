# simulate.py draws the slides and writes the tables, and copies this file beside them.
# The drug lowers fibrosis by 0.6 of a stage, and fibrosis predicts events.
title: From slides to a trial's result
simulated: true

slides:
  file: slides.csv
  pixel_size: 2
  held_out: 0.65
  models:
    tissue: {type: tissue, pixel_size: 4}
    features:
      stain: H&E
      classes: [steatosis, inflammation, ballooning]
      other: [normal]
      training: {depth: 4}
    collagen:
      stain: trichrome
      classes: [fibrosis]
      other: [parenchyma]
    stage: {type: stage, within: fibrosis, scale: fibrosis}
  # Simulated tissue is easy. Keep the defaults for real slides.
  training: {epochs: 6, steps: 40, depth: 3}

ratings:
  file: ratings.csv
  columns: {patient: patient, visit: visit, rater: reader}
  scales:
    fibrosis: {preset: nash_fibrosis}
    steatosis: {levels: [0, 1, 2, 3]}
  methods: mixture
  rater_profiles: false
  by_visit: false

trial:
  arm: arm
  control: placebo
  visits: [baseline, week 48]
  scales: [fibrosis]
  delta: {model: stage, percentile: 25}

outcomes:
  file: outcomes.csv
  endpoints:
    liver event: {time: months, event: event}
  features: [stage_mean, fibrosis_fraction, steatosis_fraction, steatosis_to_ballooning]
  contests:
    fibrosis: {model: stage_mean, readers: fibrosis}
