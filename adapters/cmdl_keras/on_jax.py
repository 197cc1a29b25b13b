"""Counting on Keras's JAX backend: traced into the step, with the tables riding in its state.

On a CPU, XLA's scatters cost more than NumPy's, so there the step only returns the positions.
"""

from collections.abc import Callable, Sequence
from typing import Any, Self

import jax
import numpy as np
from jax.experimental import multihost_utils

from cmdl.counting.counts import Counts, compact_columns, join_columns, merge
from cmdl.counting.layout import Batch
from cmdl.counting.rules import Additions
from cmdl.tables.spec import Spec
from cmdl_jax import tables
from cmdl_jax.host import HostTables
from cmdl_jax.ops import locate_arrays
from cmdl_keras import internals
from cmdl_keras.counter import USE_TORCH, Counter
from cmdl_keras.internals import LossCall
from cmdl_keras.outputs import Output


class BackendCounter(Counter):
    def __init__(self, model: Any, spec: Spec, output: Output) -> None:
        super().__init__(model, spec, output)
        spec.require_dense(USE_TORCH)
        self.discard()

    def discard(self) -> None:
        self._state: Any = None  # the tables and the step count
        self._host = HostTables(self.spec)
        self._kept: list[dict[str, Any]] = []
        self._kept_count = 0

    def _carried(self, metric_variables: list[Any]) -> Any:
        """Zeros are placed as the metrics are, so that the second step does not compile again."""
        if self._state is not None:
            return self._state
        shardings = (variable.sharding for variable in metric_variables)
        spread = next((each for each in shardings if len(each.device_set) > 1), None)
        steps = jax.numpy.zeros((), "uint32", device=spread)
        return tables.zeros(self.spec, self.output.weighted, spread), steps

    def _count(self, state: Any, call: LossCall) -> tuple[Any, Any]:
        """The new state, and what is left for `_take`. Without a state, that is everything."""
        batch = Batch(*map(_outside_gradient, self.output.batch(call, self.spec)))
        located = locate_arrays(self.spec, batch)
        if state is None:
            return None, (located.additions, located.kept)
        return (tables.add(state[0], located), state[1] + 1), (None, located.kept)

    def _take(self, returned: Additions | None, kept: dict[str, Any] | None) -> None:
        if returned is not None:
            self._host.add(returned)
        if kept is not None:
            self._note_kept(kept["truth"].size)
            self._kept.append(kept)

    def drain(self) -> tuple[Counts, int]:
        (counted, steps), host, kept = self._state or ({}, 0), self._host, self._kept
        self.discard()
        columns = join_columns([compact_columns(jax.tree.map(_on_host, part)) for part in kept])
        found = merge([tables.read(counted), host.read(), Counts({}, columns)])
        return found, int(steps) + host.steps

    @classmethod
    def counting_function(
        cls, model: Any, phase: str, original: Any, counters: Sequence[Self]
    ) -> tuple[Callable[..., Any], Callable[[LossCall], None]]:
        calls: list[LossCall] = []
        own_step = getattr(model, f"{phase}_step")
        jit = model.jit_compile and not model.run_eagerly
        # Of several steps in one execution, Keras returns the last one's outputs only.
        is_single = model.steps_per_execution == 1
        one_by_one = not is_single and any(c.spec.keep_predictions for c in counters)
        on_host = is_single and [device.platform for device in jax.devices()] == ["cpu"]
        no_states = (None,) * len(counters)

        def step(state: Any, data: Any) -> Any:
            state, carried = internals.without_passenger(state)
            calls.clear()
            logs, state = own_step(state, data)
            call = internals.only_call(calls)
            carried, left = zip(
                *(c._count(s, call) for c, s in zip(counters, carried, strict=True)), strict=True
            )
            return (logs, left), internals.with_passenger(state, carried)

        def collect(outputs: Any) -> Any:
            logs, left = outputs
            for counter, own in zip(counters, left, strict=True):
                counter._take(*own)
            return logs

        single_step = jax.jit(step, donate_argnums=0) if jit else step

        def collecting_step(state: Any, data: Any) -> Any:
            outputs, state = single_step(state, data)
            return collect(outputs), state

        chosen = collecting_step if one_by_one else step
        function = internals.second_function(model, phase, chosen, jit and not one_by_one)

        def counted(state: Any, iterator: Any) -> Any:
            try:
                carried = no_states if on_host else tuple(c._carried(state[-1]) for c in counters)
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
