"""Intervals for any score of a matrix, from how it moves when each unit is left out in turn."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cmdl.statistics import rare_outcomes, stacks
from cmdl.statistics.catalogue import Score
from cmdl.statistics.estimates import Estimate, Interval, Spread, size_for
from cmdl.statistics.sampling import Sampling
from cmdl.statistics.scores import Scores
from cmdl.tables.arrays import Values
from cmdl.tables.result import Result
from cmdl.tables.table import Table, Tables

_ROUNDING = 1e-15
_FEW_SPARSE_CLASSES = 0.005  # as a share


class Jackknife(NamedTuple):
    """What leaving out showed of one score."""

    estimate: Estimate  # rescaled from the score's bounds to between 0 and 1
    bias: float  # on that scale too

    def interval(self, score: Score, level: float) -> Interval[float]:
        """It holds the intervals with and without the bias, which is itself only an estimate."""
        corrected = replace(self.estimate, value=np.clip(self.estimate.value - self.bias, 0, 1))
        ends = [
            estimate.interval(level, higher_is_better=score.higher_is_better)
            for estimate in (self.estimate, corrected)
        ]
        lowest, highest = score.bounds
        span = highest - lowest
        return Interval(lowest + span * float(np.min(ends)), lowest + span * float(np.max(ends)))


class _Parts(NamedTuple):
    """What is left out in turn."""

    tables: Tables  # with a first axis for the parts
    repeats: Values  # how many parts just like it each stands for
    are_samples: bool  # whether each is a single sample, so that no variance is guessed


def run(sampling: Sampling, scores: Sequence[Score]) -> list[Jackknife]:
    """For scores with finite bounds that read the same tables."""
    names = scores[0].tables
    if sampling.units is not None and sampling.units.has(names):
        tables = sampling.unit_tables(names)
        parts = _Parts(tables, np.ones(sampling.units.count), are_samples=False)
    else:
        parts = _independent_parts(sampling, "ranks" if "ranks" in names else "matrix")

    def values(counted: Scores) -> Values:
        return np.stack([_rescaled(score, counted.value(score)) for score in scores], -1)

    whole = values(sampling.scores)
    left_out = np.concatenate([values(rest) for rest in _without_each(sampling, parts.tables)])
    moves = np.nan_to_num(left_out - whole)
    return [
        _summarise(sampling, parts, score, whole[column], moves[:, column])
        for column, score in enumerate(scores)
    ]


def _rescaled(score: Score, value: Values) -> Values:
    lowest, highest = score.bounds
    return np.clip((value - lowest) / (highest - lowest), 0, 1)


def _independent_parts(sampling: Sampling, name: str) -> _Parts:
    """One sample of each cell or, if the cells are many, all samples dealt into groups.

    A cell of unequal weights stands for fewer samples of equal weight.
    """
    table = sampling.result.tables[name]
    assert table.squared_weights is not None
    samples = np.fmax(np.floor(table.values / (table.squared_weights / table.values) + 1e-6), 1)
    weight_each = table.values / samples
    if table.cell_count <= sampling.groups:
        cells = np.arange(table.cell_count)
        shape = (table.cell_count, *table.shape)
        return _Parts({name: Table(shape, (cells, *table.coordinates), weight_each)}, samples, True)

    dealt = _deal(samples.astype(np.int64), sampling.groups, sampling.generator())
    groups, cells = dealt.coordinates
    coordinates = (groups, *(axis[cells] for axis in table.coordinates))
    shape = (sampling.groups, *table.shape)
    by_group = Table(shape, coordinates, dealt.values * weight_each[cells])
    return _Parts({name: by_group}, np.ones(sampling.groups), are_samples=False)


def _deal(counts: Values, groups: int, generator: np.random.Generator) -> Table:
    """Put each sample of each cell in a random group. The table is of groups by cells."""
    shape = (groups, len(counts))
    is_large = counts > groups
    singles = np.repeat(np.arange(len(counts)), np.where(is_large, 0, counts))
    one_by_one = Table.gather(shape, (generator.integers(groups, size=len(singles)), singles))

    large = np.flatnonzero(is_large)
    shares = generator.multinomial(counts[large], np.full(groups, 1 / groups))
    rows, drawn_groups = np.nonzero(shares)
    at_once = Table.gather(shape, (drawn_groups, large[rows]), shares[rows, drawn_groups])
    return Table.total([one_by_one, at_once])


def _without_each(sampling: Sampling, parts: Tables) -> Iterator[Scores]:
    """The whole result less each part, a stack at a time."""
    result = sampling.result
    count = next(iter(parts.values())).shape[0]
    for rows in sampling.rounds(count):
        rest = {name: stacks.less(result.tables[name], parts[name], rows) for name in parts}
        yield Scores(Result(result.spec, {**result.tables, **rest}))


def _summarise(
    sampling: Sampling, parts: _Parts, score: Score, value: Values, moves: Values
) -> Jackknife:
    count = parts.repeats.sum()
    mean_move = moves @ parts.repeats / count
    variance = (moves - mean_move) ** 2 @ parts.repeats * (count - 1) / count
    bias = (count - 1) * mean_move * (abs(mean_move) > _ROUNDING)
    if score.average in ("macro", "weighted") and _has_sparse_classes(sampling):
        bias *= 2  # leaving out shows only a part of their bias
    samples = _samples_behind(sampling, score)

    units = sampling.units
    if units is None:
        # Nothing says how a sample's labels go together, so they are taken to go wrong as one.
        size = size_for(value, variance * sampling.result.spec.decisions, samples)
        freedom = math.inf if parts.are_samples else count - 1
        return Jackknife(Estimate(value, size, freedom), bias)

    matrix = parts.tables["matrix"]
    weights = np.bincount(matrix.coordinates[0], matrix.values, units.count)
    spread = Spread.of(moves, weights / weights.sum())
    if units.are_samples:
        size = size_for(value, variance, samples)
        return Jackknife(Estimate(value, size, spread.freedom, units=sampling.sample_count), bias)
    size = size_for(value, variance, min(samples, float(spread.units)))
    return Jackknife(Estimate(value, size, spread.freedom, units=spread.few_units(units)), bias)


def _has_sparse_classes(sampling: Sampling) -> bool:
    sparse = rare_outcomes.sparse_classes(sampling)
    return bool(sparse.sum() > _FEW_SPARSE_CLASSES * sampling.scores.averaged.sum())


def _samples_behind(sampling: Sampling, score: Score) -> float:
    """The sample size to go by if the samples show no variance, as when all are right."""
    weight = float(sampling.scores.total)
    if score.rate is not None:
        _, bottom = score.rate.sides(sampling.scores, pooled=True)
        weight = min(weight, float(bottom))
    return max(weight / sampling.typical_weight, 1)
