"""Estimates of areas under curves, from each sample's influence on them, as in DeLong's method.

A curve has too many cells to work it out again without each unit.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from cmdl.statistics import histograms, proportions, stacks
from cmdl.statistics.catalogue import Score
from cmdl.statistics.estimates import Estimate, Interval, Spread, size_for
from cmdl.statistics.histograms import Steps
from cmdl.statistics.rates import Rate
from cmdl.statistics.sampling import Sampling
from cmdl.tables.arrays import Values, divide

# Only a curve's top negatives move its precision, and a sample's probabilities sum to 1.
_CLASSES_NEAR_THE_TOP = 4


class Influence(NamedTuple):
    """How an area depends on its samples.

    Attributes:
        of_no: How far one more negative in each step would move it.
        of_yes: The same for a positive.
        bias: For each curve, how far it comes out too high if every weight is 1.
    """

    of_no: Values
    of_yes: Values
    bias: Values


def _on_roc_auc(steps: Steps, area: Values) -> Influence:
    negatives, positives = steps.negatives[steps.curves], steps.positives[steps.curves]
    beaten = divide(steps.up_to(steps.no) - steps.no / 2, negatives)
    beating = divide(steps.from_top(steps.yes) - steps.yes / 2, positives)
    own = area[steps.curves]
    return Influence(divide(beating - own, negatives), divide(beaten - own, positives), 0 * area)


def _on_average_precision(steps: Steps, area: Values) -> Influence:
    """Each positive counts towards its own precision, which flatters a curve with few of them."""
    found = steps.from_top(steps.yes)
    flagged = found + steps.from_top(steps.no)
    precision = np.nan_to_num(divide(found, flagged))
    leverage = np.nan_to_num(divide(steps.yes, flagged))
    gain = leverage * (1 - precision)
    positives = steps.positives[steps.curves]
    of_no = divide(-steps.up_to(leverage * precision), positives)
    of_yes = divide(precision - area[steps.curves] + steps.up_to(gain), positives)
    return Influence(of_no, of_yes, divide(steps.total(gain), steps.positives))


def _newcombe_size(area: Values, negatives: Values, positives: Values) -> Values:
    """From the variance in Newcombe's score interval of 2006, which needs no error to be seen."""
    others = (negatives + positives) / 2 - 1
    return negatives * positives / (1 + others * ((1 - area) / (2 - area) + area / (1 + area)))


@dataclass(frozen=True)
class _Curves:
    """Some curves' areas, with the influence of one sample in each cell of the table by class."""

    areas: Values
    influence: Values
    bias: Values
    most_size: Values  # what the samples' numbers allow, whatever their scores
    rarer: Values  # the number of positives or of negatives, whichever is smaller


def _measure(sampling: Sampling, rate: Rate, steps: Steps) -> _Curves:
    assert rate.area is not None
    areas = rate.area(steps)
    negatives = steps.negatives / sampling.typical_weight
    positives = steps.positives / sampling.typical_weight
    if rate.area is histograms.roc_auc:
        influence = _on_roc_auc(steps, areas)
        most_size, rarer = (
            _newcombe_size(areas, negatives, positives),
            np.fmin(negatives, positives),
        )
    else:
        influence = _on_average_precision(steps, areas)
        most_size, rarer = positives, positives

    truth = sampling.scores.histograms.by_class.coordinates[1]
    by_cell = np.stack([influence.of_no, influence.of_yes])[truth, steps.step_of_cell]
    bias = influence.bias * sampling.typical_weight
    return _Curves(areas, np.nan_to_num(by_cell), bias, most_size, rarer)


def _variances(sampling: Sampling, influence: Values) -> Values:
    """For independent samples: by class, the part of the negatives and that of the positives."""
    cells = sampling.scores.histograms.by_class
    classes, truth, _ = cells.coordinates
    assert cells.squared_weights is not None
    terms = cells.squared_weights * influence**2
    return np.bincount(2 * classes + truth, terms, 2 * cells.shape[0]).reshape(-1, 2)


