from slides.made import SmallStudy
from workflow.harness import Study, copy_checkout

import raterflow


def test_submitted_jobs_train_and_score_for_one_table_of_slides_and_scores(
    tmp_path, tmp_path_factory
):
    brief = {"epochs": 1, "steps": 2, "depth": 3, "pretrained": False}
    scores = {"fat": {"measure": "steatosis_fraction", "times": 100}}
    small = SmallStudy(tmp_path, 14, 4, training=brief, scores=scores)
    small.rows = [row | {"fat": f"{number + 1}%"} for number, row in enumerate(small.rows)]
    scales = {"fat": {"type": "continuous"}}
    small.settings["ratings"] = {
        "file": "slides.csv",
        "columns": {"item": "patient"},
        "scales": scales,
    }
    small.write()
    study = Study(tmp_path, copy_checkout(tmp_path_factory.mktemp("checkout")))
    assert "survey_slides" in study.jobs_due()
    assert not study.output.exists()
    submit = "--cluster-generic-submit-cmd", "sh -c 'sh \"$0\" >/dev/null 2>&1 & echo $!'"
    said = study.run(
        "--profile", "generic", *submit, "--seconds-between-status-checks", "1"
    ).succeeded()
    assert "model fat: back from the cluster" in said
    assert "s0.png and 13 more: back from the cluster" in said
    rated = raterflow.open_results(study.file).table("slide_ratings")
    assert rated.height == 11
    assert (rated["rating"].cast(float) - 100 * rated["value"]).abs().max() < 1e-3
    assert rated["readers"].to_list() == [int(patient[1:]) + 1 for patient in rated["patient"]]
