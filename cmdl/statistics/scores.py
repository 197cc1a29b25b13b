"""Any score or rate of a result, by name."""

import numpy as np

from cmdl.statistics import derived
from cmdl.statistics.catalogue import Score
from cmdl.statistics.registry import find_rate, find_score, score_names
from cmdl.statistics.totals import Totals
from cmdl.tables.arrays import Values


class Scores(Totals):
    """The scores of one result. If its tables are stacks, each score is a stack too."""

    def value(self, score: str | Score) -> Values:
        """A result without samples has NaN for every score."""
        if not isinstance(score, Score):
            score = find_score(self.spec, score)
        value = score.formula(self)
        if score.zero_if_undefined:
            value = np.where(np.isnan(value), 0.0, value)
        is_one_matrix = self.total.ndim == 0
        if is_one_matrix and self.total > 0:
            return np.array(value, np.float64)
        return np.where(self.total > 0, value, np.nan)

    def per_class(self, rate: str) -> Values:
        """NaN where the rate is undefined."""
        return find_rate(self.spec, rate).per_class(self).copy()

    def per_input(self, name: str) -> Values:
        """A rate by input and class, which is NaN for a class neither present nor predicted."""
        rate = find_rate(self.spec, name)
        find_score(self.spec, f"per_input_{name}")  # refuses what is not kept by input
        return derived.for_each_input(
            self.result, lambda totals: derived.rate_where_present(totals, rate)
        )

    def names(self) -> list[str]:
        return score_names(self.spec)
