"""Small studies for the output tests: simulated ratings, real classical tables, made-up fits."""

import html
import re
from dataclasses import dataclass, replace
from itertools import combinations, permutations, product
from pathlib import Path

import numpy as np
import polars as pl

from raterflow.figures import draw_figures
from raterflow.ratings.agreement import agreement_tables
from raterflow.ratings.continuous import summary as continuous
from raterflow.ratings.design import describe
from raterflow.ratings.recode import methods_for
from raterflow.ratings.results import TABLES
from raterflow.ratings.table import IDENTITY, IS_BRIDGE, SCHEMA, readers_of
from raterflow.reading.results import LEDGER, REPAIRS
from raterflow.report import write_report
from raterflow.study.schema import Study

PROVENANCE = {
    "format_version": 1,
    "inputs": {"ratings.csv": "ab" * 32},
    "settings": {"seed": 1},
    "versions": {"raterflow": "9.8.7", "cmdstan": "2.39.0", "polars": "2.2.0"},
    "code": "cd" * 32,
}
HOSTILE = [
    "<script>alert(1)</script>",
    "$x^{$",
    "=1+1",
    "../a",
    "病理医\x07",
    "<r>&</r>",
    "w" * 150,
]
MEDIANS = {"mixture": 0.81, "plain": 0.81, "expanded": 0.77}


@dataclass(frozen=True)
class Case:
    study: Study
    ratings: pl.DataFrame
    tables: dict

    def with_tables(self, **tables):
        return replace(self, tables=self.tables | tables)

    def with_study(self, **settings):
        return replace(self, study=self.study.model_copy(update=settings))

    def failing(self, method):
        """As if this method's fit had not converged."""
        hit = pl.col("method") == method
        tables = {n: self.tables[n].filter(~hit) for n in TABLES if "method" in TABLES[n].columns}
        tables["diagnostics"] = self.tables["diagnostics"].with_columns(
            converged=~hit,
            problem=pl.when(hit).then(pl.lit("R-hat stayed at 1.2.")).otherwise("problem"),
            advice=pl.when(hit).then(pl.lit("Merge rare stages.")).otherwise("advice"),
        )
        return self.with_tables(**tables)

    def report(self, folder: Path, draw=False, changes=None) -> Path:
        figures = draw_figures(self.tables, self.study, folder / "figures") if draw else []
        path = folder / "report.html"
        write_report(self.tables, self.ratings, self.study, figures, PROVENANCE, path, changes)
        return path


def text_of(path, section=None):
    """What a reader sees, on one line."""
    page = path.read_text(encoding="utf-8").split("<body>")[1]
    if section:
        page = page.split(f'<section id="{section}">')[1].split("</section>")[0]
    page = re.sub(r"</?[bia]\b[^>]*>", "", page.replace("<br>", " "))
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", page)).split())


def case(
    scales=None,
    raters=("A", "B", "C"),
    reads=("1", "2"),
    items=40,
    raters_an_item=None,
    bridges=0.2,
    title=None,
    **settings,
):
    scales = scales or {"fibrosis": {"levels": [0, 1, 2, 3, 4]}}
    section = {"file": "ratings.csv", "columns": {"item": "item"}, "scales": scales}
    section |= {"methods": ["mixture", "expanded", "random"]} | settings
    study = Study(title=title, ratings=section)
    ratings = _ratings(study, raters, reads, items, raters_an_item or len(raters), bridges)
    measured = any(scale.type == "continuous" for scale in study.ratings.scales.values())
    tables = continuous.summarise(ratings, study, []) if measured else {}
    tables |= _model_tables(ratings, study) | unmodelled_tables(ratings, study)
    return Case(study, ratings, tables)


def unmodelled_tables(ratings, study):
    ledger = ratings.group_by("scale", "rater", maintain_order=True).len("cells")
    ledger = ledger.with_columns(
        file=pl.lit("ratings.csv"), sheet=pl.lit(""), status=pl.lit("used"), reason=pl.lit("")
    )
    tables = agreement_tables(ratings, study)
    tables["ledger"] = ledger.select(LEDGER.names()).cast(LEDGER)
    tables["repairs"] = pl.DataFrame(schema=REPAIRS)
    tables["data_checks"] = pl.DataFrame(
        schema=dict.fromkeys(("scale", "check", "rater", "text"), pl.String)
    )
    return tables


def hostile():
    scales = {
        "../<b>$x$": {"levels": HOSTILE[:5]},
        "肝臓": {"levels": HOSTILE[4:], "type": "nominal"},
    }
    made = case(
        scales,
        HOSTILE,
        HOSTILE[:2],
        items=12,
        title=HOSTILE[0] + HOSTILE[-1],
        blinding=HOSTILE[0],
        methods=["mixture", "expanded"],
    )
    check = {"scale": "肝臓", "check": "constant", "rater": HOSTILE[0], "text": HOSTILE[0]}
    return made.with_tables(data_checks=pl.DataFrame([check]))


