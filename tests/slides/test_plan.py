import os
import shutil
from collections import Counter

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from slides.made import SmallStudy, geojson, noise, png, random_model

from raterflow.errors import UserError
from raterflow.slides import digests
from raterflow.slides.allocation import deal


def refusal(study):
    with pytest.raises(UserError) as refused:
        study.plan()
    return str(refused.value)


def parts_of(plan):
    return {name: slide.part for name, slide in plan.slides.items()}


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 4), min_size=2, max_size=120), st.floats(0, 0.9), st.integers(0, 9))
def test_every_stage_is_held_out_in_its_share(stages, share, seed):
    parts = deal({f"P{n}": (stage, 0, 1) for n, stage in enumerate(stages)}, share, seed)
    assert {"training", "validation"} <= set(parts.values())
    for stage, count in Counter(stages).items():
        held = sum(parts[f"P{n}"] == "held out" for n, own in enumerate(stages) if own == stage)
        assert abs(held - share * count) <= 2


def test_a_patients_slides_stay_together_and_the_held_out_teach_nothing(tmp_path):
    study = SmallStudy(tmp_path, 30, 10).with_stage_model()
    for number in range(30):
        study.add(f" p{number}", stage=number % 3)
    study.ratings = study.ratings[:30]
    plan = study.plan()
    parts = parts_of(plan)
    assert all(parts[f"s{n}.png"] == parts[f"s{n + 30}.png"] for n in range(30))
    assert Counter(parts.values())["held out"] == 2 * (2 + 10)
    taught = {own.source.image.name for m in plan.models.values() for own in m.order.examples}
    assert taught == {name for name, part in parts.items() if part != "held out"}


def test_more_slides_another_order_or_another_folder_redo_nothing(tmp_path):
    (first := tmp_path / "first").mkdir()
    study = SmallStudy(first, 20, 8).with_stage_model()
    before = study.plan()
    pupil = before.models["stage"].slides["training"][0]
    study.add("new", stage=1)
    study.add(f"P{pupil[1:-4]}", stage=int(pupil[1:-4]) % 3)
    study.rows.reverse()
    study.folder = first.rename(tmp_path / "second")
    after = study.plan()
    assert set(after.keys) - set(before.keys) == {after.slides[f"s{n}.png"].key for n in (20, 21)}
    assert [after.slides[f"s{n}.png"].part for n in (20, 21)] == ["held out", "training"]
    assert "2 slides added after" in after.notes[0]


def test_an_edit_redoes_what_rests_on_it(tmp_path):
    study = SmallStudy(tmp_path, 20, 8).with_stage_model()
    before = study.plan()
    held = next(name for name, part in parts_of(before).items() if part == "held out")
    png(tmp_path / held, noise(64, 48, 99))
    assert len(set(study.plan().keys) - set(before.keys)) == 1
    row = study.ratings[int(before.models["stage"].slides["training"][0][1:-4])]
    row["grade"] = (row["grade"] + 1) % 3
    after = study.plan()
    assert after.models["fat"].key == before.models["fat"].key
    assert after.models["stage"].key != before.models["stage"].key
    assert parts_of(after) == parts_of(before)


def test_ratings_that_come_later_are_dealt(tmp_path):
    study = SmallStudy(tmp_path, 28, 8).with_stage_model()
    ratings, study.ratings = study.ratings, study.ratings[:8]
    before, study.ratings = study.plan(), ratings
    after = study.plan()
    assert after.models["fat"].key == before.models["fat"].key
    assert [len(plan.models["stage"].order.examples) for plan in (before, after)] == [6, 16]


def test_a_saved_model_keeps_the_split_and_whom_it_saw_is_never_held_out(tmp_path):
    study = SmallStudy(tmp_path, 20, 8).with_stage_model()
    before = study.plan()
    seen = before.models["stage"].card.seen
    random_model(tmp_path / "stage", "stage", tuple("012"), seen=seen)
    study.settings["slides"]["models"]["stage"]["weights"] = "stage"
    assert study.plan().models["fat"].key == before.models["fat"].key
    assert parts_of(study.plan()) == parts_of(before)
    shutil.rmtree(tmp_path / "results")
    study.settings["seed"] = 5
    held = {name for name, part in parts_of(study.plan()).items() if part == "held out"}
    assert held
    assert all(before.slides[name].part == "held out" for name in held)


def test_a_column_states_the_split(tmp_path):
    study = SmallStudy(tmp_path, 4)
    for row, part in zip(study.rows, ["Train", "val", "held-out", None], strict=True):
        row["split"] = part
    assert [*parts_of(study.plan()).values()] == ["training", "validation", "held out", "held out"]
    study.add("P0", split="test")
    assert "patient P0 is in two splits" in refusal(study)


def test_headers_in_words_and_empty_columns_change_nothing(tmp_path):
    study = SmallStudy(tmp_path, scanned_at=None)
    study.rows = [row | {"scan_pixel_size": 0.8} for row in study.rows]
    expected = study.plan().keys
    for row in study.rows:
        row |= {"Scan pixel size": row.pop("scan_pixel_size"), "Annotation": row.pop("annotations")}
        row |= {"split": None, "stain": None}
    assert study.plan().keys == expected


