"""Confidence intervals for scores and per-class rates: which method each kind of score gets."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from cmdl.common.errors import CmdlError
from cmdl.statistics import (
    areas,
    calibration,
    derived,
    extremes,
    jackknife,
    proportions,
    rare_outcomes,
)
from cmdl.statistics.catalogue import Score
from cmdl.statistics.estimates import UNDEFINED, Interval
from cmdl.statistics.rates import Rate
from cmdl.statistics.registry import find_rate, find_score
from cmdl.statistics.sampling import FEWEST_UNITS, RESAMPLES, Sampling
from cmdl.statistics.slicing import Slicing
from cmdl.tables.arrays import Values
from cmdl.tables.result import Result

__all__ = [
    "RESAMPLES",
    "Interval",
    "available",
    "of_classes",
    "of_score",
    "of_scores",
    "why_no_interval",
]

_UNBOUNDED = "a score without bounds can rest on its largest few values"


def why_no_interval(result: Result, name: str | None = None) -> str | None:
    """Why this score, or without one any score, gets no interval. It follows "because"."""
    sampling = Sampling(result)
    if name is None:
        return sampling.why_no_interval()
    return _why_not(sampling, find_score(result.spec, name))


def of_scores(
    result: Result,
    names: Sequence[str],
    level: float = 0.95,
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> dict[str, Interval[float]]:
    """An interval for each score, or a `CmdlError` that says why one has none."""
    check_level(level, resamples)
    sampling = Sampling(result, resamples, seed)
    scores = [find_score(result.spec, name) for name in names]
    for score in scores:
        _refuse(_why_not(sampling, score))
    return _intervals(sampling, scores, level)


def available(
    result: Result, names: Sequence[str], level: float = 0.95, seed: int = 0
) -> dict[str, Interval[float]]:
    """Like `of_scores`, but a score that gets no interval is left out."""
    sampling = Sampling(result, seed=seed)
    scores = [find_score(result.spec, name) for name in names]
    return _intervals(sampling, [score for score in scores if not _why_not(sampling, score)], level)


def of_score(result: Result, score: Score, level: float = 0.95) -> Interval[float]:
    """One score's interval, which is NaN if it gets none."""
    sampling = Sampling(result)
    if _why_not(sampling, score):
        return UNDEFINED
    return _intervals(sampling, [score], level)[score.name]


def of_classes(
    result: Result, rate: str, level: float = 0.95, resamples: int = RESAMPLES, seed: int = 0
) -> Interval[Values]:
    """An interval for each class's rate, or a `CmdlError` that says why there are none."""
    check_level(level, resamples)
    found = find_rate(result.spec, rate)
    sampling = Sampling(result, resamples, seed)
    _refuse(sampling.why_no_interval(found.tables))
    if not _has_a_scale(found.bounds, found):
        _refuse(_UNBOUNDED)
    return _of_rate(sampling, found, level)


def check_level(level: float, resamples: int = RESAMPLES) -> None:
    if not 0 < level < 1 or resamples < 2:
        raise CmdlError("level lies between 0 and 1, such as 0.95, and resamples is at least 2.")


def _refuse(reason: str | None) -> None:
    if reason is not None:
        raise CmdlError(f"No interval applies, because {reason}.")


def _has_a_scale(bounds: tuple[float, float], rate: Rate | None) -> bool:
    """Intervals are made between the bounds or, for a ratio of two rates, on the log scale."""
    return math.isfinite(bounds[1] - bounds[0]) or (rate is not None and rate.ratio_of is not None)


def _why_not(sampling: Sampling, score: Score) -> str | None:
    if reason := sampling.why_no_interval(score.tables):
        return reason
    result = sampling.result
    if score.inner is not None and not Slicing(result, score.slices).can_split(score.tables):
        return "the curves were not kept by slice"
    is_of_inputs = score.average == "per_input"
    if is_of_inputs and score.bounds != (0, 1):
        return "only rates from 0 to 1 have one for their mean over inputs"
    if not _has_a_scale(score.bounds, (score.inner or score).rate):
        return _UNBOUNDED
    if is_of_inputs and len(result.inputs or ()) < FEWEST_UNITS:
        return f"it takes {FEWEST_UNITS} inputs to show how much they differ"
    return rare_outcomes.why_too_sparse(sampling, score)


