# One job a fit, on any scheduler. Give its submit command, for example
#   --cluster-generic-submit-cmd "qsub -V -pe smp {threads} -l h_rt=0:{resources.runtime}:0"
executor: cluster-generic
jobs: 100
local-cores: 2
keep-going: true
latency-wait: 60
