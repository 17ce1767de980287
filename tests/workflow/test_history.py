import polars as pl

from raterflow.pipeline.changes import DataChange, Estimate, HeadlineChange
from raterflow.pipeline.history import Snapshot, changes_before, compare, remember
from raterflow.pipeline.layout import Output
from raterflow.pipeline.provenance import provenance_of
from raterflow.reading import read_ratings
from raterflow.study.load import parse_study

BEFORE = ["1,Ada,1", "1,Ben,2", "2,Ada,2", "2,Ben,3", "3,Ada,3", "3,Ben,3"]


def snapshot(folder, lines, icc=0.5, levels=(1, 2, 3), repeats=False):
    (folder / "ratings.csv").write_text("\n".join(["item,rater,stage", *lines]))
    ratings = {
        "file": "ratings.csv",
        "columns": {"item": "item", "rater": "rater"},
        "scales": {"stage": {"column": "stage", "levels": [str(level) for level in levels]}},
        "repeats": repeats,
    }
    study = parse_study({"ratings": ratings}, folder)
    reliability = pl.DataFrame(
        {
            "method": ["mixture", "mixture", "up"],
            "raters": ["these", "new", "new"],
            "median": [0.9, icc, 0.1],
        }
    ).with_columns(
        scale=pl.lit("stage"),
        quantity=pl.lit("icc_inter"),
        visit=pl.lit(""),
        rater=pl.lit(""),
        lower=0.0,
        upper=1.0,
    )
    return Snapshot.of(read_ratings(study).table, reliability, study, provenance_of(study, folder))


def test_ratings_are_matched_by_their_ids(tmp_path):
    after = ["4,Cy,1", "4,Ada,1", "2,Ben,3", "2,Ada,2-3", "1,Ben,2", "1,Ada,1", "1,Cy,1"]
    changes = compare(snapshot(tmp_path, BEFORE), snapshot(tmp_path, after, icc=0.6))
    assert changes.data == (
        DataChange(
            "stage",
            before=6,
            after=7,
            added=3,
            removed=2,
            altered=1,
            items_added=1,
            items_removed=1,
            raters_added=("Cy",),
            raters_removed=(),
        ),
    )
    estimates = (Estimate("mixture", median, 0.0, 1.0) for median in (0.5, 0.6))
    assert changes.headlines == (HeadlineChange("stage", "icc_inter", "new", *estimates),)
    assert changes.settings == changes.software == ()


def test_a_new_level_alters_no_rating(tmp_path):
    changes = compare(snapshot(tmp_path, BEFORE), snapshot(tmp_path, BEFORE, levels=(0, 1, 2, 3)))
    assert changes.data == ()
    assert changes.settings == ("ratings.scales.stage.levels",)


def test_a_further_repeat_alters_none_of_the_others(tmp_path):
    before, after = (
        snapshot(tmp_path, lines, repeats=True) for lines in (BEFORE, [*BEFORE, "3,Ben,1"])
    )
    (change,) = compare(before, after).data
    assert (change.added, change.removed, change.altered) == (1, 0, 0)


def test_making_a_report_again_keeps_its_comparison(tmp_path):
    output = Output(tmp_path / "results")
    runs = [snapshot(tmp_path, BEFORE[:count]) for count in (4, 5, 6)]
    assert changes_before(runs[0], output) is None
    for run in (*runs, runs[-1], runs[-1]):
        remember(run, output)
    assert changes_before(runs[2], output) == compare(runs[1], runs[2])
    assert changes_before(runs[1], output) == compare(runs[2], runs[1])
