import re

import polars as pl
import pytest
from report.made_up import case, text_of

from raterflow.pipeline.changes import Changes, DataChange, Estimate, HeadlineChange
from raterflow.reading.results import LEDGER, REPAIRS


def test_the_answer_is_the_first_methods_with_the_others_beside_it(bridged, tmp_path):
    answer = text_of(bridged.report(tmp_path), "answer")
    assert "Reliability is good between raters, and good to excellent within a rater." in answer
    assert "For your 3, it is good between them, and good to excellent within each." in answer
    assert "0.81 ICC, new raters 95% interval 0.77 to 0.85" in answer
    assert "ICC, these raters 0.81 (0.79 to 0.83)" in answer
    assert "(expanded), 0.77 (0.73 to 0.81)" in answer
    assert "made for observed scores" in answer
    pooled = bridged.tables["agreement"].filter(method="expanded", rater="", read="")
    kappa = pooled.filter(coefficient="conger", weights="quadratic")["estimate"].item()
    assert f"Quadratic kappa {kappa:.2f}" in answer


def test_the_headline_follows_the_studys_order_of_methods(tmp_path):
    answer = text_of(case(methods=["expanded", "mixture"], items=10).report(tmp_path), "answer")
    assert "0.77 ICC, new raters" in answer


def test_a_failed_headline_fit_is_not_replaced(bridged, tmp_path):
    path = bridged.failing("mixture").report(tmp_path)
    answer, page = text_of(path, "answer"), text_of(path)
    assert "no headline number" in answer
    assert not re.search(r"\d", answer)
    assert page.index("R-hat stayed at 1.2. What to try: Merge rare stages.") < page.index(answer)
    assert "Expanded 0.770 0.770 0.730 to 0.810 0.080" in page
    assert "did not converge are not reported (mixture)" in text_of(path, "methods")


def test_another_methods_failure_leaves_the_headline(bridged, tmp_path):
    page = text_of(bridged.failing("expanded").report(tmp_path))
    assert page.index("fibrosis (expanded). R-hat") < page.index("0.81 ICC, new raters")
    assert "0.770 0.770 0.730 to 0.810" not in page.split("Intra-rater ICC")[0]


def test_data_checks_come_before_the_answer(hostile, tmp_path):
    page = text_of(hostile.report(tmp_path))
    assert page.index("Check the data") < page.index("Reliability is")


def test_only_simulated_data_is_labelled_so(bridged, tmp_path):
    assert "simulated" not in text_of(bridged.report(tmp_path)).lower()
    page = text_of(bridged.with_study(simulated=True).report(tmp_path))
    assert "Simulated data" in page[:60]
    assert "The data were simulated." in page


def test_the_papers_tables(bridged, tmp_path):
    results = text_of(bridged.report(tmp_path), "results-fibrosis")
    given = bridged.ratings.filter(rater="B", read="2").select(pl.col("low") + pl.col("high"))
    tally = [given["low"].to_list().count(position) for position in range(9)]
    row = [*tally[::2], sum(tally[::2]), *tally[1::2], sum(tally[1::2])]
    assert f" B {' '.join(map(str, row))} " in results.split("Read 2")[1]
    assert "Expanded 0.770 0.770 0.730 to 0.810 0.080 0.912" in results
    assert "is not a test" in results
    assert f"B 2 {row[-1]} 0.60 0.40 to 0.80 0.40 0.800" in results
    assert "A 1 2 −0.10 −0.40 to 0.20 0.700" in results


def test_a_lean_is_named_only_where_its_interval_excludes_a_half(bridged, tmp_path):
    leans = bridged.tables["bridge_preference"].with_columns(
        lower=pl.Series([0.51, 0.49, 0.1, 0.1, 0.1, 0.1]),
        upper=pl.Series([0.9, 0.9, 0.51, 0.49, 0.9, 0.9]),
    )
    page = text_of(bridged.with_tables(bridge_preference=leans).report(tmp_path))
    assert "the lower stage for A (Read 1), and to the higher stage for B (Read 2)." in page


