# Install CmdStan and compile the model, once per user. Local: nodes may have no network.
checkpoint compile:
    output:
        study.output.compiled,
    localrule: True
    shell:
        "{JOB:q} compile {study.output.folder:q}"
