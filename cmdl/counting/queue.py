"""Where small batches wait to be counted together, as a call costs more than its counting."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from cmdl.counting.layout import Batch
from cmdl.counting.ops import Array
from cmdl.tables.arrays import Values
from cmdl.tables.inputs import Inputs

Join: TypeAlias = Callable[[Sequence[Array]], Array]

# In values. With more, the allocator gives the memory back, and must fault it in again.
HOST_CAPACITY = 2**17
_MOST_BATCHES = 256


class BatchQueue:
    """Batches that differ in nothing but the length of their first axis.

    Args:
        joins: For each part of a `Batch`, what puts its copies end to end, such as `torch.cat`.
        capacity: How many values may wait.
    """

    def __init__(self, joins: Sequence[Join] = (), capacity: int = HOST_CAPACITY) -> None:
        self._joins = joins
        self._capacity = capacity
        self._room = capacity
        self._batches: list[Sequence[Array | None]] = []
        self._inputs: list[Inputs] = []

    def __len__(self) -> int:
        return len(self._batches)

    def put(self, parts: Sequence[Array | None], values: int, inputs: Inputs | None = None) -> bool:
        """Add the parts of a `Batch`, and say whether the queue is now full.

        The parts must be copies, since the caller may write over its arrays.
        """
        self._batches.append(parts)
        if inputs is not None:
            self._inputs.append(inputs)
        self._room -= values
        return self._room <= 0 or len(self._batches) >= _MOST_BATCHES

    def take(self) -> tuple[Batch, Inputs | None]:
        """Empty the queue into one batch, with its inputs if they were given."""
        batches, inputs = self._batches, self._inputs
        self._batches, self._inputs, self._room = [], [], self._capacity
        by_part = zip(self._joins, zip(*batches, strict=True), strict=True)
        parts = [None if copies[0] is None else join(copies) for join, copies in by_part]
        return Batch(*parts), Inputs.join(inputs) if inputs else None


def join_of_bytes(dtype: np.dtype, row_shape: Sequence[int]) -> Join:
    """For copies made by `tobytes`, which take a third of the time of arrays to make and join."""

    def join(copies: Sequence[bytes]) -> Values:
        return np.frombuffer(bytearray().join(copies), dtype).reshape(-1, *row_shape)

    return join
