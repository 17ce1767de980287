import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from rated import noisy, public, study_of, table_of, table_of_columns

from raterflow.ratings.checks import run_checks
from raterflow.ratings.checks.results import TABLES
from raterflow.ratings.checks.run import MOST_FINDINGS

ITEM, RATER, READ, LOW = pl.col("item").cast(int), pl.col("rater"), pl.col("read"), pl.col("low")


def clean(seed=0, items=150, raters="ABCD", reads=2, noise=0.4, levels=5, shift=0.0):
    rng = np.random.default_rng(seed)
    item, rater, read = np.indices((items, len(raters), reads)).reshape(3, -1)
    view = rng.uniform(0, levels - 1, (items, 1)) + noise * rng.normal(size=(items, len(raters)))
    view += shift + noise * rng.normal(0, 0.5, len(raters))
    low = noisy(rng, view[item, rater], noise, levels)
    names = np.array(list(raters))[rater]
    return table_of({"item": item, "rater": names, "read": read + 1, "low": low})


def rescored(table, where, score):
    low = pl.when(where).then(score).otherwise(LOW).cast(pl.Int16)
    return table.with_columns(low=low, high=low)


def found(table, study=None):
    findings = TABLES["data_checks"].validate(run_checks(table, study or study_of()))
    return findings.select("check", "rater").rows(), " ".join(findings["text"])


@pytest.mark.parametrize(
    "shape",
    [
        {},
        {"items": 8},
        {"items": 30, "raters": "AB"},
        {"raters": "A"},
        {"noise": 0.03},
        {"noise": 3},
        {"levels": 2},
        {"levels": 2, "shift": -0.6, "noise": 0.15},
    ],
    ids=str,
)
def test_clean_studies_are_quiet(shape):
    study = study_of(range(shape.get("levels", 5)))
    alarms = [run_checks(clean(seed, **shape), study).height > 0 for seed in range(25)]
    assert sum(alarms) <= 1


@pytest.mark.parametrize(
    ("path", "levels", "renamed"),
    [
        ("anesthesia/ratings.csv", range(1, 5), {}),
        ("anesthesia/as_published.csv", range(1, 5), {}),
        ("holmquist/ratings.csv", range(1, 6), {}),
        ("lidc/ratings.csv", range(1, 6), {}),
        ("ms_landis_koch/ratings.csv", ["Certain", "Probable", "Possible", "Doubtful"], {}),
        ("nottingham_breast/ratings.csv", range(1, 4), {}),
        ("pvqd_grbas/ratings.csv", range(4), {"rater_slot": "rater"}),
        ("wine/ratings.csv", range(1, 6), {}),
    ],
)
def test_public_studies_are_quiet(shared_data, path, levels, renamed):
    assert found(public(shared_data, path, levels, **renamed), study_of(levels))[0] == []


def test_the_crowds_constant_workers_are_named(shared_data):
    table = public(shared_data, "crowd_websites/ratings.csv", "GPRX")
    findings, _ = found(table, study_of("GPRX"))
    assert ("constant_rater", "58") in findings
    assert len(findings) < 10


@pytest.mark.parametrize("kind", ["ordinal", "nominal"])
@pytest.mark.parametrize("kept", [1, 0.75])
def test_permuted_labels_are_mapped_back(kind, kept):
    moved = RATER.replace({"B": "C", "C": "D", "D": "B"})
    table = clean(items=300).with_columns(rater=pl.when(READ == "2").then(moved).otherwise(RATER))
    findings, text = found(table.sample(fraction=kept, seed=1), study_of(kind=kind))
    assert findings == [("permuted_raters", "")]
    assert (
        "B at read 2 looks like D at read 1; C at read 2 looks like B at read 1; "
        "D at read 2 looks like C at read 1"
    ) in text


