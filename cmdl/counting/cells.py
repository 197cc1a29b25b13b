"""A table held as its non-zero cells, so that memory follows the cells that occur."""

from collections.abc import Iterable
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray


class Cells(NamedTuple):
    """Never changed once made, so matrices, runs and reports can share one."""

    keys: NDArray[np.int64]  # flat positions, ascending
    values: NDArray[Any]  # int64 or float64; resampled tables stack theirs along a first axis

    @classmethod
    def from_dense(cls, table: NDArray[Any]) -> Self:
        flat = table.reshape(-1)
        keys = (flat != 0).nonzero()[0]
        return cls(keys, _widened(flat[keys]))

    @classmethod
    def gather(cls, keys: NDArray[Any], values: NDArray[Any] | None = None) -> Self:
        """Sum the values that share a key. Without values, each key counts once."""
        if values is None:
            return cls(*(part.astype(np.int64) for part in np.unique(keys, return_counts=True)))
        distinct, slots = np.unique(keys, return_inverse=True)
        sums = sum_by(slots, _widened(values), len(distinct))
        return cls(distinct[sums != 0].astype(np.int64), sums[sums != 0])

    @classmethod
    def total(cls, parts: Iterable[Self]) -> "Cells":
        filled = [part for part in parts if len(part.keys)]
        if len(filled) < 2:
            return filled[0] if filled else EMPTY
        return cls.gather(*map(np.concatenate, zip(*filled, strict=True)))

    def dense(self, size: int) -> NDArray[Any]:
        table = np.zeros((*self.values.shape[:-1], size), self.values.dtype)
        table[..., self.keys] = self.values
        return table

    def where(self, keep: NDArray[np.bool_]) -> "Cells":
        return Cells(self.keys[keep], self.values[..., keep])

    @property
    def weighted(self) -> bool:
        return self.values.dtype.kind == "f"


EMPTY = Cells(np.zeros(0, np.int64), np.zeros(0, np.int64))


def sum_by(groups: NDArray[Any], values: NDArray[Any], size: int) -> NDArray[Any]:
    """Sum the last axis of `values` into `size` groups. Integers stay exact."""
    if values.ndim == 1:
        sums = np.zeros(size, values.dtype)
        np.add.at(sums, groups, values)
        return sums
    from scipy.sparse import csr_array

    members = np.arange(len(groups))
    ones = np.ones(len(groups), values.dtype)
    return (csr_array((ones, (groups, members)), shape=(size, len(groups))) @ values.T).T


def joined(parts: list[NDArray[Any]]) -> NDArray[Any]:
    """Like `np.concatenate`, but a single part is not copied."""
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _widened(values: NDArray[Any]) -> NDArray[Any]:
    return values.astype(np.float64 if values.dtype.kind == "f" else np.int64, copy=False)
