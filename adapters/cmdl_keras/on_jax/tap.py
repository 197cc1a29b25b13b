"""The tap on JAX: the compiled step returns the labels and predictions beside its logs."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

import jax
import keras
import numpy as np
from jax.extend.core import ClosedJaxpr
from keras.src.trainers.data_adapters import data_adapter_utils

from cmdl_keras.tap import MODEL_HAS_CHANGED, Listener, LossCall, Nest, Phase, Tap, enclosed

# Newer versions of Keras stack the batches of one execution, and scan over them.
_STACKS_BATCHES = hasattr(data_adapter_utils, "super_batch_iterator")
_COMPILED = type(jax.jit(id))

Calls = list[LossCall | None]


class JaxTap(Tap):
    def __init__(self, model: keras.Model, phase: Phase) -> None:
        super().__init__(model, phase)
        self._steps_per_execution = model.steps_per_execution
        self._is_compiled = model.jit_compile and not model.run_eagerly
        self._earlier_step = self._find_earlier_step()
        # Of several steps, Keras's own function would return only the last one's outputs.
        self._one_step = self._build(self._watched_step, steps_per_execution=1)
        self._scan_steps = jax.jit(self._scan, donate_argnums=0)

    def _execute(self, listeners: Sequence[Listener], *arguments: Nest) -> Nest:
        state, iterator = arguments
        try:
            if self._steps_per_execution == 1:
                (logs, call), state = self._one_step(state, iterator)
                calls = [call]
            else:
                logs, calls, state = self._several_steps(state, iterator)
            for call in calls:
                self._report(listeners, [call])
        except StopIteration:
            raise
        except Exception:
            _put_back(self._model, state)
            raise
        return logs, state

    def _watched_step(self, state: Nest, batch: Nest) -> Nest:
        if self._earlier_step is not None:
            self._check_unchanged(self._earlier_step, state, batch)
        with self._spying():
            (logs, state), call = self._watch(self._own_step, state, batch)
        return (logs, jax.tree.map(_outside_gradient, call)), state

    def _several_steps(self, state: Nest, iterator: Iterator[Nest]) -> tuple[Nest, Calls, Nest]:
        first = next(iterator)
        if not _STACKS_BATCHES:
            batches = [first, *islice(iterator, self._steps_per_execution - 1)]
        elif isinstance(first, data_adapter_utils.PartialBatchList):
            batches = list(first)
        elif self._is_compiled and len(jax.tree.leaves(first)[0]) == self._steps_per_execution:
            logs, call, state = self._scan_steps(state, first)
            return logs, [call], state
        else:
            batches = _unstacked(first)

        calls = []
        for batch in batches:
            (logs, call), state = self._one_step(state, iter([batch]))
            calls.append(call)
        return logs, calls, state

    def _scan(self, state: Nest, stacked: Nest) -> Nest:
        """The last step's logs, the steps' calls as one large batch, and the new state."""

        def step(state: Nest, batch: Nest) -> Nest:
            outputs, state = self._one_step(state, iter([batch]))
            return state, outputs

        state, (logs, calls) = jax.lax.scan(step, state, stacked)
        last_logs = jax.tree.map(lambda values: values[-1], logs)
        joined = jax.tree.map(lambda values: values.reshape(-1, *values.shape[2:]), calls)
        return last_logs, joined, state

    def _find_earlier_step(self) -> jax.stages.Wrapped | None:
        """The model's own compiled step, if it has ever run."""
        compiled = list(enclosed(self._original, _COMPILED))
        if not any(function._cache_size() for function in compiled):  # type: ignore[attr-defined]
            return None
        steps = (each for each in compiled if getattr(each, "__wrapped__", None) == self._own_step)
        return next(steps, None)

    def _check_unchanged(self, earlier_step: jax.stages.Wrapped, *arguments: Nest) -> None:
        """JAX answers from its cache where the earlier step has met these shapes."""
        earlier = earlier_step.trace(*arguments).jaxpr
        present = jax.jit(lambda *given: self._own_step(*given)).trace(*arguments).jaxpr
        if not _same_program(earlier, present):
            raise self._stale_trace_error(MODEL_HAS_CHANGED)


def _same_program(first: ClosedJaxpr, second: ClosedJaxpr) -> bool:
    texts = {re.sub("0x[0-9a-f]+", "", str(program)) for program in (first, second)}
    if len(texts) > 1:
        return False
    constants = zip(first.consts, second.consts, strict=True)
    return all(one is other or np.array_equal(one, other) for one, other in constants)


def _unstacked(stacked: Nest) -> list[Nest]:
    leaves, structure = jax.tree.flatten(stacked)
    return [jax.tree.unflatten(structure, parts) for parts in zip(*leaves, strict=True)]


def _outside_gradient(value: Nest) -> Nest:
    """Training calls `compute_loss` inside `grad`, whose tracers wrap the plain values."""
    while isinstance(value, jax.core.Tracer) and "primal" in dir(value):
        value = value.primal
    return value


def _put_back(model: keras.Model, state: Nest) -> None:
    """Keras takes the variables off the model for a step, and an exception leaves them off."""
    if any(isinstance(value, jax.Array) and value.is_deleted() for value in jax.tree.leaves(state)):
        return
    groups = [model.trainable_variables, model.non_trainable_variables, model.metrics_variables]
    if len(state) == 4:
        groups.insert(2, model.optimizer.variables)
    for variables, values in zip(groups, state, strict=True):
        for variable, value in zip(variables, values, strict=True):
            variable.assign(value)
    model._jax_state = None
