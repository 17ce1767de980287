"""The program's log likelihood against a plain NumPy one, written from the ratings table."""

from functools import cache

import numpy as np
import polars as pl
import pytest
from fitted import job_for
from scipy.special import expit, logsumexp
from scipy.stats import norm

from raterflow.ratings.ordinal.fitting.evaluation import Evaluator
from raterflow.ratings.ordinal.fitting.integrator import Integrator
from raterflow.ratings.ordinal.fitting.parameters import parameter_data
from raterflow.ratings.ordinal.fitting.program import (
    Program,
    as_start,
    parameter_names,
    read_output,
    vector,
)
from raterflow.ratings.ordinal.fitting.sampled import sampled_data, sampled_start
from raterflow.ratings.recode import recode
from raterflow.ratings.simulate import Truth, simulate


def at(program, names, point):
    """Everything that the program derives from one point."""
    start = program._write("at.json", as_start(names, point))
    output = program._run(["optimize", "iter=1", "save_iterations=1"], f"init={start}")
    return read_output(output)[0]


class Reference:
    def __init__(self, plan, model, draw):
        self.plan, self.model, self.draw = plan, model, draw
        self.raters = list(dict.fromkeys(rater for rater, _ in plan.slots))

    def values(self, name):
        return vector(self.draw, name)[0]

    def slot(self, rating):
        reads = {read for _, read in self.plan.slots}
        return self.plan.slots.index((rating["rater"], "" if reads == {""} else rating["read"]))

    def probability(self, rating, score, lean_shift=0.0):
        slot, low, high = self.slot(rating), rating["low"], rating["high"]
        rater = self.raters.index(rating["rater"]) * self.model.by_rater
        rater = slot if self.model.own_widths else rater
        cuts = self.values("rater_cut").reshape(-1, self.model.categories - 1)[rater]
        edges = np.concatenate([[-np.inf], cuts, [np.inf]])
        noise = np.exp(self.values("log_noise")[rater])
        score = score + self.values("slot_effect")[slot]

        def stage(k):
            below, above = (edges[k] - score) / noise, (edges[k + 1] - score) / noise
            return np.where(
                below > 0, norm.sf(below) - norm.sf(above), norm.cdf(above) - norm.cdf(below)
            )

        if slot not in self.model.lean_slots:
            return stage(low) if low == high else (stage(low) + stage(high)) / 2
        place = list(self.model.lean_slots).index(slot)
        p = expit(self.values("logit_lean")[place] + lean_shift)
        if not self.model.has_rates:
            return stage(low) if low == high else p * stage(low) + (1 - p) * stage(high)
        b = [0, *self.values("rate").reshape(len(cuts), -1)[:, place], 0]
        if low == high:
            return stage(low) * (1 - p * b[low + 1] - (1 - p) * b[low])
        return b[high] * (p * stage(low) + (1 - p) * stage(high))

    def integrated(self, table):
        """Each patient's log likelihood, by brute force on one fine grid."""
        cases, share = self.draw["var_cases"][0], self.draw["item_share"][0]
        step = min(0.1, np.sqrt(cases * share) / 2)
        x = np.arange(-(n := int(6.5 * np.sqrt(cases) / step)), n + 1) * step
        nodes, weights = np.polynomial.hermite_e.hermegauss(30 if self.model.has_item_rater else 1)
        cell_scores = x[:, None] + np.sqrt(self.draw["var_item_rater"][0]) * nodes
        dose = table["covariate:dose"].to_numpy() if self.plan.terms else np.zeros(table.height)
        shift = (dose - dose.mean()) / (dose.std() or 1) * self.values("effect").sum()
        columns = ["rater", "read", "low", "high", "shift"]

        @cache
        def label(*rating):
            return self.probability(
                dict(zip(columns, rating, strict=True)), cell_scores + rating[-1]
            )

        result = []
        for _, patient in table.with_columns(shift=shift).group_by("patient", maintain_order=True):
            log_patient = np.zeros(len(x))
            for item in patient.partition_by("item"):
                likelihood = np.ones(len(x))
                for cell in item.partition_by("rater"):
                    reads = np.prod([label(*rating) for rating in cell[columns].rows()], axis=0)
                    likelihood *= reads @ weights / weights.sum()
                kernel = norm.pdf(x, 0, np.sqrt(cases * share)) * step
                log_patient += np.log(np.convolve(likelihood, kernel, "same") + 1e-300)
            prior = -(x**2) / (2 * cases * (1 - share) + 1e-12)
            result.append(logsumexp(log_patient + prior) - logsumexp(prior))
        return np.array(result)


