"""Reads, visits, roles, recodings and awkward designs."""

import os
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from rated import noisy, one, public, study_of, table_of, table_of_columns

from raterflow.ratings.agreement import agreement_tables, selection
from raterflow.ratings.agreement.results import TABLES
from raterflow.ratings.recode import recode

RATER, READ = pl.col("rater"), pl.col("read")


def checked(table, study=None):
    tables = agreement_tables(table, study or study_of())
    for name, schema in TABLES.items():
        frame = schema.validate(tables[name])
        numbers = frame.select(pl.col(pl.Float64))
        assert all(column.is_finite().all() for column in numbers)
        if "estimate" in frame.columns:
            assert frame.select(pl.col("estimate").is_between("lower", "upper").all()).item()
            assert (frame["upper"] <= 1).all()
    return tables


def notes(tables):
    return " ".join(tables["agreement_notes"]["text"])


def trial(seed=0, patients=30, bridges=0.0):
    """Two visits, three readers and two reads."""
    rng = np.random.default_rng(seed)
    patient, visit, rater, read = np.indices((patients, 2, 3, 2)).reshape(4, -1)
    low = noisy(rng, rng.uniform(0, 4, (patients, 2))[patient, visit] + 0.3 * rater)
    high = np.minimum(low + (rng.random(len(low)) < bridges), 4)
    ids = {"patient": patient, "visit": visit, "item": 0 * low, "read": read + 1}
    return table_of(ids | {"rater": np.array(list("ABC"))[rater], "low": low, "high": high})


def test_a_read_or_visit_gives_what_its_ratings_give_alone():
    table = trial()
    whole = checked(table)["agreement"].filter(comparison="inter", visit="1", read="2")
    alone = checked(table.filter(visit="1", read="2"))["agreement"]
    assert_frame_equal(whole.drop("visit", "read"), alone.drop("visit", "read"))


def test_reads_are_neither_averaged_nor_taken_for_raters():
    rng = np.random.default_rng(1)
    item, rater, read = np.indices((3000, 2, 2)).reshape(3, -1)
    own_view = rng.uniform(0, 4, (3000, 1)) + rng.normal(0, 0.7, (3000, 2))
    low = noisy(rng, own_view[item, rater], 0.8)
    table = checked(table_of({"item": item, "rater": rater, "read": read, "low": low}))["agreement"]
    for coefficient in ("icc1", "icc2", "icc3", "fleiss", "krippendorff", "raw"):
        by_read = [one(table, coefficient=coefficient, read=read)["estimate"] for read in "01"]
        pooled = one(table, coefficient=coefficient)["estimate"]
        assert pooled == pytest.approx(np.mean(by_read), abs=0.012)


def test_intra_rater_kappa_is_cohens_between_the_two_reads():
    table = trial()
    as_raters = table.filter(rater="B").with_columns(rater=READ, read=pl.lit(""))
    intra, inter = checked(table), checked(as_raters)
    for weights in ("none", "linear", "quadratic"):
        keys = {"coefficient": "cohen", "weights": weights}
        own = one(intra["agreement"], comparison="intra", rater="B", **keys)
        pair = one(inter["agreement"], rater="1", versus="2", **keys)
        for value in ("estimate", "se", "lower", "upper", "n", "patients"):
            assert own[value] == pytest.approx(pair[value])
    assert (
        intra["confusion"].filter(comparison="intra", rater="B")["count"].to_list()
        == inter["confusion"].filter(comparison="inter", rater="1")["count"].to_list()
    )


def test_unlabelled_repeats_count_in_both_orders():
    table = trial().filter(rater="A")
    labelled = checked(table)["agreement"]
    tables = checked(table_of(table.drop("read")))
    cohen = one(tables["agreement"], comparison="intra", rater="A", coefficient="cohen")
    scott = one(labelled, comparison="intra", rater="A", coefficient="fleiss")
    assert cohen["estimate"] == pytest.approx(scott["estimate"])
    assert "both orders" in notes(tables)


