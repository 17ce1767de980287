# Write the tables, figures and report, and remove those that no longer apply.
rule report:
    input:
        rules.plan.output.tables,
        study.analyses,
        study.outdating,
    output:
        page=report(study.output.report, category="Report"),
        tables=[report(table, category="Tables") for table in study.tables],
        figures=report(directory(study.run.figures), patterns=["{figure}.svg"], category="Figures"),
        failures=study.run.failures,
    localrule: True
    params:
        job=job("report", study.run.path),
    shell:
        "{params.job:q}"


# Fail, once all else is written, if a fit did not converge.
rule verdict:
    input:
        rules.report.output.failures,
    output:
        study.run.converged,
    localrule: True
    params:
        job=job("verdict", study.run.path),
    shell:
        "{params.job:q}"