def with_icc(icc, **design):
    cases = icc / (1 - icc) * 1.33
    return Truth(patient_sd=(0.6 * cases) ** 0.5, item_sd=(0.4 * cases) ** 0.5, **design)


SMALL = {"patients": 20, "items": 30}
CASES = {
    "ICC 0.1": (with_icc(0.1, **SMALL), "mixture", ""),
    "ICC 0.5, 2 raters": (with_icc(0.5, **SMALL, raters=2), "mixture_published", ""),
    "ICC 0.9, 30 raters": (with_icc(0.9, patients=10, items=14, raters=30, reads=1), "down", ""),
    "ICC 0.99": (with_icc(0.99, patients=40, items=50, raters=3), "expanded", ""),
    "20 items a patient": (with_icc(0.7, patients=3, items=60, reads=1), "collapsed", ""),
    "missing reads": (with_icc(0.7, **SMALL, reads=3, missing=0.4), "mixture", ""),
    "one item a patient": (with_icc(0.7, patients=30, items=30, reads=1), "mixture", ""),
    "own cut points": (with_icc(0.7, **SMALL, noise=(1, 1, 2, 0.7)), "mixture", "by_rater"),
    "own bridge widths": (with_icc(0.7, **SMALL, reads=1), "expanded", "own_widths"),
    "a covariate": (with_icc(0.7, **SMALL, raters=2), "mixture", ""),
}


@pytest.mark.parametrize("case", CASES)
def test_integrated_likelihood_matches_brute_force(case, executable, tmp_path):
    truth, method, variant = CASES[case]
    table, settings = simulate(truth, 3), {}
    if case == "a covariate":
        dose = pl.col("item").cast(int) % 3 + pl.col("read").cast(float)
        table = table.with_columns(dose.alias("covariate:dose"))
        settings = {"covariates": {"dose": "numeric"}}
    plan, job = job_for(table, executable, tmp_path, method, variant, **settings)
    integrator = Integrator(job.model, executable, tmp_path)
    cloud = integrator.start()
    everyone = np.ones(len(job.model.patient_size), dtype=bool)
    patterns = integrator.integral.patterns
    points = cloud.draws[:2]

    log_posterior = integrator.program.log_density(points)[0]
    log_prior = integrator.program_without(everyone).log_density(points)[0]
    in_sampler = log_posterior - log_prior - patterns.item_offset[patterns.item].sum()
    draws = pl.concat([at(integrator.program, cloud.names, point) for point in points])
    by_patient = Evaluator(integrator, integrator.integral.rule).log_likelihood(draws)

    order = plan.items.select("patient").unique(maintain_order=True)
    recoded = order.join(recode(table, method, 1), on="patient", maintain_order="left")
    expected = np.array([Reference(plan, job.model, draws[n]).integrated(recoded) for n in (0, 1)])
    np.testing.assert_allclose(in_sampler, expected.sum(axis=1), atol=0.1)
    np.testing.assert_allclose(by_patient, expected, atol=0.03)


