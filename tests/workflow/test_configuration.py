from pathlib import Path

import pytest
from workflow.harness import STUDY, replace_in

from raterflow import bundle
from raterflow.cli import main
from raterflow.launcher import snakemake_arguments
from raterflow.pipeline import resources
from raterflow.pipeline.configuration import chosen_study


def test_a_study_file_is_all_that_runs_and_its_paths_are_its_own(new_study):
    replace_in(new_study.file, "[0, 1, 2]", "[no, 010, yes]")
    study, file = chosen_study([new_study.file], {"interval": 0.8})
    assert file == new_study.file
    assert list(study.ratings.scales) == ["fibrosis", "steatosis"]
    assert study.ratings.scales["steatosis"].levels == ("no", "010", "yes")
    assert (study.ratings.file, study.output) == (
        new_study.folder / "ratings.csv",
        new_study.output,
    )
    assert study.interval == 0.8


def test_with_no_study_the_demo_runs_and_writes_outside_the_installation(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    study, file = chosen_study([], {})
    assert file == bundle.DEMO_STUDY
    assert study.output == tmp_path / "results"


@pytest.mark.parametrize("command", ["run", "check", "clean"])
@pytest.mark.parametrize(
    ("text", "cause"), [(STUDY + "intreval: 0.9", "interval"), ("a:\n\tb", "not valid YAML")]
)
def test_a_bad_study_file_gets_a_message(tmp_path, capsys, command, text, cause):
    (tmp_path / "study.yaml").write_text(text)
    with pytest.raises(SystemExit, match="1"):
        main([command, str(tmp_path / "study.yaml")])
    assert cause in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["study.yaml"]


@pytest.mark.parametrize(
    ("options", "has_default"),
    [
        ([], True),
        (["--forceall"], True),
        (["-c1"], False),
        (["--cores=3"], False),
        (["-j", "2"], False),
    ],
)
def test_options_are_forwarded_and_cores_have_a_default(options, has_default):
    arguments = snakemake_arguments(Path("study.yaml"), options)
    assert arguments[len(arguments) - len(options) :] == options
    assert ("--cores" in arguments) == has_default


def test_options_may_come_before_the_study(monkeypatch):
    runs = []
    monkeypatch.setattr("raterflow.launcher.run", lambda *arguments: runs.append(arguments))
    main(["run", "--profile", "site.yaml", "study.yaml", "--cores", "2"])
    assert runs == [(Path("study.yaml"), ["--profile", "site.yaml", "--cores", "2"])]


def test_a_users_profile_wins_over_ours_of_the_same_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    options = ["--profile", "generic"]
    assert str(bundle.PROFILES / "generic") in snakemake_arguments(Path("study.yaml"), options)
    (tmp_path / "generic").mkdir()
    (tmp_path / "generic" / "config.yaml").write_text("cores: 1")
    assert "generic" in snakemake_arguments(Path("study.yaml"), options)


def test_resources_grow_with_size_and_with_each_attempt():
    for resource in (resources.memory_mb, resources.minutes):
        assert resource(100, 1) < resource(10_000, 1)
        assert resource(10_000, 3) == 2 * resource(10_000, 2) == 4 * resource(10_000, 1)
    assert [resources.threads(size, spare_cores=0) for size in (100, 2_000, 50_000)] == [1, 2, 4]
    assert resources.threads(100, spare_cores=64) == 4
