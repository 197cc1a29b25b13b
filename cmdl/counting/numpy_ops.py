"""The operations on the host, where looking at the values first often saves a pass."""

import math
from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from cmdl.counting.ops import Array, Ops

# argmax has a high cost per row, so it is the best way only for wide rows.
_WIDE_ROW = 56
# Below this many values the fixed cost of a call outweighs the pass over the data.
_FEW = 4096
_MANY = 2**14
_CACHE_VALUES = 2**17
_INT64, _UINT64 = np.dtype(np.int64), np.dtype(np.uint64)


class NumpyOps(Ops):
    xp = np

    def integer(self, x: Array) -> Array:
        if x.dtype is _INT64:
            return x
        if x.dtype.kind != "f":
            return x.astype(np.int64)
        with self.quiet():
            return x.astype(np.int64)

    def real(self, x: Array) -> Array:
        return x if x.dtype == np.float64 else x.astype(np.float32, copy=False)

    def constant(self, values: Any, like: Array) -> Array:
        return np.asarray(values, like.dtype)

    def pick(self, rows: Array, columns: Array) -> Array:
        if not rows.flags.c_contiguous:
            return rows[np.arange(len(rows)), columns]
        return rows.take(np.arange(0, rows.size, rows.shape[1]) + columns)

    def weights(self, x: Array) -> Array:
        return x.astype(np.float64, copy=False)

    def quiet(self) -> AbstractContextManager[Any]:
        return np.errstate(all="ignore")

    def flat(self, x: Array) -> Array:
        return x if x.ndim == 1 else x.reshape(-1)

    def rows(self, x: Array, axis: int, width: int) -> Array:
        return x.reshape(-1, width) if axis == x.ndim - 1 else super().rows(x, axis, width)

    def clip(self, x: Array, low: float, high: float) -> Array:
        return x.clip(low, high)

    def max(self, x: Array) -> Array:
        return np.ascontiguousarray(x.T).max(0) if x.shape[-1] < _WIDE_ROW else x.max(-1)

    def sum(self, x: Array) -> Array:
        return np.einsum("...i->...", x)

    def count(self, mask: Array) -> Array:
        narrow = np.min_scalar_type(mask.shape[-1])
        return self.sum(mask.view(np.uint8).astype(narrow, copy=False)).astype(np.int64)

    def top(self, scores: Array, axis: int, classes: int) -> Array:
        size = scores.size
        if scores.itemsize == 2:
            scores = self.real(scores)
        if size > _FEW and (classes < _WIDE_ROW or scores.strides[axis] > 16):
            return np.concatenate([_top_of_planes(block) for block in _planes(scores, axis)])
        rows = scores if axis == 1 == scores.ndim - 1 else self.rows(scores, axis, classes)
        if size <= 2 * _MANY and not _has_nan(rows):
            return rows.argmax(1)
        best = rows.argmax(1)
        winners = self.pick(rows, best)  # argmax stops at a NaN, so they alone tell
        if _has_nan(winners):
            best[np.isnan(winners)] = classes
        return best

    def mark(self, codes: Array, mask: Array | None, code: int) -> Array:
        if mask is None or not np.count_nonzero(mask):
            return codes
        if codes.size <= _FEW:
            return np.where(mask, code, codes)
        return codes + mask * (code - codes)  # no branches for a scattered mask to mispredict

    def outside(self, x: Array, low: float, high: float) -> Array | None:
        if x.size and low <= x.item(x.argmin()) and x.item(x.argmax()) <= high:
            return None
        return super().outside(x, low, high)

    def bound(self, labels: Array, classes: int, code: int) -> Array:
        unsigned = labels.view(_UINT64)  # a negative label turns huge: one test covers both ends
        if not labels.size or unsigned.item(unsigned.argmax()) < classes:
            return labels
        return self.mark(labels, unsigned >= classes, code)

    def count_before(self, mask: Array, ends: Array) -> Array:
        if (mask.argmax(1) >= ends).all():
            return 0
        return super().count_before(mask, ends)

    def cell(self, row: Array, column: Array, shape: tuple[int, ...]) -> Array:
        if row.size >= _MANY and math.prod(shape) <= 256:  # a tally counts bytes two at a time
            row, column = row.astype(np.uint8), column.astype(np.uint8)
        cells = row * shape[-1]
        cells += column
        return cells


def _has_nan(x: Array) -> bool:
    return x.size > 0 and math.isnan(x.item(x.argmax()))


def _planes(scores: Array, axis: int) -> Iterator[Array]:
    """Blocks of shape (classes, samples) that fit the cache, in sample order."""
    classes = scores.shape[axis]
    stacks = scores.reshape(math.prod(scores.shape[:axis]), classes, -1)
    samples, per_stack = max(_CACHE_VALUES // classes, 256), stacks.shape[2]
    if 2 * per_stack >= samples:
        for stack in stacks:
            for start in range(0, per_stack, samples):
                yield stack[:, start : start + samples]
    else:
        step = samples // per_stack
        for start in range(0, len(stacks), step):
            yield np.ascontiguousarray(stacks[start : start + step].swapaxes(0, 1))


def _top_of_planes(block: Array) -> Array:
    """An argmax from whole-plane passes. A NaN equals nothing, which leaves `classes`."""
    classes = len(block)
    planes = block.reshape(classes, -1)
    if planes.strides[1] != planes.itemsize:
        planes = planes.copy()
    countdown = np.arange(classes, 0, -1, dtype=np.min_scalar_type(classes))[:, None]
    holds_best = (planes == planes.max(0)).view(np.uint8)
    return (classes - (holds_best * countdown).max(0)).astype(np.int64)


NUMPY = NumpyOps()
