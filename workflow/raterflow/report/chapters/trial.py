"""A trial's treatment effects and endpoints."""

from collections.abc import Iterator

import polars as pl

from raterflow.ratings.agreement.results import COEFFICIENTS
from raterflow.report import wording
from raterflow.report.chapters.chapter import (
    Block,
    Chapter,
    Tables,
    folded,
    notes,
    p_is,
    p_value,
    points,
    rate,
    risk_difference,
    sentences,
    shown,
)
from raterflow.report.scale import Record
from raterflow.report.table import Row, Table, heading
from raterflow.report.wording import counted, estimate, percent, probability, span
from raterflow.study.rules import Clause, Rule
from raterflow.study.schema import Study
from raterflow.study.trial import TrialSection
from raterflow.trial.rules import PANEL, responses_of

MOST_FINDINGS = 4
WAYS = {"up": "the higher stage", "down": "the lower stage", "random": "either stage, at random"}


def chapter(tables: Tables, study: Study) -> Chapter:
    trial = study.trial
    assert trial
    interval = f"{wording.level(study.interval)} interval"
    last = leading_effects(tables, study).filter(visit=trial.visits[-1])
    order = pl.col("scale").cast(pl.Enum(trial.modelled(study.measures)))
    leading = last.filter(quantity="improving").sort(order, maintain_order=True)
    contrasts = leading.filter(pl.col("versus") != "").to_dicts()
    effects = [("Effect", _effect_sentence(row, leading, interval)) for row in contrasts]
    responders = tables["responders"].filter(bridges=trial.bridges)
    agreement = tables["endpoint_agreement"].filter(bridges=trial.bridges)
    rules = {"Eligible": _in_words(trial.eligible, trial.visits[0])} if trial.eligible else {}
    rules |= {n: _in_words(r, trial.visits[-1]) for n, r in responses_of(study, trial).items()}
    return Chapter(
        "trial",
        "The trial",
        _verdict(last.filter(quantity="latent"), tables, study, trial),
        [
            *effects[:MOST_FINDINGS],
            *list(_responder_findings(responders))[:MOST_FINDINGS],
            *list(_agreement_findings(agreement))[:MOST_FINDINGS],
        ],
        [
            shown(_follow_up(tables["follow_up"], trial)),
            Block("heading", "The treatment's effect"),
            Block("figures", "effects"),
            shown(_effects(tables["treatment_effect"].filter(visit=trial.visits[-1]), interval)),
            folded(_by_visit(leading_effects(tables, study), trial, interval)),
            notes(tables["trial_notes"].filter(topic="effect")["text"]),
            Block("heading", "Endpoints"),
            notes(f"{name}: {text}." for name, text in rules.items()),
            notes(tables["trial_notes"].filter(topic="endpoints")["text"]),
            Block("figures", "responders"),
            shown(_responders(responders, trial, interval)),
            folded(_by_way(tables["responders"], interval)),
            shown(_eligibility(tables["eligibility"].filter(bridges=trial.bridges))),
            shown(_agreement(agreement, interval)),
        ],
        _methods(tables, study, trial, interval),
    )


def leading_effects(tables: Tables, study: Study) -> pl.DataFrame:
    """Under the study's first method. If its fit failed, no other takes its place."""
    first = pl.col("method").is_in([study.ratings.methods[0], "plain"])
    return tables["treatment_effect"].filter(first)


def effect_headlines(tables: Tables, study: Study) -> list[Record]:
    """To compare between runs."""
    if not study.trial or "treatment_effect" not in tables:
        return []
    rows = leading_effects(tables, study).filter(visit=study.trial.visits[-1], quantity="latent")
    return [r | {"quantity": f"Effect of {r['arm']}", "raters": ""} for r in rows.to_dicts()]


def who(row: Record) -> str:
    roles = {PANEL: "Panel", "reader": row["rater"]}
    return str(roles.get(row["role"], f"{row['rater'] or 'Unnamed'} ({row['role']})"))


def _verdict(latent: pl.DataFrame, tables: Tables, study: Study, trial: TrialSection) -> str:
    """On the first scale that readers rated. If it has no effect, no other takes its place."""
    rated = [s for s in trial.modelled(study.measures) if s in tables["follow_up"]["scale"]]
    if not rated:
        return "No treatment effect was modelled."
    if (scale := rated[0]) not in latent["scale"]:
        return f"There is no estimate of the effect on {scale}. The results say why."
    found: dict[str, list[str]] = {}
    below, above = ("better than", "worse than")[:: 1 if trial.better == "lower" else -1]
    for row in latent.filter(scale=scale).to_dicts():
        side = below if row["upper"] < 0 else above if row["lower"] > 0 else ""
        found.setdefault(side or "not clearly different from", []).append(row["arm"])
    claims = [
        f"{wording.listed(arms)} {'is' if len(arms) == 1 else 'are'} {side} {trial.control}"
        for side, arms in found.items()
    ]
    return f"On {scale}, {'; '.join(claims)}."