def test_gradient_matches_finite_differences(executable, tmp_path):
    table = simulate(Truth(**SMALL, reads=3, missing=0.3), 1)
    _, job = job_for(table, executable, tmp_path, variant="by_rater")
    integrator = Integrator(job.model, executable, tmp_path)
    point = integrator.start().draws[0]
    nudges = 1e-4 * np.eye(len(point))
    density, gradient = integrator.program.log_density(
        np.vstack([point, point + nudges, point - nudges])
    )
    above, below = density[1:].reshape(2, -1)
    np.testing.assert_allclose(gradient[0], (above - below) / 2e-4, atol=1e-4)


def test_sampled_likelihood_with_a_lean_for_each_item(executable, tmp_path):
    table = simulate(Truth(patients=8, items=12, raters=2), 2)
    table = table.with_columns(pl.col("item").cast(float).sqrt().alias("covariate:size"))
    covariates = {"size": {"type": "numeric", "affects": "lean"}}
    plan, job = job_for(table, executable, tmp_path, "mixture_by_item", covariates=covariates)
    model = job.model
    program = Program(executable, parameter_data(model) | sampled_data(model), tmp_path, 1)
    names = parameter_names(program.mode(sampled_start(model)))
    rng = np.random.default_rng(0)
    points = np.tile(rng.normal(0, 0.5, len(names)), (2, 1))
    moved = np.array(["_z." in name or name.startswith("lean_effect") for name in names])
    points[1, moved] = rng.normal(0, 1, moved.sum())

    def expected(point):
        draw = at(program, names, point)
        reference, total = Reference(plan, model, draw), 0.0
        value = reference.values
        linked = list(np.flatnonzero(model.patient_size > 1))

        def case(prefix, item, of_patient, of_item):
            patient, own = model.item_patient[item], value(f"{prefix}item_z")[item]
            if patient not in linked:
                return np.sqrt(of_patient + of_item) * own
            shared = value(f"{prefix}patient_z")[linked.index(patient)]
            return np.sqrt(of_patient) * shared + np.sqrt(of_item) * own

        size = table["covariate:size"].to_numpy()
        for rating, z in zip(
            table.iter_rows(named=True), (size - size.mean()) / size.std(), strict=True
        ):
            item = plan.items["item"].to_list().index(rating["item"])
            within = draw["var_cases"][0] * draw["item_share"][0]
            cell = value("cell_z")[2 * item + reference.raters.index(rating["rater"])]
            score = case("", item, draw["var_cases"][0] - within, within)
            score += np.sqrt(draw["var_item_rater"][0]) * cell
            lean = case("lean_", item, draw["var_lean_patient"][0], draw["var_lean_item"][0])
            total += np.log(
                reference.probability(rating, score, lean + z * value("lean_effect")[0])
            )
        effects = point[["_z." in name for name in names]]
        return total + norm.logpdf(effects).sum() + norm.logpdf(value("lean_effect")[0], 0, 1.5)

    density = program.log_density(points)[0]
    assert density[1] - density[0] == pytest.approx(
        expected(points[1]) - expected(points[0]), abs=1e-6
    )


def test_a_top_stage_among_bottom_stages_keeps_a_finite_gradient(executable, tmp_path):
    table = simulate(with_icc(0.97, patients=80, items=80, raters=8, reads=1, bridges="none"), 1)
    lowest = table.group_by("item").agg(pl.col("low").sum()).sort("low", "item")["item"][0]
    stray = (pl.col("item") == lowest) & (pl.col("rater") == "1")
    table = table.with_columns(pl.when(stray).then(4).otherwise(pl.col("low", "high")).name.keep())
    plan, job = job_for(table, executable, tmp_path, "down")
    integrator = Integrator(job.model, executable, tmp_path)
    cloud = integrator.start()
    draw = at(integrator.program, cloud.names, cloud.draws[0])
    found = Evaluator(integrator, integrator.integral.rule).log_likelihood(draw)[0]
    ordered = plan.items.select("patient").join(table, on="patient", maintain_order="left")
    np.testing.assert_allclose(
        found, Reference(plan, job.model, draw).integrated(ordered), atol=0.03
    )
    assert np.isfinite(integrator.program.log_density(cloud.points)[1]).all()
