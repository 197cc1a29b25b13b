"""Calling an evaluation step on TensorFlow in less time than Keras takes.

Keras fetches a batch with three operations, and `tf.function` then works out afresh which trace
fits it. One fetch and a lookup by shape save about as much time as the counting takes.
"""

from collections.abc import Callable
from typing import Any

import tensorflow as tf


class DirectCalls:
    """Runs `step` on plain tensors on one device, and leaves anything else to Keras's function."""

    def __init__(self, step: Callable[[Any], Any], jit: bool, keras_function: Any) -> None:
        self._step = tf.function(
            tf.autograph.experimental.do_not_convert(step), reduce_retracing=True, jit_compile=jit
        )
        self._keras_function = keras_function
        self._element_spec: Any = None
        self._is_plain = False
        self._traces: dict[tuple[Any, ...], Any] = {}

    def __call__(self, iterator: Any) -> Any:
        if not isinstance(iterator, tf.data.Iterator) or tf.config.functions_run_eagerly():
            return self._keras_function(iterator)
        if iterator.element_spec is not self._element_spec:
            self._element_spec, self._traces = iterator.element_spec, {}
            specs = tf.nest.flatten(self._element_spec)
            self._is_plain = all(isinstance(spec, tf.TensorSpec) for spec in specs)
        if not self._is_plain:
            return self._keras_function(iterator)
        data = next(iterator)
        shapes = tuple([tuple(part.shape) for part in tf.nest.flatten(data)])
        if shapes not in self._traces:
            self._traces[shapes] = self._step.get_concrete_function(data)
        return self._traces[shapes](data)
