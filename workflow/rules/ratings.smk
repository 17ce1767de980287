# Read and check the data, and write the input of each fit under its key.
checkpoint plan:
    input:
        lambda wildcards: study.slides.all_done(checkpoints),
    output:
        plan=study.run.plan,
        ratings=study.run.ratings,
        frames=directory(study.run.frames),
        tables=directory(study.run.tables("plan")),
    localrule: True
    params:
        job=job("plan", study.run.path),
    shell:
        "{params.job:q}"


# Sample one model. Its key says all that it depends on, so no input can outdate it.
rule fit:
    input:
        model=ancient(study.output.model_input("{key}")),
        executable=ancient(study.executables),
    output:
        study.fit,
    wildcard_constraints:
        key=KEY_PATTERN,
    retries: study.retries
    threads: study.threads
    resources:
        mem_mb=study.memory_mb,
        runtime=study.minutes,
    params:
        job=job("fit", study.output.folder),
    shell:
        "{params.job:q} {wildcards.key} {threads}"


# Turn the draws into tables.
rule summarise:
    input:
        ratings=rules.plan.output.ratings,
        fits=lambda wildcards: study.fits_needed(checkpoints),
    output:
        directory(study.run.tables("summarise")),
    localrule: True
    params:
        job=job("summarise", study.run.path),
    shell:
        "{params.job:q}"


# Work out classical agreement, and check the data.
rule agreement:
    input:
        ratings=rules.plan.output.ratings,
    output:
        directory(study.run.tables("agreement")),
    localrule: True
    params:
        job=job("agreement", study.run.path),
    shell:
        "{params.job:q}"
