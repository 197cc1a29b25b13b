"""Room in an interval for outcomes too rare to have been seen, of which no variance can tell.

Five samples of a rare class, all right, show no variance and prove little.
"""

import numpy as np

from cmdl.statistics import stacks
from cmdl.statistics.catalogue import Score
from cmdl.statistics.estimates import Interval, normal_quantile
from cmdl.statistics.sampling import Sampling
from cmdl.statistics.scores import Scores
from cmdl.statistics.tasks import STATISTICS
from cmdl.tables.arrays import Indices, Mask, Values, divide
from cmdl.tables.result import Result
from cmdl.tables.table import Table

_RARE_CLASSES = 2
_MANY_CLASSES = 20
_MOST_SPARSE_SHARE = {"macro": 0.25, "weighted": 0.03}


def of_average(sampling: Sampling, score: Score, by_class: Interval[Values]) -> Interval[float]:
    """How far any one class could move an average, within that class's own interval."""
    assert score.rate is not None
    rates = score.rate.per_class(sampling.scores)
    by_support = score.average == "weighted"
    weights = score.rate.class_weights(sampling.scores, by_support=by_support)
    # An undefined rate counts as 0, and could be anything.
    below = np.nan_to_num(rates - by_class.low, nan=0)
    above = np.nan_to_num(by_class.high - rates, nan=1)
    value = float(sampling.scores.value(score))
    low = value - np.max(weights * below, where=weights > 0, initial=0)
    high = value + np.max(weights * above, where=weights > 0, initial=0)
    return Interval(low, high)


def sparse_classes(sampling: Sampling) -> Mask:
    """The averaged classes with fewer than two samples, which suggest more with none at all."""
    outcomes = sampling.scores.outcomes
    samples = divide(outcomes.positives**2.0, sampling.squared.outcomes.positives)
    sparse: Mask = sampling.scores.averaged & ~(samples > 1.000001)
    return sparse


def why_too_sparse(sampling: Sampling, score: Score) -> str | None:
    """Many such classes bias an average by more than any method here can tell."""
    if score.rate is None or score.average not in _MOST_SPARSE_SHARE:
        return None
    sparse = sparse_classes(sampling)
    count = np.count_nonzero(sparse)
    if count < _MANY_CLASSES:
        return None
    weights = score.rate.class_weights(sampling.scores, by_support=score.average == "weighted")
    if weights[sparse].sum() <= _MOST_SPARSE_SHARE[score.average]:
        return None
    return f"{count:,} of the classes in this average have fewer than two samples"


def of_whole_score(sampling: Sampling, score: Score, level: float) -> Interval[float]:
    """How far the score would move with a few more samples in one cell, as in Wilson's interval."""
    result = sampling.result
    matrix = result.matrix
    tried = _cells_to_try(sampling)
    added = normal_quantile(level) ** 2 * sampling.typical_weight
    cells = Table.total([matrix, Table.gather(matrix.shape, tried)])
    counts = np.zeros(cells.cell_count)
    counts[stacks.cells_among(cells, matrix.coordinates)] = matrix.values
    columns = stacks.cells_among(cells, tried)

    values = [sampling.scores.value(score).reshape(1)]
    for rows in sampling.rounds(len(columns)):
        stack = np.tile(counts, (rows.stop - rows.start, 1))
        stack[np.arange(len(stack)), columns[rows]] += added
        tables = {**result.tables, "matrix": cells.with_values(stack)}
        values.append(Scores(Result(result.spec, tables)).value(score))
    reached = np.concatenate(values)
    return Interval(float(np.nanmin(reached)), float(np.nanmax(reached)))


def _cells_to_try(sampling: Sampling) -> tuple[Indices, ...]:
    """Among the rarest classes and the commonest, and the dearest and the cheapest cell."""
    spec = sampling.result.spec
    support = sampling.scores.outcomes.positives
    present = np.flatnonzero(support > 0)
    by_support = present[np.argsort(support[present], kind="stable")]
    chosen = np.union1d(by_support[:_RARE_CLASSES], by_support[-1:])
    cells = STATISTICS[spec.task].cells_among(chosen, spec.size)
    if spec.costs is not None:
        costs = np.broadcast_to(spec.costs, (*sampling.result.matrix.shape[:-1], spec.answers))
        extremes = np.unravel_index([costs.argmin(), costs.argmax()], costs.shape)
        cells = np.vstack([cells, np.transpose(extremes)])
    return tuple(cells.T)
