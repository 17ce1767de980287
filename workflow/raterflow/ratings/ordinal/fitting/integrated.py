"""The program's data for the route that integrates patient, item and item x rater effects out."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from raterflow.ratings.ordinal.fitting.arrays import (
    Floats,
    Ints,
    StanData,
    distinct,
    owners,
    ranges,
    starts,
)
from raterflow.ratings.ordinal.fitting.labels import Scores, label_data
from raterflow.ratings.ordinal.fitting.model import Model
from raterflow.ratings.ordinal.fitting.patterns import Patterns
from raterflow.ratings.ordinal.fitting.rule import Rule

NO_SAMPLED_EFFECTS: StanData = dict.fromkeys(
    ("sampled_patients", "sampled_items", "sampled_cells"), 0
)


@dataclass(frozen=True)
class Integral:
    """A rule, and the window of its grid that each item pattern uses. A term is one such point."""

    model: Model
    patterns: Patterns
    rule: Rule
    window_start: Ints
    window_size: Ints

    @classmethod
    def unpruned(cls, model: Model, patterns: Patterns, rule: Rule) -> "Integral":
        points = len(rule.grid)
        size = np.where(patterns.item_is_linked, points, (points - 1) // rule.fineness + 1)
        return cls(model, patterns, rule, np.zeros_like(size), size)

    @property
    def cost(self) -> int:
        """Roughly how many numbers one gradient handles, before any are shared."""
        products = int(self.window_size @ self.patterns.item_size)
        points = len(self.rule.grid)
        reads = len(self.patterns.cell_kind) * points * len(self.rule.nodes[0])
        kernel = self.rule.patient_stride and points**2 // self.rule.patient_stride
        return products + reads + kernel

    def pruned(self, log_terms: Floats) -> "Integral":
        """Keep the points that matter at any of some draws, each a row of `log_terms`."""
        item, first = self._term_item, starts(self.window_size)[:-1]
        log_mass = log_terms[:, :-1] - self.rule.grid[self._term_point] ** 2 / 2
        log_mass -= np.maximum.reduceat(log_mass, first, axis=1)[:, item]
        # A patient's other items can pull a linked item away from where it would lie alone.
        floor = np.log(self.rule.tolerance) * np.where(self.patterns.item_is_linked, 2, 1)
        needed = log_mass > floor[item]
        place = ranges(self.window_start, self.window_size)
        lowest = np.minimum.reduceat(np.where(needed, place, place.max()), first, axis=1)
        highest = np.maximum.reduceat(np.where(needed, place, 0), first, axis=1)
        # A window that moves from draw to draw will move further in draws not yet seen.
        start = np.maximum(lowest.min(axis=0) - np.ptp(lowest, axis=0) // 3, 0)
        end = np.minimum(highest.max(axis=0) + np.ptp(highest, axis=0) // 3 + 1, self.window_size)
        return Integral(self.model, self.patterns, self.rule, start, end - start)

    @cached_property
    def data(self) -> StanData:
        patterns, item = self.patterns, self._term_item
        sizes = patterns.item_size[item]
        members = ranges(starts(patterns.item_size)[item], sizes)
        (cell, cell_point), term_cell = distinct(
            patterns.item_cell[members], np.repeat(self._term_point, sizes)
        )
        log_weight = _log_weights(self.rule.grid[:: self.rule.fineness])
        lone_weight = log_weight[self._term_point // self.rule.fineness]
        offset = patterns.item_offset[item] + np.where(
            patterns.item_is_linked[item], 0, lone_weight
        )
        lone_sizes = self.window_size[~patterns.item_is_linked]
        return (
            NO_SAMPLED_EFFECTS
            | self._cell_data(cell, cell_point)
            | self._linked_data()
            | patterns.counts(np.ones(len(self.model.patient_size), dtype=bool))
            | {
                "terms": len(item) + 1,
                "term_cells": len(term_cell),
                "term_cell": term_cell + 1,
                "term_start": starts(np.append(sizes, 0)) + 1,
                "term_offset": np.append(offset, -1e4),
                "lone_terms": int(lone_sizes.sum()),
                "lone_items": len(lone_sizes),
                "lone_start": starts(lone_sizes) + 1,
            }
        )

    @cached_property
    def _term_item(self) -> Ints:
        return owners(self.window_size)

    @cached_property
    def _term_point(self) -> Ints:
        stride = np.where(self.patterns.item_is_linked, 1, self.rule.fineness)
        return ranges(self.window_start, self.window_size) * stride[self._term_item]

    def _cell_data(self, cell: Ints, cell_point: Ints) -> StanData:
        patterns = self.patterns
        reads = patterns.cell_size[cell]
        with_read = [int(np.sum(reads > read)) for read in range(reads.max())]
        first_kind = starts(patterns.cell_size)[cell]
        kind = np.concatenate(
            [patterns.cell_kind[first_kind[:n] + read] for read, n in enumerate(with_read)]
        )
        point = np.concatenate([cell_point[:n] for n in with_read])
        (slot, profile, score_point), score = distinct(
            patterns.kind_slot[kind], patterns.kind_profile[kind], point
        )
        scores = Scores(slot, profile, self.rule.grid[score_point])
        data = label_data(
            self.model, scores, patterns.kind_label[kind], score, patterns.kind_lean[kind]
        )
        node, weight = self.rule.nodes
        return data | {
            "score_z": scores.rough_z,
            "nodes": len(node),
            "node": node,
            "node_weight": weight,
            "most_reads": len(with_read),
            "cells_with_read": with_read,
        }

    def _linked_data(self) -> StanData:
        patterns, grid = self.patterns, self.rule.grid
        lone_items = patterns.lone_items
        terms = np.flatnonzero(patterns.item_is_linked[self._term_item])
        zero_term = len(self._term_item)
        linked_term = np.full((len(patterns.item_size) - lone_items, len(grid)), zero_term)
        linked_term[self._term_item[terms] - lone_items, self._term_point[terms]] = terms
        item_profile = np.zeros((len(patterns.item_size), self.model.covariates.count))
        item_profile[patterns.item] = self.model.item_covariates
        stride = self.rule.patient_stride or len(grid)
        patient_grid = grid[len(grid) // 2 % stride :: stride]
        return {
            "linked_items": len(linked_term),
            "points": len(grid),
            "grid": grid,
            "linked_term": linked_term + 1,
            "patient_points": len(patient_grid),
            "patient_grid": patient_grid,
            "patient_log_weight": _log_weights(patient_grid),
            "patients": len(patterns.patient_size),
            "members": len(patterns.patient_item),
            "patient_item": patterns.patient_item + 1,
            "patient_start": starts(patterns.patient_size) + 1,
            "item_profile": item_profile[lone_items:],
        }


def _log_weights(grid: Floats) -> Floats:
    return np.asarray(-(grid**2) / 2 - np.log(np.exp(-(grid**2) / 2).sum()))
