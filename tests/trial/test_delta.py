import numpy as np
import pytest
from fitted import row
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from trial.made import tables_of

from raterflow.errors import UserError
from raterflow.study.load import parse_study
from raterflow.trial.delta.scores import delta_of

HEADER = "patient,arm,visit,f0,f1,f2,elf"
SLIDES = """\
a,drug,before,0,0,1,10.3
a,drug,after,0.5,0.5,0,9.7
b,drug,before,0,0.5,0.5,10.3
b,drug,after,0,1,0,9.8
c,placebo,before,0.2,0.6,0.2,9
c,placebo,after,0.5,0,0.5,9
d,placebo,before,1,0,0,9
d,placebo,after,0,1,0,
"""


def analysed(folder, slides=SLIDES, header=HEADER, trial=(), **delta):
    (folder / "slides.csv").write_text(f"{header}\n{slides}")
    section = {"arm": "arm", "control": "placebo", "visits": ["before", "after"]} | dict(trial)
    section["delta"] = {"file": "slides.csv", "fractions": ["f0", "f1", "f2"]} | delta
    return tables_of(parse_study({"trial": section}, folder))


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.integers(2, 9), st.integers(0, 2**32 - 1))
def test_delta_is_scipys_distance_times_the_change_in_mean(stages, seed):
    before, after = np.random.default_rng(seed).dirichlet(np.full(stages, 0.5), 2)
    levels = np.arange(stages)
    expected = stats.wasserstein_distance(levels, levels, before, after)
    (distance,), (score,) = delta_of(before[None], after[None])
    assert distance == pytest.approx(expected)
    assert score == pytest.approx(expected * (levels @ (after - before)), abs=1e-9)


def test_scores_responders_and_markers(tmp_path):
    tables = analysed(tmp_path, threshold=-0.25, markers={"elf": {"falls_by": 0.5}})
    assert tables["delta"]["delta"].to_list() == pytest.approx([-2.25, -0.25, 0, 1])
    assert tables["delta"]["responder"].to_list() == [True, False, False, False]
    assert row(tables["delta_responders"], chosen=True, arm="drug")["responders"] == 1
    assert row(tables["delta_groups"], by="arm", within="")["p"] == pytest.approx(1 / 3)
    groups = dict(tables["delta_members"]["patient", "group"].rows())
    assert groups == {"a": "responder", "b": "non-responder", "c": "non-responder"}
    assert "no value for “marker: elf”: 1" in "".join(tables["trial_notes"]["text"])


def test_the_threshold_is_a_percentile_of_the_reference(tmp_path):
    tables = analysed(tmp_path, percentile=25, reference={"arm": "Placebo"})
    assert set(tables["delta_responders"].filter("chosen")["threshold"]) == {0.25}
    mirrored = analysed(tmp_path, trial={"better": "higher"}, percentile=25)
    assert mirrored["delta"]["responder"].to_list() == [False, False, False, True]


def test_every_patient_has_a_score_or_a_reason(tmp_path):
    more = "e,drug,before,0,0,0,\ne,drug,after,1,0,0,\nf,drug,before,1,0,0,\n"
    more += (
        "g,drug,before,0.5,0.9,0,\ng,drug,after,1,0,0,\nh,drug,before,1,0,0,\nh,drug,after,NA,0,0,"
    )
    tables = analysed(tmp_path, SLIDES + more)
    assert tables["delta"]["reason"].to_list()[3:] == [
        "",
        "no area in any stage at before",
        "no slide at after",
        "fractions that do not sum to one at before",
        "missing fractions at after",
    ]
    assert sum("and so no DELTA: 1." in text for text in tables["trial_notes"]["text"]) == 4


def test_percentages_areas_and_decimal_commas_give_the_same_scores(tmp_path):
    expected = analysed(tmp_path)["delta"]["delta"].to_list()
    rows = [line.split(",") for line in SLIDES.split()]

    def written(show, separator=","):
        lines = (separator.join([*r[:3], *(show(float(x)) for x in r[3:6]), ""]) for r in rows)
        return "\n".join(lines), HEADER.replace(",", separator)

    for slides, options in [
        ((SLIDES + "* Scanned twice,,,,,,", HEADER), {}),
        (written(lambda x: f"{100 * x:g}%"), {}),
        (written(lambda x: f"{x:.3f}".replace(".", ","), ";"), {}),
        (written(lambda x: f"{370 * x}"), {"rescale": True}),
    ]:
        found = analysed(tmp_path, *slides, **options)["delta"]["delta"].to_list()
        assert found == pytest.approx(expected)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("a,drug,after,1,0,0,", "rows 3, 10, column 'patient': patient a has several rows"),
        ("e,drug,week 9,1,0,0,", "row 10, column 'visit': 'week 9' is not in `trial.visits`"),
        ("e,drug,before,1.1,-0.1,0,", "column 'f1': a fraction cannot be negative"),
        ("e,drug,before,<0.1,1,0,", "'<0.1' is not a number.*`trial.delta.missing`"),
        (",drug,before,1,0,0,", "there is no patient"),
    ],
)
def test_mistakes_are_named(tmp_path, line, message):
    with pytest.raises(UserError, match=message):
        analysed(tmp_path, SLIDES + line)


def test_an_outside_cohort_sets_the_threshold_and_nothing_else(tmp_path):
    slides = "".join(f"{line},new\n" for line in SLIDES.split())
    slides += "x,,before,0,0,1,,old\nx,,after,0,1,0,,old\ny,,before,1,0,0,,new\n"
    tables = analysed(tmp_path, slides, HEADER + ",cohort", reference={"cohort": "old"})
    chosen = tables["delta_responders"].filter("chosen")
    assert chosen["threshold", "arm", "responders", "patients"].rows() == [
        (-1, "placebo", 0, 2),
        (-1, "drug", 1, 2),
    ]
    assert tables["delta"]["reason"].to_list()[-2:] == ["", "no arm"]