def _intervals(
    sampling: Sampling, scores: Sequence[Score], level: float
) -> dict[str, Interval[float]]:
    """The scores without a closed form share one jackknife."""
    found = {}
    by_tables = defaultdict(list)
    for score in scores:
        ends = _closed_form(sampling, score, level)
        if ends is None:
            by_tables[score.tables].append(score)
        else:
            found[score.name] = ends
    for alike in by_tables.values():
        for score, left_out in zip(alike, jackknife.run(sampling, alike), strict=True):
            ends = left_out.interval(score, level)
            found[score.name] = _with_rare_outcomes(sampling, score, ends, level)
    return {score.name: found[score.name] for score in scores}


def _closed_form(sampling: Sampling, score: Score, level: float) -> Interval[float] | None:
    rate = score.rate
    if score.inner is not None:
        return extremes.of_worst_slice(sampling.result, score, level, of_score)
    if score.average == "per_input":
        return _plain(proportions.of_mean_over_inputs(sampling, score, level))
    if rate is not None and score.position is not None:
        low, high = _of_rate(sampling, rate, level)
        return _plain(Interval(low[score.position], high[score.position]))

    value = float(sampling.scores.value(score))
    if math.isnan(value):
        return UNDEFINED
    if score.bounds[0] == score.bounds[1]:
        return Interval(value, value)
    if score.proportion is not None:
        estimate = proportions.of_proportion(sampling, score.proportion, score.tables)
        return _plain(estimate.interval(level, higher_is_better=score.higher_is_better))
    if score.highest_of is not None:
        return extremes.of_baseline(sampling, score.highest_of, level)
    if rate is not None and rate.ratio_of is not None:
        return _of_averaged_ratio(sampling, score, level)
    if rate is not None and rate.area is not None:
        ends = _plain(areas.of_average(sampling, score, level))
        return _with_rare_outcomes(sampling, score, ends, level)
    if score.needs == "curves":
        return calibration.interval(sampling, level)
    return None


def _of_rate(sampling: Sampling, rate: Rate, level: float) -> Interval[Values]:
    if rate.area is not None:
        return areas.of_classes(sampling, rate, level)
    if rate.ratio_of is not None:
        above, below = (proportions.of_rate(sampling, side) for side in rate.ratio_of)
        has_clusters = sampling.clusters is not None
        return proportions.ratio_interval(above, below, level, may_correlate=has_clusters)
    estimate = proportions.of_rate(sampling, rate)
    low, high = estimate.interval(level, higher_is_better=rate.higher_is_better)
    lowest, highest = rate.bounds
    return Interval(lowest + (highest - lowest) * low, lowest + (highest - lowest) * high)


def _with_rare_outcomes(
    sampling: Sampling, score: Score, ends: Interval[float], level: float
) -> Interval[float]:
    if score.rate is None:
        room = rare_outcomes.of_whole_score(sampling, score, level)
    elif score.average == "micro":
        room = ends
    else:
        room = rare_outcomes.of_average(sampling, score, _of_rate(sampling, score.rate, level))
    value = float(sampling.scores.value(score))
    lowest, highest = score.bounds
    low = max(min(ends.low, room.low), lowest)
    high = min(max(ends.high, room.high), highest)
    return Interval(float(min(low, value)), float(max(high, value)))


def _plain(ends: Interval[Values]) -> Interval[float]:
    return Interval(float(ends.low), float(ends.high))


def _of_averaged_ratio(sampling: Sampling, score: Score, level: float) -> Interval[float]:
    """A ratio has no upper bound to scale a variance by, so its parts' ends are combined."""
    rate = score.rate
    assert rate is not None and rate.ratio_of is not None
    if score.average == "micro":
        parts = [derived.averaged(side, "micro") for side in rate.ratio_of]
        above, below = _intervals(sampling, parts, level).values()
        return Interval(above.low / below.high, above.high / below.low if below.low else math.inf)
    ratios = rate.per_class(sampling.scores)
    weights = rate.class_weights(sampling.scores, by_support=score.average == "weighted")
    counted = weights > 0
    lows, highs = (ends[counted] for ends in _of_rate(sampling, rate, level))
    lows = np.where(np.isnan(ratios[counted]), 0, lows)
    highs = np.where(np.isnan(highs), math.inf, highs)
    return Interval(float(lows @ weights[counted]), float(highs @ weights[counted]))
