"""Numba loops. Each does what a NumPy function does, and knows no counting rule.

They start no threads, so they are safe in forked loaders and do not vie with the model.
"""

import numba
import numpy as np

from cmdl.tables.arrays import Indices, Mask, Values

_BLOCK = 4096
_SAMPLED = 128  # labels at the start of a block, which show whether it has long runs
_SHORTEST_MEAN_RUN = 4
_MAGNITUDE = 0x7FFFFFFF  # the bits of a float32 without its sign
_INFINITY = 0x7F800000  # any greater magnitude is a NaN


@numba.njit(nogil=True, cache=True)
def add_pairs(table: Indices, truth: Values, pred: Values, extra: int, step: int) -> int:
    """See `pair_adding.add_pairs`. Each block goes run by run or label by label, as suits it."""
    ends_run = np.empty(_BLOCK, np.bool_)
    strays = 0
    for start in range(0, len(truth), _BLOCK):
        truths = truth[start : start + _BLOCK]
        preds = pred[start : start + _BLOCK]
        _mark_ends_of_runs(truths[:_SAMPLED], preds[:_SAMPLED], ends_run)
        if ends_run[:_SAMPLED].sum() * _SHORTEST_MEAN_RUN > _SAMPLED:
            strays += _add_each(table, truths, preds, extra, step)
        else:
            ends_run[len(truths) :] = False
            _mark_ends_of_runs(truths, preds, ends_run)
            strays += _add_runs(table, truths, preds, ends_run, extra, step)
    return strays


@numba.njit(cache=True)
def _mark_ends_of_runs(truth: Values, pred: Values, ends_run: Mask) -> None:
    """Without a branch, this takes a few vector instructions."""
    next_truth, next_pred = truth[1:], pred[1:]
    for at in range(len(next_truth)):
        ends_run[at] = (truth[at] != next_truth[at]) | (pred[at] != next_pred[at])
    ends_run[len(next_truth)] = True


@numba.njit(cache=True)
def _add_each(table: Indices, truth: Values, pred: Values, extra: int, step: int) -> int:
    strays = 0
    for at in range(len(truth)):
        strays += _add_pair(table, truth[at], pred[at], extra, step)
    return strays


@numba.njit(cache=True)
def _add_runs(
    table: Indices, truth: Values, pred: Values, ends_run: Mask, extra: int, step: int
) -> int:
    eight_marks_each = ends_run.view(np.uint64)
    strays = 0
    previous_end = -1
    for word in range(len(eight_marks_each)):
        if eight_marks_each[word] == 0:
            continue
        for at in range(8 * word, 8 * word + 8):
            if ends_run[at]:
                strays += _add_pair(table, truth[at], pred[at], extra, step * (at - previous_end))
                previous_end = at
    return strays


@numba.njit(cache=True)
def _add_pair(table: Indices, true: int, predicted: int, extra: int, amount: int) -> bool:
    classes = np.uint64(table.shape[1] - 1)
    row = np.uint64(np.int64(true))  # a negative label turns huge
    column = np.uint64(np.int64(predicted))
    if row < classes and column < classes:
        table[row, column] += amount
        return False
    table[min(row, classes), min(column, classes)] += amount
    return bool(row < classes or np.int64(true) != extra)


@numba.njit(nogil=True, cache=True)
def first_highest(bits: Values) -> Indices:
    """See `argmax.first_highest`. Takes rows of float32, viewed as int32.

    Comparing floats mispredicts branches. So each score becomes an integer of the same order,
    with its class counted down in the low half, and the row's largest key has the answer.
    """
    samples, classes = bits.shape
    best = np.empty(samples, np.int64)
    for sample in range(samples):
        largest_key = np.iinfo(np.int64).min
        for column in range(classes):
            magnitude = bits[sample, column] & _MAGNITUDE
            is_negative = (bits[sample, column] < 0) & (magnitude <= _INFINITY)
            ordered = -magnitude if is_negative else magnitude
            largest_key = max(largest_key, (ordered << 32) | (classes - column))
        has_nan = (largest_key >> 32) > _INFINITY
        best[sample] = classes if has_nan else classes - (largest_key & _MAGNITUDE)
    return best
