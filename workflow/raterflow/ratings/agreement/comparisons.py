"""The comparisons made on one scale under one recoding: who with whom, at which visit and read."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from raterflow.ratings.agreement import selection
from raterflow.ratings.agreement.consensus import consensus_of_others
from raterflow.ratings.agreement.distances import Distances
from raterflow.ratings.agreement.icc import Anova
from raterflow.ratings.agreement.intervals import Result
from raterflow.ratings.agreement.pair import Pair
from raterflow.ratings.agreement.panel import Panel
from raterflow.ratings.agreement.rows import Rows
from raterflow.ratings.agreement.scores import Cells, Floats, Ints, Scores, split


@dataclass(frozen=True)
class Layout:
    """Who rated one scale, and when. The lists are indexed by the numbers in `Scores`."""

    raters: list[str]
    roles: list[str]
    visits: list[str]
    reads: list[str]
    labelled_reads: bool
    """Whether a read label tells apart all of a rater's ratings of an item."""

    @property
    def readers(self) -> int:
        return self.roles.count("reader")

    @property
    def small_panel(self) -> bool:
        return self.readers <= selection.SMALL_PANEL


def occasions(scores: Scores, field: str, labels: list[str]) -> Iterator[tuple[str, Scores]]:
    """All the scores, then those of each visit or read where there are several."""
    yield "", scores
    if 1 < len(labels) <= selection.MOST_OCCASIONS:
        for number, rows in split(getattr(scores, field)):
            if labels[number]:
                yield labels[number], scores.take(rows)