def test_the_ledger_adds_up_and_repairs_are_listed(bridged, tmp_path):
    missing = [("ratings.csv", "", "fibrosis", rater, "excluded", "missing", 3) for rater in "AB"]
    ledger = pl.concat([bridged.tables["ledger"], pl.DataFrame(missing, LEDGER, orient="row")])
    repair = [("ratings.csv", "", 1234, "stage", "3-Feb", "2-3", "a date")]
    made = bridged.with_tables(ledger=ledger, repairs=pl.DataFrame(repair, REPAIRS, orient="row"))
    design = text_of(made.report(tmp_path), "design")
    assert "Used 240 Excluded missing 6 All rating cells 246" in design
    assert "1234 stage 3-Feb 2-3 a date" in design
    assert "Blinding Not supplied" in design


def test_the_methods_follow_the_settings(tmp_path):
    made = case(items=10, priors={"rater_sd": 0.7, "lean": [3, 4]}, washout="Six weeks.")
    methods = text_of(made.with_study(seed=42, interval=0.9).report(tmp_path), "methods")
    for phrase in (
        "3 raters gave 60 ratings to 10 items",
        "Time between reads: Six weeks.",
        "random effects for item and rater,",
        "scale 2.5 for item; 0.7 for rater.",
        "Beta(3, 4)",
        "90% equal-tailed",
        "raterflow 9.8.7 and CmdStan 2.39.0, with seed 42.",
    ):
        assert phrase in methods


@pytest.mark.parametrize(
    ("design", "said", "unsaid"),
    [
        ({"bridges": 0}, "0.81 ICC, new raters", ["bridge was", "Bridges", "Beta("]),
        ({"reads": [""]}, "No rater read an item twice", ["Within a rater", "The intra-rater"]),
        ({"raters": ["A"]}, "0.88 ICC, these raters", ["Between raters", "new raters"]),
        (
            {"raters": [""] * 3, "reads": [""]},
            "Fleiss's kappa (with",
            ["these raters", "Conger's m"],
        ),
        ({"raters": ["A"], "reads": [""]}, "cannot be estimated", ["probit", "Diagnostics"]),
        ({"methods": ["consensus"]}, "flatters agreement", ["Mixture"]),
        (
            {"scales": {"type": {"type": "nominal", "levels": ["a", "b", "c"]}}},
            "no order, so there is no ICC",
            ["probit", "Koo", "uadratic", "CmdStan"],
        ),
        (
            {"scales": {"area": {"type": "continuous"}, "stage": {"levels": ["no", "yes"]}}},
            "rank correlations with the readers' consensus",
            [],
        ),
        (
            {"scales": {"area": {"type": "continuous"}}, "roles": dict.fromkeys("ABC", "model")},
            "its own reliability is not estimated",
            ["ICC", "appa"],
        ),
    ],
)
def test_the_report_says_only_what_is_true_of_the_design(design, said, unsaid, tmp_path):
    page = text_of(case(items=15, **design).report(tmp_path, draw=True))
    assert said in page
    assert [phrase for phrase in unsaid if phrase in page] == []
    assert not re.search(r"\b(None|nan|inf)\b", page)


def test_changes_are_reported(bridged, tmp_path):
    before, after = Estimate("mixture", 0.85, 0.8, 0.9), Estimate("mixture", 0.81, 0.77, 0.85)
    changes = Changes(
        data=(DataChange("fibrosis", 200, 240, 40, 0, 1, 0, 0, ("C",), ()),),
        settings=("interval",),
        software=(),
        headlines=(
            HeadlineChange("fibrosis", "icc_inter", "new", before, after),
            HeadlineChange("fibrosis", "icc_intra", "new", None, after),
        ),
    )
    said = text_of(bridged.report(tmp_path, changes=changes), "changes")
    assert "fibrosis: 40 ratings added, 1 rating altered. Raters added: C." in said
    assert "Settings that changed: interval." in said
    assert "0.85 (0.80 to 0.90) 0.81 (0.77 to 0.85) −0.040" in said
    assert "Within a rater New raters none 0.81" in said


def test_a_crowd_of_raters_on_many_levels_gives_a_small_report(tmp_path):
    raters = [f"worker {number}" for number in range(825)]
    scales = {"content": {"levels": list(range(11))}}
    made = case(scales, raters, [""], items=200, raters_an_item=30, methods=["mixture"])
    path = made.report(tmp_path, draw=True)
    assert path.stat().st_size < 600_000
    assert path.read_text(encoding="utf-8").count("<tr") < 300
    assert "In full: bridge_preference.csv" in text_of(path)
