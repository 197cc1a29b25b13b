"""The statistical tests. Each takes arrays, so that all classes are tested at once."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from cmdl.statistics.intervals import Interval
from cmdl.statistics.rates import divide


def mcnemar(fixed: Any, broken: Any) -> NDArray[np.float64]:
    """The exact two-sided p: is each changed sample as likely fixed as broken?"""
    fewer, more = np.minimum(fixed, broken), np.maximum(fixed, broken)
    return np.minimum(2 * special.betainc(np.maximum(more, 1), fewer + 1, 0.5), 1)


def fisher(a_hits: Any, a_trials: Any, b_hits: Any, b_trials: Any) -> NDArray[np.float64]:
    from scipy.stats import fisher_exact

    tables = np.column_stack([a_hits, a_trials - a_hits, b_hits, b_trials - b_hits])
    distinct, slots = np.unique(tables, axis=0, return_inverse=True)
    return np.array([fisher_exact(table.reshape(2, 2)).pvalue for table in distinct])[slots.ravel()]


def between_seeds(a: NDArray[Any], b: NDArray[Any]) -> tuple[NDArray[np.float64], Interval]:
    """Welch's test along the first axis. A side of one run borrows the other side's spread."""
    freedom: Any
    if min(len(a), len(b)) == 1:
        several = max(a, b, key=len)
        error, freedom = several.var(0, ddof=1) * (1 + 1 / len(several)), len(several) - 1
    else:
        of_a, of_b = (side.var(0, ddof=1) / len(side) for side in (a, b))
        error = of_a + of_b
        freedom = divide(error**2, of_a**2 / (len(a) - 1) + of_b**2 / (len(b) - 1))
    difference = b.mean(0) - a.mean(0)
    error = np.sqrt(np.where(error > 1e-28, error, np.nan))  # equal seeds show no spread
    reach = special.stdtrit(freedom, 0.975) * error
    p = 2 * special.stdtr(freedom, -abs(difference) / error)
    return p, Interval(difference - reach, difference + reach)


def combine(a: float, a_range: Interval, b: float, b_range: Interval) -> Interval:
    """The interval of b - a for independent samples, from the interval of each (Newcombe)."""
    return Interval(
        b - a - float(np.hypot(b - b_range.low, a_range.high - a)),
        b - a + float(np.hypot(b_range.high - b, a - a_range.low)),
    )


def p_from_interval(difference: float, interval: Interval) -> float:
    """The normal p that agrees with a 95% interval on whether 0 is inside."""
    reach = difference - interval.low if difference > 0 else interval.high - difference
    if not difference:
        return 1.0
    return float(2 * special.ndtr(-divide(abs(difference) * special.ndtri(0.975), np.array(reach))))


def p_from_swaps(difference: float, by_chance: NDArray[np.float64]) -> float:
    """How often chance does as much. Past the last swap, the normal tail takes over."""
    as_large = np.count_nonzero(~(abs(by_chance) < abs(difference) - 1e-12))
    p = (as_large + 1) / (len(by_chance) + 1)
    return p if as_large else min(p, 2 * special.ndtr(-abs(difference) / (by_chance.std() or 1e-9)))


def holm(p: NDArray[np.float64]) -> NDArray[np.float64]:
    """Corrected for testing them all. NaN marks a test that was not made."""
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    corrected = np.full(len(p), np.nan)
    corrected[order] = np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1))
    return np.minimum(corrected, 1)
