import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from raterflow.report import wording


@pytest.mark.parametrize(
    ("lower", "upper", "words"),
    [
        (0.1, 0.49, "poor"),
        (0.5, 0.74, "moderate"),
        (0.74, 0.76, "moderate to good"),
        (0.879, 0.965, "good to excellent"),
        (0.3, 0.95, "poor to excellent"),
    ],
)
def test_both_ends_of_the_interval_decide_the_grade(lower, upper, words):
    assert wording.grade(lower, upper) == words


def test_rounding_never_claims_perfection_or_certainty():
    assert [wording.decimal(x) for x in (0.997, 0.99999, 1.0)] == ["0.997", "0.999", "1.00"]
    assert [wording.percent(x) for x in (0, 0.001, 0.999, 1)] == ["0%", "<1%", ">99%", "100%"]
    assert [wording.probability(x) for x in (0, 1)] == ["<0.001", ">0.999"]


def test_negative_numbers_have_a_minus_sign_unless_they_round_to_zero():
    assert [wording.decimal(x) for x in (-0.25, -0.001)] == ["−0.25", "0.00"]


def test_numbers_in_names_sort_by_value():
    assert wording.naturally(["R10", "R2", "R1"]) == ["R1", "R2", "R10"]


@settings(derandomize=True)
@given(st.lists(st.text("aA12-_./ é病", max_size=4), unique=True))
def test_slugs_are_safe_and_distinct(names):
    slugs = list(wording.slugs(names).values())
    assert len(set(slugs)) == len(names)
    assert all(re.fullmatch("[a-z0-9][a-z0-9-]*", slug) for slug in slugs)
