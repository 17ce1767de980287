from itertools import product

import numpy as np
import pytest
from fitted import row
from trial.made import tables_of, trial_study

from raterflow.trial.rates import compared

SCALES = ("fibrosis", "steatosis", "inflammation", "ballooning")


def test_the_nash_presets_are_their_definitions(tmp_path):
    rng = np.random.default_rng(1)
    scores = rng.integers(0, [5, 4, 4, 3], (150, 2, 3, 4))
    rows = [
        [patient, ("placebo", "drug")[patient % 2], visit, rater, *scores[patient, when, place]]
        for patient in range(150)
        for (when, visit), (place, rater) in product(
            enumerate(["before", "after"]), enumerate("ABC")
        )
    ]
    study = trial_study(
        tmp_path,
        rows,
        ["patient", "arm", "visit", "rater", *SCALES],
        {"scales": {name: {"preset": f"nash_{name}"} for name in SCALES}},
        eligible="nash_f2_f3",
        responses=["fibrosis_improvement", "nash_resolution", "nas_improvement"],
    )
    tables = tables_of(study)
    found = tables["patient_endpoints"].cast({"patient": int}).sort("patient")
    verdicts = {}
    for rater, own in {
        "": np.median(scores, 2),
        **dict(zip("ABC", scores.transpose(2, 0, 1, 3), strict=True)),
    }.items():
        (f0, s0, i0, b0), (f1, s1, i1, b1) = own.transpose(1, 2, 0)
        verdicts[rater] = {
            "eligible": (f0 >= 2) & (f0 <= 3) & (s0 + i0 + b0 >= 4) & (s0 * i0 * b0 > 0),
            "fibrosis_improvement": (f1 < f0) & (i1 <= i0) & (b1 <= b0),
            "nash_resolution": (b1 == 0) & (i1 <= 1) & (f1 <= f0),
            "nas_improvement": (s1 + i1 + b1 <= s0 + i0 + b0 - 2) & (f1 <= f0),
        }
        for rule, expected in verdicts[rater].items():
            assert found.filter(rule=rule, rater=rater)["meets"].to_list() == expected.tolist()
    votes = sum(verdicts[rater]["eligible"].astype(int) for rater in "ABC")
    pooled = tables["endpoint_agreement"].filter(bridges="up")
    agreement = row(pooled, rule="eligible", rater="", coefficient="raw")
    assert agreement["disputed"] == np.isin(votes, (1, 2)).sum()
    assert agreement["estimate"] == pytest.approx(1 - 2 / 3 * np.isin(votes, (1, 2)).mean())
    responders = row(
        tables["responders"], rule="nash_resolution", rater="B", arm="drug", bridges="up"
    )
    assert responders["responders"] == verdicts["B"]["nash_resolution"][1::2].sum()


def test_bridges_ties_rereads_and_missed_visits(tmp_path):
    scores = {
        "bridge": ("drug", ["3", "3"], ["2-3", "2-3"]),
        "tie": ("drug", ["3", "3"], ["2", "3"]),
        "missed": ("drug", ["3", "3"], []),
        "same": ("placebo", ["2", "2"], ["2", "2"]),
    }
    rows = [
        [patient, arm, visit, rater, "1", stage]
        for patient, (arm, *stages) in scores.items()
        for visit, own in zip(["before", "after"], stages, strict=True)
        for rater, stage in zip("AB", own, strict=False)
    ]
    rows += [["same", "placebo", "after", rater, "2", "0"] for rater in "AB"]
    study = trial_study(tmp_path, rows, ["patient", "arm", "visit", "rater", "read", "stage"])
    panel = tables_of(study)["responders"].filter(role="panel")
    counts = {
        own[:3]: own[3:]
        for own in panel["bridges", "population", "arm", "responders", "patients"].rows()
    }
    assert counts["up", "assessed", "drug"] == (0, 2)
    assert counts["down", "assessed", "drug"] == (2, 2)
    assert counts["down", "randomised", "drug"] == (2, 3)
    assert counts["down", "assessed", "placebo"] == (0, 1)


def test_a_rule_may_join_alternatives_and_measurements(tmp_path):
    values = {"a": ((3, 10.3), (3, 9.8)), "b": ((3, 10), (2, 10)), "c": ((3, 10), (3, 9.6))}
    rows = [
        [patient, "placebo" if patient == "c" else "drug", visit, *own]
        for patient, pair in values.items()
        for visit, own in zip(["before", "after"], pair, strict=True)
    ]
    scales = {"stage": {"preset": "metavir"}, "elf": {"type": "continuous"}}
    either = [{"scale": "stage", "at_most": "F2"}, {"scale": "elf", "change_at_most": -0.5}]
    columns = ["patient", "arm", "visit", "stage", "elf"]
    study = trial_study(
        tmp_path, rows, columns, {"scales": scales}, responses={"r": {"any": either}}
    )
    assert tables_of(study)["patient_endpoints"]["meets"].to_list() == [True, True, False]


@pytest.mark.parametrize(
    ("treated", "control", "p"),
    [((17, 63), (2, 37), "0.008"), ((25, 62), (9, 37), "0.13"), ((14, 62), (5, 37), "0.30")],
)
def test_taylor_weiners_fisher_tests(treated, control, p):
    assert f"{compared(treated, control, 0.95)['p']:.{len(p) - 2}f}" == p


def test_the_risk_difference_agrees_with_statsmodels():
    from statsmodels.stats.proportion import confint_proportions_2indep

    for treated, control in [((56, 70), (48, 80)), ((5, 56), (0, 29)), ((10, 10), (0, 20))]:
        found = compared(treated, control, 0.9)
        expected = confint_proportions_2indep(*treated, *control, "newcomb", alpha=0.1)
        assert (found["difference_lower"], found["difference_upper"]) == pytest.approx(expected)


def test_agreement_is_among_patients_whom_two_readers_saw(tmp_path):
    rows = [[n, "", "before", "A", 0] for n in range(60)]
    for n in range(60, 100):
        arm = ("placebo", "drug")[n % 2]
        rows += [[n, arm, "before", "A", 2 * (n > 61)], [n, arm, "before", "B", 2 * (n % 5 > 0)]]
        rows += [[n, arm, "after", "A", 1]]
    study = trial_study(tmp_path, rows, eligible={"scale": "stage", "at_least": 2})
    found = dict(tables_of(study)["endpoint_agreement"]["coefficient", "estimate"].rows())
    assert found["conger"] == pytest.approx(found["cohen"])


def test_a_rule_that_nobody_can_be_assessed_on_says_so(tmp_path):
    rows = [
        [n, ("placebo", "drug")[n % 2], v, 1, 2 if v == "before" else ""]
        for n in range(4)
        for v in ("before", "after")
    ]
    scales = {"stage": {"preset": "ishak"}, "fat": {"levels": [0, 1, 2]}}
    rule = {"less fat": {"scale": "fat", "change_at_most": -1}}
    columns = ["patient", "arm", "visit", "stage", "fat"]
    study = trial_study(tmp_path, rows, columns, {"scales": scales}, scales="stage", responses=rule)
    assert "no result for “less fat”" in "".join(tables_of(study)["trial_notes"]["text"])
