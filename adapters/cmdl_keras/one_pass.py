"""One pass over a data set, with each step counted exactly once."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cmdl.common.errors import CmdlError
from cmdl.counting import faults
from cmdl.counting.layout import Batch
from cmdl.counting.subsets import take_inputs
from cmdl.tables.inputs import Inputs
from cmdl.tables.result import Result
from cmdl_keras import columns
from cmdl_keras.backend import Backend
from cmdl_keras.counters import Counter
from cmdl_keras.loops import UNSUPPORTED
from cmdl_keras.order import Order
from cmdl_keras.outputs import Output
from cmdl_keras.readers import OutputReader
from cmdl_keras.tap import LossCall, Phase, Tap


class Pass:
    """Listens to the model's tap for the length of one epoch or evaluation.

    Args:
        split: What the counts are recorded as.
        phase: Which of the model's steps the loop runs.
        backend: The loop, with its devices and processes.
        reader: Knows how the model's output is to be counted.
        described: The user's ids, clusters and slices for the whole data set.
        order: Whether the loop meets the inputs in that data set's order.
    """

    def __init__(
        self,
        split: str,
        phase: Phase,
        backend: Backend,
        reader: OutputReader,
        described: Inputs | None,
        order: Order,
    ) -> None:
        if described is not None:
            columns.check_order(split, order)
        self.split = split
        self._phase = phase
        self._backend = backend
        self._reader = reader
        self._output = Output.of(backend.model, reader.request.output)
        self._described = described
        self._order = order
        self._spec = reader.request.provisional_spec
        self._counter: Counter | None = None
        self._awaits_step = False

    def before_step(self) -> None:
        self._check_last_step_came()
        self._awaits_step = True
        tap = self._backend.tap_type.of(self._backend.model, self._phase)
        tap.listen(self._backend.loop.frame_id, self)

    def skip_execution(self) -> None:
        self._awaits_step = False

    def take_step(self, calls: Sequence[LossCall], tap: Tap) -> None:
        self._awaits_step = False
        batches = [self._backend.prepared(self._output.batch(call)) for call in calls]
        if self._counter is None:
            reading = self._reader.reading(self._backend.model, tap, batches[0].pred)
            self._counter = self._backend.make_counter(reading)

        described: Sequence[Inputs | None] = [None] * len(batches)
        if self._described is not None or self._spec.follows_inputs:
            places = self._backend.places([len(batch.pred) for batch in batches])
            described = [self._inputs_at(each) for each in places]
        for batch, inputs in zip(batches, described, strict=True):
            self._count(self._counter, batch, inputs)

    def finish(self) -> Result:
        """The checked counts of all processes."""
        self._check_last_step_came()
        if self._counter is None:
            return Result.empty(self._spec)
        result = self._backend.sum_over_processes(self._counter.read())
        self._reader.conclude(self._counter.reading, self._backend)
        if self._described is not None and self._backend.input_count != len(self._described):
            raise columns.wrong_length(self._described, f"{self._backend.input_count:,}")
        return faults.checked(self._in_known_order(result))

    def _count(self, counter: Counter, batch: Batch, inputs: Inputs | None) -> None:
        if not batch.pred.shape[0]:  # a replica's share of a small last batch
            return
        if self._spec.tags and len(batch.truth.shape) == 1:
            raise CmdlError("scheme= needs a row of tags for each sentence, but y has one axis.")
        self._reader.watch(counter.reading, batch.pred)
        counter.add(batch, inputs)

    def _inputs_at(self, places: Sequence[int]) -> Inputs:
        rows = np.asarray(places, np.int64)
        if self._described is None:
            return Inputs(np.ones(len(rows), np.int32), places=rows)
        if self._backend.input_count > len(self._described):
            raise columns.wrong_length(self._described, "more")
        return replace(self._described.take(rows), places=rows)

    def _in_known_order(self, result: Result) -> Result:
        """Places always order the processes' inputs, but are the data set's only if checked."""
        places = None if result.inputs is None else result.inputs.places
        if places is not None and (np.diff(places) < 0).any():
            result = take_inputs(result, np.argsort(places, kind="stable"))
        if result.inputs is None:
            return result
        if self._order is Order.KEPT:
            return replace(result, inputs=replace(result.inputs, is_shuffled=False))
        return replace(result, inputs=replace(result.inputs, places=None, is_shuffled=True))

    def _check_last_step_came(self) -> None:
        if self._awaits_step:
            raise CmdlError(f"Keras began a step that was not counted. {UNSUPPORTED}")