def test_the_counts_of_levy_2021_look_permuted():
    """Table 1, by rater and read: stage 0, bridge 0-1, stage 1 and so on. Items are simulated."""
    counts = {
        ("1", "1"): [19, 0, 40, 0, 77, 14, 55, 15, 67],
        ("2", "1"): [13, 16, 36, 12, 78, 38, 48, 18, 28],
        ("3", "1"): [1, 8, 13, 12, 98, 44, 61, 19, 31],
        ("4", "1"): [65, 15, 17, 12, 41, 27, 36, 14, 58],
        ("1", "2"): [16, 0, 43, 0, 92, 0, 68, 0, 68],
        ("2", "2"): [66, 7, 16, 10, 20, 29, 41, 16, 79],
        ("3", "2"): [11, 13, 39, 12, 56, 40, 60, 26, 30],
        ("4", "2"): [3, 8, 18, 10, 97, 30, 66, 19, 36],
    }
    rng = np.random.default_rng(0)
    truth, frames = rng.normal(size=287), []
    for (rater, read), row in counts.items():
        position = np.repeat(np.arange(9), row)
        item = np.argsort(truth + rng.normal(0, 0.5, 287))[: len(position)]
        ends = {"low": position // 2, "high": (position + 1) // 2}
        frames.append(pl.DataFrame({"item": item, "rater": rater, "read": read} | ends))
    findings, text = found(table_of(pl.concat(frames)))
    assert findings == [("permuted_raters", "")]
    assert "2 at read 2 looks like 4 at read 1; 3 at read 2 looks like 2 at read 1" in text


@pytest.mark.parametrize("raters", ["ABC", "ABCD"])
def test_only_the_reversed_rater_is_named(raters):
    table = rescored(clean(items=30, raters=raters, reads=1), RATER == "B", 4 - LOW)
    assert found(table)[0] == [("reversed_scale", "B")]


def test_a_reversed_read_is_named():
    findings, text = found(rescored(clean(), (RATER == "B") & (READ == "2"), 4 - LOW))
    assert findings == [("reversed_scale", "B")]
    assert "rater B at read 2" in text


def test_of_two_opposed_raters_neither_is_blamed():
    findings, text = found(rescored(clean(raters="AB", reads=1), RATER == "B", 4 - LOW))
    assert findings == [("reversed_scale", "")]
    assert "rater A" in text
    assert "rater B" in text


def test_a_constant_rater_is_not_also_called_a_copy():
    findings, text = found(rescored(clean(items=20), RATER == "C", 2), study_of("abcde"))
    assert findings == [("constant_rater", "C")]
    assert "All 40 scores by rater C at read 1 and 2 are c," in text


def test_a_copied_rater_is_found_despite_gaps():
    table = clean(items=60, reads=1)
    copy = table.filter(ITEM > 5, rater="A").with_columns(rater=pl.lit("E"))
    findings, text = found(pl.concat([table, copy]))
    assert findings == [("copied_column", "E")]
    assert "rater A at read 1 on all 54 items" in text


@pytest.mark.parametrize("copiers", ["B", "ABCD"])
@pytest.mark.parametrize("labelled", [True, False])
def test_a_reread_copied_from_the_first(copiers, labelled):
    table = rescored(
        clean(items=100), RATER.is_in(list(copiers)), LOW.first().over("item", "rater")
    )
    table = table if labelled else table_of(table.drop("read"))
    assert found(table)[0] == [("copied_column", rater) for rater in copiers]


def test_a_column_copied_from_another_scale():
    stage, grade = clean(0, reads=1), clean(1, reads=1)
    grade = pl.concat([grade.filter(RATER != "A"), stage.filter(RATER == "A")])
    table = pl.concat([stage, grade.with_columns(scale=pl.lit("grade"))])
    findings, text = found(table, study_of(more_scales={"grade": {"levels": list(range(5))}}))
    assert ("copied_column", "A") in findings
    assert "for grade as for stage" in text


def test_continuous_scales_are_checked():
    table = clean(reads=1)
    value = LOW + np.random.default_rng(0).normal(0, 0.1, table.height)
    table = table.with_columns(value=pl.when(RATER == "D").then(-value).otherwise(value))
    study = study_of([], "continuous")
    assert found(table.with_columns(low=None, high=None), study)[0] == [("reversed_scale", "D")]


@pytest.mark.parametrize(("shared", "expected"), [(0, "disconnected_raters"), (3, "thin_overlap")])
def test_two_panels_with_little_in_common(shared, expected):
    first = RATER.is_in(["A", "B"])
    findings, text = found(clean().filter((first == (ITEM < 80)) | (shared > ITEM)))
    assert findings == [(expected, "")]
    assert "C and D" in text


def test_a_rater_with_few_shared_items():
    table = clean().filter((ITEM < 4) | ((RATER == "D") == (ITEM >= 120)))
    findings, text = found(table)
    assert findings == [("thin_overlap", "D")]
    assert "Only 4 of the 34 items" in text


def test_few_repeats_by_unnamed_raters():
    table = clean(reads=1).filter((ITEM < 3) | (RATER == "A"))
    assert found(table_of(table.drop("rater")))[0] == [("thin_overlap", "")]


def test_findings_are_bounded():
    varied = {
        f"V{rater}": noisy(np.random.default_rng(rater), np.arange(40) % 5) for rater in range(5)
    }
    findings, text = found(table_of_columns(**varied, **{f"C{n}": [2] * 40 for n in range(400)}))
    assert len(findings) == MOST_FINDINGS + 1
    assert "390 more" in text


@pytest.mark.parametrize("seed", range(60))
def test_tiny_designs_are_quiet(seed):
    rng = np.random.default_rng(seed)
    size = rng.integers(1, 20)
    ids = {name: rng.integers(0, rng.integers(1, 4), size) for name in ("item", "rater", "read")}
    findings, _ = found(table_of(ids | {"low": rng.integers(0, rng.integers(1, 5), size)}))
    assert {check for check, _ in findings} <= {"disconnected_raters", "thin_overlap"}


def test_the_checks_are_light_to_import():
    script = "import sys, raterflow.ratings.checks; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert {"pandera", "scipy.stats", "scipy.optimize"}.isdisjoint(modules)
