"""Each sample's first highest class on the host, or the number of classes for a NaN.

NumPy's argmax mispredicts a few branches in every row, so it is the best way only for wide rows.
Narrow rows, and images, are worked through a class at a time.
"""

import math
from collections.abc import Iterator

import numpy as np

from cmdl.counting import fast
from cmdl.tables.arrays import Indices, Values, joined

_FEW_VALUES = 4096  # below this, the fixed cost of more calls outweighs what they save
_SCANNED_VALUES = 2**14
_WIDE_ROW = 64
_LOOP_ROWS = range(8, 201)  # a narrower row does not fill a vector register
_CACHE_VALUES = 2**17


def first_highest(scores: Values, axis: int) -> Indices:
    classes = scores.shape[axis]
    if scores.size > _FEW_VALUES and _suits_the_loop(scores, axis):
        loops = fast.loops_for(scores.size)
        if loops is not None:
            return loops.first_highest(scores.reshape(-1, classes).view(np.int32))
    rows_are_strided = scores.strides[axis] > scores.itemsize
    if scores.size > _FEW_VALUES and (classes < _WIDE_ROW or rows_are_strided):
        return joined([_by_planes(block) for block in _planes(scores, axis)])
    if scores.ndim != 2 or axis != 1:
        scores = np.moveaxis(scores, axis, -1).reshape(-1, classes)
    return _by_rows(scores)


def _suits_the_loop(scores: Values, axis: int) -> bool:
    is_in_rows = axis == scores.ndim - 1 and scores.flags.c_contiguous
    return is_in_rows and scores.dtype == np.float32 and scores.shape[axis] in _LOOP_ROWS


def pick(rows: Values, columns: Indices) -> Values:
    """`rows[i, columns[i]]` for each i."""
    if not rows.flags.c_contiguous:
        return rows[np.arange(len(rows)), columns]
    row_starts = np.arange(0, rows.size, rows.shape[1])
    return rows.take(row_starts + columns)


def _by_rows(rows: Values) -> Indices:
    best = rows.argmax(1)
    # argmax stops at a NaN, so the winners alone tell of one. Few scores are quicker to scan whole.
    if _has_nan(rows if rows.size <= _SCANNED_VALUES else pick(rows, best)):
        best[np.isnan(pick(rows, best))] = rows.shape[1]
    return best


def _has_nan(values: Values) -> bool:
    return values.size > 0 and math.isnan(values.item(values.argmax()))


def _planes(scores: Values, axis: int) -> Iterator[Values]:
    """Blocks of shape (classes, samples) that fit the cache, in sample order."""
    classes = scores.shape[axis]
    images = scores.reshape(math.prod(scores.shape[:axis]), classes, -1)
    pixels = images.shape[2]
    block_samples = max(_CACHE_VALUES // classes, 256)
    if 2 * pixels >= block_samples:
        for image in images:
            for start in range(0, pixels, block_samples):
                yield image[:, start : start + block_samples]
    else:
        step = block_samples // pixels
        for start in range(0, len(images), step):
            block = np.ascontiguousarray(images[start : start + step].swapaxes(0, 1))
            yield block.reshape(classes, -1)


def _by_planes(planes: Values) -> Indices:
    """The earliest class with the top score has the highest countdown. A NaN equals no score."""
    classes = len(planes)
    if planes.strides[1] != planes.itemsize:
        planes = planes.copy()
    countdown = np.arange(classes, 0, -1, dtype=np.min_scalar_type(classes))[:, None]
    holds_top_score = planes == np.maximum.reduce(planes)
    highest_countdown = np.maximum.reduce(holds_top_score.view(np.uint8) * countdown)
    return (classes - highest_countdown).astype(np.int64)
