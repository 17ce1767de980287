# How far can raters' scores be trusted? With no --configfile, this runs the demo study.

from snakemake.utils import min_version

min_version("9.27")

from raterflow.pipeline.fits import KEY_PATTERN
from raterflow.pipeline.session import job, start

study = start(config, workflow)


rule all:
    default_target: True
    input:
        study.output.report,
        study.run.converged,
    localrule: True


include: "workflow/rules/toolchain.smk"
include: "workflow/rules/slides.smk"
include: "workflow/rules/ratings.smk"
include: "workflow/rules/trial.smk"
include: "workflow/rules/outcomes.smk"
include: "workflow/rules/report.smk"
include: "workflow/rules/coverage.smk"


onsuccess:
    study.announce()
