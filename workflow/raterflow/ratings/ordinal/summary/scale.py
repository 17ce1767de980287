"""Which of one scale's fits each table is made from."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import polars as pl

from raterflow.ratings.ordinal.plan import detail_method, groups_of
from raterflow.ratings.ordinal.summary import findings, groups, lean, reliability, sensitivity
from raterflow.ratings.ordinal.summary.comparison import comparison_rows
from raterflow.ratings.ordinal.summary.counts import count_rows, label_names
from raterflow.ratings.ordinal.summary.effects import effect_rows
from raterflow.ratings.ordinal.summary.items import item_tables
from raterflow.ratings.ordinal.summary.notes import diagnostic_rows, note_rows
from raterflow.ratings.ordinal.summary.posterior import Row
from raterflow.ratings.ordinal.summary.predictive import predictive_rows
from raterflow.ratings.ordinal.summary.profiles import traits_of
from raterflow.ratings.ordinal.summary.stored import Treatment
from raterflow.ratings.recode import methods_for
from raterflow.study.schema import Study

Parts = Iterator[tuple[str, Iterable[Row] | pl.DataFrame]]


@dataclass(frozen=True)
class ScaleSummary:
    name: str
    readers: pl.DataFrame
    study: Study
    treatments: list[Treatment]

    def parts(self) -> Parts:
        """Rows, each lot with the name of its table."""
        scale = self.study.ratings.scales[self.name]
        if scale.type != "continuous":
            yield "counts", count_rows(self.readers, self.name, scale)
        if scale.type == "ordinal":
            yield "model_notes", note_rows(self.readers, self.name, self.study, self.treatments)
            for treatment in self.treatments:
                yield "diagnostics", diagnostic_rows(treatment)
            yield from self._methods()
            yield from self._raters_and_items()
            yield from self._groups()
            yield from self._checks()

    def _converged(self, method: str, variant: str = "", group: str = "") -> Treatment | None:
        wanted = (
            t for t in self.treatments if (t.method, t.variant, t.group) == (method, variant, group)
        )
        return next((treatment for treatment in wanted if treatment.converged), None)

    def _methods(self) -> Parts:
        interval = self.study.interval
        main = [t for t in self.treatments if t.converged and not t.variant]
        for treatment in main:
            yield "reliability", reliability.reliability_rows(treatment, interval)
            yield "variance_components", reliability.variance_rows(treatment, interval)
            yield "random_replicates", reliability.replicate_rows(treatment, interval)
            yield "rater_prior", sensitivity.rater_prior_rows(treatment, interval)
            yield "covariate_effects", effect_rows(treatment, interval)
            yield "bridge_preference", lean.preference_rows(treatment, interval)
            yield "bridge_contrasts", lean.contrast_rows(treatment, interval)
            yield "bridge_density", lean.density_rows(treatment)
        yield "method_comparison", reliability.comparison_rows(main)

    def _raters_and_items(self) -> Parts:
        study, scale = self.study, self.study.ratings.scales[self.name]
        method = detail_method(self.readers, study)
        by_rater = self._converged(method, "by_rater")
        if by_rater:
            yield "rater_model", reliability.reliability_rows(by_rater, study.interval)
        headline = methods_for(self.readers, study.ratings.methods)[0]
        if best := by_rater or self._converged(method) or self._converged(headline):
            fit = best.fits[0]
            traits = traits_of(fit, self.readers, scale.levels, study.seed)
            found = findings.findings_among(traits)
            yield "raters", findings.profile_rows(self.name, traits, found, study.interval)
            yield "rater_findings", findings.finding_rows(self.name, traits, found)
            if fit.cases:
                yield from item_tables(fit, self.readers, scale).items()

    def _groups(self) -> Parts:
        study, method = self.study, detail_method(self.readers, self.study)
        for grouping, names in groups_of(self.readers, study).items():
            fitted = [t for name in names if (t := self._converged(method, grouping, name))]
            for treatment in fitted:
                yield "group_reliability", groups.group_rows(treatment, study.interval)
                if grouping == "visit":
                    yield "reliability", reliability.reliability_rows(treatment, study.interval)
                if fitted[0].group == names[0] != treatment.group:
                    margin = study.ratings.compare.margin
                    rows = groups.difference_rows(
                        treatment, fitted[0], study.interval, margin, study.seed
                    )
                    yield "group_comparison", rows

    def _checks(self) -> Parts:
        study, method = self.study, detail_method(self.readers, self.study)
        models = {
            "by_rater": self._converged(method, "by_rater"),
            "shared": self._converged(method),
        }
        variant = "own_widths" if any(t.variant == "own_widths" for t in self.treatments) else ""
        mechanisms = {
            "mixture": self._converged("mixture"),
            "expanded": self._converged("expanded", variant),
        }
        yield "model_comparison", comparison_rows(mechanisms)
        yield "model_comparison", comparison_rows(models)
        labels = label_names(study.ratings.scales[self.name].levels)
        for treatment in filter(None, reversed(models.values())):
            yield "predictive_checks", predictive_rows(treatment, labels, study.interval)
        if headline := self._converged(methods_for(self.readers, study.ratings.methods)[0]):
            yield "prior_sensitivity", sensitivity.sensitivity_rows(headline, study.interval)
