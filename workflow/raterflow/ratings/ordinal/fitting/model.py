"""A model input, and what follows from it. A slot is one rater at one read."""

import json
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import ndtri

from raterflow.ratings.ordinal.fitting.arrays import Floats, Ints, distinct, owners
from raterflow.ratings.ordinal.fitting.covariates import Covariates

FEW_ITEMS = 60


class Model:
    def __init__(self, model_input: bytes) -> None:
        content = json.loads(model_input)
        self.seed: int = content["seed"]
        self.bridges: str = content["bridges"]
        self.categories: int = content["categories"]
        self.by_rater: bool = content["by_rater"]
        self.own_widths: bool = content["own_widths"]
        """Whether every second category is a bridge, whose width differs from slot to slot."""
        self.cross_validated: bool = content["cross_validated"]
        self.effects_only: bool = content.get("effects_only", False)
        """Whether the fit is for its covariates' effects, and gives no ICCs."""
        self.priors: dict[str, Any] = content["priors"]
        self.has_inter: bool = content["has_inter"]
        self.has_intra: bool = content["has_intra"]
        self.slot_rater: Ints = np.array(content["slot_rater"])
        self.slot_read: Ints = np.array(content["slot_read"])
        self.patient_size: Ints = np.array(content["patient_size"])
        self.item_size: Ints = np.array(content["item_size"])
        self.slot: Ints = np.array(content["slot"])
        self.label: Ints = np.array(content["label"])
        """Twice the stage, or the sum of a bridge's two stages."""

        profiles = np.array(content["profiles"], dtype=np.float64)
        profile = np.array(content["profile"] or [0] * len(self.label))
        self.covariates, self.lean_covariates = (
            Covariates(profiles[:, np.array(content["affects"], dtype=str) == target], profile)
            for target in ("score", "lean")
        )
        self.slots = len(self.slot_rater)
        self.raters = int(self.slot_rater.max()) + 1
        self.item = owners(self.item_size)
        self.item_patient = owners(self.patient_size)
        self.is_small = len(self.item_size) < FEW_ITEMS
        self.item_is_linked = self.patient_size[self.item_patient] > 1
        self.published = self.bridges == "mixture_published"
        self.by_item = self.bridges == "mixture_by_item"
        self.has_rates = self.bridges == "mixture" or self.by_item
        self.has_split = bool(self.item_is_linked.any())
        self.has_item_rater = self.has_inter and self.has_intra
        self.has_drift = self.has_intra and self.slots > self.raters and not self.published

    @cached_property
    def cell(self) -> Ints:
        """Ratings in one cell share an item x rater effect. Without that effect each is its own."""
        if not self.has_item_rater:
            return np.arange(len(self.label))
        return distinct(self.item, self.slot_rater[self.slot])[1]

    @cached_property
    def cell_size(self) -> Ints:
        return np.bincount(self.cell)

    @cached_property
    def cell_item(self) -> Ints:
        return distinct(self.cell, self.item)[0][1]

    @cached_property
    def slot_cutter(self) -> Ints:
        """Which set of cut points each slot uses."""
        return np.arange(self.slots) if self.own_widths else self.slot_rater * self.by_rater

    @cached_property
    def covariate_scatter(self) -> tuple[Floats, Floats, Floats]:
        """Covariances of the covariates: over all ratings, within an item, and between re-reads."""
        covariates, cell = self.covariates, distinct(self.item, self.slot_rater[self.slot])[1]
        of_reads = covariates.within(cell, apart=np.arange(len(cell)))
        has_two_cells = cell.max() > self.item.max()
        of_item = covariates.within(self.item, apart=cell) if has_two_cells else of_reads
        return covariates.covariance, of_item, of_reads

    @cached_property
    def item_covariates(self) -> Floats:
        """Each item's mean values, as far as they belong to items and not to raters or reads."""
        total, within, _ = map(np.diag, self.covariate_scatter)
        return np.asarray(self.covariates.means(self.item) * (1 - within / total).clip(0))

    @cached_property
    def rater_rereads(self) -> Ints:
        """How many items each rater read more than once."""
        (_, rater), place = distinct(self.item, self.slot_rater[self.slot])
        return np.bincount(rater[np.bincount(place) > 1], minlength=self.raters)

    @cached_property
    def label_counts(self) -> Ints:
        """A row for each slot, a column for each label."""
        counts = np.zeros((self.slots, 2 * self.categories - 1), dtype=np.int64)
        np.add.at(counts, (self.slot, self.label), 1)
        return counts

    @cached_property
    def lean_slots(self) -> Ints:
        """The slots that have a p: a slot with no bridges says nothing about one."""
        bridged = self.label_counts[:, 1::2].any(axis=1) & self.bridges.startswith("mixture")
        return np.flatnonzero(bridged)

    @cached_property
    def shares(self) -> Floats:
        """Roughly how common each category is, none being quite empty."""
        counts = self.label_counts.sum(axis=0)
        shares = np.convolve(counts, [0.5, 1, 0.5], mode="same")[::2] + 0.5
        return np.asarray(shares / shares.sum())

    @cached_property
    def rough_cuts(self) -> Floats:
        """Cut points in SDs of the latent score, from the shares alone."""
        return np.asarray(ndtri(np.cumsum(self.shares)[:-1]))

    @cached_property
    def boundary_density(self) -> Floats:
        """Roughly how thickly scores lie at each boundary, per SD."""
        return np.asarray(np.exp(-(self.rough_cuts**2) / 2) / np.sqrt(2 * np.pi))

    @property
    def boundary_weight(self) -> Floats:
        return np.asarray(self.boundary_density / self.boundary_density.sum())

    @cached_property
    def item_mean_label(self) -> Floats:
        return np.asarray(np.bincount(self.item, self.label) / self.item_size)

    @cached_property
    def rough_var_cases(self) -> float:
        """From a one-way analysis of variance of the labels."""
        if len(self.label) == len(self.item_size):
            return float(self.priors["item_sd"] ** 2)
        within = np.sum((self.label - self.item_mean_label[self.item]) ** 2)
        within /= len(self.label) - len(self.item_size)
        return float(np.clip(1.5 * (self.label.var() / max(within, 1e-9) - 1), 0.2, 100))
