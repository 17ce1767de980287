# On request: simulate how often each prior's intervals hold the true WSCV and ICC.
rule coverage_study:
    output:
        directory(study.output.coverage),
    localrule: True
    params:
        job=job("coverage", study.run.path),
        settings=study.coverage_settings,
    shell:
        "{params.job:q}"
