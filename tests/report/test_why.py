import polars as pl
import pytest
from report.made_up import case, text_of
from report.why import explained

from raterflow.figures import predictive, profiles
from raterflow.report.scale import scales_of


def test_the_findings_come_with_the_answer(bridged_and_explained, tmp_path):
    answer = text_of(bridged_and_explained.report(tmp_path), "answer")
    for phrase in (
        "0.81 ICC, new raters",
        "Raters C gives higher stages.",
        "the one to quote. Cross-validation favours hedges.",
        "digital minus that of glass is −0.01 (−0.09 to 0.07) for new raters and −0.01 (−0.03 to",
        "margin of 0.05, non-inferiority of digital to glass is demonstrated for these raters, but",
        "A narrower prior (rater_sd) would move the inter-rater ICC from 0.81 to 0.84.",
    ):
        assert phrase in answer
    assert "move the intra" not in answer
    assert "Visits" not in answer


def test_the_detail_is_in_the_results_and_the_methods(bridged_and_explained, tmp_path):
    path = bridged_and_explained.report(tmp_path)
    results = text_of(path, "results-fibrosis")
    for phrase in (
        "age one unit more patient 0.0042 0.0022 to 0.0062 0.990",
        "sex m against f patient 0.50 0.20 to 0.80",
        "0.81 (0.77 to 0.85) 0.70 (0.66 to 0.74)",
        "C * 0.90 (0.80 to 1.00) 1.03",
        "week 1 0 A: 2; B: 3 2 (50%) 50%",
        "The first 10 of 40.",
        "Hedges fit better.",
        "1 lies outside the model's 95% intervals with shared cut points, and none with own",
    ):
        assert phrase in results
    assert "0.330" not in results, "a visit's own fit must not pass for the pooled one"
    assert "regressed on age and sex" in text_of(path, "methods")
    assert "to exceed −0.05" in text_of(path, "methods")


def test_a_failed_further_fit_is_named_and_leaves_the_headline(bridged, tmp_path):
    fits = bridged.tables["diagnostics"]
    failed = fits.head(1).with_columns(
        variant=pl.lit("condition"), group=pl.lit("glass"), converged=False
    )
    page = text_of(bridged.with_tables(diagnostics=pl.concat([fits, failed])).report(tmp_path))
    assert page.index("fibrosis (mixture, condition glass).") < page.index("0.81 ICC, new raters")
    assert "did not converge are not reported (condition glass)." in page
    assert "Mixture Yes" in page
    assert "Mixture, by condition No" in page
    assert "are not reported (mixture)" not in page


def test_the_figures_put_each_value_on_its_raters_line(bridged_and_explained):
    (scale,) = scales_of(bridged_and_explained.tables, bridged_and_explained.study)
    severity = profiles.profiles(scale).axes[0]
    names = [label.get_text() for label in severity.get_yticklabels()]
    ((value, line),) = severity.lines[1].get_xydata()
    assert (names[int(line)], value) == ("C", 0.9)
    bars = predictive.label_use(scale).axes[0].patches
    assert [bar.get_height() for bar in bars] == pytest.approx([0.2] + [0.11] * 8)


def test_a_crowds_figure_keeps_the_rater_who_stands_out():
    made = explained(case(raters=[f"w{n:03}" for n in range(60)], reads=[""], items=4))
    (scale,) = scales_of(made.tables, made.study)
    names = [label.get_text() for label in profiles.profiles(scale).axes[0].get_yticklabels()]
    assert (len(names), names[0]) == (profiles.MAX_RATERS, "w059")
