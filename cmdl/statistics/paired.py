"""Tests of the difference between two sides. Each takes arrays, and tests every entry at once."""

from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from cmdl.tables.arrays import Values, divide, factorize_rows

SIGNIFICANT = 0.05

_UPPER_QUANTILE = 1 - SIGNIFICANT / 2
_Z = NormalDist().inv_cdf(_UPPER_QUANTILE)
_ROUNDING = 1e-13  # a smaller difference between two scores is floating-point noise
_MOST_FISHER_TRIALS = 2**31  # SciPy multiplies two such counts in 64 bits
_LEAST_FREEDOM = 3  # with it, one or two rare events get about the width of Poisson's interval

# How many times too small a variance with few degrees of freedom is allowed to be. Simulation set
# these, for at most 6.5% false wins with two or three seeds, and little loss of power with three.
_UNDERESTIMATE_BY_FREEDOM = ((1, 2, 4), (16, 1.55, 1))


class Estimate(NamedTuple):
    """A value with its 95% interval, and the two-sided p for its being 0. NaN means untested."""

    value: Values
    low: Values
    high: Values
    p: Values

    @staticmethod
    def untested(value: Values) -> "Estimate":
        unknown = np.full(np.shape(value), np.nan)
        return Estimate(value, unknown, unknown, unknown)


class Variance(NamedTuple):
    """How far an estimate may be off.

    Attributes:
        amount: Its squared standard error.
        freedom: The degrees of freedom that this is known with.
        bias: How much too high it seems to be. With few samples in each class, a macro average
            can be off by more than its standard error.
    """

    amount: Values
    freedom: Values | float
    bias: Values | float = 0.0


def total_variance(parts: Sequence[Variance]) -> Variance:
    """The sum of independent variances, with Satterthwaite's degrees of freedom.

    Two or three seeds often show much too small a spread, and the formula would then trust the
    other parts: Welch's test errs up to 12% of the time. So the degrees of freedom are the fewest
    that result if any one part is as large as it may well be.
    """
    amounts = [part.amount for part in parts]
    freedoms = [part.freedom for part in parts]
    candidates = [_satterthwaite(amounts, freedoms)]
    for position, part in enumerate(parts):
        plausible = amounts.copy()
        plausible[position] = part.amount * np.interp(part.freedom, *_UNDERESTIMATE_BY_FREEDOM)
        candidates.append(_satterthwaite(plausible, freedoms))
    bias = sum(part.bias for part in parts)
    return Variance(np.sum(amounts, axis=0), np.min(candidates, axis=0), bias)


def _satterthwaite(amounts: Sequence[Values], freedoms: Sequence[Values | float]) -> Values:
    pairs = zip(amounts, freedoms, strict=True)
    instability = np.sum([amount**2 / freedom for amount, freedom in pairs], axis=0)
    return np.nan_to_num(divide(np.sum(amounts, axis=0) ** 2, instability), nan=np.inf)


def larger_variance(first: Variance, second: Variance) -> Variance:
    is_first = first.amount >= second.amount
    return Variance(*(np.where(is_first, *pair) for pair in zip(first, second, strict=True)))


def variance_of_mean(values: Values) -> Variance:
    """For two or more independent values along the first axis, such as one for each seed."""
    return Variance(values.var(0, ddof=1) / len(values), len(values) - 1)


def variance_from_interval(estimate: Estimate) -> Variance:
    reach = np.maximum(estimate.high - estimate.value, estimate.value - estimate.low)
    return Variance((reach / _Z) ** 2, np.inf)


def jackknife_deviations(shifts: Values) -> Values:
    """The shifts, centred and scaled so that their squares sum to the variance."""
    count = len(shifts)
    return (shifts - shifts.mean(0)) * np.sqrt((count - 1) / count)


def jackknife_variance(shifts: Values, unseen: Values) -> Variance:
    """The variance of a value, from how it moves when each unit is left out.

    The t-test errs where a few units all pull one way, since a sample with too few of them shows
    both a shifted value and too small a variance. So the degrees of freedom follow the skewness.
    They are those of the t-test for symmetric shifts, and about k if k such units dominate.

    Args:
        shifts: The change in the value without each unit, along the first axis.
        unseen: The change from one sample of a kind that never occurred. Without it, a rare class
            with no errors would look certain.
    """
    count = len(shifts)
    deviations = jackknife_deviations(shifts)
    squares = deviations**2
    amount = squares.sum(0) + unseen**2
    cubes = abs((squares * deviations).sum(0)) + unseen**3
    by_skewness = np.nan_to_num(divide(amount**3, cubes**2), nan=count)

    # A unit without the class in question leaves the value as it is, and tells nothing.
    informative = np.count_nonzero(abs(shifts) > _ROUNDING, axis=0)
    freedom = np.minimum(np.maximum(by_skewness, _LEAST_FREEDOM), np.maximum(informative - 1, 1))
    return Variance(amount, freedom, bias=(count - 1) * shifts.mean(0))


