# Open every slide, split the patients, and list the training and scoring that are due.
checkpoint survey_slides:
    output:
        plan=study.run.slide_plan,
        jobs=study.run.slide_jobs,
    localrule: True
    params:
        job=job("survey_slides", study.run.path),
    shell:
        "{params.job:q}"


# Train one network, or carry on from its last epoch.
rule train_model:
    input:
        study.slides.models_needed,
    output:
        study.run.slide_job_done("train", "{key}"),
    retries: study.retries
    threads: study.slides.threads
    resources:
        mem_mb=study.slides.memory_mb,
        runtime=study.slides.minutes,
    params:
        job=job("train_model", study.run.path),
    shell:
        "{params.job:q} {wildcards.key}"


# Score one slide, or a few small ones. The threshold makes glibc give large blocks back.
rule score_slide:
    input:
        study.slides.models_needed,
    output:
        study.run.slide_job_done("score", "{key}"),
    retries: study.retries
    threads: study.slides.threads
    resources:
        mem_mb=study.slides.memory_mb,
        runtime=study.slides.minutes,
    params:
        job=job("score_slide", study.run.path),
    shell:
        "MALLOC_MMAP_THRESHOLD_=12000000 {params.job:q} {wildcards.key} {threads}"
