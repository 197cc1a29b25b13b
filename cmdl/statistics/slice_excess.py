"""How far a slice's excess of errors can stray by chance, if its samples come in units."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from cmdl.statistics.claims import ALPHA
from cmdl.statistics.slice_units import SliceUnits
from cmdl.tables.arrays import Values, divide

# When pairing within units pays: enough units, which are in several slices and do differ.
_FEWEST_PAIRS = 10
_LEAST_OVERLAP = 0.8
_LEAST_CORRELATION = 0.05


class PartSums(NamedTuple):
    """An entry for each part, in which a slice and a unit meet."""

    errors: Values
    trials: Values
    expected: Values  # errors, at the pooled rates
    variance: Values  # of the errors, if the samples were independent
    squares: Values  # of the trials' weights


class ExcessOverUnits:
    """Each slice's errors beyond those expected. Arrays have an entry for each slice.

    Attributes:
        variance: The larger of two. One is from how all units differ, as if whole units were
            shuffled among the slices. The other is from the slice's own units.
    """

    def __init__(self, parts: SliceUnits, sums: PartSums, independent: Values) -> None:
        self._parts = parts
        self._excess = sums.errors - sums.expected
        self._sizes = sums.trials
        self._holders = self._by_slice(self._sizes > 0)
        self._shares = np.nan_to_num(divide(self._by_slice(self._sizes), self._sizes.sum()))

        # Two trials of one unit have this covariance. Their other variance is each trial's own.
        pairs = self._sizes @ self._sizes - sums.squares.sum()
        covariance = np.fmax(divide((self._excess**2 - sums.variance).sum(), pairs), 0)
        self._correlation = np.fmin(divide(covariance * sums.squares.sum(), sums.variance.sum()), 1)
        self._within = (1 - self._correlation) * independent
        shuffled = self._within + covariance * self._squared_contrast(self._sizes)
        self.variance: Values = np.fmax(shuffled, self._own_variance)

    def p_values(self, by_variance: Values) -> Values:
        """The p-values that `variance` gave, or better ones.

        One bad patient does not make a bad site, so a slice's own units must also agree.
        """
        by_own_units = _t_test(self._by_slice(self._excess), self._own_variance, self._holders)
        p_values = np.where(by_own_units < ALPHA, by_variance, 1.0)
        if self._correlation < _LEAST_CORRELATION:
            return p_values
        paired, is_paired = self._within_units()
        return np.where(is_paired, paired, p_values)

    def _within_units(self) -> tuple[Values, Values]:
        """A paired t test, and the slices that it suits: those whose units are in others too."""
        share_of_unit = np.nan_to_num(divide(self._sizes, self._of_unit(self._sizes)))
        differences = self._excess - share_of_unit * self._of_unit(self._excess)
        overlaps = self._sizes * (1 - share_of_unit)
        pairs = self._by_slice(overlaps > 0)
        overlap = divide(self._by_slice(overlaps), self._by_slice(self._sizes) * (1 - self._shares))

        total = self._by_slice(differences)
        variance = divide(pairs * self._by_slice(differences**2) - total**2, pairs - 1)
        variance = np.fmax(variance, _LEAST_OVERLAP * self._within)
        is_paired = (pairs >= _FEWEST_PAIRS) & (overlap >= _LEAST_OVERLAP)
        return _t_test(total, variance, pairs), is_paired

    @cached_property
    def _own_variance(self) -> Values:
        per_trial = np.nan_to_num(divide(self._by_slice(self._excess), self._by_slice(self._sizes)))
        centred = self._excess - self._sizes * per_trial[self._parts.slices]
        return self._squared_contrast(centred) * divide(self._holders, self._holders - 1)

    def _squared_contrast(self, values: Values) -> Values:
        """Summed over the units: the square of the slice's part less its share of the whole."""
        by_unit = np.bincount(self._parts.owners, values)
        crossed = self._by_slice(values * by_unit[self._parts.owners])
        own = self._by_slice(values**2)
        return np.fmax(own - 2 * self._shares * crossed + self._shares**2 * (by_unit @ by_unit), 0)

    def _by_slice(self, values: Values) -> Values:
        return np.bincount(self._parts.slices, values, len(self._parts.slicing))

    def _of_unit(self, values: Values) -> Values:
        """For each part, the sum over its unit."""
        return np.bincount(self._parts.owners, values)[self._parts.owners]


def _t_test(total: Values, variance: Values, count: Values) -> Values:
    from scipy.special import stdtr

    p_values: Values = stdtr(count - 1, -total / np.sqrt(np.maximum(variance, 1e-300)))
    return p_values
