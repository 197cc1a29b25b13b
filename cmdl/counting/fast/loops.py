"""Numba loops. Each does what a NumPy function does, and knows no counting rule.

They start no threads, so they are safe in forked loaders and do not vie with the model.
"""

import numba
import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from cmdl.tables.arrays import Indices, Values

_WORD = 64  # labels, each with one bit that says whether a run of equal pairs ends there
_BLOCK = 256 * _WORD
_MOST_RUNS_IN_A_WORD = 40  # with more, it is quicker to go label by label
_ONE = np.uint64(1)
_MAGNITUDE = 0x7FFFFFFF  # the bits of a float32 without its sign
_INFINITY = 0x7F800000  # any greater magnitude is a NaN


@numba.njit(nogil=True, cache=True)
def add_pairs(table: Indices, truth: Values, pred: Values, extra: int, step: int) -> int:
    """See `pair_adding.add_each`. Each block goes run by run or label by label, as suits it."""
    strays = 0
    for start in range(0, len(truth), _BLOCK):
        truths = truth[start : start + _BLOCK]
        preds = pred[start : start + _BLOCK]
        if len(truths) > _WORD and _ones(_ends_of_runs(truths, preds, 0)) <= _MOST_RUNS_IN_A_WORD:
            strays += _add_runs(table, truths, preds, extra, step)
        else:
            strays += _add_each(table, truths, preds, extra, step)
    return strays


@numba.njit(inline="always")
def _ends_of_runs(truth: Values, pred: Values, start: int) -> np.uint64:
    """The word from `start`, which needs one more label after it. It takes no branch."""
    word = np.uint64(0)
    for bit in range(_WORD):
        at = np.uint64(start + bit)  # Numba checks a signed index for being negative
        ends_run = (truth[at] != truth[at + _ONE]) | (pred[at] != pred[at + _ONE])
        word |= np.uint64(ends_run) << np.uint64(bit)
    return word


@numba.njit(cache=True)
def _ones(word: np.uint64) -> int:
    count = 0
    while word:
        word &= word - _ONE
        count += 1
    return count


@numba.njit(cache=True)
def _add_each(table: Indices, truth: Values, pred: Values, extra: int, step: int) -> int:
    strays = 0
    for at in range(len(truth)):
        strays += _add_pair(table, truth[at], pred[at], extra, step)
    return strays


@numba.njit(cache=True)
def _add_runs(table: Indices, truth: Values, pred: Values, extra: int, step: int) -> int:
    strays = 0
    done = 0
    in_words = (len(truth) - 1) // _WORD * _WORD
    next_word = _ends_of_runs(truth, pred, 0)
    for start in range(0, in_words, _WORD):
        word = next_word
        if start + _WORD < in_words:  # its labels arrive from memory while this word is added
            next_word = _ends_of_runs(truth, pred, start + _WORD)
        while word:
            end = start + trailing_zeros(np.int64(word)) + 1
            last = np.uint64(end - 1)
            strays += _add_pair(table, truth[last], pred[last], extra, step * (end - done))
            done = end
            word &= word - _ONE
    for at in range(in_words, len(truth)):  # the first of these also ends the open run
        strays += _add_pair(table, truth[at], pred[at], extra, step * (at + 1 - done))
        done = at + 1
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
