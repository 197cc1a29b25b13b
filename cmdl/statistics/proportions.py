"""Estimates of the scores that are one sum over another. Their jackknife has a closed form."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from cmdl.statistics import derived
from cmdl.statistics.catalogue import Score
from cmdl.statistics.estimates import Estimate, Interval, Spread, normal_quantile, size_for
from cmdl.statistics.rates import Fraction, Rate
from cmdl.statistics.sampling import FEWEST_UNITS, Sampling
from cmdl.statistics.totals import Totals
from cmdl.statistics.units import Units
from cmdl.tables.arrays import Values, divide
from cmdl.tables.tasks import Outcomes

Sides = Callable[[Totals], Fraction]

# What a sample of each kind adds to the fields of `Outcomes`.
_ONE_SAMPLE = {
    "tp": (1, 0, 0, 0, 1, 0),
    "fp": (0, 1, 0, 0, 0, 1),
    "fn": (0, 0, 1, 0, 1, 0),
    "tn": (0, 0, 0, 1, 0, 1),
}


def of_rate(sampling: Sampling, rate: Rate) -> Estimate:
    """A rate that is a fraction, for each class. It is rescaled to between 0 and 1."""
    if rate.is_proportion:
        return of_proportion(sampling, rate.sides, rate.tables)
    if rate.beta is None:
        return _of_any_fraction(sampling, rate)
    # In an F-score, a hit, a miss and a false alarm each weigh differently.
    weight = rate.beta**2
    outcomes = sampling.scores.outcomes
    per_error = divide(weight**2 * outcomes.fn + outcomes.fp, weight * outcomes.fn + outcomes.fp)
    per_error = np.nan_to_num(per_error, nan=max(weight, 1))
    sides = rate.sides(sampling.scores)
    independent = if_independent(sides, rate.sides(sampling.squared), 1 + weight, per_error)
    return _over_units(sampling, sampling.clusters, rate.sides, rate.tables, independent)


def _of_any_fraction(sampling: Sampling, rate: Rate) -> Estimate:
    """The jackknife of a class's outcomes, for a rate that has no closed form."""
    whole = sampling.scores.outcomes
    lowest, highest = rate.bounds

    def without(part: Iterable[Values | float]) -> Values:
        assert rate.fraction is not None
        rest = Outcomes(*(own - some for own, some in zip(whole, part, strict=True)))
        return (divide(*rate.fraction(rest)) - lowest) / (highest - lowest)

    value = without([0] * len(whole))
    variance = np.zeros_like(value)
    for kind, one_sample in _ONE_SAMPLE.items():
        weight, squares = getattr(whole, kind), getattr(sampling.squared.outcomes, kind)
        each = divide(squares, weight)
        move = without(each * count for count in one_sample) - value
        variance += np.nan_to_num(move**2 * weight / each)
    rarer = np.fmin(whole.positives, whole.negatives) / sampling.typical_weight
    size = size_for(value, variance, rarer)
    if sampling.clusters is None:
        return Estimate(value, size, units=rarer)

    spreads = (
        Spread.of(
            np.nan_to_num(without(stack.outcomes) - value),
            np.nan_to_num(divide(stack.outcomes.positives, whole.positives)),
        )
        for stack in sampling.each_unit(rate.tables)
    )
    return with_spread(value, reduce(Spread.plus, spreads), sampling.clusters, size)


def of_proportion(sampling: Sampling, sides: Sides, tables: Sequence[str]) -> Estimate:
    """Successes among trials, where each sample is at most one trial."""
    independent = _as_independent(sampling, sides)
    return _over_units(sampling, sampling.clusters, sides, tables, independent)


def of_decisions(sampling: Sampling, sides: Sides, tables: Sequence[str]) -> Estimate:
    """Successes among trials, where each of a sample's labels can be a trial."""
    independent = _as_independent(sampling, sides)
    if sampling.units is None:
        return Estimate(independent.value, independent.size / sampling.result.spec.decisions)
    return _over_units(sampling, sampling.units, sides, tables, independent)