def test_unnamed_raters_are_different_or_the_same_as_declared():
    table = trial().filter(read="1")
    fleiss = one(checked(table)["agreement"], coefficient="fleiss")["estimate"]
    unnamed = table_of(table.drop("rater", "read"))
    for declared, comparison in (("different", "inter"), ("same", "intra")):
        result = checked(unnamed, study_of(unnamed_raters=declared))["agreement"]
        assert set(result["comparison"]) == {comparison}
        assert {"conger", "icc2"}.isdisjoint(result["coefficient"])
        row = one(result, comparison=comparison, coefficient="fleiss")
        assert row["estimate"] == pytest.approx(fleiss)


def test_a_named_model_leaves_unnamed_readers_different_people():
    named = trial().filter(read="1")
    model = named.filter(rater="A").with_columns(rater=pl.lit("AI"), role=pl.lit("model"))
    unnamed = table_of(named.drop("rater", "read"))
    together = checked(pl.concat([unnamed, model]))
    assert_frame_equal(checked(unnamed)["agreement"], together["agreement"])
    expected = checked(pl.concat([named, model]))["consensus_agreement"]
    assert_frame_equal(
        together["consensus_agreement"], expected.filter(pl.col("rater").is_in(["", "AI"]))
    )


def test_references_and_models_stay_out_of_the_readers_coefficients():
    readers = trial()
    model = readers.filter(rater="A", read="1").with_columns(
        rater=pl.lit("AI"), role=pl.lit("model"), high=(pl.col("low") + 1).clip(0, 4)
    )
    alone, together = checked(readers), checked(pl.concat([readers, model]))
    for name in ("agreement", "category_agreement"):
        assert_frame_equal(alone[name], together[name])
    of_model = together["consensus_agreement"].filter(role="model")
    assert set(of_model["method"]) == {"expanded", "up", "down", "random"}


@pytest.mark.parametrize(
    ("methods", "expected"),
    [
        (["mixture", "expanded", "up", "down", "random"], ["expanded", "up", "down", "random"]),
        (["mixture", "collapsed"], ["expanded"]),
        (["drop", "mixture_published", "consensus"], ["drop", "consensus"]),
    ],
)
def test_recodings_follow_the_methods(methods, expected):
    study = study_of(methods=methods)
    result = checked(trial(bridges=0.2), study)["agreement"]
    assert result["method"].unique(maintain_order=True).to_list() == expected
    assert set(checked(trial(), study)["agreement"]["method"]) == {"plain"}


def test_random_is_the_mean_over_random_recodings():
    table = trial(patients=100, bridges=0.3).filter(visit="0", read="1")
    random = checked(table, study_of(methods=["random"]))["agreement"].filter(rater="")
    tossed = [
        agreement_tables(recode(table, "random", 1, replicate), study_of())["agreement"]
        .filter(rater="")["estimate"]
        .to_numpy()
        for replicate in range(60)
    ]
    assert random["estimate"].to_numpy() == pytest.approx(np.mean(tossed, axis=0), abs=0.01)


def test_expanded_measures_distance_in_stages():
    ends = {"low": [0, 1, 0, 1], "high": [0, 1, 0, 2]}
    table = table_of({"item": list("aabb"), "rater": list("ABAB")} | ends)
    tables = checked(table, study_of(methods=["expanded"]))
    assert one(tables["agreement"], coefficient="within_one")["estimate"] == 0.5
    assert one(tables["agreement"], coefficient="raw", weights="linear")["estimate"] == 1 - 1.25 / 4
    assert set(tables["category_agreement"]["label"]) == {"0", "1", "1–2"}


def test_an_unused_stage_keeps_its_place():
    table = table_of_columns(A=[0, 1, 3, 3], B=[0, 3, 3, 3])
    row = one(checked(table, study_of(range(4)))["agreement"], coefficient="raw", weights="linear")
    assert row["estimate"] == pytest.approx(1 - 2 / 3 / 4)


