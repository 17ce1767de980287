# One SLURM job a fit. Add an account or a partition with
#   --default-resources slurm_account=NAME slurm_partition=NAME
executor: slurm
jobs: 100
local-cores: 2
keep-going: true
latency-wait: 60
slurm-init-seconds-before-status-checks: 10
