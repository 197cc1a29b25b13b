"""What each of Keras's backends supplies."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from importlib import import_module

import keras

from cmdl.counting.layout import Batch
from cmdl.tables.result import Result
from cmdl_keras.counters import Counter
from cmdl_keras.loops import Loop
from cmdl_keras.order import Order
from cmdl_keras.reading import Reading
from cmdl_keras.tap import Tap


class Backend(ABC):
    """One pass's view of the devices and processes. The defaults suit a single process."""

    tap_type: type[Tap]

    def __init__(self, model: keras.Model, loop: Loop) -> None:
        self.model = model
        self.loop = loop
        self.input_count = 0  # on all processes, as far as `places` has been asked

    @abstractmethod
    def make_counter(self, reading: Reading) -> Counter: ...

    def prepared(self, batch: Batch) -> Batch:
        """The batch as plain tensors."""
        return batch

    def order_of_shares(self) -> Order:
        """Whether `places` can put the inputs of all processes in the order of their data."""
        return Order.KEPT

    def places(self, row_counts: Sequence[int]) -> Sequence[Sequence[int]]:
        """Where the rows of this step's batches stand among those of all steps and processes."""
        starts, total = self._starts_in_step(row_counts)
        first = self.input_count
        self.input_count += total
        pairs = zip(starts, row_counts, strict=True)
        return [range(first + start, first + start + count) for start, count in pairs]

    def _starts_in_step(self, row_counts: Sequence[int]) -> tuple[Sequence[int], int]:
        """The first row of each local batch, and the step's rows on all processes."""
        starts = [sum(row_counts[:replica]) for replica in range(len(row_counts))]
        return starts, sum(row_counts)

    def sum_over_processes(self, own: Result) -> Result:
        """Where each process has counted only its own batches."""
        return own

    def on_any_process(self, condition: bool) -> bool:
        return condition


def backend_type() -> type[Backend]:
    return import_module(f"cmdl_keras.on_{keras.backend.backend()}.backend").BACKEND