def t_test(value: Values, variance: Variance) -> Estimate:
    """A claim must hold with and without the bias, which is itself only an estimate.

    Without any variance, nothing but a value of 0 can be judged.
    """
    from scipy import special

    error = np.sqrt(variance.amount)
    error = np.where(error < _ROUNDING, np.nan, error)
    reach = _t_quantiles(np.broadcast_to(variance.freedom, np.shape(error))) * error
    lowest = np.minimum(value, value - variance.bias)
    highest = np.maximum(value, value - variance.bias)

    nearest_to_zero = abs(np.clip(0, lowest, highest))
    p = 2 * special.stdtr(variance.freedom, -nearest_to_zero / error)
    is_tie = (abs(value) < _ROUNDING) & np.isfinite(variance.amount)
    return Estimate(value, lowest - reach, highest + reach, np.where(is_tie, 1.0, p))


def _t_quantiles(freedom: Values) -> Values:
    """The inverse is slow, and a million classes have few different degrees of freedom."""
    from scipy import special

    distinct, positions = np.unique(np.minimum(freedom, 1e9).round(6), return_inverse=True)
    return special.stdtrit(distinct, _UPPER_QUANTILE)[positions].reshape(freedom.shape)


def mcnemar(gained: Values, lost: Values, trials: Values) -> Estimate:
    """Two shares of the same trials: McNemar's exact test, and Bonett and Price's interval.

    Args:
        gained: The trials in which only the second side succeeded.
        lost: The trials in which only the first side succeeded.
        trials: All trials.
    """
    from scipy import special

    fewer = np.minimum(gained, lost)
    more = np.maximum(gained, lost)
    p = np.minimum(2 * special.betainc(np.maximum(more, 1), fewer + 1, 0.5), 1)

    padded = trials + 2
    centre = (gained - lost) / padded
    reach = _Z * np.sqrt(((gained + lost + 2) / padded - centre**2) / padded)
    low = np.maximum(centre - reach, -1)
    high = np.minimum(centre + reach, 1)
    return Estimate(divide(gained - lost, trials), low, high, np.where(trials > 0, p, np.nan))


def fisher(first: tuple[Values, Values], second: tuple[Values, Values]) -> Values:
    """The exact p for two independent shares, each given as its successes and its trials."""
    from scipy.stats import fisher_exact, hypergeom

    (hits, trials), (other_hits, other_trials) = first, second
    p = np.full(len(hits), np.nan)
    have_trials = (trials > 0) & (other_trials > 0)
    rows = np.flatnonzero(have_trials)
    columns = [
        hits[rows],
        (trials - hits)[rows],
        other_hits[rows],
        (other_trials - other_hits)[rows],
    ]
    examples, table_of_row = factorize_rows(columns, len(rows))
    tables = np.column_stack(columns)[examples].reshape(-1, 2, 2)

    # Doubling the smaller tail does all tables at once, and is exact where the trials are equal.
    sizes, successes = tables.sum(2).T, tables[:, :, 0].T
    found = 2 * hypergeom.cdf(successes, sizes.sum(0), successes.sum(0), sizes).min(0)
    is_lopsided = (sizes[0] != sizes[1]) & (sizes.sum(0) < _MOST_FISHER_TRIALS)
    for position in np.flatnonzero(is_lopsided):
        found[position] = fisher_exact(tables[position]).pvalue
    p[rows] = np.minimum(found, 1)[table_of_row]
    return p


def newcombe(first: Estimate, second: Estimate) -> Estimate:
    """The second value minus an independent first, from the interval of each.

    Its p is the normal one that agrees with the interval on whether 0 is inside.
    """
    from scipy import special

    value = second.value - first.value
    below = np.hypot(second.value - second.low, first.high - first.value)
    above = np.hypot(second.high - second.value, first.value - first.low)
    towards_zero = np.where(value > 0, below, above)
    p = 2 * special.ndtr(-_Z * divide(abs(value), towards_zero))
    p = np.where((value == 0) & np.isfinite(towards_zero), 1.0, p)
    return Estimate(value, value - below, value + above, p)


def enclose(value: Values, bounds: Sequence[Estimate]) -> Estimate:
    """What holds of `value`, if the truth may be as any of these estimates has it."""
    low = np.min([value, *(bound.low for bound in bounds)], axis=0)
    high = np.max([value, *(bound.high for bound in bounds)], axis=0)
    p = np.max([bound.p for bound in bounds], axis=0)
    agree = np.all([bound.value * value > 0 for bound in bounds], axis=0)
    return Estimate(value, low, high, np.where(agree | np.isnan(p), p, 1.0))


def holm(p: Values) -> Values:
    """Each p corrected for testing them all. NaN marks a test that was not made."""
    tested = np.count_nonzero(~np.isnan(p))
    return _step_down(p, np.arange(tested, 0, -1))


def against_best(p: Values) -> Values:
    """Each side's p against the best, corrected so that no side is wrongly put behind.

    Any side could have come out best, so every pair counts. But a side that is clearly behind
    drops out, and the others are corrected only for the pairs that are left.
    """
    sides_left = np.arange(len(p) + 1, 1, -1)
    return _step_down(p, sides_left * (sides_left - 1) / 2)


def _step_down(p: Values, factors: Values) -> Values:
    """Multiply the smallest p by the first factor, and so on, keeping their order."""
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    corrected = np.full(len(p), np.nan)
    corrected[order] = np.maximum.accumulate(p[order] * factors[: len(order)])
    return np.minimum(corrected, 1)
