# Treatment effects, endpoints, DELTA scores, and plans for the next study.
rule trial:
    input:
        ratings=rules.plan.output.ratings,
        frames=rules.plan.output.frames,
        fits=lambda wildcards: study.fits_needed(checkpoints),
    output:
        directory(study.run.tables("trial")),
    localrule: True
    params:
        job=job("trial", study.run.path),
    shell:
        "{params.job:q}"
