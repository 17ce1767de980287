import math
import random
import statistics
from bisect import bisect
from dataclasses import replace
from pathlib import Path

import pytest
from fitted import analyse, row
from rated import study_of
from scipy import integrate, optimize, stats
from trial.made import tables_of

from raterflow.errors import UserError
from raterflow.ratings.ordinal.summary.stored import treatments
from raterflow.ratings.simulate import Truth, simulate
from raterflow.study.load import parse_study
from raterflow.study.trial import TrialSection
from raterflow.trial.planner import tables as planner
from raterflow.trial.tables import trial_tables

PLAN = {"shares": [1, 2, 3, 3, 1], "eligible": [2, 3], "sizes": [150]}
PLAN |= {"control_response": 0.15, "treated_response": 0.35}
CUTS = stats.norm.ppf([0.1, 0.3, 0.6, 0.9]).tolist()


@pytest.fixture(autouse=True)
def fewer_sets_of_readers(monkeypatch):
    monkeypatch.setattr(planner, "SETS_OF_READERS", 60)


def planned(better="lower", **plan):
    return tables_of(parse_study({"trial": {"better": better, "plan": PLAN | plan}}, Path()))


def test_perfect_readers_have_the_textbook_power():
    from statsmodels.stats.proportion import power_proportions_2indep

    tables = planned(icc=1, sizes=[40, 73, 150])
    # 15% against 35%, at a two-sided 5% and 80% power, takes 72.4 patients an arm.
    assert tables["panels"]["patients_needed"].to_list() == [73] * 7
    assert tables["panels"]["misclassified", "response_without_change"].max().row(0) == (0, 0)
    for size, power in tables["power"]["patients_per_arm", "power"].rows():
        assert power == pytest.approx(power_proportions_2indep(0.2, 0.15, size).power, abs=0.02)


def plain_simulation(panel, reread, trials, size, icc=0.8, intra=0.86, hedging=0.2):
    """One patient and one read at a time, sharing no code with the planner."""
    chance = random.Random(3)
    lasting, noise = math.sqrt((intra - icc) / icc / 2), math.sqrt((1 - intra) / icc)

    def true_response(shift):
        def improves(x):
            return stats.norm.pdf(x) * stats.norm.cdf(CUTS[bisect(CUTS, x) - 1], x - shift, 0.3)

        return integrate.quad(improves, CUTS[1], CUTS[3], points=[CUTS[2]])[0] / 0.6

    def stage(severity, readers, views):
        reads = [
            bisect(CUTS, chance.gauss(severity + r + v, noise))
            for r, v in zip(readers, views, strict=True)
        ]
        # A hedge towards the stage below rounds up to the stage that was meant.
        one, two, three = (s + (s < 4 and chance.random() < hedging / 2) for s in reads)
        adjudicated = one if one == two else three
        return {
            "single": one,
            "adjudicated": adjudicated,
            "median": statistics.median([one, two, three]),
        }[panel]

    def three():
        return [chance.gauss(0, lasting) for _ in range(3)]

    def responders(shift, readers):
        count = enrolled = 0
        while enrolled < size:
            severity, views = chance.gauss(0, 1), three()
            if (before := stage(severity, readers, views)) in (2, 3):
                enrolled += 1
                before = stage(severity, readers, views) if reread else before
                count += stage(chance.gauss(severity - shift, 0.3), readers, three()) < before
        return count / size

    shifts = [optimize.brentq(lambda s, p=p: true_response(s) - p, -2, 2) for p in (0.15, 0.35)]
    rates = [
        [responders(shift, readers) for shift in shifts]
        for readers in (three() for _ in range(trials))
    ]
    wins = [b - a > 1.96 * math.sqrt((a + b) * (2 - a - b) / 2 / size) for a, b in rates]
    return statistics.mean(wins), *map(statistics.mean, zip(*rates, strict=True))


def test_imperfect_readers_match_a_plain_simulation():
    tables = planned(icc=0.8, intra_icc=0.86, bridge_rate=0.2)
    for panel, baseline in [
        ("single", "screening"),
        ("adjudicated", "reread"),
        ("median", "screening"),
    ]:
        keys = {"panel": panel, "baseline": baseline, "bridges": "up"}
        power, control, treated = plain_simulation(panel, baseline == "reread", 400, 150)
        assert row(tables["power"], **keys)["power"] == pytest.approx(power, abs=0.06)
        found = row(tables["panels"], **keys)
        assert found["control_response"] == pytest.approx(control, abs=0.008)
        assert found["treated_response"] == pytest.approx(treated, abs=0.008)


def test_screening_on_a_noisy_baseline_feigns_a_response_that_rereading_lessens():
    panels = planned(icc=0.7, eligible=[3, 4])["panels"].filter(panel="single")
    screening, reread = panels["response_without_change"]
    assert screening > reread + 0.1 > 0.2


def test_a_scale_on_which_higher_is_better_is_the_mirror_image():
    one = planned(icc=0.7)["panels"]["treated_response"]
    other = planned("higher", icc=0.7, shares=PLAN["shares"][::-1], eligible=[1, 2])["panels"]
    assert other["treated_response"].to_list() == pytest.approx(one.to_list(), abs=0.004)


def test_a_response_that_cannot_happen_is_refused():
    with pytest.raises(UserError, match="cannot be reached"):
        planned(icc=0.7, eligible=[0])


def test_a_fit_predicts_its_own_interval_and_carries_its_uncertainty(executable, tmp_path):
    truth = replace(Truth(), patients=150, items=150, item_sd=0, patient_sd=1.9)
    table, study = simulate(truth, 5), study_of(methods=["mixture"], rater_profiles=False)
    tables, fits = analyse(table, study, executable, tmp_path)
    widths = dict(tables["reliability"].filter(quantity="icc_inter")["raters", "width"].rows())
    plan = {"control_response": 0.15, "treated_response": 0.35, "icc_width": widths["these"]}
    trial = TrialSection(plan=plan)
    plans = trial_tables(table, {}, treatments(fits), study, trial)
    sizes = plans["study_size"].filter(readers=4, reads=2)
    assert row(sizes, raters="these")["items"] == pytest.approx(150, rel=0.2)
    assert row(sizes, raters="new")["items"] is None
    assert widths["these"] < row(sizes, raters="new")["narrowest"] < 1.3 * widths["new"]
    single = row(plans["panels"], panel="single", bridges="up", baseline="screening")
    assert single["needed_lower"] < single["patients_needed"] < single["needed_upper"]
    icc = row(tables["reliability"], quantity="icc_inter", raters="new")["median"]
    assert row(plans["plan_inputs"], quantity="icc_inter")["median"] == pytest.approx(icc, abs=0.03)