def _ratings(study, raters, reads, items, raters_an_item, bridges):
    rng = np.random.default_rng(1)
    rows = []
    for item in range(items):
        truth = rng.normal()
        panel = [raters[i] for i in rng.permutation(len(raters))[:raters_an_item]]
        for (name, scale), rater, read in product(study.ratings.scales.items(), panel, reads):
            score, top = truth + rng.normal(0, 0.4), len(scale.levels) - 1
            low = int(np.clip(round((score / 3.4 + 0.5) * top), 0, max(top, 0)))
            high = low + (scale.type == "ordinal" and low < top and rng.random() < bridges)
            value = (None, None, score) if scale.type == "continuous" else (low, int(high), None)
            role = study.ratings.roles.get(rater, "reader")
            rows.append((name, str(item), "", str(item), rater, read, 0, role, *value))
    repeat = pl.int_range(pl.len(), dtype=pl.Int32).over(IDENTITY)
    return pl.DataFrame(rows, SCHEMA, orient="row").with_columns(repeat=repeat).sort(IDENTITY)


def _model_tables(ratings, study):
    rows = {name: [] for name in TABLES}
    for name, scale in study.ratings.scales.items():
        readers = readers_of(ratings, name)
        if scale.type != "continuous":
            rows["counts"] += [{"scale": name} | row for row in _counts(readers, scale.levels)]
        design = describe(readers)
        if scale.type == "ordinal" and (design.has_inter or design.has_intra):
            for table, row in _fits(readers, design, methods_for(readers, study.ratings.methods)):
                rows[table].append({"scale": name} | row)
    return frames(rows)


def frames(rows):
    """The model's tables, with blanks and zeros in the columns that `rows` leave out."""
    tables = {}
    for name, schema in TABLES.items():
        types = {column: dtype.type for column, dtype in schema.dtypes.items()}
        blank = {column: "" if kind == pl.String else 0 for column, kind in types.items()}
        tables[name] = pl.DataFrame([blank | row for row in rows.get(name, [])], types)
    return tables


def _counts(readers, levels):
    for (rater, read), own in readers.group_by("rater", "read", maintain_order=True):
        given = (own["low"] + own["high"]).to_list()
        for position in range(2 * len(levels) - 1):
            label = "–".join(levels[position // 2 : (position + 1) // 2 + 1])
            keys = {"rater": rater, "read": read, "position": position, "label": label}
            yield keys | {"bridge": position % 2 == 1, "count": given.count(position)}


def posterior(median, half=0.04):
    return {"median": median, "mean": median, "lower": median - half, "upper": median + half}


def _fits(readers, design, methods):
    kinds = ["new"] * (design.raters != 1) + ["these"] * (design.raters > 0)
    comparisons = ["inter"] * design.has_inter + ["intra"] * design.has_intra
    shares = {"cases": 0.7, "residual": 0.2} | ({"rater": 0.1} if design.raters > 1 else {})
    for method in methods:
        fit = {"converged": True, "route": "integrated", "chains": 4, "draws": 2000, "rhat": 1.002}
        yield "diagnostics", fit | {"method": method, "ess_bulk": 1500, "ess_tail": 900}
        for comparison, raters in product(comparisons, kinds):
            median = MEDIANS.get(method, 0.7) + 0.07 * (comparison == "intra")
            half = 0.04 if raters == "new" else 0.02
            row = {"raters": raters, "quantity": f"icc_{comparison}"} | posterior(median, half)
            yield "reliability", row | {"method": method, "width": 2 * half}
            for replicate in range(3 * (method == "random")):
                yield "random_replicates", row | {"replicate": replicate}
        for component, share in shares.items():
            row = {"share": share, "share_lower": share - 0.05, "share_upper": share + 0.05}
            yield (
                "variance_components",
                row | posterior(5 * share) | {"method": method, "component": component},
            )
    for (method, versus), comparison, raters in product(
        permutations(methods, 2), comparisons, kinds
    ):
        greater = 0.912 if methods.index(method) < methods.index(versus) else 0.088
        keys = {
            "method": method,
            "versus": versus,
            "raters": raters,
            "quantity": f"icc_{comparison}",
        }
        yield "method_comparison", keys | {"probability_greater": greater}
    if "mixture" in methods:
        yield from _leans(
            readers.filter(IS_BRIDGE).group_by("rater", "read").len().sort("rater", "read").rows()
        )


def _leans(slots):
    for index, (rater, read, bridges) in enumerate(slots):
        mean = 0.3 + 0.1 * (index % 5)
        keys = {"method": "mixture", "rater": rater, "read": read}
        share = {"share_mean": mean, "share_lower": 0.1, "share_upper": 0.9}
        yield (
            "bridge_preference",
            keys | posterior(mean, 0.2) | share | {"pd": 0.8, "bridges": bridges},
        )
        for p in np.linspace(0, 1, 21):
            yield "bridge_density", keys | {"p": p, "density": np.exp(-40 * (p - mean) ** 2)}
    for (rater, read, _), (versus, versus_read, _) in combinations(slots[:20], 2):
        if rater == versus or read == versus_read:
            keys = {
                "rater": rater,
                "read": read,
                "versus_rater": versus,
                "versus_read": versus_read,
            }
            yield (
                "bridge_contrasts",
                keys | posterior(-0.1, 0.3) | {"method": "mixture", "pd": 0.7},
            )
