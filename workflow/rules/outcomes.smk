# Features against times to events.
rule outcomes:
    input:
        frames=rules.plan.output.frames,
    output:
        directory(study.run.tables("outcomes")),
    localrule: True
    threads: 4
    params:
        job=job("outcomes", study.run.path),
    shell:
        "{params.job:q} {threads}"
