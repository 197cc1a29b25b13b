"""Adding pairs of labels to a table in NumPy. `fast.loops` has the same as a compiled loop."""

import numpy as np

from cmdl.counting.numpy_ops import NUMPY
from cmdl.tables.arrays import Indices, Mask, Values

_BLOCK = 2**15  # labels whose working arrays stay in the cache
_SAMPLED = 2**10  # labels that show whether there are long runs
_SHORTEST_MEAN_RUN = 6


def add_each(table: Indices, truth: Values, pred: Values, extra: int, step: int) -> int:
    """Add `step` to the cell of each pair of labels.

    Labels that have no row or column of their own go to the last. Returns a count that is zero
    only if the true label of all such pairs is `extra`, which is itself no class.
    """
    blocks = (slice(start, start + _BLOCK) for start in range(0, len(truth), _BLOCK))
    return sum(_add(table, truth[block], pred[block], extra, step) for block in blocks)


def add_runs(table: Indices, truth: Values, pred: Values, extra: int, step: int) -> int:
    """`add_each` for smooth masks, which go a run of equal pairs at a time."""
    starts = _starts_a_run(truth, pred).nonzero()[0]
    ends = np.append(starts[1:], len(truth))
    return _add(table, truth[starts], pred[starts], extra, (ends - starts) * step)


def has_long_runs(truth: Values, pred: Values) -> bool:
    middle = slice(len(truth) // 2, len(truth) // 2 + _SAMPLED)
    runs = np.count_nonzero(_starts_a_run(truth[middle], pred[middle]))
    return bool(runs * _SHORTEST_MEAN_RUN <= _SAMPLED)


def _starts_a_run(truth: Values, pred: Values) -> Mask:
    changes = np.empty(len(truth), bool)
    changes[0] = True
    np.not_equal(truth[1:], truth[:-1], out=changes[1:])
    changes[1:] |= pred[1:] != pred[:-1]
    return changes


def _add(table: Indices, truth: Values, pred: Values, extra: int, amounts: Indices | int) -> int:
    classes = len(table) - 1
    true_labels, predicted_labels = NUMPY.integer(truth), NUMPY.integer(pred)
    rows = NUMPY.bound(true_labels, classes, classes)
    columns = NUMPY.bound(predicted_labels, classes, classes)
    cells = rows * table.shape[1]
    cells += columns
    np.add.at(table.reshape(-1), cells, amounts)
    if rows is true_labels and columns is predicted_labels:  # all are classes
        return 0
    has_no_row = rows == classes
    is_stray = (has_no_row & (true_labels != extra)) | (~has_no_row & (columns == classes))
    return int(np.count_nonzero(is_stray))
