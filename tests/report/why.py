"""Made-up tables that say why raters disagree, to lay over a made-up study."""

from itertools import product

import polars as pl
from report.made_up import frames, posterior

ICCS = [
    {"quantity": f"icc_{comparison}", "raters": raters}
    for comparison, raters in product(("inter", "intra"), ("new", "these"))
]
TRAITS = {"severity": 0, "noise": 1, "repeatability": 0.8, "bridge_rate": 0.3, "lean": 0.5}


def explained(made, groups=("digital", "glass")):
    """The last rater is severe, and the first group is non-inferior only for these raters."""
    scale, settings = next(iter(made.study.ratings.scales.items()))
    ratings = made.ratings.filter(scale=scale, role="reader")
    labels = made.tables["counts"].filter(scale=scale)["label"].unique(maintain_order=True)
    raters = ratings["rater"].unique().sort().to_list()
    rows = {}
    for table, row in (
        *_raters(raters, settings.levels),
        *_predictions(raters[:40], labels),
        *_groups(*groups),
        *_others(ratings["item"].unique().sort()),
    ):
        rows.setdefault(table, []).append({"scale": scale, "method": "mixture"} | row)
    added = frames(rows)
    return made.with_tables(**{name: pl.concat([made.tables[name], added[name]]) for name in rows})


def _raters(raters, levels):
    labels = {f"boundary_{n}": f"{levels[n - 1]}|{levels[n]}" for n in range(1, len(levels))}
    labels["drift_1"] = "read 2 against 1"
    for (n, rater), quantity in product(enumerate(raters), TRAITS | labels):
        severe = (rater, quantity) == (raters[-1], "severity")
        value = 0.9 if severe else TRAITS.get(quantity, 0) + 0.03 * (n % 3 - 1)
        row = {"rater": rater, "quantity": quantity, "label": labels.get(quantity, "")}
        yield "raters", row | posterior(value, 0.1) | {"stands_out": severe}
    yield "rater_findings", {"rater": raters[-1], "text": f"{raters[-1]} gives higher stages."}
    for icc in ICCS:
        yield "rater_model", icc | posterior(0.79)


def _predictions(raters, labels):
    statistics = [("label", label) for label in labels]
    statistics += [("agreement_with_others", ""), ("agreement_with_self", "")]
    for variant, rater, (statistic, label) in product(("", "by_rater"), raters, statistics):
        odd = (rater, label) == (raters[0], labels[0])
        keys = {"variant": variant, "rater": rater, "statistic": statistic, "label": label}
        predicted = posterior(0.2 if odd and variant else 0.1)
        yield "predictive_checks", keys | predicted | {"observed": 0.2 if odd else 0.11}


def _groups(group, reference):
    for grouping, icc in product(("condition", "visit"), ICCS):
        keys = icc | {"grouping": grouping, "group": group}
        yield "group_reliability", keys | posterior(0.6) | {"items": 40}
        yield "group_reliability", keys | posterior(0.61) | {"group": reference, "items": 40}
        these, margin = icc["raters"] == "these", 0.05 if grouping == "condition" else None
        row = keys | posterior(-0.01, 0.02 if these else 0.08) | {"versus": reference}
        row |= {"margin": margin, "non_inferior": margin and these, "shared_patients": 40}
        yield "group_comparison", row | {"probability_non_inferior": margin and 0.9}
    for icc in ICCS:
        yield "reliability", icc | posterior(0.33) | {"visit": group}


def _others(items):
    effect = {"affects": "score", "varies_by": "patient", "pd": 0.99}
    yield "covariate_effects", effect | {"covariate": "age"} | posterior(0.0042, 0.002)
    yield (
        "covariate_effects",
        effect | {"covariate": "sex", "level": "m", "versus": "f"} | posterior(0.5, 0.3),
    )
    for icc in ICCS:
        yield "reliability", icc | posterior(0.7) | {"quantity": icc["quantity"] + "_adjusted"}
        for change, shift in {"narrower": 0.03, "wider": -0.01}.items():
            shift *= icc["quantity"] == "icc_inter"
            row = {"prior": "rater_sd", "change": change, "shift": shift}
            yield "prior_sensitivity", icc | posterior(0.81 + shift) | row
    compared = {"model": "mixture", "versus": "expanded", "better": "mixture", "se": 4}
    yield "model_comparison", compared | {"elpd_difference": 12, "text": "Hedges fit better."}
    for rank, item in enumerate(items, 1):
        ids = {"rank": rank, "patient": item, "visit": "week 1", "item": item}
        row = {"likeliest": "2", "probability": 0.5, "doubt": 0.5 / rank, "ratings": "A: 2; B: 3"}
        yield "adjudication", ids | row
