"""The sentences of a methods paragraph that describe a continuous scale's models."""

from collections.abc import Iterator

from raterflow.ratings.continuous.catalogue import MODELS
from raterflow.ratings.continuous.fitting.model import NU_RANGE, Spec
from raterflow.ratings.design import Design
from raterflow.ratings.ordinal.fitting.diagnostics import ESS_FLOOR, ICC_BULK_ESS_FLOOR, RHAT_LIMIT
from raterflow.ratings.ordinal.fitting.sampler import CHAINS
from raterflow.report import wording
from raterflow.report.continuous_answer import Continuous

_HALF_T = "half-t(3) priors on standard deviations, scaled by that of the data"
_ONEWAY_PRIORS = {
    "default": "Jeffreys's prior",
    "reference": "the reference prior",
    "conjugate": "conjugate priors: N(0, 10⁴) on the mean and Gamma(0.01, 0.01) on the precisions",
}
_SAMPLERS = {
    "stan": "Stan's No-U-Turn sampler",
    "gibbs": "Gibbs sampling",
    "metropolis": "the Metropolis algorithm",
}


def continuous_methods(results: Continuous, design: Design) -> str:
    return " ".join(_sentences(results, design))


def _sentences(results: Continuous, design: Design) -> Iterator[str]:
    linked = bool(results.notes("linked"))
    specs = [MODELS[name].spec for name in results.models]
    described: dict[str, list[Spec]] = {}
    for spec in specs:
        described.setdefault(_model(spec, design, linked), []).append(spec)
    purposes = set()
    for number, (model, own) in enumerate(described.items()):
        first, *rest = (_errors(spec) for spec in own)
        purpose = "intraclass correlation (ICC)" if own[0].has_components else "concordance (CCC)"
        role = "A further" if purpose in purposes else "The"
        role += " primary" * (number == 0 and not results.scale.failed)
        purposes.add(purpose)
        yield f"{role} estimate of {purpose} came from {model}, with {first}" + "".join(
            f" and, as a sensitivity analysis, with {errors}" for errors in rest
        ) + "."  # fmt: skip
    if any(spec.heavy and spec.family != "skew" for spec in specs):
        yield (
            f"Degrees of freedom (df) were uniform on {NU_RANGE[0]:g} to {NU_RANGE[1]:g}, and "
            "variances include the factor df/(df − 2)."
        )
    if design.has_inter and design.has_intra and any(s.heavy and s.has_components for s in specs):
        yield "With t errors, the item × rater effects were t as well."
    if linked:
        yield "Raters' readings at the same read were taken to be simultaneous."
    if results.lead("sem_intra") or results.lead("sem_inter"):
        yield (
            "The standard error of measurement (SEM) is the standard deviation of an item's "
            "readings"
            + ", and the within-subject coefficient of variation its ratio to the mean"
            * results.scale.settings.ratio
            + "."
        )
    if results.scale.rows("differences").height:
        yield (
            "Bias, 95% limits of agreement and the "
            f"{wording.level(results.scale.settings.tdi)} total deviation index of single "
            "readings were derived from each posterior draw."
        )
    yield from _sampling(set(results.scale.rows("diagnostics", converged=True)["route"]))


def _sampling(routes: set[str]) -> Iterator[str]:
    if "exact" in routes:
        yield "Posteriors with a closed form were drawn from exactly."
    if samplers := [name for route, name in _SAMPLERS.items() if route in routes]:
        yield (
            f"{'Other posteriors' if 'exact' in routes else 'Posteriors'} were sampled in {CHAINS} "
            f"chains, by {wording.listed(samplers)}. We required R-hat ≤ {RHAT_LIMIT}, bulk and "
            f"tail effective sample sizes ≥ {ESS_FLOOR} (bulk ≥ {ICC_BULK_ESS_FLOOR:,} for ICCs)"
            + " and no divergent transitions" * ("stan" in routes)
            + "."
        )


def _errors(spec: Spec) -> str:
    if spec.family == "skew":
        tails = "(degrees of freedom 2 plus an exponential of mean 10)"
        return f"skew-t readings {tails}" if spec.heavy else "skew-normal readings"
    if spec.family == "concordance":
        return f"multivariate {'t' if spec.heavy else 'normal'} readings"
    return "Student-t errors" if spec.heavy else "normal errors"


def _model(spec: Spec, design: Design, linked: bool) -> str:
    patient = ["patient"] * design.splits_patients
    if spec.family == "oneway":
        effects = wording.listed([*patient, "item"])
        return f"a one-way model (random effects of {effects}; {_ONEWAY_PRIORS[spec.prior]})"
    if spec.family == "twoway":
        terms = [*patient, "item", *["rater"] * (not spec.fixed)]
        terms += ["item × rater"] * (design.has_inter and design.has_intra)
        terms += ["item × read"] * linked
        fixed = "fixed raters; " * spec.fixed
        return f"a two-way model ({fixed}random effects of {wording.listed(terms)}; {_HALF_T})"
    if spec.family == "lognormal":
        return f"a model of log-normal true values and fixed raters ({_HALF_T})"
    if spec.family == "skew":
        prior = "priors scaled by the sample covariance"
    elif spec.prior == "conjugate":
        prior = f"N(0, {'10⁴ ' * spec.heavy}I) and Wishart(I, k) priors"
    elif spec.prior == "centred":
        prior = "a conjugate prior centred on the data"
    else:
        # For two columns the two priors are one.
        is_pair = (design.raters if design.raters > 1 else design.reads) == 2
        is_jeffreys = is_pair or spec.has_jeffreys_covariance
        prior = "Jeffreys's prior" if is_jeffreys else "Geisser and Cornfield's prior"
        if design.splits_patients or (design.has_intra and design.raters > 1):
            prior += " on that of an item's means, and half-t(3) on other SDs"
    adjusted = ", given each rater's regression on the covariates" * spec.adjusted
    columns = "raters" if design.raters > 1 else "reads"
    return f"a model of the {columns}' covariance{adjusted} ({prior})"