@dataclass(frozen=True)
class Comparisons:
    rows: Rows
    scale: str
    method: str
    layout: Layout
    labels: list[str]
    distances: Distances
    level: float

    def between_readers(self, readers: Scores) -> None:
        for visit, at_visit in occasions(readers, "visit", self.layout.visits):
            for read, scores in occasions(at_visit, "read", self.layout.reads):
                cells = scores.cells()
                if len(cells.item) == len(cells.patient):
                    continue
                keys = {"comparison": "inter", "visit": visit, "read": read}
                panel = Panel(cells, self.level)
                self._add("agreement", self._together(panel, "conger"), "all readers", **keys)
                if not read:
                    self._categories(panel, **keys)
                if not (visit or read):
                    self._confusion(panel.confusion(), "inter")
                if cells.named and (self.layout.small_panel or not (visit or read)):
                    self._pairs(cells, visit, read)

    def within_readers(self, readers: Scores) -> None:
        rereads = readers.rereads()
        if not len(rereads.item):
            return
        for visit, scores in occasions(rereads, "visit", self.layout.visits):
            self._rereads(scores, visit, "")
            if self.layout.small_panel or not visit:
                items = np.bincount(scores.cells().rater)
                listed = set(selection.busiest(items, self.layout.small_panel))
                for rater, rows in split(scores.rater):
                    if rater in listed and self.layout.raters[rater]:
                        self._rereads(scores.take(rows), visit, self.layout.raters[rater])

    def against_consensus(self, everyone: Scores, raters: Ints) -> None:
        """`raters` has each rating's. Unnamed readers may have a model beside them."""
        layout = self.layout
        reader = np.array(layout.roles) == "reader"
        for visit, scores in occasions(everyone, "visit", layout.visits):
            cells = scores.cells()
            whose = cells.rater if cells.named else raters[cells.rater].astype(np.int64)
            is_reader = reader[whose]
            consensus = consensus_of_others(cells, is_reader, self.distances.ordered)
            groups = [("reader", "", cells.votes.take(is_reader[cells.votes.unit]))]
            items = np.bincount(whose[np.unique(consensus.unit)], minlength=len(reader))
            separately = cells.named and (layout.small_panel or not visit)
            listed = set(selection.busiest(items * reader * separately, layout.small_panel))
            groups += [
                (layout.roles[rater], layout.raters[rater], cells.votes.take(rows))
                for rater, rows in split(whose[cells.votes.unit])
                if (rater in listed and layout.raters[rater]) or not reader[rater]
            ]
            patient = cells.patient[cells.item]
            for role, name, votes in groups:
                pair = Pair.of(votes, consensus, patient, cells.categories)
                results = pair.coefficients(self.distances, self.level)
                subject = f"{name or 'all readers'} against the consensus"
                self._add(
                    "consensus_agreement", results, subject, visit=visit, role=role, rater=name
                )
                if pair.items and not visit:
                    self._confusion(pair.counts, "consensus", name, any_panel=role != "reader")

    def _together(self, panel: Panel, kappa: str, brief: bool = False) -> Iterator[Result]:
        distances, named = self.distances, panel.cells.named
        yield from panel.observed(distances)
        if named:
            yield from panel.conger(distances, kappa)
        elif kappa == "cohen":
            # Without labels the order of two reads is arbitrary, so both have the same shares.
            yield from panel.fleiss(distances, kappa)
        if brief:
            return
        yield from panel.fleiss(distances, "fleiss")
        yield from panel.gwet(distances)
        yield from panel.brennan_prediger(distances)
        yield from panel.krippendorff(distances)
        if distances.ordered:
            anova = Anova(panel.cells, self.level)
            iccs = [*anova.one_way(), *(anova.two_way() if named else ())]
            yield from sorted(iccs, key=lambda icc: icc.coefficient.endswith("k"))

    def _pairs(self, cells: Cells, visit: str, read: str) -> None:
        votes = cells.by_rater()
        for first, second in selection.listed_pairs(cells, self.layout.small_panel):
            pair = Pair.of(votes[first], votes[second], cells.patient, cells.categories)
            rater, versus = self.layout.raters[first], self.layout.raters[second]
            results = pair.coefficients(self.distances, self.level)
            keys = {"visit": visit, "read": read, "rater": rater, "versus": versus}
            self._add("agreement", results, f"{rater} with {versus}", comparison="inter", **keys)
            if not (visit or read):
                self._confusion(pair.counts, "inter", rater, versus)

    def _rereads(self, scores: Scores, visit: str, rater: str) -> None:
        cells = scores.reads_as_raters(self.layout.labelled_reads).cells()
        panel = Panel(cells, self.level)
        results = self._together(panel, "cohen", brief=bool(rater) and not self.layout.small_panel)
        subject = f"the re-reads of {rater or 'all readers'}"
        self._add("agreement", results, subject, comparison="intra", visit=visit, rater=rater)
        if not rater:
            self._categories(panel, comparison="intra", visit=visit)
        if not visit:
            reads = list(cells.by_rater().values()) if cells.named else []
            if len(reads) == 2:
                counts = Pair.of(reads[0], reads[1], cells.patient, cells.categories).counts
            else:
                counts = panel.confusion()
            self._confusion(counts, "intra", rater)

    def _add(self, table: str, results: Iterable[Result], subject: str, **keys: object) -> None:
        self.rows.add(table, results, subject, scale=self.scale, method=self.method, **keys)

    def _categories(self, panel: Panel, **keys: str) -> None:
        for position, share, estimate in panel.by_category():
            category = {"position": position, "label": self.labels[position], "share": share}
            self._add("category_agreement", [estimate], "", **category, **keys)

    def _confusion(
        self,
        counts: Floats,
        comparison: str,
        rater: str = "",
        versus: str = "",
        any_panel: bool = False,
    ) -> None:
        few_raters = any_panel or self.layout.readers <= selection.CONFUSION_PANEL
        if not rater or (few_raters and len(counts) <= selection.CONFUSION_CATEGORIES):
            keys = {"comparison": comparison, "rater": rater, "versus": versus}
            self.rows.add_confusion(
                counts, self.labels, scale=self.scale, method=self.method, **keys
            )
