"""Where small batches wait to be counted together, as a call costs more than its counting."""

from collections.abc import Callable, Sequence

from cmdl.counting.layout import Batch
from cmdl.counting.ops import Array
from cmdl.tables.inputs import Inputs

_MOST_BATCHES = 256


class BatchQueue:
    """Batches that differ in nothing but the length of their first axis.

    Args:
        join: Puts arrays end to end, such as `np.concatenate` or `torch.cat`.
        capacity: How many values may wait.
    """

    def __init__(self, join: Callable[[Sequence[Array]], Array], capacity: int) -> None:
        self._join = join
        self._capacity = capacity
        self._room = capacity
        self._batches: list[Sequence[Array | None]] = []
        self._inputs: list[Inputs] = []

    def __len__(self) -> int:
        return len(self._batches)

    def put(self, parts: Sequence[Array | None], values: int, inputs: Inputs | None = None) -> bool:
        """Add the leading parts of a `Batch`, and say whether the queue is now full.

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
        parts = [self._joined(arrays) for arrays in zip(*batches, strict=True)]
        return Batch(*parts), Inputs.join(inputs) if inputs else None

    def _joined(self, arrays: Sequence[Array | None]) -> Array | None:
        if arrays[0] is None or len(arrays) == 1:
            return arrays[0]
        return self._join(arrays)