def test_a_change_that_keeps_size_and_modification_time_is_seen(tmp_path, monkeypatch):
    monkeypatch.setenv("RATERFLOW_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(digests, "SETTLED_NS", 0)
    (path := tmp_path / "a").write_text("one")
    before, stat = digests.digests_of([path], tmp_path), path.stat()
    with monkeypatch.context() as patch:
        patch.delattr(digests.files, "sha256")
        assert digests.digests_of([path], tmp_path) == before
    while path.stat().st_ctime_ns == stat.st_ctime_ns:
        path.write_text("two")
    os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert digests.digests_of([path], tmp_path) != before


def test_every_bad_slide_is_named_at_once(tmp_path, shared_data):
    real, study = shared_data / "slides", SmallStudy(tmp_path, 8, scanned_at=None)
    for row in study.rows:
        row["scan_pixel_size"] = 1
    study.rows[0]["image"] = str(real / "wsi_small" / "broken.svs")
    study.rows[1] |= {
        "image": str(real / "wsi_small" / "tcga-cr-7395-01a-01-ts1.svs"),
        "scan_pixel_size": None,
    }
    study.rows[2]["annotations"] = str(real / "annotations" / "asap" / "CMU-1_detection.xml")
    study.rows[3]["annotations"] = str(real / "liverquant_tiles" / "tile02_PSR_mask.jpg")
    geojson(tmp_path / "s4.geojson", ("steatosys", shapely.box(1, 1, 9, 9)))
    (tmp_path / "s5.png").write_bytes((tmp_path / "s5.png").read_bytes()[:900])
    study.rows[6]["annotations"] = png(tmp_path / "mask.png", np.full((48, 64), 7, "u1")).name
    study.rows[7]["scan_pixel_size"] = 5
    said = refusal(study)
    for expected in (
        "broken.svs cannot be read",
        "ts1.svs does not say its pixel size",
        "shapes outside its slide",
        "is a JPEG",
        "'steatosys', in s4.geojson, is unknown. Did you mean 'steatosis'?",
        "s5.png cannot be read",
        "mask.png has 7",
        "s7.png has pixels of 5 micrometres",
    ):
        assert expected in said


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({"image": "lost.png"}, "row 2, column 'image': 'lost.png' is no file"),
        ({"image": None}, "there is no image"),
        ({"patient": None}, "there is no patient"),
        ({"image": "s1.png"}, "rows 2, 3: these hold the same image"),
        ({"scan_pixel_size": 40}, "not the magnification"),
        ({"split": "tset"}, "'tset' is not train, validation or test"),
        ({"stain": "HE"}, "there is no stain"),
    ],
)
def test_a_bad_row_is_named(tmp_path, cells, message):
    study = SmallStudy(tmp_path)
    study.rows[0] |= cells
    assert message in refusal(study)


def test_aliases_ignored_labels_and_windows_paths_give_the_same_labels(tmp_path):
    study = SmallStudy(tmp_path, aliases={"Fat": "steatosis"}, ignore=["Region*"])
    box = shapely.box(1, 1, 9, 9)
    geojson(tmp_path / "s0.geojson", ("FAT", box), ("Region*", box))
    study.rows[0]["annotations"] = '".\\s0.geojson"; s1.geojson'
    step = study.plan().slides["s0.png"].order.steps[0]
    assert step.labelling.codes == {"other": 0, "steatosis": 1, "fat": 1}


def test_a_model_needs_something_to_learn_from(tmp_path):
    study = SmallStudy(tmp_path, annotated=1)
    assert "no validation slide with annotations" in refusal(study)
    study = SmallStudy(tmp_path, models={"fat": {"classes": ["steatosis", "ballooning"]}})
    assert "No training slide has annotations of ballooning" in refusal(study)


def test_no_slide_and_no_model_is_left_out_in_silence(tmp_path):
    study = SmallStudy(tmp_path, models={"fat": {"classes": "steatosis", "stain": "H&E"}})
    study.rows = [row | {"stain": "HE"} for row in study.rows]
    assert "No slide suits fat (H&E)" in refusal(study)
    assert "No model measures slides stained 'HE'" in refusal(study)


def test_saved_weights_must_be_what_the_study_says(tmp_path):
    study = SmallStudy(tmp_path, models={"fat": {"classes": "steatosis", "weights": "m"}})
    assert "There is no model at" in refusal(study)
    random_model(tmp_path / "m", pixel_size=2)
    assert "at a `pixel_size` of 2" in refusal(study)
    random_model(tmp_path / "m", format=2)
    assert "Upgrade raterflow" in refusal(study)


def test_slides_must_match_one_rated_item(tmp_path):
    study = SmallStudy(tmp_path).with_stage_model()
    study.settings["ratings"]["columns"]["item"] = "biopsy"
    study.ratings = [row | {"biopsy": biopsy} for row in study.ratings for biopsy in "ab"]
    assert "do not match one rated item alone" in refusal(study)
    study.rows = [row | {"biopsy": "B"} for row in study.rows]
    assert study.plan().notes == []
    study.rows = [row | {"biopsy": "c"} for row in study.rows]
    assert "No slide has the ids of one rated item" in refusal(study)
