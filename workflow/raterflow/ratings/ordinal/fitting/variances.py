"""Variance components at each draw, and the ICCs that follow. docs/model.md defines them."""

import numpy as np
import polars as pl

from raterflow.ratings.ordinal.fitting.arrays import Floats
from raterflow.ratings.ordinal.fitting.implied import implied_agreement
from raterflow.ratings.ordinal.fitting.model import Model
from raterflow.ratings.ordinal.fitting.program import vector


def explained(model: Model, effect: Floats) -> list[Floats]:
    """Covariates' variance: between items, between an item's raters, and between re-reads."""
    total, in_item, in_cell = (
        np.einsum("di,ij,dj->d", effect, scatter, effect) for scatter in model.covariate_scatter
    )
    # Where every item has every rater or read, its ratings differ more than any two do.
    in_item = np.minimum(in_item, total)
    in_cell = np.minimum(in_cell, in_item)
    return [total - in_item, in_item - in_cell, in_cell]


class Variances:
    def __init__(self, model: Model, draws: pl.DataFrame) -> None:
        self._model, self._draws = model, draws
        self._cases, self._item_rater, self._drift = (
            draws[f"var_{name}"].to_numpy() for name in ("cases", "item_rater", "drift")
        )
        self.explained = explained(model, vector(draws, "effect"))

    def components(self) -> dict[str, Floats]:
        """Each variance and its share of the total."""
        model, draws = self._model, self._draws
        present = {
            "cases": True,
            "rater": model.raters > 1,
            "item_rater": model.has_item_rater,
            "drift": model.has_drift,
        }
        parts = {name: draws[f"var_{name}"].to_numpy() for name in present if present[name]}
        if model.covariates.count:
            parts["covariates"] = np.sum(self.explained, axis=0)
        total = 1 + np.sum(list(parts.values()), axis=0)
        if model.has_split:
            item = self._cases * draws["item_share"].to_numpy()
            parts = {"cases": self._cases, "patient": self._cases - item, "item": item} | parts
        shares = {name: part / total for name, part in parts.items()} | {"residual": 1 / total}
        if model.by_item:
            names = ["lean_patient", "lean_item"] if model.has_split else ["lean_item"]
            of_lean = {name: draws[f"var_{name}"].to_numpy() for name in names}
            parts |= of_lean
            if model.has_split:
                shares |= {name: part / sum(of_lean.values()) for name, part in of_lean.items()}
        return {f"var_{name}": part for name, part in parts.items()} | {
            f"share_{name}": share for name, share in shares.items()
        }

    def reliability(self) -> dict[str, Floats]:
        model = self._model
        values = {}
        adjustments = {"": self.explained}
        if model.covariates.count:
            adjustments["_adjusted"] = [np.zeros_like(self._cases)] * 3
        for suffix, (of_item, of_cell, of_read) in adjustments.items():
            for raters, (between, residual) in self._raters().items():
                noise = residual + self._drift + of_read
                total = self._cases + of_item + between + self._item_rater + of_cell + noise
                if model.has_inter:
                    values[f"icc_inter{suffix}_{raters}"] = (self._cases + of_item) / total
                if model.has_intra:
                    values[f"icc_intra{suffix}_{raters}"] = 1 - noise / total
        return values if model.by_rater else values | self._within_and_observed()

    def repeatability(self) -> Floats:
        """Each rater's own intra-rater ICC, which var(rater) has no part in."""
        of_item, of_cell, of_read = self.explained
        stable = (self._cases + of_item + self._item_rater + of_cell)[:, None]
        noise = np.exp(2 * vector(self._draws, "log_noise")) + (self._drift + of_read)[:, None]
        return np.asarray(stable / (stable + noise))

    def _raters(self) -> dict[str, tuple[Floats, Floats]]:
        """The variance between raters and their mean residual variance: new ones, and these."""
        model, draws = self._model, self._draws
        if model.raters == 1:
            alone = np.zeros(draws.height), np.ones(draws.height)
            return {"new" if model.has_inter else "these": alone}
        # A rater's own cut points move each boundary, beyond the shift of them all.
        cut = vector(draws, "rater_cut").reshape(draws.height, -1, model.categories - 1)
        shape = cut.var(axis=1, ddof=1) @ model.boundary_weight if model.by_rater else 0
        return {
            "new": (
                draws["var_rater"].to_numpy() + shape,
                np.exp(2 * draws["var_log_noise"].to_numpy()),
            ),
            "these": (
                vector(draws, "rater_effect").var(axis=1, ddof=1) + shape,
                np.exp(2 * vector(draws, "log_noise")).mean(axis=1),
            ),
        }

    def _within_and_observed(self) -> dict[str, Floats]:
        model = self._model
        of_item, of_cell, of_read = self.explained
        cases, cell = self._cases + of_item, self._item_rater + of_cell
        noise = 1 + self._drift + of_read
        cut, rater = vector(self._draws, "cut"), vector(self._draws, "rater_effect")
        raters = list(self._raters())[-1]
        values = {}
        shared_and_own = {"inter": (cases, cell + noise)} if model.has_inter else {}
        if model.has_intra:
            values["icc_intra_within"] = self.repeatability()[:, 0]
            shared_and_own["intra"] = (cases + cell, noise)
        for kind, (shared, own) in shared_and_own.items():
            values[f"agreement_{kind}_{raters}"], values[f"kappa_quadratic_{kind}_{raters}"] = (
                implied_agreement(cut, rater, shared, own, same_rater=kind == "intra")
            )
        return values
