"""The findings of a report are claims, so each has a test."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cmdl.statistics import proportions
from cmdl.statistics.estimates import Estimate, wilson_high
from cmdl.statistics.rates import Rate
from cmdl.statistics.registry import find_rate
from cmdl.statistics.sampling import Sampling
from cmdl.statistics.scores import Scores
from cmdl.statistics.tasks import STATISTICS
from cmdl.tables.arrays import Indices, Values, divide
from cmdl.tables.result import Result

ALPHA = 0.05


class Baseline(NamedTuple):
    """A model against the best constant answer.

    Attributes:
        score: "accuracy" or, in multilabel, "hamming_loss".
        value: The model's score.
        baseline: The constant answer's score.
        position: The commonest class, or None in multilabel.
        p_value: Of the one-sided test that the model is no better, or None without a test.
        beats: Whether that test shows the model to be better.
        reason: Why there is no test, if there is none. It follows "because".
    """

    score: str
    value: float
    baseline: float
    position: int | None
    p_value: float | None
    beats: bool
    reason: str | None


class Weakest(NamedTuple):
    """The class that is most surely weak.

    Attributes:
        position: Its position among the classes.
        rate: The rate that it was judged by.
        value: Its value of that rate.
        support: How many samples it has, or their summed weight.
        is_clear: Whether it is below the other classes by more than chance allows among so many.
    """

    position: int
    rate: str
    value: float
    support: float
    is_clear: bool


def _g_test(observed: float, expected: Sequence[float]) -> float:
    """The one-sided p-value that a count is above the first expected one, with Yates's correction.

    The expected counts are a pair, or a table of two by two read clockwise, so that neighbours
    stray in opposite directions. It is close to the exact tests far into their tails, takes counts
    that are not whole, and spares a plain report the loading of SciPy.
    """
    excess = observed - expected[0] - 0.5
    if not excess > 0:
        return 1.0
    deviance = 0.0
    for place, mean in enumerate(expected):
        count = mean + excess * (-1) ** place
        deviance += count * math.log(count / mean)
    return math.erfc(math.sqrt(max(deviance, 0))) / 2


def against_baseline(counted: Result | Scores) -> Baseline | None:
    """McNemar's test, one-sided. Entities and empty results have no baseline."""
    sampling = Sampling(counted)
    scores = sampling.scores
    constant = STATISTICS[scores.spec.task].constant_answer(scores.outcomes)
    if constant is None or not scores.total:
        return None
    name, position, wins = constant
    value, baseline = float(scores.value(name)), float(scores.value(f"baseline_{name}"))
    if reason := sampling.why_no_interval():
        return Baseline(name, value, baseline, position, None, False, reason)

    estimate = proportions.of_decisions(sampling, wins, ("matrix", "exact"))
    trials = float(estimate.size_at(1 - 2 * ALPHA))
    p_value = _g_test(float(estimate.value) * trials, [trials / 2, trials / 2])
    return Baseline(name, value, baseline, position, p_value, p_value < ALPHA, None)


def weakness_order(counted: Result | Scores, rate: str = "recall") -> Indices:
    """Every class's position, the most surely weak first. Those without such a rate come last."""
    sampling = Sampling(counted)
    quality = _quality(sampling, find_rate(sampling.result.spec, rate))
    return np.lexsort((quality.value, _best_plausible(sampling, quality)))


def weakest_class(counted: Result | Scores, rate: str = "recall") -> Weakest | None:
    """None if fewer than two classes have samples, or none of them has a mistake.

    A class with three samples often has the lowest rate by chance. So the classes are ranked by
    the best rate that each could plausibly have.
    """
    sampling = Sampling(counted)
    found = find_rate(sampling.result.spec, rate)
    quality = _quality(sampling, found)
    best_plausible = _best_plausible(sampling, quality)
    candidates = np.isfinite(best_plausible).nonzero()[0]
    imperfect = candidates[quality.value[candidates] < 1]
    if len(candidates) < 2 or not len(imperfect):
        return None
    position = int(imperfect[best_plausible[imperfect].argmin()])
    value = float(found.per_class(sampling.scores)[position])
    support = sampling.scores.outcomes.positives.item(position)
    can_be_tested = not sampling.why_no_interval(found.tables)
    is_clear = can_be_tested and _is_below_the_others(quality, position, candidates)
    return Weakest(position, rate, value, support, is_clear)


def _quality(sampling: Sampling, rate: Rate) -> Estimate:
    """Each class's rate, turned so that higher is better.

    Where the number of independent samples is not known, the counts rank the classes all the same.
    """
    if rate.area is not None or rate.ratio_of is not None:
        values = rate.per_class(sampling.scores)
        if rate.ratio_of is not None:
            values = values / (1 + values)
        estimate = Estimate(values, sampling.scores.outcomes.positives)
    elif sampling.why_no_interval(rate.tables):
        sides = rate.sides(sampling.scores)
        estimate = Estimate(divide(*sides), sides[1])
    else:
        estimate = proportions.of_rate(sampling, rate)
    if rate.higher_is_better:
        return estimate
    return replace(estimate, value=1 - estimate.value)


def _best_plausible(sampling: Sampling, quality: Estimate) -> Values:
    """It is infinite for a class that cannot be judged."""
    scores = sampling.scores
    is_judged = scores.foreground & (scores.outcomes.positives > 0) & ~np.isnan(quality.value)
    level = 1 - ALPHA / max(int(np.count_nonzero(is_judged)), 1)
    high = wilson_high(quality.value, quality.size_at(1 - ALPHA), level)
    return np.where(is_judged, high, np.inf)


def _is_below_the_others(quality: Estimate, position: int, candidates: Indices) -> bool:
    """Against the others pooled, at Bonferroni's level."""
    alpha = ALPHA / len(candidates)
    sizes = quality.size_at(1 - 2 * alpha)
    own_size = float(sizes[position])
    all_size = float(sizes[candidates].sum())
    pooled = float(quality.value[candidates] @ sizes[candidates]) / all_size
    rest_size = all_size - own_size
    errors = (1 - float(quality.value[position])) * own_size
    expected = (
        own_size * (1 - pooled),
        own_size * pooled,
        rest_size * pooled,
        rest_size * (1 - pooled),
    )
    return _g_test(errors, expected) < alpha
