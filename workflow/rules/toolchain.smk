# Install CmdStan and compile the model, once per user. Local: nodes may have no network.
checkpoint compile:
    output:
        study.output.compiled,
    localrule: True
    params:
        job=job("compile", study.output.folder),
    shell:
        "{params.job:q}"