def _effect_sentence(row: Record, leading: pl.DataFrame, interval: str) -> str:
    chances = dict(leading.filter(scale=row["scale"], versus="").select("arm", "median").rows())
    return (
        f"The chance that {row['scale']} improves by a stage is {percent(chances[row['arm']])} on "
        f"{row['arm']} and {percent(chances[row['versus']])} on {row['versus']}: a difference of "
        f"{points(row['median'])} points ({interval} {span(row, points)}; "
        f"pd {probability(row['pd'])})."
    )


def _responder_findings(responders: pl.DataFrame) -> Iterator[tuple[str, str]]:
    for (rule,), own in responders.filter(population="assessed").group_by(
        "rule", maintain_order=True
    ):
        panel = own.filter(role=PANEL)
        for row in panel.drop_nulls("p").to_dicts():
            control = panel.row(0, named=True)
            each = own.filter(role="reader", arm=row["arm"])["difference"].drop_nulls().sort()
            yield "Response", sentences(
                f"{rule}: {rate(row)} on {row['arm']}, against {rate(control)}; {p_is(row['p'])}.",
                len(each) > 1
                and f"By single readers the difference runs from {points(each[0])} to "
                f"{points(each[-1])} points.",
            )  # fmt: skip


def _agreement_findings(agreement: pl.DataFrame) -> Iterator[tuple[str, str]]:
    for row in agreement.filter(rater="", coefficient="raw").to_dicts():
        what = "who is eligible" if row["kind"] == "eligibility" else row["rule"]
        share = percent(row["disputed"] / row["n"])
        yield (
            "Readers",
            f"They disagree on {what} for {row['disputed']:,} of {row['n']:,} patients ({share}).",
        )


def _in_words(rule: Rule, usual_visit: str) -> str:
    def clause(own: Clause) -> str:
        limits = {"is at least": own.at_least, "is at most": own.at_most}
        said = [f"{words} {limit}" for words, limit in limits.items() if limit is not None]
        ways = {"rise": own.change_at_least, "fall": own.change_at_most and -own.change_at_most}
        for way, size in ways.items():
            other = "fall" if way == "rise" else "rise"
            if size is not None:
                limited = f"does not {other}" + (f" by more than {-size:g}" if size else "")
                said.append(f"{way}s by at least {size:g}" if size > 0 else limited)
        when = f" at {own.visit}" if own.visit else ""
        return f"{own.scale.removeprefix('nash_')} {' and '.join(said)}{when}"

    conditions = (" or ".join(map(clause, condition.clauses)) for condition in rule)
    return f"at {usual_visit}, {'; '.join(conditions)}"


def _follow_up(frame: pl.DataFrame, trial: TrialSection) -> Table:
    fullest = frame.group_by("arm", "visit", maintain_order=True).agg(
        pl.max("randomised", "patients")
    )
    rows = [
        Row([arm, own["randomised"][0], *own["patients"]])
        for (arm,), own in fullest.group_by("arm", maintain_order=True)
    ]
    groups = ["", "", *["Assessed at"] * len(trial.visits)]
    return Table("Patients", ["Arm", "Randomised", *trial.visits], rows, "", "follow_up", groups)


def _effect_cells(own: pl.DataFrame) -> list[str]:
    found = {row["quantity"]: row for row in own.to_dicts()}
    latent, chance = found["latent"], found.get("improving")
    in_points = f"{points(chance['median'])} ({span(chance, points)})" if chance else ""
    return [estimate(latent), in_points, probability(latent["pd"])]


def _effects(frame: pl.DataFrame, interval: str) -> Table:
    rows = []
    for (scale, arm, versus), own in frame.filter(pl.col("versus") != "").group_by(
        "scale", "arm", "versus", maintain_order=True
    ):
        rows.append(heading(f"{scale}: {arm} against {versus}"))
        for (method,), fit in own.group_by("method", maintain_order=True):
            name = "No bridges" if method == "plain" else wording.method_name(method)
            rows.append(Row([name, *_effect_cells(fit)]))
    return Table(
        "The effect at the last visit, by treatment of bridges",
        ["Method", "Latent effect", "Chance of improving, points", "pd"],
        rows,
        f"Median ({interval}). The latent effect is in SDs of noise, and negative for lower "
        "stages. Improving is by a stage or more, as one reader would see it. pd is the "
        "probability that the effect has its more likely sign.",
        "treatment_effect",
    )


def _by_visit(frame: pl.DataFrame, trial: TrialSection, interval: str) -> Table:
    contrasts = frame.filter(pl.col("versus") != "", pl.lit(len(trial.visits) > 2))
    rows = [
        Row([scale, arm, visit or "All visits", *_effect_cells(own)])
        for (scale, arm, visit), own in contrasts.group_by(
            "scale", "arm", "visit", maintain_order=True
        )
    ]
    columns = ["Scale", "Arm", "Visit", "Latent effect", "Chance of improving, points", "pd"]
    note = f"Median ({interval}). Over all visits, each counts by its patients."
    return Table("The effect at each visit", columns, rows, note, "treatment_effect", labels=3)


