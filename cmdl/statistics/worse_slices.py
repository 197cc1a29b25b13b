"""The slices with more errors than their mix of classes explains.

A site that sees more of a hard class has a lower accuracy with the very same model. So each slice
is held against the errors expected of its samples' classes, at all slices' pooled error rates.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cmdl.statistics import derived
from cmdl.statistics.claims import ALPHA, chance_of_at_least
from cmdl.statistics.rates import Fraction
from cmdl.statistics.sampling import squares_of
from cmdl.statistics.slice_units import SliceUnits
from cmdl.statistics.totals import Totals
from cmdl.tables.arrays import Values, divide
from cmdl.tables.spec import Spec
from cmdl.tables.tasks import ENTITIES

_TABLES = ("matrix", "exact")


class WorseSlice(NamedTuple):
    """A slice that is worse than chance allows among so many.

    Attributes:
        position: Its position among the slices.
        score: The score that is worse.
        value: Its value of that score.
        expected: The value at the other slices' error rates, for its own mix of classes.
        p_value: Of the one-sided test, corrected for the number of slices and scores.
    """

    position: int
    score: str
    value: float
    expected: float
    p_value: float


class _Question(NamedTuple):
    """A kind of error that slices are tested for."""

    score: str
    errors: Callable[[Totals], Fraction]  # errors and trials, with a last axis for the strata
    is_error_rate: bool  # whether the score is the share of errors, or its complement
    share_of_alpha: float


def worse_slices(parts: SliceUnits) -> list[WorseSlice]:
    """The surest first."""
    if len(parts.slicing) < 2:
        return []
    questions = _questions(parts.slicing.result.spec)
    found = [finding for question in questions for finding in _ask(parts, question)]
    return sorted(found, key=lambda finding: finding.p_value)


def _questions(spec: Spec) -> list[_Question]:
    def by_class(totals: Totals) -> Fraction:
        return totals.outcomes.fn, totals.outcomes.positives

    def of_class(position: int) -> Callable[[Totals], Fraction]:
        def errors(totals: Totals) -> Fraction:
            missed, positives = by_class(totals)
            return missed[..., [position]], positives[..., [position]]

        return errors

    def by_label_and_truth(totals: Totals) -> Fraction:
        outcomes = totals.outcomes
        errors = np.concatenate([outcomes.fn, outcomes.fp], -1)
        return errors, np.concatenate([outcomes.positives, outcomes.negatives], -1)

    def of_entities(totals: Totals) -> Fraction:
        outcomes = totals.pooled_outcomes
        errors = outcomes.fn + outcomes.fp
        return errors[..., None], (errors + 2 * outcomes.tp)[..., None]

    if spec.task is ENTITIES:
        return [_Question("micro_f1", of_entities, False, 1)]
    if not spec.task.is_square:
        return [_Question("hamming_loss", by_label_and_truth, True, 1)]
    if not spec.binary:
        return [_Question("accuracy", by_class, False, 1)]
    # Missing a rare class hardly shows in accuracy.
    return [
        _Question("accuracy", by_class, False, 0.5),
        _Question("recall", of_class(spec.positive), False, 0.25),
        _Question("false_positive_rate", of_class(1 - spec.positive), True, 0.25),
    ]


class _Parts(NamedTuple):
    """An entry for each part, in which a slice and a unit meet."""

    errors: Values
    trials: Values
    expected: Values  # errors, at the pooled rates
    variance: Values  # of the errors, if the samples were independent
    squares: Values  # of the trials' weights


def _ask(parts: SliceUnits, question: _Question) -> list[WorseSlice]:
    count = len(parts.slicing)
    by_part = _sum_parts(parts, question)
    by_slice = [np.bincount(parts.slices, column, count) for column in by_part]
    errors, trials, expected, variance, _ = by_slice
    overlap, at_others = _against_the_others(parts, question)
    # A slice's own samples are part of the pooled rates, so it strays less from those.
    variance = variance * overlap
    is_even = np.ones(count, bool)
    if parts.units is not None:
        variance, is_even = _variance_over_units(parts, by_part, variance)

    pooled_rate = divide(expected, trials)
    scale = divide(trials * pooled_rate * (1 - pooled_rate), variance)
    is_tested = np.nan_to_num(scale) > 0
    p_values = chance_of_at_least(errors * scale, trials * scale, pooled_rate)
    p_values *= np.count_nonzero(is_tested) / question.share_of_alpha

    values, usual = divide(errors, trials), divide(at_others, trials)
    if not question.is_error_rate:
        values, usual = 1 - values, 1 - usual
    worse = np.flatnonzero(is_tested & is_even & (errors > expected) & (p_values < ALPHA))
    return [
        WorseSlice(at, question.score, values.item(at), usual.item(at), p_values.item(at))
        for at in worse.tolist()
    ]


def _pooled_rates(parts: SliceUnits, question: _Question) -> Values:
    return np.nan_to_num(divide(*question.errors(parts.sampling.scores)))


def _sum_parts(parts: SliceUnits, question: _Question) -> _Parts:
    rates = _pooled_rates(parts, question)

    def sums(totals: Totals) -> Values:
        errors, trials = question.errors(totals)
        return np.stack([errors.sum(-1), trials.sum(-1), trials @ rates], -1)

    def sums_of_squares(squared: Totals) -> Values:
        _, squares = question.errors(squared)
        return np.stack([squares @ (rates * (1 - rates)), squares.sum(-1)], -1)

    result = parts.slicing.result
    tables = parts.tables(_TABLES)
    errors, trials, expected = derived.for_each(result, tables, sums).T
    variance, squares = derived.for_each(result, squares_of(tables), sums_of_squares).T
    return _Parts(errors, trials, expected, variance, squares)


def _against_the_others(parts: SliceUnits, question: _Question) -> tuple[Values, Values]:
    """For each slice: what its variance shrinks to, and its errors at the other slices' rates."""
    all_errors, all_trials = question.errors(parts.sampling.scores)
    _, all_squares = question.errors(parts.sampling.squared)
    rates = _pooled_rates(parts, question)
    spreads = rates * (1 - rates)
    samples = np.nan_to_num(divide(all_trials**2, all_squares))
    unbiased = samples / np.fmax(samples - 1, 0.5)  # as in the Mantel-Haenszel test

    def sums(totals: Totals) -> Values:
        errors, trials = question.errors(totals)
        others_share = 1 - np.nan_to_num(divide(trials, all_trials))
        kept = divide((trials * others_share) @ (spreads * unbiased), trials @ spreads)
        others = divide(all_errors - errors, all_trials - trials)
        at_others = trials * np.where(np.isnan(others), rates, others)
        return np.stack([np.nan_to_num(kept), at_others.sum(-1)], -1)

    result = parts.slicing.result
    kept, at_others = derived.for_each(result, parts.slicing.tables(_TABLES), sums).T
    return kept, at_others


