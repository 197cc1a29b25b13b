"""Numba loops. Each does what a NumPy function does, and knows no counting rule.

They start no threads, so they are safe in forked loaders and do not vie with the model.
"""

import numba
import numpy as np

from cmdl.tables.arrays import Indices, Values

_BLOCK = 32  # labels that are compared at once, in search of a run
_MAGNITUDE = 0x7FFFFFFF  # the bits of a float32 without its sign
_INFINITY = 0x7F800000  # any greater magnitude is a NaN


@numba.njit(nogil=True, cache=True)
def add_pairs(table: Indices, truth: Values, pred: Values, extra: int, step: int) -> int:
    """See `pairs.add_pairs`."""
    strays = 0
    for start in range(0, len(truth), _BLOCK):
        truths = truth[start : start + _BLOCK]
        preds = pred[start : start + _BLOCK]
        if _is_constant(truths) and _is_constant(preds):
            strays += _add_pair(table, truths[0], preds[0], extra, step * len(truths))
            continue
        for at in range(len(truths)):
            strays += _add_pair(table, truths[at], preds[at], extra, step)
    return strays


@numba.njit(inline="always")
def _is_constant(labels: Values) -> bool:
    if labels[0] != labels[-1]:
        return False
    differs = False
    for at in range(len(labels)):  # without an early exit, this takes a few vector instructions
        differs |= labels[at] != labels[0]
    return not differs


@numba.njit(inline="always")
def _add_pair(table: Indices, true: int, predicted: int, extra: int, amount: int) -> bool:
    classes = np.uint64(table.shape[1] - 1)
    row = min(np.uint64(np.int64(true)), classes)  # a negative label turns huge
    column = min(np.uint64(np.int64(predicted)), classes)
    table[row, column] += amount
    return np.int64(true) != extra if row == classes else column == classes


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