def _rate_rows(frame: pl.DataFrame, names: list[str]) -> Iterator[Row]:
    """A row for each treated arm, from rows that begin with the control's."""
    control, *_ = frame.to_dicts()
    for row in frame.drop_nulls("p").to_dicts():
        yield Row(
            [*names, row["arm"], rate(row), rate(control), risk_difference(row), p_value(row["p"])]
        )


_RATE_COLUMNS = ["Arm", "Responders", "Under control", "Difference, points", "p"]


def _responders(frame: pl.DataFrame, trial: TrialSection, interval: str) -> Table:
    rows = []
    for (rule,), own in frame.group_by("rule", maintain_order=True):
        rows.append(heading(rule))
        for part in own.partition_by("role", "rater", "population"):
            first = part.row(0, named=True)
            name = who(first) + ", all randomised" * (first["population"] == "randomised")
            rows += _rate_rows(part, [name])
    return Table(
        "Responders",
        ["Read by", *_RATE_COLUMNS],
        rows,
        "The panel's score is the median of its readers' first reads. A bridge or tie is taken as "
        f"{WAYS[trial.bridges]}. “All randomised” counts a patient who was not assessed as not "
        f"responding. Newcombe's {interval}; Fisher's two-sided test.",
        "responders",
        labels=2,
    )


def _by_way(frame: pl.DataFrame, interval: str) -> Table:
    panel = frame.filter(role=PANEL, population="assessed").sort("rule", maintain_order=True)
    rows = [
        row
        for names, own in panel.group_by("rule", "bridges", maintain_order=True)
        for row in _rate_rows(own, list(names))
        if panel["bridges"].n_unique() > 1
    ]
    title, columns = "The panel's responders under each way of taking bridges", ["Rule", "Bridges"]
    return Table(title, [*columns, *_RATE_COLUMNS], rows, f"{interval}s.", "responders", labels=3)


def _eligibility(frame: pl.DataFrame) -> Table:
    rows = []
    for own in frame.partition_by("role", "rater"):
        cells = [
            f"{eligible:,}/{patients:,} ({percent(eligible / patients)})" if patients else ""
            for eligible, patients in own.select("eligible", "patients").rows()
        ]
        rows.append(Row([who(own.row(0, named=True)), cells[0] * (cells[0] != cells[1]), cells[1]]))
    columns = ["Read by", "Of those screened", "Of those randomised"]
    note = "Effects and responders include every randomised patient, eligible or not."
    return Table("Eligible patients", columns, rows, note, "eligibility")


def _agreement(frame: pl.DataFrame, interval: str) -> Table:
    rows, names = [], ("raw", "conger", "gwet")
    for (rule,), own in frame.filter(rater="").group_by("rule", maintain_order=True):
        found = {row["coefficient"]: row for row in own.to_dicts()}
        sizes = [found["raw"]["n"], found["raw"]["disputed"]]
        rows.append(Row([rule, *sizes, *(estimate(found.get(name)) for name in names)]))
    return Table(
        "Readers' agreement on eligibility and response",
        ["Rule", "Patients", "Disputed", "A pair agrees", COEFFICIENTS["conger"], "Gwet's AC1"],
        rows,
        f"Estimate ({interval}). A patient is disputed if any two readers differ.",
        "endpoint_agreement",
    )


def _methods(tables: Tables, study: Study, trial: TrialSection, interval: str) -> str:
    methods = tables["treatment_effect"]["method"].unique(maintain_order=True).to_list()
    bridged = list(study.ratings.methods) if set(methods) - {"plain"} else []
    adjusted = wording.listed(["the readers' mean baseline stage", *trial.covariates])
    return sentences(
        methods
        and "We modelled readers' ratings after baseline with a Bayesian cumulative probit model, "
        f"with an effect of each arm at each visit, adjusted for {adjusted}, and with random "
        "effects for patient, item, rater and item × rater as far as the design identified them.",
        bridged and f"A bridge was taken as {wording.TREATMENTS[bridged[0]]}.",
        bridged[1:] and f"We repeated this under {counted(len(bridged) - 1, 'other treatment')}.",
        methods
        and "The chance of improving by a stage was averaged over all patients' baseline ratings. "
        f"Estimates are posterior medians with {interval}s, and missed visits were taken as "
        "missing at random.",
        "Responders were determined from each reader's first read and from the readers' median, "
        f"with bridges and ties taken as {WAYS[trial.bridges]}. Arms were compared by Fisher's "
        "exact test and by the risk difference, with Newcombe's interval. No p-value is adjusted "
        "for multiplicity.",
    )
