import shutil

import pytest

from raterflow import files
from raterflow.errors import UserError
from raterflow.pipeline.layout import Output
from raterflow.pipeline.publishing import is_published, publish

PROVENANCE = {"format_version": 1, "inputs": {}, "settings": {}, "versions": {}, "code": ""}


@pytest.fixture
def output(tmp_path):
    return Output(tmp_path / "results")


def put(output, run="a", **texts):
    staged = {}
    for name, text in texts.items():
        staged[output.table(name)] = output.folder.parent / "staged" / name
        files.write_text(staged[output.table(name)], text)
    publish(output, staged, PROVENANCE | {"run": run, "fits": []})


def tables(output):
    return {path.name: path.read_text() for path in output.folder.glob("tables/*")}


@pytest.mark.parametrize("lost", [".raterflow", "provenance.json"])
def test_stale_files_go_and_the_users_stay_with_either_record_lost(output, lost):
    put(output, old="1", kept="1")
    output.table("mine").write_text("mine")
    files.remove(output.folder / lost)
    put(output, kept="2")
    assert tables(output) == {"kept.csv": "2", "mine.csv": "mine"}


def test_a_users_file_in_the_way_stops_everything(output):
    put(output, first="1")
    output.table("second").write_text("mine")
    with pytest.raises(UserError, match=r"did not write .*second\.csv"):
        put(output, first="2", second="2")
    assert tables(output) == {"first.csv": "1", "second.csv": "mine"}


def test_edits_to_results_are_kept_aside(output):
    put(output, replaced="1", removed="1")
    output.table("replaced").write_text("my notes")
    output.table("removed").write_text("more notes")
    put(output, replaced="2")
    assert sorted(tables(output).values()) == ["2", "more notes", "my notes"]
    assert output.table("replaced").read_text() == "2"


def test_results_are_current_only_while_whole_and_of_this_run(output):
    put(output, run="a", table="1")
    assert is_published(output, "a")
    assert not is_published(output, "b")
    output.table("table").write_text("2")
    assert not is_published(output, "a")


def test_a_record_cannot_name_a_file_outside_the_output(output, tmp_path):
    outside = tmp_path / "thesis.txt"
    outside.write_text("mine")
    names = dict.fromkeys(("../thesis.txt", str(outside)), files.sha256(outside))
    files.write_json(output.provenance, PROVENANCE | {"files": names})
    put(output, table="1")
    assert outside.read_text() == "mine"


def test_a_failed_write_leaves_the_old_file_and_no_other(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("old")

    def write_half():
        with files.atomic(path) as partial:
            partial.write_text("half")
            shutil.copy(tmp_path / "absent", partial)

    with pytest.raises(FileNotFoundError):
        write_half()
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"table.csv": "old"}
