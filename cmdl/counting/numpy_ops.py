"""The operations on the host, where looking at the values first often saves a pass."""

from contextlib import AbstractContextManager
from functools import lru_cache

import numpy as np

from cmdl.counting import argmax
from cmdl.counting.ops import Array, Ops
from cmdl.tables.arrays import Values

_WIDE_ROW = 56  # from here, a reduction pays for its cost per row
_FEW_VALUES = 4096
_FEWEST_AS_BYTES = 2**14
_MOST_CACHED_STARTS = 2**16
_INT64 = np.dtype(np.int64)
_UINT64 = np.dtype(np.uint64)


class NumpyOps(Ops):
    xp = np

    def dtype(self, x: Array) -> str:
        return _name_of(x.dtype)

    def integer(self, x: Array) -> Array:
        if x.dtype is _INT64:
            return x
        if x.dtype.kind != "f":
            return x.astype(np.int64)
        with self.quiet():
            return x.astype(np.int64)

    def real(self, x: Array) -> Array:
        return x if x.dtype == np.float64 else x.astype(np.float32, copy=False)

    def constant(self, values: Values, like: Array) -> Array:
        return np.asarray(values, like.dtype)

    def pick(self, rows: Array, columns: Array) -> Array:
        return argmax.pick(rows, columns)

    def top(self, scores: Array, axis: int, classes: int) -> Array:
        if scores.itemsize == 2:  # NumPy compares half precision slowly
            scores = self.real(scores)
        return argmax.first_highest(scores, axis)

    def weights(self, x: Array) -> Array:
        return x.astype(np.float64, copy=False)

    def quiet(self) -> AbstractContextManager[object]:
        return np.errstate(all="ignore")

    def flat(self, x: Array) -> Array:
        return x if x.ndim == 1 else x.reshape(-1)

    def rows(self, x: Array, axis: int, width: int) -> Array:
        if axis == x.ndim - 1:
            return x.reshape(-1, width)
        return super().rows(x, axis, width)

    def sum_at(self, positions: Array, amounts: Array | None, size: int) -> Array:
        table = np.zeros(size, np.int64 if amounts is None else amounts.dtype)
        np.add.at(table, positions, 1 if amounts is None else amounts)  # quicker than bincount
        return table

    def clip(self, x: Array, low: float, high: float) -> Array:
        return x.clip(low, high)

    def max(self, x: Array) -> Array:
        if x.shape[-1] < _WIDE_ROW:
            return np.ascontiguousarray(x.T).max(0)
        return x.max(-1)

    def sum(self, x: Array) -> Array:
        return np.einsum("...i->...", x)  # quicker than `sum` on narrow rows

    def count(self, mask: Array) -> Array:
        narrowest = np.min_scalar_type(mask.shape[-1])
        ones = mask.view(np.uint8).astype(narrowest, copy=False)
        return self.sum(ones).astype(np.int64)

    def mark(self, codes: Array, mask: Array | None, code: int) -> Array:
        if mask is None or not np.count_nonzero(mask):
            return codes
        if codes.size <= _FEW_VALUES or codes.dtype.kind == "f":
            return np.where(mask, code, codes)
        return codes + mask * (code - codes)  # no branches for a scattered mask to mispredict

    def is_known_within(self, x: Array, low: float, high: float) -> bool:
        return x.size > 0 and low <= smallest(x) and largest(x) <= high

    def bound(self, labels: Array, classes: int, code: int) -> Array:
        unsigned = labels.view(_UINT64)  # a negative label turns huge: one test covers both ends
        if not labels.size or largest(unsigned) < classes:
            return labels
        return self.mark(labels, unsigned >= classes, code)

    def count_before(self, mask: Array, ends: Array) -> Array:
        if (mask.argmax(1) >= ends).all():
            return 0
        return super().count_before(mask, ends)

    def cell(self, row: Array, column: Array, shape: tuple[int, ...]) -> Array:
        if row.size >= _FEWEST_AS_BYTES and len(shape) == 2 and shape[0] * shape[1] <= 256:
            row, column = row.astype(np.uint8), column.astype(np.uint8)  # see `RunningTable`
        cells = row * shape[-1]
        cells += column
        return cells

    def take_turns(self, cells: Array, first: Array, copies: int, size: int) -> Array:
        width = cells.shape[1]
        if cells.size > _MOST_CACHED_STARTS:
            return super().take_turns(cells, first, copies, size)
        starts = _table_starts(copies * width, size)[first % copies * width :]
        return cells + starts[: cells.size].reshape(cells.shape)


@lru_cache
def _name_of(dtype: np.dtype) -> str:
    """NumPy works it out in Python each time."""
    return dtype.name


@lru_cache(maxsize=8)
def _table_starts(tables: int, size: int) -> Values:
    """Where each table starts, over and over. Adding these is quicker than broadcasting."""
    return np.arange(tables + _MOST_CACHED_STARTS) % tables * size


def largest(values: Values) -> float:
    """Like `max`, at a third of its fixed cost. It is NaN if any value is."""
    return values.item(values.argmax())


def smallest(values: Values) -> float:
    return values.item(values.argmin())


NUMPY = NumpyOps()
