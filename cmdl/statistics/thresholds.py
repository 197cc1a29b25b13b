"""Choosing a threshold: the best by some score, among those that reach some floors."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from cmdl.common.errors import CmdlError
from cmdl.statistics import proportions
from cmdl.statistics.rates import PRECISION, RATES, RECALL, SPECIFICITY, Rate
from cmdl.statistics.registry import find_score
from cmdl.statistics.sampling import Sampling
from cmdl.statistics.scores import Scores
from cmdl.statistics.sweep import Sweep
from cmdl.tables import regrouping
from cmdl.tables.arrays import Indices, Mask, Values, divide
from cmdl.tables.options import cost_table

# What a floor on one rate leaves to be made as high as can be.
_TRADED_FOR = {"recall": "precision", "precision": "recall", "specificity": "recall"}

_PRECISIONS_TRIED = 10


@dataclass(frozen=True)
class Goal:
    """The arguments of `Curves.best_threshold`. The floors are by the names of their rates."""

    score: str | None
    costs: ArrayLike | None
    floors: Mapping[str, float]
    confidence: float | None
    prevalence: float | None

    def __post_init__(self) -> None:
        if self.costs is not None and self.score not in (None, "cost"):
            raise CmdlError("Choose by a score or by costs, not by both.")
        for rate, floor in self.floors.items():
            if not 0 <= floor <= 1:
                raise CmdlError(f"min_{rate} is a share from 0 to 1, not {floor!r}.")
        if self.confidence is not None and not 0 < self.confidence < 1:
            raise CmdlError(f"confidence lies between 0 and 1, such as 0.95: {self.confidence!r}.")
        if self.confidence is not None and not self.floors:
            raise CmdlError(
                "confidence= is how surely a floor holds. Pass min_recall=, min_specificity= or "
                "min_precision= with it."
            )

    @property
    def score_name(self) -> str:
        if self.score is not None:
            return self.score
        return next((_TRADED_FOR[rate] for rate in _TRADED_FOR if rate in self.floors), "f1")


def best_threshold(sweep: Sweep, goal: Goal) -> float:
    """Of equally good thresholds, the one with the best accuracy."""
    cuts = sweep.every_cut()
    counted = sweep.scores(cuts)
    if not counted.outcomes.positives.all():
        raise CmdlError("Choosing a threshold needs both positive and negative samples.")
    scores = counted
    if goal.prevalence is not None:
        matrix = regrouping.at_prevalence(sweep.spec, counted.result.matrix, goal.prevalence)
        scores = Scores(replace(counted.result, tables={"matrix": matrix}))

    merit = _merit(scores, goal)
    for rate, floor in goal.floors.items():
        merit = np.where(scores.value(rate) >= floor, merit, np.nan)
    if np.isnan(merit).all():
        raise CmdlError(f"No threshold reaches {_wanted(goal)}. Ask for less.")
    if goal.confidence is not None:
        sampling = Sampling(sweep.result_at(int(cuts[np.nanargmax(merit)])))
        merit = np.where(_surely_reach_floors(sampling, counted, goal), merit, np.nan)
        if np.isnan(merit).all():
            raise _too_few_samples(sampling, goal)

    tied = np.flatnonzero(merit == np.nanmax(merit))
    best = tied[scores.value("accuracy")[tied].argmax()]
    return float(sweep.edges[cuts[best]])


def _merit(scores: Scores, goal: Goal) -> Values:
    if goal.costs is not None:
        return -scores.cost(cost_table(goal.costs, scores.spec))
    score = find_score(scores.spec, goal.score_name)
    if score.higher_is_better:
        return scores.value(score)
    return -scores.value(score)


def _wanted(goal: Goal) -> str:
    floors = [f"{rate} {floor:g}" for rate, floor in goal.floors.items()]
    return " and ".join(floors) or goal.score_name


def _surely_reach_floors(sampling: Sampling, counted: Scores, goal: Goal) -> Mask:
    """Recall and specificity move one way with the threshold, so trying every one costs nothing.

    Precision does not. A few thresholds are tried for it, and they share the risk.
    """
    if reason := sampling.why_no_interval():
        raise CmdlError(f"No confidence can be given, because {reason}.")
    assert goal.confidence is not None
    floors = {name: floor for name, floor in goal.floors.items() if floor > 0}
    risk = (1 - goal.confidence) / max(len(floors), 1)
    is_sure = np.ones(len(counted.total), bool)
    for name, floor in floors.items():
        if RATES[name] is PRECISION:
            tried = _spread_over_recall(counted)
            lowest = _lowest_precision(sampling, counted, risk / len(tried), goal.prevalence)
            is_sure &= np.isin(np.arange(len(is_sure)), tried)
        else:
            lowest = _lowest(sampling, counted, RATES[name], risk)
        is_sure &= lowest >= floor
    return is_sure


def _spread_over_recall(counted: Scores) -> Indices:
    """The most precise cut at each of some evenly spaced recalls."""
    recall = counted.value("recall")
    strictest_first = np.lexsort((-counted.value("specificity"), recall))
    wanted = np.arange(1, _PRECISIONS_TRIED + 1) / _PRECISIONS_TRIED * recall.max()
    places = recall[strictest_first].searchsorted(wanted)
    return np.unique(strictest_first[np.minimum(places, len(recall) - 1)])


def _lowest(sampling: Sampling, counted: Scores, rate: Rate, risk: float) -> Values:
    """Clopper and Pearson's one-sided bound at each cut, on the effective number of samples."""
    from scipy.special import betaincinv

    positive = counted.spec.positive
    hits, trials = (side[..., positive] for side in rate.sides(counted))
    scale = _samples_per_weight(sampling, rate, risk)
    bound = betaincinv(hits * scale, (trials - hits) * scale + 1, risk)
    return np.where(hits > 0, bound, 0.0)


def _samples_per_weight(sampling: Sampling, rate: Rate, risk: float) -> float:
    """As found at the threshold that would be chosen without a confidence."""
    positive = sampling.result.spec.positive
    size = proportions.of_rate(sampling, rate).size_at(max(1 - 2 * risk, 0.5))[positive]
    return float(divide(size, rate.sides(sampling.scores)[1][positive]))


def _lowest_precision(
    sampling: Sampling, counted: Scores, risk: float, prevalence: float | None
) -> Values:
    if prevalence is None:
        return _lowest(sampling, counted, PRECISION, risk)
    found = prevalence * _lowest(sampling, counted, RECALL, risk / 2)
    false_alarms = (1 - prevalence) * (1 - _lowest(sampling, counted, SPECIFICITY, risk / 2))
    return divide(found, found + false_alarms)


def _too_few_samples(sampling: Sampling, goal: Goal) -> CmdlError:
    assert goal.confidence is not None
    message = f"No threshold reaches {_wanted(goal)} with confidence {goal.confidence:g}."
    if len(goal.floors) == 1:
        [(rate, floor)] = goal.floors.items()
        if floor < 1:
            needed = int(np.ceil(np.log1p(-goal.confidence) / np.log(floor)))
            kind = "negatives" if RATES[rate] is SPECIFICITY else "positives"
            if sampling.clusters is not None:
                kind = f"independent {kind}"
            message += f" Even without a mistake, that takes at least {needed:,} {kind}."
    return CmdlError(f"{message} Count more samples, or ask for less.")