def _by_unit(sampling: Sampling, influence: Values) -> tuple[Values, Values]:
    """Arrays of units by classes: the summed influence, and the weight of the positives."""
    spec = sampling.result.spec
    whole = sampling.result.tables["curves"]
    by_unit = sampling.unit_tables(["curves"])["curves"]
    count = by_unit.shape[0]
    moves, positives = np.zeros((2, count, spec.size))
    cells = sampling.scores.histograms.by_class
    classes, truth, _ = cells.coordinates

    # Of two classes, each has a copy of the one curve's cells.
    columns = stacks.cells_among(whole, by_unit.coordinates[1:])
    for copy_start in range(0, max(cells.cell_count, 1), whole.cell_count):
        used = columns + copy_start < cells.cell_count
        own = columns[used] + copy_start
        where = by_unit.coordinates[0][used], classes[own]
        np.add.at(moves, where, by_unit.values[used] * influence[own])
        np.add.at(positives, where, by_unit.values[used] * truth[own])
    return moves, positives


def _spread(moves: Values, positives: Values) -> Spread:
    """Leaving out a unit moves an area by more than its influence, as it leaves fewer samples."""
    shares = np.nan_to_num(divide(positives, positives.sum(0)))
    return Spread.of(np.nan_to_num(divide(moves, 1 - shares)), shares)


def _interval(estimate: Estimate, bias: Values, level: float) -> Interval[Values]:
    corrected = replace(estimate, value=np.clip(estimate.value - bias, 0, 1))
    return Interval(corrected.interval(level).low, estimate.interval(level).high)


def of_classes(sampling: Sampling, rate: Rate, level: float) -> Interval[Values]:
    curves = _measure(sampling, rate, sampling.scores.histograms.steps)
    variance = _variances(sampling, curves.influence).sum(-1)
    size = np.fmin(size_for(curves.areas, variance, np.inf), curves.most_size)
    estimate = Estimate(curves.areas, size, units=curves.rarer, farthest=np.inf)
    if sampling.clusters is not None:
        spread = _spread(*_by_unit(sampling, curves.influence))
        estimate = proportions.with_spread(curves.areas, spread, sampling.clusters, size)
    return _interval(estimate, curves.bias, level)


def of_average(sampling: Sampling, score: Score, level: float) -> Interval[Values]:
    assert score.rate is not None
    counted = sampling.scores
    curve_weights: Values
    if score.average == "micro":
        pooled = counted.histograms.pooled_steps(counted.foreground)
        curves = _measure(sampling, score.rate, pooled)
        weights, curve_weights = counted.foreground * 1.0, np.ones(1)
    else:
        curves = _measure(sampling, score.rate, counted.histograms.steps)
        by_support = score.average == "weighted"
        weights = score.rate.class_weights(counted, by_support=by_support)
        curve_weights = weights
    value = counted.value(score)
    classes, truth, _ = counted.histograms.by_class.coordinates
    influence = curves.influence * weights[classes]
    if score.average == "weighted":  # one more positive also gives its class more weight
        excess = np.nan_to_num(curves.areas - value) * (weights > 0)
        influence += truth * excess[classes] / counted.outcomes.positives[weights > 0].sum()

    samples = min(float(curves.rarer[curve_weights > 0].sum()), sampling.sample_count)
    sampling = sampling.over_inputs()
    units = sampling.units
    if units is not None and units.has(["curves"]):
        moves, positives = _by_unit(sampling, influence)
        spread = _spread(moves.sum(1), positives @ (weights > 0))
        estimate = proportions.with_spread(value, spread, units)
    else:
        variance = _most_variance(sampling, score.rate, _variances(sampling, influence))
        estimate = Estimate(value, size_for(value, variance, samples), units=samples)
    return _interval(estimate, np.nan_to_num(curves.bias) @ curve_weights, level)


def _most_variance(sampling: Sampling, rate: Rate, variances: Values) -> Values:
    """A sample is in every class's curve, and histograms cannot tell how its scores go together.

    So they are taken to go together fully. Only the positives of different classes are known to be
    different samples, and only if each sample has one class.
    """
    of_negatives, of_positives = variances.T
    variance: Values = np.sqrt(of_negatives + of_positives).sum() ** 2
    if sampling.result.spec.task.is_square:
        together = np.sqrt(of_negatives).sum()
        if rate.area is histograms.average_precision:
            together = min(together, np.sqrt(_CLASSES_NEAR_THE_TOP * of_negatives.sum()))
        variance = np.minimum(variance, (np.sqrt(of_positives.sum()) + together) ** 2)
    return variance
