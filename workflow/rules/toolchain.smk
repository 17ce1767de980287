# Install CmdStan and compile a model, once per user. Local: nodes may have no network.
checkpoint compile:
    output:
        study.output.compiled("{program}"),
    localrule: True
    params:
        job=job("compile", study.output.folder),
    shell:
        "{params.job:q} {wildcards.program:q}"
