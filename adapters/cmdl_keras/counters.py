"""Counting the batches that a tap hands out, on the host or on the device where they lie."""

import math
from abc import ABC, abstractmethod
from collections import deque
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cmdl.counting import flat
from cmdl.counting.cells import Additions
from cmdl.counting.host import count_on_host
from cmdl.counting.layout import Batch, Layout, count_inputs, read_layout
from cmdl.counting.numpy_ops import NUMPY
from cmdl.counting.ops import Array
from cmdl.counting.queue import HOST_CAPACITY, BatchQueue
from cmdl.counting.tally import Tally
from cmdl.tables.arrays import Values, joined
from cmdl.tables.inputs import Inputs
from cmdl.tables.result import Result
from cmdl_keras.reading import Reading

_RUNNING = 2  # the newest steps are not waited for, so that the backend always has work
_STEPS_ON_HOST = 128
_STEPS_ON_DEVICE, _VALUES_ON_DEVICE = 64, 2**22  # how much may wait before it is fetched


class Counter(ABC):
    """This process's counts of one pass."""

    def __init__(self, reading: Reading) -> None:
        self.reading = reading

    @abstractmethod
    def add(self, batch: Batch, inputs: Inputs | None) -> None:
        """`inputs` describes the batch's rows, if they are followed. Their sizes are all 1."""

    @abstractmethod
    def read(self) -> Result:
        """The counts, with their faults not yet raised."""


class HostCounter(Counter):
    """For a backend on the CPU, whose tensors NumPy can view, and counts in less time."""

    def __init__(self, reading: Reading) -> None:
        super().__init__(reading)
        self._tally = Tally(reading.spec)
        self._running: deque[tuple[Batch, Inputs | None]] = deque()
        self._new_values = 0  # since steps were last taken up
        self._queue = BatchQueue([joined] * len(Batch._fields))
        self._form: object = None  # equal for batches that can be joined
        self._layout: Layout | None = None

    def add(self, batch: Batch, inputs: Inputs | None) -> None:
        """Steps are taken up many at a time, as between two steps the caches are cold."""
        self._running.append((batch, inputs))
        self._new_values += math.prod(batch.pred.shape)
        if 2 * self._new_values > HOST_CAPACITY or len(self._running) > _STEPS_ON_HOST:
            self._enqueue_all_but(_RUNNING)

    def read(self) -> Result:
        self._enqueue_all_but(0)
        self._count_queue()
        return self._tally.read()

    def _enqueue_all_but(self, newest: int) -> None:
        self._new_values = 0
        while len(self._running) > newest:
            self._enqueue(*self._running.popleft())

    def _enqueue(self, tensors: Batch, inputs: Inputs | None) -> None:
        """A step's outputs never change, so views of them can wait."""
        arrays = Batch(*[None if part is None else np.asarray(part) for part in tensors])
        form = [None if part is None else (part.shape[1:], part.dtype) for part in arrays]
        if form != self._form:
            self._count_queue()
            batch = self.reading.adjusted(NUMPY, arrays)
            self._layout = read_layout(NUMPY, self.reading.spec, batch)
            self._form = form
        values = arrays.pred.size
        if 2 * values > HOST_CAPACITY:  # too large to be worth copying
            self._count_queue()
            values = HOST_CAPACITY
        if self._queue.put(arrays, values, inputs):
            self._count_queue()

    def _count_queue(self) -> None:
        if not self._queue:
            return
        assert self._layout is not None
        together, inputs = self._queue.take()
        batch = self.reading.adjusted(NUMPY, Batch(*map(_widened, together)))
        if inputs is not None:
            _, samples_each = count_inputs(self.reading.spec, self._layout, batch.pred.shape)
            inputs = replace(inputs, sizes=inputs.sizes * samples_each)
        self._tally.admit(inputs)
        count_on_host(self._tally, self._layout, batch, inputs)


class OnDevice(NamedTuple):
    """What the counting rules made of one batch.

    Attributes:
        additions: Through `sum_by_input`, so no longer than the tables that they add to.
        kept: With `keep_predictions`, the columns of the samples.
        samples: How many samples the batch had.
    """

    additions: Additions
    kept: dict[str, Array] | None
    samples: int


class DeviceCounter(Counter):
    """For an accelerator. The scores stay there, and only the cells that they fall in leave it."""

    def __init__(self, reading: Reading) -> None:
        super().__init__(reading)
        self._tally = Tally(reading.spec)
        self._waiting: deque[tuple[OnDevice, Inputs | None]] = deque()
        self._waiting_values = 0

    @abstractmethod
    def _locate(self, batch: Batch, first: int, tables: int) -> OnDevice:
        """Run the rules, and sum into that many tables where this makes the additions shorter."""

    def add(self, batch: Batch, inputs: Inputs | None) -> None:
        first = self._tally.next_sample % flat.copies(self.reading.spec)
        located = self._locate(batch, first, 1 if inputs is None else len(inputs))
        if inputs is not None:
            inputs = replace(inputs, sizes=inputs.sizes * (located.samples // len(inputs)))
        self._tally.admit(inputs)
        self._tally.next_sample += located.samples

        self._waiting.append((located, inputs))
        self._waiting_values += sum(len(positions) for positions, _ in located.additions.values())
        if len(self._waiting) > _STEPS_ON_DEVICE or self._waiting_values > _VALUES_ON_DEVICE:
            self._fetch_all_but(_RUNNING)

    def read(self) -> Result:
        self._fetch_all_but(0)
        return self._tally.read()

    def _fetch_all_but(self, newest: int) -> None:
        self._waiting_values = 0
        while len(self._waiting) > newest:
            located, inputs = self._waiting.popleft()
            additions = {name: _fetched(*pair) for name, pair in located.additions.items()}
            if inputs is None:
                self._tally.add(additions)
                continue
            kept = None
            if located.kept is not None:
                kept = {name: np.asarray(column) for name, column in located.kept.items()}
            self._tally.add_inputs(additions, kept, inputs)


def _fetched(positions: Array, amounts: Array | None) -> tuple[Values, Values | None]:
    if amounts is None:
        return np.asarray(positions), None
    return np.asarray(positions), np.asarray(amounts)


def _widened(part: Values | None) -> Values | None:
    """NumPy is slow with float16, and lacks bfloat16."""
    if part is not None and part.itemsize == 2 and part.dtype.kind not in "iu":
        return part.astype(np.float32)
    return part
