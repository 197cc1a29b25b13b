"""The textbook paired tests whose power cmdl's must match. Each gives a two-sided p."""

import numpy as np
from scipy import stats
from sklearn.metrics import average_precision_score


def mcnemar(was_right, is_right):
    gained, lost = (is_right & ~was_right).sum(), (was_right & ~is_right).sum()
    if not gained + lost:
        return 1.0
    return stats.binomtest(gained, gained + lost).pvalue


def paired_t(first, second):
    return stats.ttest_rel(second, first).pvalue


def _two_sided(difference, variance, freedom):
    return 2 * stats.t.sf(abs(difference) / np.sqrt(variance), freedom)


def delong(truth, first, second):
    beats = [scores[truth][:, None] > scores[~truth] for scores in (first, second)]
    change = beats[1].astype(float) - beats[0]
    variance = sum(change.mean(axis).var(ddof=1) / change.shape[1 - axis] for axis in (0, 1))
    return _two_sided(change.mean(), variance, np.inf)


def jackknife(difference, size, groups):
    """`difference` takes a mask of the samples to use."""
    group_of_sample = np.arange(size) % groups
    replicates = np.array([difference(group_of_sample != group) for group in range(groups)])
    return _two_sided(difference(np.ones(size, bool)), replicates.var() * (groups - 1), groups - 1)


def average_precision(truth, first, second):
    orders = [np.argsort(-scores) for scores in (first, second)]

    def area(order, chosen):
        hits = truth[order][chosen[order]]
        return (hits.cumsum() / np.arange(1, len(hits) + 1))[hits].mean()

    everything = np.ones(len(truth), bool)
    assert np.isclose(area(orders[0], everything), average_precision_score(truth, first))
    return jackknife(lambda rows: area(orders[1], rows) - area(orders[0], rows), len(truth), 40)


def micro_f1(truth, first, second):
    def f1(predicted, rows):
        return 2 * (truth & predicted)[rows].sum() / (truth[rows].sum() + predicted[rows].sum())

    return jackknife(lambda rows: f1(second, rows) - f1(first, rows), len(truth), len(truth))


def macro_f1(truth, first, second):
    def f1(predicted, rows):
        hits = np.bincount(truth[rows], (truth == predicted)[rows])
        return np.mean(2 * hits / (np.bincount(truth[rows]) + np.bincount(predicted[rows])))

    return jackknife(lambda rows: f1(second, rows) - f1(first, rows), len(truth), 100)


def weighted_accuracy(was_right, is_right, weights):
    change = is_right.astype(float) - was_right
    difference = np.average(change, weights=weights)
    variance = ((weights * (change - difference)) ** 2).sum() / weights.sum() ** 2
    return _two_sided(difference, variance, len(weights) - 1)


def seeds_and_samples(was_right, is_right):
    """Welch's variance between seeds, plus what the seeds share of the test set's variance."""
    seeds, size = was_right.shape
    between = [side.mean(1).var(ddof=1) / seeds for side in (was_right, is_right)]
    of_test_set = (is_right.mean(0) - was_right.mean(0)).var(ddof=1) / size
    residual = sum(
        (side - side.mean(1, keepdims=True)).var(0, ddof=1).mean() / (seeds * size)
        for side in (was_right, is_right)
    )
    shared = max(of_test_set - residual, 0)
    variance = sum(between) + shared
    instability = sum(each**2 for each in between) / (seeds - 1) + shared**2 / (size - 1)
    return _two_sided(is_right.mean() - was_right.mean(), variance, variance**2 / instability)


def nadeau_bengio(differences, folds):
    count = len(differences)
    variance = np.var(differences, ddof=1) * (1 / count + 1 / (folds - 1))
    return _two_sided(np.mean(differences), variance, count - 1)
