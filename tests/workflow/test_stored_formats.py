"""What users stored with format 1 must open in every later release."""

import shutil
from pathlib import Path

import pytest

import raterflow
from raterflow import files
from raterflow.errors import UserError
from raterflow.pipeline import history
from raterflow.pipeline.clean import clean
from raterflow.pipeline.layout import Output
from raterflow.pipeline.provenance import provenance_of
from raterflow.pipeline.publishing import publish
from raterflow.reading import read_ratings
from raterflow.study.load import load_study


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(Path(__file__).with_name("format_1"), tmp_path / "old") / "study.yaml"


def test_its_tables_and_draws_open(stored):
    results = raterflow.open_results(stored)
    icc = results.table("reliability").filter(quantity="icc_inter", raters="new")
    assert icc.select("method", "median").row(0) == ("mixture", 0.824848)
    assert "1–2" in results.table("counts")["label"]
    draws = results.draws("fibrosis", "mixture").posterior
    assert float(draws["icc_inter_new"][0, 0]) == 0.8028587826427159
    assert sorted(draws["rater"].to_numpy()) == ["Ada", "Ben", "Cy"]


def test_a_new_run_compares_with_it_and_replaces_it(stored):
    study = load_study(stored)
    output, provenance = Output(study.output), provenance_of(study, stored.parent)
    reliability = raterflow.open_results(stored).table("reliability")
    now = history.Snapshot.of(
        read_ratings(study).table, reliability, study, provenance | {"code": "new"}
    )
    changes = history.changes_before(now, output)
    assert changes.data == ()
    assert changes.headlines[0].before.median == pytest.approx(0.824848)
    publish(output, {}, provenance)
    assert not list(output.folder.glob("tables/*"))


def test_clean_knows_its_fit(stored):
    stored.write_text(stored.read_text() + "seed: 2\n")
    assert clean(stored).startswith("Removed 1 unused fit ")


def test_a_later_format_asks_for_an_upgrade(stored):
    path = stored.parent / "stored" / "provenance.json"
    files.write_json(path, files.read_json(path) | {"format_version": 999})
    with pytest.raises(UserError, match="Upgrade raterflow"):
        raterflow.open_results(stored)
