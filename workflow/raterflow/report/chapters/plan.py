"""Plans for the next trial and the next reliability study."""

from collections.abc import Iterator

import polars as pl

from raterflow.report import wording
from raterflow.report.chapters.chapter import (
    Block,
    Chapter,
    Tables,
    folded,
    notes,
    sentences,
    shown,
)
from raterflow.report.chapters.trial import WAYS
from raterflow.report.scale import Record
from raterflow.report.table import Cell, Row, Table, heading
from raterflow.report.wording import decimal, estimate, percent
from raterflow.study.schema import Study
from raterflow.study.trial import Plan, TrialSection

PANELS = {
    "perfect": "Perfect reading",
    "single": "One reader",
    "adjudicated": "Two and an adjudicator",
    "median": "The median of three",
}
BASELINES = {"screening": "Screening read as baseline", "reread": "Baseline read again"}
NEARLY_AS_FEW = 1.05
SAMPLING_ERROR = (
    "Re-reading a slide does not measure biopsy sampling error. Power here allows only for the "
    "stated biopsy_sd ({:g}), and will be lower if biopsies vary more."
)


def chapter(tables: Tables, study: Study) -> Chapter:
    trial = study.trial
    assert trial
    plan = trial.plan
    assert plan
    verdicts, blocks = [], []
    findings: list[tuple[str, str]] = []
    if "panels" in tables and tables["panels"].height:
        panels = leading(tables["panels"], trial)
        best = recommended(panels)
        verdicts.append(_recommendation(best, plan))
        findings += _panel_findings(panels, best, plan)
        blocks += [
            Block("figures", "power"),
            shown(_needs(panels, best, plan, study)),
            shown(_costs(panels)),
            folded(_by_way(tables["panels"])),
        ]
    if "study_size" in tables and tables["study_size"].height:
        sizes = [("Reliability", text) for text in _size_findings(tables["study_size"], plan)]
        findings += sizes if verdicts else sizes[1:]
        verdicts.append(sizes[0][1])
        blocks.append(shown(_sizes(tables["study_size"], plan, study)))
    assumed = list(_assumptions(tables, study, trial, plan)) if verdicts else []
    said = tables["trial_notes"].filter(topic="plan")["text"].to_list()
    blocks += [Block("heading", "Assumptions"), notes([*assumed, *said])]
    verdict = next(iter(verdicts + said))
    return Chapter(
        "plan", "The next study", verdict, findings, blocks, _methods(tables, plan, assumed)
    )


def leading(frame: pl.DataFrame, trial: TrialSection) -> pl.DataFrame:
    """Under the study's own way with bridges."""
    return frame.filter(pl.col("bridges").is_in(["", trial.bridges]))


def recommended(panels: pl.DataFrame) -> Record | None:
    """Of the designs that need nearly the fewest patients, that with the fewest reads."""
    needed = pl.col("patients_needed")
    real = panels.filter(pl.col("panel") != "perfect")
    near = real.filter(needed <= NEARLY_AS_FEW * needed.min())
    return next(near.sort(needed * pl.col("reads_per_patient")).iter_rows(named=True), None)


def _design(row: Record) -> str:
    panel = PANELS[row["panel"]].lower().replace("two and", "two readers and")
    again = "read again" if row["baseline"] == "reread" else "taken from screening"
    return f"{panel}, with the baseline {again}"


def _recommendation(best: Record | None, plan: Plan) -> str:
    if best is None:
        return f"With these readers, no trial can reach {percent(plan.power)} power."
    return (
        f"Use {_design(best)}: {best['patients_needed']:,} patients an arm give "
        f"{percent(plan.power)} power."
    )


def _panel_findings(
    panels: pl.DataFrame, best: Record | None, plan: Plan
) -> Iterator[tuple[str, str]]:
    perfect = panels.row(by_predicate=pl.col("panel") == "perfect", named=True)
    one = panels.filter(panel="single", baseline="screening").row(0, named=True)
    yield "Patients", sentences(
        f"Perfect reading would need {_count(perfect['patients_needed'])} an arm, and one reader "
        f"{_count(one['patients_needed'])}.",
        best and f"The recommended design takes {best['reads_per_patient']:.1f} reads for each "
        f"patient enrolled, screening included; one reader takes {one['reads_per_patient']:.1f}.",
    )  # fmt: skip
    true = [percent(rate or 0) for rate in (plan.control_response, plan.treated_response)]
    seen = [percent(one[f"{arm}_response"]) for arm in ("control", "treated")]
    yield "Placebo", (
        f"By one reader, {percent(one['response_without_change'])} of patients whose disease does "
        f"not change would seem to improve. True responses of {wording.listed(true)} would show "
        f"as {wording.listed(seen)}."
    )  # fmt: skip
    yield "Caution", SAMPLING_ERROR.format(plan.biopsy_sd)


def _count(number: int | None) -> str:
    return "too many" if number is None else f"{number:,}"


def _by_baseline(panels: pl.DataFrame) -> Iterator[Row | Record]:
    for (baseline,), own in panels.group_by("baseline", maintain_order=True):
        yield from [heading(BASELINES[baseline])] if baseline else []
        yield from own.to_dicts()


