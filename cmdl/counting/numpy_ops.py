"""The operations on the host, where looking at the values first often saves a pass."""

import math
from contextlib import AbstractContextManager
from functools import lru_cache
from typing import Any

import numpy as np

from cmdl.counting.argmax import FEW, ArgmaxOps
from cmdl.counting.ops import Array

_WIDE_ROW = 56  # from here, a reduction pays for its cost per row
_MANY = 2**14
_INT64, _UINT64 = np.dtype(np.int64), np.dtype(np.uint64)


class NumpyOps(ArgmaxOps):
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

    def mark(self, codes: Array, mask: Array | None, code: int) -> Array:
        if mask is None or not np.count_nonzero(mask):
            return codes
        if codes.size <= FEW:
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
            cells, column = row.astype(np.uint8) * shape[-1], column.astype(np.uint8)
        else:
            cells = row * _scalar(shape[-1])
        cells += column
        return cells


@lru_cache
def _scalar(value: int) -> Array:
    """Converting a Python integer takes as long as multiplying a small batch by it."""
    return np.array(value)


NUMPY = NumpyOps()
