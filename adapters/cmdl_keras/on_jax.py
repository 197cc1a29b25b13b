"""Counting on Keras's JAX backend: traced into the step, with the tables riding in its state."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import jax
import numpy as np
from jax.experimental import multihost_utils

from cmdl.counting.counts import Counts, compact_columns, join_columns
from cmdl.counting.layout import Batch
from cmdl.counting.spec import Spec
from cmdl_jax import tables
from cmdl_jax.ops import locate_arrays
from cmdl_keras import internals
from cmdl_keras.counter import Counter
from cmdl_keras.internals import LossCall
from cmdl_keras.outputs import Output


class BackendCounter(Counter):
    def __init__(self, model: Any, spec: Spec, output: Output) -> None:
        super().__init__(model, spec, output)
        spec.require_dense("Use Keras's torch backend, which holds only the cells that occur.")
        self._state: Any = None  # the tables and the step count
        self._kept: list[dict[str, Any]] = []

    def _zeros(self, metric_variables: list[Any]) -> Any:
        """Placed as the metrics are, so that the second step does not compile again."""
        shardings = (variable.sharding for variable in metric_variables)
        spread = next((each for each in shardings if len(each.device_set) > 1), None)
        steps = jax.numpy.zeros((), "uint32", device=spread)
        return tables.zeros(self.spec, self.output.weighted, spread), steps

    def _count(self, state: Any, call: LossCall) -> tuple[Any, Any]:
        batch = Batch(*map(_outside_gradient, self.output.batch(call)))
        located = locate_arrays(self.spec, batch)
        return (tables.add(state[0], located), state[1] + 1), located.kept

    def discard(self) -> None:
        self._state, self._kept, self._kept_count = None, [], 0

    def drain(self) -> tuple[Counts, int]:
        (counted, steps), kept = self._state or ({}, 0), self._kept
        self.discard()
        columns = join_columns([compact_columns(jax.tree.map(_on_host, part)) for part in kept])
        return Counts(tables.read(counted).tables, columns), int(steps)

    @classmethod
    def counting_function(
        cls, model: Any, phase: str, original: Any, counters: Sequence[Self]
    ) -> tuple[Callable[..., Any], Callable[[LossCall], None]]:
        calls: list[LossCall] = []
        own_step = getattr(model, f"{phase}_step")
        jit = model.jit_compile and not model.run_eagerly
        keeps = any(counter.spec.keep_predictions for counter in counters)
        # Of several steps in one execution, Keras returns the last one's outputs only.
        one_by_one = keeps and model.steps_per_execution > 1

        def step(state: Any, data: Any) -> Any:
            state, carried = internals.without_passenger(state)
            calls.clear()
            logs, state = own_step(state, data)
            call = internals.only_call(calls)
            carried, kept = zip(
                *(c._count(s, call) for c, s in zip(counters, carried, strict=True)), strict=True
            )
            return (logs, kept), internals.with_passenger(state, carried)

        def collect(outputs: Any) -> Any:
            logs, kept = outputs
            for counter, columns in zip(counters, kept, strict=True) if keeps else ():
                if columns is not None:
                    counter._note_kept(columns["truth"].size)
                    counter._kept.append(columns)
            return logs

        single_step = jax.jit(step, donate_argnums=0) if jit else step

        def collecting_step(state: Any, data: Any) -> Any:
            outputs, state = single_step(state, data)
            return collect(outputs), state

        chosen = collecting_step if one_by_one else step
        function = internals.second_function(model, phase, chosen, jit and not one_by_one)

        def counted(state: Any, iterator: Any) -> Any:
            try:
                carried = tuple([c._state or c._zeros(state[-1]) for c in counters])
                outputs, after = function(internals.with_passenger(state, carried), iterator)
            except StopIteration:
                raise
            except BaseException:
                for counter in counters:  # their tables may have been donated already
                    counter.discard()
                internals.restore_jax_state(model, state)
                raise
            after, carried = internals.without_passenger(after)
            for counter, own in zip(counters, carried, strict=True):
                counter._state = own
            return outputs if one_by_one else collect(outputs), after

        return counted, calls.append


def _outside_gradient(value: Any) -> Any:
    """Training calls `compute_loss` inside `grad`, whose tracers wrap the plain values."""
    while isinstance(value, jax.core.Tracer) and "primal" in dir(value):
        value = value.primal
    return value


def _on_host(array: Any) -> Any:
    if array.is_fully_addressable:
        return np.asarray(array)
    return multihost_utils.process_allgather(array, tiled=True)
