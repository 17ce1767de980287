"""The models that a study can name."""

from typing import NamedTuple

from raterflow.ratings.continuous.fitting.model import Spec


class Entry(NamedTuple):
    spec: Spec
    title: str


MODELS = {
    "oneway": Entry(Spec("oneway"), "One-way"),
    "oneway_reference": Entry(Spec("oneway", "reference"), "One-way, reference prior"),
    "oneway_conjugate": Entry(Spec("oneway", "conjugate"), "One-way, conjugate prior"),
    "oneway_t": Entry(Spec("oneway", heavy=True), "One-way, t errors"),
    "oneway_t_conjugate": Entry(
        Spec("oneway", "conjugate", heavy=True), "One-way, t errors, conjugate prior"
    ),
    "twoway": Entry(Spec("twoway"), "Two-way"),
    "twoway_t": Entry(Spec("twoway", heavy=True), "Two-way, t errors"),
    "twoway_fixed": Entry(Spec("twoway", fixed=True), "Two-way, fixed raters"),
    "twoway_fixed_t": Entry(
        Spec("twoway", heavy=True, fixed=True), "Two-way, fixed raters, t errors"
    ),
    "concordance": Entry(Spec("concordance"), "Multivariate normal"),
    "concordance_jeffreys": Entry(
        Spec("concordance", "jeffreys"), "Multivariate normal, Jeffreys's prior"
    ),
    "concordance_conjugate": Entry(
        Spec("concordance", "conjugate"), "Multivariate normal, conjugate prior"
    ),
    "concordance_centred": Entry(
        Spec("concordance", "centred"), "Multivariate normal, centred prior"
    ),
    "concordance_t": Entry(Spec("concordance", heavy=True), "Multivariate t"),
    "concordance_t_conjugate": Entry(
        Spec("concordance", "conjugate", heavy=True), "Multivariate t, conjugate prior"
    ),
    "concordance_adjusted": Entry(
        Spec("concordance", adjusted=True), "Multivariate normal, adjusted"
    ),
    "concordance_adjusted_t": Entry(
        Spec("concordance", heavy=True, adjusted=True), "Multivariate t, adjusted"
    ),
    "lognormal": Entry(Spec("lognormal"), "Log-normal"),
    "skew_normal": Entry(Spec("skew"), "Skew-normal"),
    "skew_t": Entry(Spec("skew", heavy=True), "Skew-t"),
}


def robust_twin(name: str) -> str | None:
    """The same model with t in place of normal."""
    spec = MODELS[name].spec
    wanted = Spec(spec.family, spec.prior, True, spec.fixed, spec.adjusted)
    return next((n for n, entry in MODELS.items() if entry.spec == wanted != spec), None)
