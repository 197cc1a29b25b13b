"""The operations on the host, where looking at the values first often saves a pass."""

import math
from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from cmdl.counting.ops import Array, Ops

# NumPy reduces a row with vector instructions only from this width up.
_WIDE_ROW = 64
# Below this many values the fixed cost of a call outweighs the pass over the data.
_FEW = 4096
_CACHE_VALUES = 2**17


class NumpyOps(Ops):
    xp = np

    def integer(self, x: Array) -> Array:
        if x.dtype.kind != "f":
            return x.astype(np.int64, copy=False)
        with self.quiet():
            return x.astype(np.int64)

    def real(self, x: Array) -> Array:
        return x if x.dtype == np.float64 else x.astype(np.float32, copy=False)

    def constant(self, values: Any, like: Array) -> Array:
        return np.asarray(values, like.dtype)

    def pick(self, rows: Array, columns: Array) -> Array:
        return rows[np.arange(len(rows)), columns]

    def weights(self, x: Array) -> Array:
        return x.astype(np.float64, copy=False)

    def quiet(self) -> AbstractContextManager[Any]:
        return np.errstate(all="ignore")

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
        if scores.dtype == np.float16:
            scores = self.real(scores)
        in_rows = scores.strides[axis] <= 2 * scores.itemsize and classes >= _WIDE_ROW
        if not (in_rows or scores.size <= _FEW):
            return np.concatenate([_top_of_planes(block) for block in _planes(scores, axis)])
        rows = self.rows(scores, axis, classes)
        best = rows.argmax(1)
        # argmax stops at a NaN, so the winners alone tell whether there is one.
        winners = rows if rows.size <= _FEW else self.pick(rows, best)
        if winners.size and math.isnan(winners.item(winners.argmax())):
            best[np.isnan(self.pick(rows, best))] = classes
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
        unsigned = labels.view(np.uint64)  # a negative label turns huge: one test covers both ends
        if not labels.size or unsigned.item(unsigned.argmax()) < classes:
            return labels
        return self.mark(labels, unsigned >= classes, code)

    def count_before(self, mask: Array, ends: Array) -> Array:
        if (mask.argmax(1) >= ends).all():
            return 0
        return super().count_before(mask, ends)

    def cell(self, row: Array, column: Array, shape: tuple[int, ...]) -> Array:
        cells = row * shape[-1]
        cells += column
        return cells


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
