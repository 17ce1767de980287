"""What holds of the `slides` section without its extra."""

import pytest
import yaml

from raterflow.errors import UserError
from raterflow.inputs import read_inputs
from raterflow.pipeline.provenance import provenance_of
from raterflow.slides import extra
from raterflow.study.load import parse_study

STUDY = """\
ratings: {file: r.csv, columns: {item: patient}, scales: {fibrosis: {levels: [0, 1, 2]}}}
slides:
  file: s.csv
  pixel_size: 0.5
  training: {epochs: 5, steps: 7}
  models:
    scar: {classes: [fibrosis], training: {epochs: 9}}
    stage: {type: stage, within: fibrosis, scale: fibrosis, pixel_size: 2}
"""


def test_a_study_that_needs_the_extra_says_how_to_get_it(tmp_path, monkeypatch):
    monkeypatch.setattr(extra, "LIBRARIES", ("not-installed-anywhere",))
    (tmp_path / "r.csv").write_text("patient,fibrosis\na,1\nb,2\n")
    study = parse_study(yaml.safe_load(STUDY), tmp_path)
    for start in (lambda: read_inputs(study), lambda: provenance_of(study, tmp_path)):
        with pytest.raises(UserError, match=r'pip install "\.\[slides\]"'):
            start()


def test_a_model_overrides_only_what_it_names_and_a_stage_model_rates_its_scale(tmp_path):
    study = parse_study(yaml.safe_load(STUDY), tmp_path)
    own = study.slides.training_of("scar")
    assert (own.epochs, own.steps) == (9, 7)
    assert study.slides.scores_on(study.measures.levels)["fibrosis"].measure == "stage_mean"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("  pixel_size: 0.5\n", "", "`slides.pixel_size` is missing"),
        ("pixel_size: 2", "pixel_size: 3", "must be one of 0.5, 1, 2, 4, 8"),
        ("within: fibrosis", "within: scar", "which is no model's class"),
        ("scale: fibrosis", "scale: ishak", "must be an ordinal scale"),
        ("classes: [fibrosis]", "stain: HE", "needs `classes`"),
        ("  models:", "  scores: {fibrosis: {measure: x}}\n  models:", "one of fibrosis_fraction"),
        (
            "  models:",
            "  scores: {fibrosis: {measure: fibrosis_fraction, cuts: [5, 33]}}\n  models:",
            "write 5% as 0.05",
        ),
        ("slides:", "trial: {visits: [a, b], delta: {model: scar}}\nslides:", "`type: stage`"),
    ],
)
def test_settings_that_do_not_fit_together_are_explained(tmp_path, old, new, message):
    with pytest.raises(UserError, match=message):
        parse_study(yaml.safe_load(STUDY.replace(old, new)), tmp_path)