def _variance_over_units(
    parts: SliceUnits, by_part: _Parts, independent: Values
) -> tuple[Values, Values]:
    """The larger of two variances, and whether the excess of errors is spread over the units.

    One variance is from how all units differ, as if whole units were shuffled among the slices. The
    other is from the slice's own units. One bad patient does not make a bad site.
    """
    from scipy.special import stdtr

    assert parts.units is not None
    count = len(parts.slicing)

    def by_slice(values: Values) -> Values:
        return np.bincount(parts.slices, values, count)

    excess = by_part.errors - by_part.expected
    sizes = by_part.trials
    shares = np.nan_to_num(divide(by_slice(sizes), sizes.sum()))

    def squared_contrast(values: Values) -> Values:
        """Summed over the units: the square of the slice's part less its share of the whole."""
        of_unit = np.bincount(parts.owners, values)
        crossed = by_slice(values * of_unit[parts.owners])
        return np.fmax(
            by_slice(values**2) - 2 * shares * crossed + shares**2 * (of_unit @ of_unit), 0
        )

    # Of two trials of one unit, the covariance. What a unit's trials share cancels between slices.
    pairs = sizes @ sizes - by_part.squares.sum()
    covariance = np.fmax(divide((excess**2 - by_part.variance).sum(), pairs), 0)
    correlation = np.fmin(divide(covariance * by_part.squares.sum(), by_part.variance.sum()), 1)
    shuffled = (1 - correlation) * independent + covariance * squared_contrast(sizes)

    holders = by_slice(sizes > 0)
    centred = (
        excess - sizes * np.nan_to_num(divide(by_slice(excess), by_slice(sizes)))[parts.slices]
    )
    own = squared_contrast(centred) * divide(holders, holders - 1)
    t = divide(by_slice(excess), np.sqrt(np.maximum(own, 1e-9 * independent)))
    is_even = stdtr(holders - 1, -t) < ALPHA
    return np.fmax(shuffled, own), is_even
