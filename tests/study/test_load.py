import subprocess
import sys

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from raterflow.errors import UserError
from raterflow.study.load import input_files, load_study, parse_study
from raterflow.study.text import scalar

START = "ratings:\n  file: data/r.csv\n  columns: {item: 010}\n"
STUDY = START + "  scales: {stage: {levels: [0, 1]}}\n"


def load(tmp_path, text, encoding="utf-8"):
    (tmp_path / "study.yaml").write_text(text, encoding=encoding)
    return load_study(tmp_path / "study.yaml")


def refusal(tmp_path, text, encoding="utf-8"):
    with pytest.raises(UserError) as caught:
        load(tmp_path, text, encoding)
    return str(caught.value)


def test_values_stay_as_typed(tmp_path):
    typed = ["no", "yes", "010", "1.0", "1.10", "None", "null", "1e3", "1:30", "2024-02-03", "1_0"]
    study = load(tmp_path, START + f"  scales: {{1: {{levels: [{', '.join(typed)}]}}}}\nseed: 010")
    assert study.ratings.scales["1"].levels == tuple(typed)
    assert (study.ratings.columns.item, study.seed) == ("010", 10)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_paths_are_relative_to_the_study(tmp_path, encoding):
    study = load(tmp_path, STUDY, encoding)
    assert input_files(study) == [tmp_path / "data" / "r.csv"]
    assert study.output == tmp_path / "results"
    assert parse_study(study.model_dump(mode="json"), tmp_path / "elsewhere") == study


def test_a_sas_catalog_is_an_input(tmp_path):
    (tmp_path / "formats.sas7bcat").touch()
    study = load(tmp_path, STUDY.replace("data/r.csv", "r.sas7bdat"))
    assert [file.name for file in input_files(study)] == ["r.sas7bdat", "formats.sas7bcat"]


def test_scales_may_share_settings(tmp_path):
    scales = "  scales:\n    a: &x {levels: [0, 1]}\n    b: {<<: *x, missing: 9}\n"
    scale = load(tmp_path, START + scales).ratings.scales["b"]
    assert (scale.levels, scale.missing) == (("0", "1"), ("9",))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            STUDY + "intervall: 0.9",
            "line 5: `intervall` is not a setting. Did you mean 'interval'?",
        ),
        (STUDY.replace("levels", "level"), "Did you mean 'levels'?"),
        (STUDY + "  priors: {item_ds: 1}", "Did you mean 'item_sd'?"),
        (STUDY + "  seed: 1", "goes at the top level"),
        (STUDY + "methods: [up]", "goes under `ratings`"),
        (STUDY + "  methods: [mixtur]", "Did you mean 'mixture'?"),
        (STUDY + "seed: 1\nseed: 2", "line 6: 'seed' is given twice"),
        (STUDY + "seed:", "`seed` has no value"),
        (STUDY + "interval: 95", "should be less than 1"),
        (STUDY + "format: 2", "Upgrade raterflow"),
        (STUDY + "\tseed: 1", "not valid YAML"),
        (STUDY + "  unsettled: Is it?", "line 5 is unsettled: Is it?"),
        (STUDY.replace("[0, 1]", "[a, A]"), "'A' is in `levels` twice"),
        (STUDY.replace("[0, 1]", "0-4"), "at least two `levels`"),
        (STUDY.replace("[0, 1]", str(list(range(102)))), "at most 101"),
        (STUDY.replace("item", "rater"), "name the column of what was rated"),
        (STUDY.replace("}}", "}, b: {type: continuous}}") + "  wide: [A]", "which scale"),
        (STUDY + "  wide: {A: {scale: x}}", "'x' is not one of `scales`"),
        (STUDY + "title: &a [*a]", "nested too deeply"),
        ("item,rater\n1,A", "not a study file"),
        ("", "not a study file"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, cause):
    assert cause in refusal(tmp_path, text)


def test_all_mistakes_are_listed_in_order(tmp_path):
    lines = refusal(tmp_path, "sed: 1\n" + STUDY + "  repeats: maybe\ninterval: 2").splitlines()
    assert [line[:8] for line in lines[1:]] == ["- line 1", "- line 6", "- line 7"]


def test_a_study_that_is_not_utf_8(tmp_path):
    assert "as UTF-8" in refusal(tmp_path, STUDY + "title: Müller", "cp1252")


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.text(min_size=1) | st.from_regex(r"[-0-9a-eno.,:_ ]{1,6}", fullmatch=True))
def test_any_text_can_be_written_in_a_study(text):
    assert str(yaml.safe_load(f"[{scalar(text)}]")[0]) == text


def test_loading_needs_no_heavy_library():
    code = "import sys, raterflow.study.load; print({'polars', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
