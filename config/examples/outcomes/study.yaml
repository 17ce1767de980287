# Simulated by simulate.py: the drug lowers fibrosis by a quarter of a stage, and only fibrosis
# and ballooning predict events.
title: Slide measurements, treatment and outcomes
simulated: true

ratings:
  file: ratings.csv
  columns: {patient: patient, visit: visit}
  scales:
    fibrosis: {preset: nash_fibrosis}

trial:
  arm: arm
  control: placebo
  visits: [baseline, week 48]
  delta:
    file: slides.csv
    fractions: [f0, f1, f2, f3, f4]
    percentile: 10
    reference: {arm: placebo}
    groups: [progressed]
    markers:
      elf: {falls_by: 0.5}
      stiffness: {falls_by_percent: 25}

outcomes:
  file: outcomes.csv
  endpoints:
    liver event: {time: months, event: event}
  ratios:
    steatosis_to_ballooning: [steatosis_area, ballooning_area]
  contests:
    fibrosis: {model: mean_stage, readers: fibrosis}