def _as_independent(sampling: Sampling, sides: Sides) -> Estimate:
    plain = sides(sampling.scores)
    is_weighted = sampling.squared is not sampling.scores
    return if_independent(plain, sides(sampling.squared) if is_weighted else plain)


def if_independent(
    sides: Fraction, squared: Fraction, per_hit: float = 1, per_miss: Values | float = 1
) -> Estimate:
    """With weights, the smaller of Kish's size and the size by the linearised variance."""
    hits, trials = sides
    share = divide(hits, trials)
    if trials.dtype.kind == "f":  # rounding can leave a sum of weights just outside
        share = share.clip(0, 1)
    hit_part = (1 - share) * per_hit
    miss_part = share * per_miss
    if trials.dtype.kind != "f" or np.array_equal(trials, squared[1]):
        return Estimate(share, trials / (hit_part + miss_part))

    squared_hits, squared_trials = squared
    kish = (hit_part + miss_part) * divide(squared_trials, trials)
    hit_weight = divide(squared_hits, hits)
    miss_weight = divide(squared_trials - squared_hits, trials - hits)
    linearised = hit_part * hit_weight + miss_part * miss_weight
    return Estimate(share, divide(trials, np.fmax(kish, linearised)))


def _over_units(
    sampling: Sampling,
    units: Units | None,
    sides: Sides,
    tables: Sequence[str],
    independent: Estimate,
) -> Estimate:
    if units is None:
        return independent
    whole = sides(sampling.scores)
    spreads = (Spread.of(*moves(sides(stack), whole)) for stack in sampling.each_unit(tables))
    spread = reduce(Spread.plus, spreads)
    return with_spread(independent.value, spread, units, independent.size)


def moves(part: Fraction, whole: Fraction) -> tuple[Values, Values]:
    """How far a fraction moves when a part of it is left out, and the part's share."""
    top, bottom = part
    move = divide(top - divide(*whole) * bottom, whole[1] - bottom)
    return np.nan_to_num(move), np.nan_to_num(divide(bottom, whole[1]))


def with_spread(
    value: Values, spread: Spread, units: Units, most_size: Values | float = math.inf
) -> Estimate:
    """Where too few units have a part in a value to show a variance, each counts as one sample."""
    size = size_for(value, spread.variance, spread.units)
    size = np.where(spread.holders < FEWEST_UNITS, spread.units, size)
    return Estimate(value, size, spread.freedom, spread.units, most_size, spread.few_units(units))


def of_mean_over_inputs(sampling: Sampling, score: Score, level: float) -> Interval[Values]:
    """An input can fail outright, however alike those that were seen are."""
    units = sampling.over_inputs().all_units
    assert score.rate is not None and units is not None
    values = derived.input_means(sampling.result, score.rate, score.position)
    sums = np.bincount(units.owners, np.nan_to_num(values), units.count)
    counts = np.bincount(units.owners, ~np.isnan(values), units.count)
    whole = sums.sum(), counts.sum()
    spread = Spread.of(*moves((sums, counts), whole))
    estimate = replace(with_spread(divide(*whole), spread, units), farthest=math.inf)
    return estimate.interval(level, higher_is_better=score.higher_is_better)


def ratio_interval(
    above: Estimate, below: Estimate, level: float, *, may_correlate: bool
) -> Interval[Values]:
    """The log interval of a ratio of two proportions, with a half added to each count."""
    shares, errors = [], []
    for estimate in above, below:
        trials = estimate.size_at(level)
        hits = estimate.value * trials
        shares.append((hits + 0.5) / (trials + 0.5))
        errors.append(np.sqrt(1 / (hits + 0.5) - 1 / (trials + 1)))
    error = np.add(*errors) if may_correlate else np.hypot(*errors)
    factor = np.exp(normal_quantile(level) * error)
    centre = shares[0] / shares[1]

    low = np.where(above.value == 0, 0, centre / factor)
    high = np.where(below.value == 0, math.inf, centre * factor)
    ratio = divide(above.value, below.value)
    is_known = ~np.isnan(centre)
    return Interval(
        np.where(is_known, np.fmin(low, ratio), np.nan),
        np.where(is_known, np.fmax(high, ratio), np.nan),
    )