def _needs(panels: pl.DataFrame, best: Record | None, plan: Plan, study: Study) -> Table:
    has_range = not plan.icc or (plan.intra_icc or 0) > plan.icc

    def row(own: Record) -> Row:
        shares = ("response_without_change", "control_response", "treated_response", "dilution")
        cells: list[Cell] = [PANELS[own["panel"]], *(percent(max(0, own[name])) for name in shares)]
        ends = f"{_count(own['needed_lower'])} to {_count(own['needed_upper'])}"
        cells += [_count(own["patients_needed"]), ends if own["baseline"] and has_range else ""]
        return Row(cells, "headline" if own == best else "body")

    return Table(
        f"Patients needed for {percent(plan.power)} power",
        ["Panel", "No change", "Control", "Treated", "Effect lost", "In each arm", "Range"],
        [own if isinstance(own, Row) else row(own) for own in _by_baseline(panels)],
        "“No change” is the apparent response of patients whose disease stays as it was. The range "
        f"holds {wording.level(study.interval)} of the sets of readers that the trial might get.",
        "panels",
        ["", *["Apparent response"] * 3, "", "Patients", "Patients"],
    )


def _costs(panels: pl.DataFrame) -> Table:
    rows = [
        Row(
            [
                PANELS[own["panel"]],
                percent(own["misclassified"]),
                percent(own["truly_ineligible"]),
                decimal(own["screened_per_patient"], 1),
                decimal(own["reads_per_case"]),
                percent(own["adjudicated"]) if own["panel"] == "adjudicated" else "",
            ]
        )
        for own in panels.filter(baseline="screening").to_dicts()
    ]
    columns = ["Panel", "Wrong stage", "Enrolled but ineligible", "Screened for each enrolled"]
    columns += ["Reads of a biopsy", "Adjudicated"]
    return Table("The panels at screening", columns, rows, source="panels")


def _by_way(panels: pl.DataFrame) -> Table:
    real = panels.filter(pl.col("bridges") != "").sort(
        pl.col("baseline") == "reread", maintain_order=True
    )
    rows = [
        Row(
            [PANELS[own["panel"]], BASELINES[own["baseline"]], own["bridges"]]
            + [percent(own[name]) for name in ("misclassified", "response_without_change")]
            + [_count(own["patients_needed"])]
        )
        for own in real.to_dicts()
    ]
    columns = ["Panel", "Baseline", "Bridges", "Wrong stage", "Response, no change", "Patients"]
    return Table("Each way of resolving bridges", columns, rows, source="panels", labels=3)


def _size_findings(sizes: pl.DataFrame, plan: Plan) -> Iterator[str]:
    for (raters,), own in sizes.group_by("raters", maintain_order=True):
        whose = "its own readers'" if raters == "these" else "new readers'"
        goal = f"an interval {plan.icc_width:g} wide on {whose} ICC"
        if best := next(own.drop_nulls("items").sort("ratings").iter_rows(named=True), None):
            times = "once" if best["reads"] == 1 else "twice"
            yield (
                f"For {goal}, a study takes fewest ratings with {best['readers']} readers who "
                f"each read {best['items']:,} items {times}."
            )
        else:
            yield f"No study of up to {max(own['readers'])} readers gives {goal}."


def _sizes(sizes: pl.DataFrame, plan: Plan, study: Study) -> Table:
    def cell(own: Record) -> str:
        if own["items"] is None:
            return f"none (at best {decimal(own['narrowest'])})"
        return f"{own['items']:,}" + f" ({_count(own['items_upper'])})" * (not plan.icc)

    parts = sizes.sort("readers", pl.col("raters") == "new", "reads").partition_by("readers")
    return Table(
        f"Items for a {wording.level(study.interval)} interval {plan.icc_width:g} wide",
        ["Readers", *(wording.counted(reads, "read") for reads in parts[0]["reads"])],
        [Row([str(own["readers"][0]), *map(cell, own.to_dicts())]) for own in parts],
        sentences(
            "The interval is the inter-rater ICC's, and every reader reads every item.",
            not plan.icc and "In brackets: enough under nine in ten of the fit's draws.",
            "Where no number of items is enough, the narrowest interval is given.",
        ),
        "study_size",
        ["", *(wording.RATERS[raters] for raters in parts[0]["raters"])],
    )


def _assumptions(tables: Tables, study: Study, trial: TrialSection, plan: Plan) -> Iterator[str]:
    inter, intra = tables["plan_inputs"].to_dicts()
    if plan.icc:
        shares = [percent(share / sum(plan.shares.values())) for share in plan.shares.values()]
        yield (
            f"Readers have a latent ICC of {decimal(inter['median'])} between them, and "
            f"{decimal(intra['median'])} within each. The stages' true shares are "
            f"{wording.listed(shares)}."
        )
    else:
        yield (
            f"Readers are new ones like those who rated {plan.scale_among(study.measures)}, with a "
            f"latent ICC of {estimate(inter)}, and the patients screened are like its items."
        )
    if plan.control_response and plan.treated_response:
        eligible = (
            f"at stage {' or '.join(plan.eligible)}"
            if plan.eligible
            else "at any stage but the best"
        )
        yield (
            f"Patients enter {eligible}, as read at screening. Of the truly eligible, "
            f"{percent(plan.control_response)} truly improve by a stage under control and "
            f"{percent(plan.treated_response)} under treatment. Their true changes have an SD "
            f"{plan.change_sd:g} times that of severity."
        )
        yield sentences(
            "The same readers read both visits, independently, and nobody drops out.",
            tables["panels"]["bridges"].n_unique() > 1
            and f"A bridge is taken as {WAYS[trial.bridges]}.",
        )
        yield SAMPLING_ERROR.format(plan.biopsy_sd)


def _methods(tables: Tables, plan: Plan, assumed: list[str]) -> str:
    return sentences(
        assumed
        and "panels" in tables
        and f"Power was estimated from {plan.trials:,} simulated trials of each design and size, "
        f"analysed by a two-sided test of two proportions at the level {plan.alpha:g}.",
        assumed
        and "study_size" in tables
        and "The size of a reliability study came from the latent model's Fisher information.",
        *assumed,
    )
