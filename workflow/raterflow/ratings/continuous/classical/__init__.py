"""The classical estimates, to set beside the models'."""

from collections.abc import Iterator

import numpy as np

from raterflow.ratings.continuous.arrange import Arranged
from raterflow.ratings.continuous.classical import bland_altman, concordance, icc, within
from raterflow.ratings.continuous.classical.estimate import Estimate
from raterflow.ratings.continuous.pairs import pairs_of
from raterflow.ratings.ordinal.summary.posterior import Row
from raterflow.study.schema import Study


def classical_rows(readers: Arranged, everyone: Arranged, study: Study, scale: str) -> list[Row]:
    """The readers together, each rater alone, and each pair, references and models included."""
    level, ratio = study.interval, study.ratings.scales[scale].ratio
    rng = np.random.default_rng(study.seed)

    def groups() -> Iterator[tuple[str, str, Iterator[Estimate]]]:
        columns = readers.columns
        yield "", "", icc.intraclass(columns.readings, level)
        yield "", "", concordance.estimates(columns, list(range(len(columns.raters))), level, rng)
        if len(readers.raters) == 1 or not readers.readings.has_intra:
            yield "", "", within.estimates(readers.readings, None, ratio, level)
        if len(everyone.raters) > 1:
            for rater in everyone.readings.replicated:
                own = within.estimates(everyone.readings, rater, ratio, level)
                yield everyone.raters[rater], "", own
                yield everyone.raters[rater], "", icc.rereads(everyone.readings, rater, level)
                yield everyone.raters[rater], "", concordance.intra(everyone, rater, level)
        for pair in pairs_of(everyone.columns):
            yield *pair.names, bland_altman.estimates(pair, level)
            if len(everyone.columns.raters) > 2 or everyone.raters != readers.raters:
                yield *pair.names, concordance.estimates(pair.among, pair.raters, level, rng)

    with np.errstate(all="ignore"):
        return [
            {"scale": scale, "rater": rater, "versus": versus} | estimate.row()
            for rater, versus, estimates in groups()
            for estimate in estimates
            if np.isfinite(estimate.estimate)
        ]
