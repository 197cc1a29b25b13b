"""Whether batches that come without a loader are known to be in the order of their data set."""

from typing import Any, NamedTuple

import numpy as np


class _Extent(NamedTuple):
    """Where a batch lies in memory, or in a frame. `end` is where its next row would start."""

    owner: int
    start: int
    end: int


class Trail:
    """Follows the true labels from batch to batch.

    Slices of one array, one after another, are in that array's order. Any other batches may have
    been shuffled out of sight.
    """

    def __init__(self) -> None:
        self.has_begun = False
        self._latest: _Extent | None = None

    def continues_with(self, truth: object) -> bool:
        """Whether these labels are the first, or the rows right after all that came before."""
        if not self.has_begun:
            return True
        extent = _extent_of(truth)
        if self._latest is None or extent is None:
            return False
        return (extent.owner, extent.start) == (self._latest.owner, self._latest.end)

    def follow(self, truth: object) -> None:
        """Move on to a batch that continues the trail."""
        self.has_begun, self._latest = True, _extent_of(truth)

    def mark_broken(self) -> None:
        """No later batch can be known to be in order."""
        self.has_begun, self._latest = True, None


def _extent_of(values: Any) -> _Extent | None:
    if hasattr(values, "iloc"):  # pandas, whose index is sliced along with a column of any type
        if getattr(values.index, "step", None) == 1:
            return _Extent(0, values.index.start, values.index.stop)
        values = values.index.values
    if isinstance(values, np.ndarray) and values.ndim and values.strides[0] > 0:
        start = values.__array_interface__["data"][0]
        whole = values if values.base is None else values.base
        owner = _storage_of(whole) if _is_tensor(whole) else id(whole)
        return _Extent(owner, start, start + len(values) * values.strides[0])
    if _is_tensor(values) and values.ndim:
        start, row_bytes = values.data_ptr(), values.stride(0) * values.itemsize
        return _Extent(_storage_of(values), start, start + len(values) * row_bytes)
    return None


def _is_tensor(values: Any) -> bool:
    """A plain torch tensor with memory of its own, which those of XLA lack."""
    kind = type(values)
    if (kind.__module__, kind.__name__) != ("torch", "Tensor"):
        return False
    return bool(values.is_cpu or values.is_cuda) and str(values.layout) == "torch.strided"


def _storage_of(tensor: Any) -> int:
    return int(tensor.untyped_storage().data_ptr())
