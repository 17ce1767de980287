# Simulated by simulate.py: the drug lowers every scale, and reader A's scores decided who entered.
title: A trial in steatohepatitis, and the next one
simulated: true

ratings:
  file: ratings.csv
  columns: {patient: patient, visit: visit, rater: pathologist}
  scales:
    fibrosis: {preset: nash_fibrosis}
    steatosis: {preset: nash_steatosis}
    inflammation: {preset: nash_inflammation}
    ballooning: {preset: nash_ballooning}
  methods: [mixture, up, down]
  # These only save time.
  rater_profiles: false
  by_visit: false

trial:
  patients: {file: patients.csv}
  arm: arm
  control: placebo
  visits: [baseline, week 48]
  covariates: {diabetes: categorical}
  scales: [fibrosis, ballooning]
  eligible: nash_f2_f3
  responses: [fibrosis_improvement, nash_resolution]
  plan:
    scale: fibrosis
    eligible: [2, 3]
    control_response: 0.15
    treated_response: 0.35
    icc_width: 0.15
