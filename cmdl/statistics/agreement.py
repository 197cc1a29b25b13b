"""Agreement between truth and prediction beyond chance. Unanswered is a class of its own."""

import numpy as np

from cmdl.statistics.totals import Totals
from cmdl.tables.arrays import Values, divide


def kappa(totals: Totals, power: int) -> Values:
    """Disagreement is the distance between two classes, to this power."""
    size = totals.spec.size
    farthest = max(size - 1, 1)
    rows, columns = totals.result.matrix.coordinates
    distance = np.where(columns == size, farthest, abs(rows - columns)).astype(np.float64)
    disagreement = np.where(distance > 0, distance**power, 0)
    observed = divide(totals.result.matrix.values @ disagreement, totals.total)

    truth, predicted, unanswered = _shares(totals)
    by_chance = (truth * _mean_distance(predicted, power)).sum(-1) + unanswered * farthest**power
    return 1 - divide(observed, by_chance)


def _mean_distance(shares: Values, power: int) -> Values:
    """From each class to a class drawn by these shares, without a classes × classes table."""
    positions = np.arange(shares.shape[-1], dtype=np.float64)
    whole = shares.sum(-1, keepdims=True)
    distance: Values
    if power == 0:
        distance = whole - shares
        return distance
    moments = shares * positions
    moment = moments.sum(-1, keepdims=True)
    if power == 1:
        distance = positions * (2 * shares.cumsum(-1) - whole) + moment - 2 * moments.cumsum(-1)
        return distance
    squares = (positions - np.nan_to_num(divide(moment, whole))) ** 2
    distance = whole * squares + (shares * squares).sum(-1, keepdims=True)
    return distance


def mcc(totals: Totals) -> Values:
    truth, predicted, unanswered = _shares(totals)
    accuracy = divide(totals.summary.right, totals.total)
    covariance = accuracy - (truth * predicted).sum(-1)
    truth_variance = (truth * (1 - truth)).sum(-1)
    predicted_variance = (predicted * (1 - predicted)).sum(-1) + unanswered * (1 - unanswered)
    scale = np.sqrt(np.fmax(truth_variance * predicted_variance, 0))
    return np.clip(divide(covariance, scale), -1, 1)


def _shares(totals: Totals) -> tuple[Values, Values, Values]:
    """Each class's share of the truth and of the predictions, and the unanswered share."""
    outcomes = totals.outcomes
    total = totals.total[..., None]
    unanswered = divide(totals.summary.unanswered.sum(-1), totals.total)
    return divide(outcomes.positives, total), divide(outcomes.tp + outcomes.fp, total), unanswered
