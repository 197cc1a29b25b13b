"""The slices with more errors than their mix of classes explains.

A site that sees more of a hard class has a lower accuracy with the very same model. So each slice
is held against the errors expected of its samples' classes, at all slices' pooled error rates.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from cmdl.statistics import derived
from cmdl.statistics.claims import ALPHA
from cmdl.statistics.rates import Fraction
from cmdl.statistics.sampling import squares_of
from cmdl.statistics.slice_excess import ExcessOverUnits, PartSums
from cmdl.statistics.slice_units import SliceUnits
from cmdl.statistics.totals import Totals
from cmdl.tables.arrays import Values, divide
from cmdl.tables.spec import Spec
from cmdl.tables.tasks import ENTITIES, MULTILABEL, SINGLE_LABEL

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
    share_of_alpha: float = 1


def worse_slices(parts: SliceUnits, slicings: int = 1) -> list[WorseSlice]:
    """The surest first. The risk is shared among as many `slicings` as are shown together."""
    if len(parts.slicing) < 2:
        return []
    questions = _questions(parts.slicing.result.spec)
    questions = [each._replace(share_of_alpha=each.share_of_alpha / slicings) for each in questions]
    found = [finding for question in questions for finding in _ask(parts, question)]
    return sorted(found, key=lambda finding: finding.p_value)


def _errors_by_class(totals: Totals) -> Fraction:
    return totals.outcomes.fn, totals.outcomes.positives


def _errors_of_class(position: int, totals: Totals) -> Fraction:
    missed, positives = _errors_by_class(totals)
    return missed[..., [position]], positives[..., [position]]


def _errors_by_label_and_truth(totals: Totals) -> Fraction:
    outcomes = totals.outcomes
    errors = np.concatenate([outcomes.fn, outcomes.fp], -1)
    return errors, np.concatenate([outcomes.positives, outcomes.negatives], -1)


def _errors_of_entities(totals: Totals) -> Fraction:
    outcomes = totals.pooled_outcomes
    errors = outcomes.fn + outcomes.fp
    return errors[..., None], (errors + 2 * outcomes.tp)[..., None]


_QUESTION_OF_TASK = {
    SINGLE_LABEL: _Question("accuracy", _errors_by_class, is_error_rate=False),
    MULTILABEL: _Question("hamming_loss", _errors_by_label_and_truth, is_error_rate=True),
    ENTITIES: _Question("micro_f1", _errors_of_entities, is_error_rate=False),
}


def _questions(spec: Spec) -> list[_Question]:
    """Missing a rare class hardly shows in accuracy, so each of two classes is tested too."""
    main = _QUESTION_OF_TASK[spec.task]
    if not spec.binary:
        return [main]
    misses = partial(_errors_of_class, spec.positive)
    false_alarms = partial(_errors_of_class, 1 - spec.positive)
    return [
        main._replace(share_of_alpha=0.5),
        _Question("recall", misses, is_error_rate=False, share_of_alpha=0.25),
        _Question("false_positive_rate", false_alarms, is_error_rate=True, share_of_alpha=0.25),
    ]


def _ask(parts: SliceUnits, question: _Question) -> list[WorseSlice]:
    count = len(parts.slicing)
    by_part = _sum_parts(parts, question)
    by_slice = [np.bincount(parts.slices, column, count) for column in by_part]
    errors, trials, expected, variance, _ = by_slice
    overlap, at_others = _against_the_others(parts, question)
    # A slice's own samples are part of the pooled rates, so it strays less from those.
    variance = variance * overlap
    over_units = None
    if parts.units is not None:
        over_units = ExcessOverUnits(parts, by_part, variance)
        variance = over_units.variance

    pooled_rate = divide(expected, trials)
    scale = divide(trials * pooled_rate * (1 - pooled_rate), variance)
    is_tested = np.nan_to_num(scale) > 0
    p_values = _chance_of_at_least(errors * scale, trials * scale, pooled_rate)
    if over_units is not None:
        p_values = over_units.p_values(p_values)
    p_values *= np.count_nonzero(is_tested) / question.share_of_alpha

    values, usual = divide(errors, trials), divide(at_others, trials)
    if not question.is_error_rate:
        values, usual = 1 - values, 1 - usual
    worse = np.flatnonzero(is_tested & (errors > expected) & (p_values < ALPHA))
    return [
        WorseSlice(at, question.score, values.item(at), usual.item(at), p_values.item(at))
        for at in worse.tolist()
    ]


def _pooled_rates(parts: SliceUnits, question: _Question) -> Values:
    return np.nan_to_num(divide(*question.errors(parts.sampling.scores)))


def _sum_parts(parts: SliceUnits, question: _Question) -> PartSums:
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
    return PartSums(errors, trials, expected, variance, squares)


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


def _chance_of_at_least(hits: Values, trials: Values, share: Values | float) -> Values:
    """The binomial's upper tail, also for effective numbers that are not whole."""
    from scipy.special import betainc

    tail = betainc(np.fmax(hits, 1e-300), np.fmax(trials - hits, 0) + 1, share)
    return np.where(hits > 0, tail, 1.0)