def test_nominal_scales_are_unweighted():
    tables = checked(trial(), study_of("abcde", "nominal"))
    assert set(tables["agreement"]["weights"]) == {"none"}
    assert not tables["agreement"]["coefficient"].str.contains("icc|within").any()


def test_one_category_for_everything_says_why_kappa_is_undefined():
    tables = checked(table_of_columns(A=[2] * 20, B=[2] * 20))
    assert set(tables["agreement"]["coefficient"]) == {
        "raw",
        "within_one",
        "gwet",
        "brennan_prediger",
    }
    assert "every rating is the same" in notes(tables)
    assert "ICC(2,1)" in notes(tables)


def test_a_constant_rater_has_raw_agreement_and_no_kappa_of_zero():
    stages = [0, 1, 2, 3, 4] * 4
    tables = checked(table_of_columns(A=stages, B=stages[1:] + stages[:1], C=[2] * 20))
    with_c = tables["agreement"].filter(versus="C")
    assert set(with_c["coefficient"]) == {"raw", "within_one"}
    assert "A with C; B with C; C against the consensus: one side gave" in notes(tables)


def test_one_rating_an_item_cannot_be_compared():
    tables = checked(table_of_columns(A=[1, None, 2], B=[None, 3, None]))
    assert tables["agreement"].is_empty()
    assert "cannot be estimated" in notes(tables)


@pytest.mark.parametrize("seed", range(150))
def test_any_tiny_design_gives_finite_ordered_tables_in_any_row_order(seed):
    rng = np.random.default_rng(seed)
    size, levels = rng.integers(1, 25), rng.integers(2, 5)
    names = ("patient", "visit", "item", "rater", "read")
    ids = {name: rng.integers(0, rng.integers(1, 4), size) for name in names}
    ids = {name: ids[name] for name in names if name == "item" or rng.random() < 0.8}
    low = rng.integers(0, rng.integers(1, levels + 1), size)
    high = np.minimum(low + (rng.random(size) < rng.choice([0, 0.3, 1])), levels - 1)
    table = table_of(ids | {"low": low, "high": high}).with_columns(
        role=pl.when(RATER == "1", seed % 3 == 0).then(pl.lit("model")).otherwise("role")
    )
    study = study_of(range(levels), methods=["expanded", "random", "drop"])
    tables = checked(table, study)
    for name, frame in agreement_tables(table.sample(size, shuffle=True, seed=1), study).items():
        assert frame.equals(tables[name])


def test_results_are_the_same_bytes_on_any_number_of_threads(tmp_path):
    table = trial(patients=3000, bridges=0.2).sample(fraction=0.9, seed=1)
    table.write_parquet(tmp_path / "ratings")
    script = (
        "import sys, polars as pl; from raterflow.study.schema import Study;"
        "from raterflow.ratings.agreement import agreement_tables;"
        "study = Study.model_validate_json(sys.argv[2]);"
        "tables = agreement_tables(pl.read_parquet(sys.argv[1]), study);"
        "print(*(table.write_csv() for table in tables.values()))"
    )
    command = [sys.executable, "-c", script, tmp_path / "ratings", study_of().model_dump_json()]
    outputs = {
        subprocess.check_output(
            command, env=os.environ | {"POLARS_MAX_THREADS": count, "OMP_NUM_THREADS": count}
        )
        for count in "14"
    }
    assert len(outputs) == 1


def test_a_crowd_has_bounded_tables_that_use_every_rating(shared_data):
    ratings = public(shared_data, "crowd_websites/ratings.csv", "GPRX")
    tables = checked(ratings, study_of("GPRX"))
    pairs = tables["agreement"].filter(pl.col("versus") != "")
    assert pairs.n_unique(["rater", "versus"]) == selection.MOST_ROWS
    assert pairs["n"].min() >= selection.FEWEST_ITEMS
    assert one(tables["agreement"], coefficient="icc2")["n"] == 11_040
    assert "are listed" in notes(tables)
    assert "prefer Fleiss's kappa" in notes(tables)
