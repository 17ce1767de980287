"""The simulated example, from slides to the report, against the truth that it was drawn from."""

import shutil

import numpy as np
import polars as pl
import pytest
import yaml
from drawing import draw_biopsy, mask_of
from playwright.sync_api import sync_playwright
from simulate import save, simulate
from workflow import harness
from workflow.harness import Study, contents, copy_checkout, replace_in

import raterflow
from raterflow import bundle
from raterflow.slides.grid import UNLABELLED
from raterflow.slides.orders import Step
from raterflow.slides.reading.images import Slide
from raterflow.slides.scoring.segmenting import Segmenter


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    study = Study(folder / "my slides", copy_checkout(tmp_path_factory.mktemp("checkout")))
    simulate(study.folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(harness, "TIMEOUT_SECONDS", 2400)  # A processor may lack bfloat16.
        study.run("--cores", "2").succeeded()
    return study


@pytest.fixture(scope="module")
def table(demo):
    return raterflow.open_results(demo.file).table


@pytest.fixture
def copy(demo, tmp_path):
    return demo.copy_to(tmp_path / "moved")


def test_held_out_measures_are_the_true_ones(demo, table):
    truth = pl.read_csv(demo.folder / "truth.csv")
    found = table("slide_measures").pivot("measure", index="slide", values="value")
    both = table("slides").filter(part="held out").join(found, on="slide")
    both = both.join(truth, on="slide", suffix=" true")
    assert both.height == 160
    for name in truth.columns[1:]:
        error = (both[name] - both[f"{name} true"]).abs().mean()
        assert error < (0.15 if name == "stage_mean" else 0.06 if "stage" in name else 0.01), name
    assert table("slide_accuracy").filter(part="held out")["dice"].min() > 0.9


def test_artefact_and_each_pixels_stage_are_found_in_a_new_slide(demo, tmp_path):
    biopsy = draw_biopsy(np.random.default_rng(77), "trichrome", stage=2.5)
    (tmp_path / "images").mkdir()
    slide = Slide(tmp_path / save(biopsy, tmp_path, "new", False)["image"])
    tissue, collagen, stage = (
        demo.output / "models" / f"{name}.safetensors" for name in ("tissue", "collagen", "stage")
    )
    steps = [Step(weights=tissue), Step(weights=collagen), Step(weights=stage, within=(1, 1))]
    segmenter = Segmenter(slide, 2, steps)
    list(segmenter.run())
    found, true = segmenter.maps[0] == 1, mask_of(dict(biopsy.regions)["artefact"])
    assert 2 * (found & true).sum() / (found.sum() + true.sum()) > 0.9
    assert (segmenter.maps[1][found] == UNLABELLED).all()
    assert len({own for own, _ in biopsy.stages}) > 1
    right = [segmenter.maps[2][mask_of(shape)] == own for own, shape in biopsy.stages]
    assert np.concatenate(right).mean() > 0.9


def test_delta_finds_the_planted_effect_in_held_out_patients_only(table):
    held_out = set(table("slides").filter(part="held out")["patient"])
    assert set(table("delta").drop_nulls("delta")["patient"]) == held_out
    assert set(table("delta")["reason"]) == {"", "slides used in training at baseline"}
    arms = table("delta_groups").filter(by="arm", within="").row(0, named=True)
    assert arms["median"] < -0.1 < arms["versus_median"]
    assert arms["p"] < 0.01


def test_the_model_is_a_rater_and_a_feature_of_held_out_patients_only(table):
    kappas = table("consensus_agreement").filter(role="model", visit="", weights="quadratic")
    kappas = kappas.filter(coefficient="cohen")
    assert set(kappas["scale"]) == {"fibrosis", "steatosis"}
    assert (set(kappas["n"]), set(kappas["patients"])) == ({80}, {40})
    assert kappas["estimate"].min() > 0.85
    assert "slide model" not in table("agreement")["rater"]
    stage = table("outcomes").filter(feature="stage_mean").row(0, named=True)
    assert (stage["patients"], stage["lower"] > 1) == (40, True)


def test_the_report_shows_its_figures_and_the_manual_names_its_tables(demo, table):
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_viewport_size({"width": 400, "height": 800})
        page.goto((demo.output / "report.html").as_uri())
        widths = page.eval_on_selector_all(
            "#chapter-slides img", "all => all.map(i => i.naturalWidth)"
        )
        assert [width > 0 for width in widths] == [True] * 3
        assert page.evaluate("document.documentElement.scrollWidth") == 400
        assert "plain tissue mask" not in page.inner_text("main")
    manual = (bundle.ROOT / "docs" / "slides.md").read_text("utf-8")
    for name in raterflow.open_results(demo.file).tables:
        if name.startswith(("slide", "biopsy")) and name != "slide_stages":
            assert f"| `{name}` |" in manual
            assert [column for column in table(name).columns if column not in manual] == []


def test_adding_a_slide_scores_only_that_slide(copy):
    assert "Nothing has changed" in copy.run().succeeded()
    before, rows = contents(copy.output / "slide_cache"), (copy.folder / "slides.csv").read_text()
    image = save(draw_biopsy(np.random.default_rng(5), "H&E"), copy.folder, "=1+1 <b>", False)[
        "image"
    ]
    (copy.folder / "slides.csv").write_text(f"{rows}P99,drug,baseline,H&E,{image},\n")
    said = copy.run().succeeded()
    assert "289 slides, 1 to score; 4 models, none to train" in said
    assert (copy.jobs()["score_slide"], copy.jobs()["train_model"], copy.jobs()["fit"]) == (1, 0, 0)
    assert before.items() <= contents(copy.output / "slide_cache").items()
    assert (copy.output / "slides" / "1-1-b" / "outlines.geojson").exists()

    (copy.folder / "slides.csv").write_text(rows)
    copy.run().succeeded()
    assert not (copy.output / "slides" / "1-1-b").exists()
    assert "Removed 1 unused result" in copy.raterflow("clean").succeeded()
    assert contents(copy.output / "slide_cache") == before


def test_a_damaged_score_is_made_again_the_same(copy, table):
    before = contents(copy.output / "tables")
    replace_in(copy.output / "slide_cache" / table("slides")["key"][0] / "counts.json", "1", "2")
    shutil.rmtree(copy.output / "slides")
    assert "288 slides, 1 to score" in copy.run("--cores", "1").succeeded()
    assert contents(copy.output / "tables") == before


def test_a_saved_model_scores_real_slides_over_a_plain_mask(demo, tmp_path, shared_data):
    study = Study(tmp_path, demo.checkout)
    names = "cmu-1-small-region.svs", "tcga-cr-7395-01a-01-ts1.svs"
    images = [str(shared_data / "slides" / "wsi_small" / name) for name in names]
    pl.DataFrame({"patient": ["A", "B"], "image": images}).write_csv(tmp_path / "s.csv")
    model = {"classes": ["steatosis", "inflammation", "ballooning"]}
    model["weights"] = str(demo.output / "models" / "features.safetensors")
    section = {"file": "s.csv", "pixel_size": 2, "models": {"features": model}}
    study.file.write_text(yaml.safe_dump({"slides": section}))
    assert "ts1.svs does not say its pixel size" in study.run().refused()
    study.file.write_text(yaml.safe_dump({"slides": section | {"scanned_at": 1}}))
    assert "Scanned at 0.499, 1 and scored at 2" in study.raterflow("check").succeeded()
    study.run().succeeded()
    assert "A plain tissue mask stands in" in (study.output / "report.html").read_text("utf-8")
    slides = raterflow.open_results(study.file).table("slides")
    assert 0.4 < slides["tissue_mm2"][0] < 0.75  # Of the 1.64 that the image spans.
