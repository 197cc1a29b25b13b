"""Each slice's scores with intervals, and the largest gaps between slices."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cmdl.common.progress import progress
from cmdl.counting.subsets import SliceKey, split_by
from cmdl.statistics import derived, intervals, proportions
from cmdl.statistics.catalogue import Score
from cmdl.statistics.estimates import Interval, Spread
from cmdl.statistics.rates import Fraction
from cmdl.statistics.registry import find_score, optional_scores
from cmdl.statistics.sampling import Sampling, squares_of
from cmdl.statistics.slice_units import SliceUnits
from cmdl.statistics.slicing import Slicing
from cmdl.statistics.totals import Totals
from cmdl.statistics.worse_slices import WorseSlice, worse_slices
from cmdl.tables.arrays import Values
from cmdl.tables.result import Result
from cmdl.tables.spec import Spec
from cmdl.tables.table import Tables
from cmdl.tables.tasks import ENTITIES, MULTILABEL, SINGLE_LABEL

__all__ = ["Gap", "SliceScores", "WorseSlice", "score_slices"]

_LEVEL = 0.95
_MOST_SLICES_WITH_AVERAGES = 1000  # an average's interval takes a jackknife for each slice

_USUAL_SCORES = {
    SINGLE_LABEL: ["accuracy", "macro_f1"],
    MULTILABEL: ["accuracy", "micro_f1", "hamming_loss"],
    ENTITIES: ["micro_f1", "micro_precision", "micro_recall"],
}


class Gap(NamedTuple):
    """The distance between a score's best and worst slice. Chance alone leaves one too."""

    score: str
    best: int  # positions among the slices
    worst: int
    size: float


@dataclass(frozen=True, eq=False)
class SliceScores:
    """Everything that a report or a plot of slices shows. Arrays have an entry for each slice.

    Attributes:
        spec: The classes and options.
        names: The slice columns.
        values: Each slice's value, or tuple of values.
        labels: The same as text.
        totals: The number of samples, or their summed weight.
        overall: Each score of all samples together.
        estimates: Each score by slice, with NaN where it is undefined.
        intervals: Their 95% intervals, with NaN where there is none.
        why_no_interval: Why there are no intervals and no findings, if so.
        gaps: One for each score, the largest first.
        findings: The slices that are worse than chance allows, the surest first.
    """

    spec: Spec
    names: tuple[str, ...]
    values: list[SliceKey]
    labels: list[str]
    totals: Values
    overall: dict[str, float]
    estimates: dict[str, Values]
    intervals: dict[str, Interval[Values]]
    why_no_interval: str | None
    gaps: list[Gap]
    findings: list[WorseSlice]


def score_slices(
    result: Result, names: Sequence[str], scores: Sequence[str] | None = None, slicings: int = 1
) -> SliceScores:
    """`slicings` is how many ways to slice are shown together, which the findings allow for."""
    slicing = Slicing(result, names)
    sampling = Sampling(result)
    if scores is None:
        scores = _usual_scores(result.spec, len(slicing))
    found = [find_score(result.spec, name) for name in scores]
    estimates = {score.name: derived.for_each_slice(slicing, score) for score in found}
    reason = sampling.why_no_interval()
    cells = SliceUnits(slicing, sampling)

    totals = derived.for_each(result, slicing.tables(["matrix", "exact"]), lambda each: each.total)
    gaps = [_gap(score, estimates[score.name]) for score in found]
    return SliceScores(
        spec=result.spec,
        names=slicing.names,
        values=slicing.values,
        labels=[_label(value) for value in slicing.values],
        totals=totals,
        overall={score.name: float(sampling.scores.value(score)) for score in found},
        estimates=estimates,
        intervals=_intervals(cells, found, estimates),
        why_no_interval=reason,
        gaps=sorted(filter(None, gaps), key=lambda gap: -gap.size),
        findings=[] if reason else worse_slices(cells, slicings),
    )


def _usual_scores(spec: Spec, slices: int) -> list[str]:
    names = _USUAL_SCORES[spec.task]
    if spec.binary:
        names = ["accuracy", "recall", "precision", "false_positive_rate"]
    if "per_input_dice" in optional_scores(spec):
        names = [*names, "per_input_dice"]
    if slices > _MOST_SLICES_WITH_AVERAGES:
        return [name for name in names if find_score(spec, name).proportion] or ["accuracy"]
    return names


def _label(value: object) -> str:
    if isinstance(value, tuple):
        return ", ".join(map(str, value))
    return str(value)


def _gap(score: Score, values: Values) -> Gap | None:
    if np.count_nonzero(~np.isnan(values)) < 2:
        return None
    lowest, highest = int(np.nanargmin(values)), int(np.nanargmax(values))
    size = float(values[highest] - values[lowest])
    if score.higher_is_better:
        return Gap(score.name, highest, lowest, size)
    return Gap(score.name, lowest, highest, size)


def _intervals(
    cells: SliceUnits, scores: Sequence[Score], estimates: dict[str, Values]
) -> dict[str, Interval[Values]]:
    slicing = cells.slicing
    ends = {score.name: np.full((2, len(slicing)), np.nan) for score in scores}
    possible = [score for score in scores if not cells.sampling.why_no_interval(score.tables)]
    for score in possible:
        if score.proportion is not None:
            ends[score.name][:] = _of_proportion(cells, score)

    if others := [score for score in possible if score.proportion is None]:
        parts = split_by(slicing.result, slicing.names).values()
        with progress("Slices", len(slicing), quiet=len(slicing) < 100) as advance:
            for position, part in enumerate(parts):
                for score in others:
                    if not np.isnan(estimates[score.name][position]):
                        ends[score.name][:, position] = intervals.of_score(part, score, _LEVEL)
                advance(1)
    return {name: Interval(low, high) for name, (low, high) in ends.items()}


def _of_proportion(cells: SliceUnits, score: Score) -> Interval[Values]:
    """For all slices at once."""
    slicing = cells.slicing

    def sides(tables: Tables) -> Fraction:
        def both(totals: Totals) -> Values:
            assert score.proportion is not None
            return np.stack(score.proportion(totals), -1)

        hits, trials = derived.for_each(slicing.result, tables, both).T
        return hits, trials

    tables = slicing.tables(score.tables)
    hits, trials = sides(tables)
    estimate = proportions.if_independent((hits, trials), sides(squares_of(tables)))
    units = cells.units
    if units is not None and not units.are_samples:
        whole = hits[cells.slices], trials[cells.slices]
        moves, shares = proportions.moves(sides(cells.tables(score.tables)), whole)
        spread = Spread.by_owner(moves, shares, cells.slices, len(slicing))
        estimate = proportions.with_spread(estimate.value, spread, units, estimate.size)
    return estimate.interval(_LEVEL, higher_is_better=score.higher_is_better)
