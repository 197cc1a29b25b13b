"""Scores straight from their definitions, for tests that must run without scikit-learn.

`tests/adapters/test_cases.py` checks each against scikit-learn.
"""

import numpy as np


def expit(logits):
    return 1 / (1 + np.exp(-logits))


def softmax(logits):
    odds = np.exp(logits - logits.max(-1, keepdims=True))
    return odds / odds.sum(-1, keepdims=True)


def counts(truth, pred, classes, weights=None):
    table = np.zeros((classes, classes), np.int64 if weights is None else np.float64)
    cells = np.ravel(truth).astype(int), np.ravel(pred).astype(int)
    np.add.at(table, cells, 1 if weights is None else weights)
    return table


def label_counts(truth, pred, weights=None):
    return np.array([counts(*label, 2, weights) for label in zip(truth.T, pred.T, strict=True)])


def top_k_accuracy(truth, scores, k, weights=None):
    highest = np.argsort(-scores, axis=1)[:, :k]
    return np.average((highest == truth[:, None]).any(1), weights=weights)


def roc_auc(truth, scores, weights=None):
    """How often a positive outscores a negative, in the mean over the columns. It knows no ties."""
    weights = np.ones(len(truth)) if weights is None else weights
    areas = []
    for is_positive, column in zip(truth.T.astype(bool), scores.T, strict=True):
        wins = column[is_positive, None] > column[~is_positive]
        areas.append(np.average(wins, weights=weights[is_positive, None] * weights[~is_positive]))
    return np.mean(areas)


def average_precision(truth, scores, weights):
    """The mean precision at each positive, in the mean over the columns. It knows no ties."""
    means = []
    for is_positive, column in zip(truth.T, scores.T, strict=True):
        order = np.argsort(-column)
        hits = (weights * is_positive)[order]
        means.append(np.average(hits.cumsum() / weights[order].cumsum(), weights=hits))
    return np.mean(means)


def dice_by_input(truth, pred, classes):
    tables = np.array([counts(*sides, classes) for sides in zip(truth, pred, strict=True)])
    with np.errstate(invalid="ignore"):
        return 2 * tables.diagonal(axis1=1, axis2=2) / (tables.sum(1) + tables.sum(2))
