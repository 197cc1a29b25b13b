"""The tap on TensorFlow.

A plain step returns the labels and predictions beside its logs. Keras averages what replicas
return, and keeps only the last of several steps, so there the step calls back to Python instead.
"""

import threading
from collections import defaultdict
from collections.abc import Sequence

import keras
import tensorflow as tf

from cmdl.common.errors import CmdlError
from cmdl_keras.on_tensorflow import devices, traces
from cmdl_keras.tap import MODEL_HAS_CHANGED, Listener, LossCall, Nest, Phase, StepFunction, Tap


class TensorFlowTap(Tap):
    _END_OF_DATA = (StopIteration, tf.errors.OutOfRangeError)

    def __init__(self, model: keras.Model, phase: Phase) -> None:
        super().__init__(model, phase)
        strategy = model.distribute_strategy
        if isinstance(strategy, tf.distribute.TPUStrategy):
            raise CmdlError(
                "A step on a TPU cannot hand its predictions to cmdl's callback. Use Keras's JAX "
                "backend, or cmdl.tensorflow.ConfusionCounter in a loop of your own."
            )
        self._check_earlier_trace()
        self._sent: dict[int, list[LossCall]] = defaultdict(list)  # by replica
        self._returns_calls = strategy.num_replicas_in_sync == model.steps_per_execution == 1
        self._may_fetch = _fetches_in_python(self._original)

        if self._returns_calls:
            self._function = self._build(self._returning_step)
            return
        self._inner_step: StepFunction = self._returning_step
        if model.jit_compile and not model.run_eagerly:  # XLA compiles all but the calling back
            self._inner_step = tf.function(self._returning_step, jit_compile=True, autograph=False)
        self._function = self._build(self._sending_step, _jit_compile=False)

    def _execute(self, listeners: Sequence[Listener], *arguments: Nest) -> Nest:
        (iterator,) = arguments
        if self._returns_calls:
            with self._spying():
                logs, call = self._function(self._fetched(iterator))
            self._report(listeners, [call])
            return logs

        self._sent.clear()
        with self._spying():
            logs = self._function(iterator)
        by_replica = [self._sent.pop(replica) for replica in sorted(self._sent)]
        if not by_replica:
            self._report(listeners, [None])
        for calls in zip(*by_replica, strict=True):
            self._report(listeners, calls)
        return logs

    @staticmethod
    def _replica() -> int:
        return threading.get_ident()  # each traces in a thread of its own

    def _fetched(self, iterator: Nest) -> Nest:
        """Keras fetches a batch with three operations. Using one pays for most of the counting."""
        if self._may_fetch and isinstance(iterator, tf.data.Iterator):
            return [next(iterator)]
        return iterator

    def _returning_step(self, data: Nest) -> tuple[Nest, LossCall | None]:
        logs, call = self._watch(self._own_step, data)
        if call is None:
            return logs, None
        # Keras may put the outputs into an Optional, which takes a list for one tensor.
        return logs, LossCall(*map(keras.tree.lists_to_tuples, call))

    @tf.autograph.experimental.do_not_convert
    def _sending_step(self, data: Nest) -> Nest:
        logs, call = self._inner_step(data)
        if call is not None:
            self._send(call)
        return logs

    def _send(self, call: LossCall) -> None:
        parts = tf.nest.flatten(call, expand_composites=True)
        is_tensor = [tf.is_tensor(part) for part in parts]

        def receive(replica: tf.Tensor, *tensors: tf.Tensor) -> list[tf.Tensor]:
            arrived = iter(tensors)
            filled = [next(arrived) if present else None for present in is_tensor]
            rebuilt = tf.nest.pack_sequence_as(call, filled, expand_composites=True)
            self._sent[int(replica)].append(rebuilt)
            return []

        replica = tf.distribute.get_replica_context().replica_id_in_sync_group
        call_back = tf.numpy_function if devices.counts_on_host() else tf.py_function
        call_back(receive, [replica, *filter(tf.is_tensor, parts)], [])

    def _check_earlier_trace(self) -> None:
        earlier = traces.traces_of(self._original)
        if not earlier:
            return
        if any(map(traces.draws_seeded_numbers, earlier)):
            raise self._stale_trace_error("it draws numbers from tf.random with a seed")
        untraced = traces.traced_step(self._build(self._own_step))
        if not all(traces.traces_alike(trace, untraced) for trace in earlier):
            raise self._stale_trace_error(MODEL_HAS_CHANGED)


def _fetches_in_python(function: StepFunction) -> bool:
    """Older versions of Keras fetch inside a trace, and so trace the step for other shapes."""
    code = getattr(function, "__code__", None)
    return code is not None and "get_next_as_optional" in code.co_names
