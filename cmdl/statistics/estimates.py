"""The one way from an estimate to its interval: Wilson's, at the effective sample size.

The effective size of a score between 0 and 1 is the number of independent yes-or-no samples that
would give a share the same variance. For a plain proportion it is the number of samples.
"""

import math
from dataclasses import dataclass
from functools import lru_cache
from statistics import NormalDist
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from cmdl.statistics.units import Units
from cmdl.tables.arrays import Values, divide

End = TypeVar("End", bound=float | Values)

_MOST_FREEDOM = 1000  # from here on, t is as good as normal
_NO_VARIANCE = 1e-26  # what rounding leaves of zero
_FARTHEST_UNIT = 10  # standard deviations
_LEAST_CORRELATION = 0.5
_LEAST_DEVIATION = 0.04


class Interval(NamedTuple, Generic[End]):
    """The ends of a confidence interval: floats for a score, and arrays for a per-class rate.

    Attributes:
        low: The lower end.
        high: The upper end.
    """

    low: End
    high: End


UNDEFINED = Interval(math.nan, math.nan)


@dataclass(frozen=True)
class Estimate:
    """Values between 0 and 1, and how sure they are. Each field is a number or an array.

    Attributes:
        value: The estimate, or NaN if there is none.
        size: Its effective sample size.
        freedom: The degrees of freedom of the variance that gave that size.
        least_size: A size that holds however the samples depend on each other.
        most_size: The size if they were independent.
        units: The effective number of units behind it, if they are few enough to matter.
        farthest: How many standard deviations off a unit of a kind that was not seen could lie.
    """

    value: Values
    size: Values | float
    freedom: Values | float = math.inf
    least_size: Values | float = 0.0
    most_size: Values | float = math.inf
    units: Values | float = math.inf
    farthest: float = _FARTHEST_UNIT

    def size_at(self, level: float) -> Values:
        """The size, shrunk so that the normal quantile does the work of Student's t."""
        if self.freedom is math.inf:  # the samples are independent
            return np.asarray(self.size)
        freedom = np.clip(np.nan_to_num(self.freedom), 1, _MOST_FREEDOM).astype(np.int64)
        shrunk = self.size * _normal_over_t(level)[freedom] ** 2
        size: Values = np.minimum(np.fmax(shrunk, self.least_size), self.most_size)
        return size

    def interval(self, level: float, *, higher_is_better: bool = True) -> Interval[Values]:
        low, high = wilson(self.value, self.size_at(level), level)
        if self.units is math.inf:
            return Interval(low, high)
        below, above = self._room_for_unseen_units(level, higher_is_better)
        return Interval(np.fmin(low, self.value - below), np.fmax(high, self.value + above))

    def _room_for_unseen_units(self, level: float, higher_is_better: bool) -> tuple[Values, Values]:
        """The rule of three: about 3 / n of all units can be of a kind that n units do not show.

        The variance cannot tell of those, and they are usually failures.
        """
        units = np.clip(self.units, 1, 1e30)
        unseen = 1 - (1 - level) ** (1 / units)
        most_variance = self.value * (1 - self.value)
        # Units that were seen to be alike may still have missed the few that hold most errors.
        least_variance = np.minimum(_LEAST_CORRELATION * most_variance, _LEAST_DEVIATION**2)
        deviation = np.sqrt(np.fmax(divide(most_variance, self.size) * units, least_variance))
        reach = np.where(deviation > 0, deviation, 1) * self.farthest
        quality = self.value if higher_is_better else 1 - self.value
        worse = unseen * np.fmin(quality, reach)
        better = unseen * np.clip(1 - 2 * quality, 0, reach)
        if higher_is_better:
            return worse, better
        return better, worse


class Spread(NamedTuple):
    """Sums over the units, of how far a value moves when each is left out. They add up."""

    squares: Values
    fourth_powers: Values
    holders: Values  # how many units have any part in the value
    squared_shares: Values  # of their parts in it

    @staticmethod
    def of(moves: Values, shares: Values) -> "Spread":
        """From arrays whose first axis runs over the units."""
        squares = moves * moves
        terms = squares, squares * squares, shares > 0, shares * shares
        return Spread(*(term.sum(0) for term in terms))

    @staticmethod
    def by_owner(moves: Values, shares: Values, owners: Values, count: int) -> "Spread":
        """From flat arrays, with an entry for each unit of each of `count` values."""
        squares = moves * moves
        terms = squares, squares * squares, shares > 0, shares * shares
        return Spread(*(np.bincount(owners, term, count) for term in terms))

    def plus(self, other: "Spread") -> "Spread":
        return Spread(*map(np.add, self, other))

    @property
    def variance(self) -> Values:
        return self.squares * divide(self.holders - 1, self.holders)

    @property
    def units(self) -> Values:
        """Kish's effective number, which is smaller where the units differ in size."""
        return divide(1.0, self.squared_shares)

    @property
    def freedom(self) -> Values:
        """Satterthwaite's, which is small if a few units make up most of the variance."""
        unevenness = self.fourth_powers - divide(self.squares**2, self.holders)
        by_moves = divide(2 * self.squares**2, np.fmax(unevenness, 0))
        freedom: Values = np.fmin(np.maximum(by_moves, 5), self.units - 1) + 1e-9
        return freedom

    def few_units(self, units: Units) -> Values:
        """Their effective number, also where they were pooled into buckets."""
        return self.units * np.where(units.fill_buckets(self.holders), units.in_each_bucket, 1)


def size_for(value: Values, variance: Values, otherwise: Values | float) -> Values:
    """The effective sample size, or `otherwise` where the samples show no variance."""
    most_variance = value * (1 - value)
    varies = (variance > _NO_VARIANCE) & (most_variance > 0)
    return np.where(varies, divide(most_variance, variance), otherwise)


def wilson(share: Values, size: Values | float, level: float) -> Interval[Values]:
    centre, reach = _centre_and_reach(share, size, level)
    return Interval((centre - reach).clip(0, share), (centre + reach).clip(share, 1))


def wilson_high(share: Values, size: Values | float, level: float) -> Values:
    centre, reach = _centre_and_reach(share, size, level)
    return np.minimum(centre + reach, 1)


def _centre_and_reach(share: Values, size: Values | float, level: float) -> tuple[Values, Values]:
    pull = divide(normal_quantile(level) ** 2, size)
    centre = (share + pull / 2) / (1 + pull)
    reach = np.sqrt(pull * np.maximum(share * (1 - share), 0) + pull**2 / 4) / (1 + pull)
    return centre, reach


def for_all_at_once(level: float, count: int) -> float:
    """Bonferroni's level."""
    return 1 - (1 - level) / count


@lru_cache
def normal_quantile(level: float) -> float:
    """How many standard errors a two-sided interval of this level reaches."""
    return -NormalDist().inv_cdf((1 - level) / 2)


@lru_cache
def _normal_over_t(level: float) -> Values:
    """By degrees of freedom."""
    from scipy.special import stdtrit

    t = -stdtrit(np.arange(1, _MOST_FREEDOM), (1 - level) / 2)
    return np.concatenate([[0], normal_quantile(level) / t, [1]])
