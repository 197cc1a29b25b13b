"""Intervals for the best or the worst of several values, which chance alone makes extreme."""

from collections.abc import Callable

import numpy as np

from cmdl.counting.subsets import split_by
from cmdl.statistics import derived, proportions
from cmdl.statistics.catalogue import Score
from cmdl.statistics.estimates import UNDEFINED, Interval, for_all_at_once
from cmdl.statistics.rates import Rate
from cmdl.statistics.sampling import Sampling
from cmdl.statistics.slicing import Slicing
from cmdl.statistics.tasks import STATISTICS
from cmdl.tables.result import Result


def of_baseline(sampling: Sampling, prevalence: Rate, level: float) -> Interval[float]:
    """For the score of the best constant answer."""
    shares = proportions.of_rate(sampling, prevalence)
    _, decisions = prevalence.sides(sampling.scores)
    return STATISTICS[sampling.result.spec.task].baseline_interval(shares, decisions, level)


def of_worst_slice(
    result: Result,
    worst: Score,
    level: float,
    interval_of: Callable[[Result, Score, float], Interval[float]],
) -> Interval[float]:
    """A slice that is too small for an interval of its own could have any score."""
    score = worst.inner
    assert score is not None
    values = derived.for_each_slice(Slicing(result, worst.slices), score)
    every_part = split_by(result, worst.slices).values()
    parts = [part for part, value in zip(every_part, values, strict=True) if not np.isnan(value)]
    if not parts:
        return UNDEFINED

    joint_level = for_all_at_once(level, len(parts))
    plain = np.array([interval_of(part, score, level) for part in parts])
    joint = np.array([interval_of(part, score, joint_level) for part in parts])
    plain, joint = (np.where(np.isnan(ends), score.bounds, ends) for ends in (plain, joint))
    if score.higher_is_better:
        return Interval(float(plain[:, 0].min()), float(joint[:, 1].min()))
    return Interval(float(joint[:, 0].max()), float(plain[:, 1].max()))
