from types import SimpleNamespace

import numpy as np
import pytest
from scipy.stats import spearmanr

from raterflow.slides.accuracy import class_accuracy
from raterflow.slides.rating import learnt_cuts
from raterflow.slides.scored import measures_of
from raterflow.study.load import parse_study

STUDY = parse_study(
    {
        "ratings": {"file": "r", "columns": {"item": "i"}, "scales": {"f": {"levels": [1, 2, 3]}}},
        "slides": {
            "file": "s",
            "pixel_size": 1,
            "models": {
                "features": {"classes": ["fat", "scar"]},
                "stage": {"type": "stage", "within": "scar", "scale": "f"},
            },
        },
    },
    ".",
)


def measured(*slides):
    pixels = [{"features": np.array(areas), "stage": np.array(stages)} for areas, stages in slides]
    return measures_of([SimpleNamespace(pixels=own) for own in pixels], STUDY, STUDY.slides)


def test_a_biopsys_slides_are_pooled_by_area():
    found = measured(([50, 40, 10], [10, 0, 0]), ([870, 0, 30], [0, 10, 20]))
    assert list(found) == STUDY.slides.measures(STUDY.measures.levels)
    assert list(found.values()) == pytest.approx([0.04, 0.04, 1, 0.25, 0.25, 0.5, 2.25])


def test_clear_tissue_is_at_the_lowest_stage_and_no_tissue_is_missing():
    assert list(measured(([90, 10, 0], [0, 0, 0])).values()) == [0.1, 0, None, None, None, None, 1]
    assert set(measured(([0, 0, 0], [0, 0, 0])).values()) == {None}


def test_learnt_cuts_give_each_level_as_often_as_the_readers():
    values = np.array([0] * 8 + list(range(1, 13))) / 100
    grades = [0] * 8 + [1] * 9 + [2] * 3
    cuts = learnt_cuts(values, np.eye(4)[grades])
    assert [sum(value >= cut for cut in cuts) for value in values] == grades
    assert learnt_cuts(values[:9], np.eye(4)[grades[:9]]) == []


def test_dice_pools_pixels_and_its_interval_holds_the_truth():
    chance, held = np.random.default_rng(3), 0
    for _ in range(60):
        fat = chance.integers(100, 1000, 40)
        found, false = chance.binomial(fat, chance.beta(8, 2, 40)), chance.poisson(110, 40)
        confusions = np.stack([5000 - fat - false, false, fat - found, found], 1).reshape(-1, 2, 2)
        row = class_accuracy(confusions, 1, [f"P{n}" for n in range(40)], STUDY)
        held += row["lower"] < 0.8 < row["upper"]
    assert held >= 52
    assert row["dice"] == pytest.approx(2 * found.sum() / (fat + found + false).sum())
    assert row["spearman"] == pytest.approx(spearmanr(fat, found + false).statistic)
