"""Counts in TensorFlow variables, one copy for each replica of the current strategy."""

import math
from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from cmdl.counting.cells import Cells
from cmdl.counting.counts import Counts
from cmdl.counting.rules import Additions
from cmdl.tables.spec import Spec

_SLICE = 2**21


def replica_variable(initial: Any, **options: Any) -> tf.Variable:
    """Each replica writes its own copy, and a read sums them over replicas and workers."""
    return tf.Variable(
        initial,
        trainable=False,
        synchronization=tf.VariableSynchronization.ON_READ,
        aggregation=tf.VariableAggregation.SUM,
        **options,
    )


def local_copies(variable: tf.Variable) -> tuple[tf.Variable, ...]:
    return tuple(getattr(variable, "values", [variable]))


def gather_rows(strategy: tf.distribute.Strategy, parts: list[Any]) -> NDArray[Any]:
    """One part for each local replica, joined with every other worker's."""
    spread = strategy.experimental_distribute_values_from_function(
        lambda context: tf.convert_to_tensor(parts[context.replica_id_in_sync_group % len(parts)])
    )
    return strategy.gather(spread, 0).numpy()


def _read(variable: tf.Variable) -> Cells:
    """Reading a variable copies it, so a large one is read in slices."""
    if variable.shape[0] <= _SLICE:
        return Cells.from_dense(np.asarray(variable.read_value()))
    strategy = getattr(variable, "distribute_strategy", None) or tf.distribute.get_strategy()
    local = zip(*map(_read_in_slices, local_copies(variable)), strict=True)
    return Cells.gather(*(gather_rows(strategy, list(parts)) for parts in local))


def _read_in_slices(variable: tf.Variable) -> Cells:
    # The list starts with a zero, because gathering empty tensors crashes TensorFlow.
    parts = [Cells(np.zeros(1, np.int64), np.zeros(1, variable.dtype.as_numpy_dtype))]
    size = variable.shape[0]
    for start in range(0, size, _SLICE):
        part = Cells.from_dense(
            variable.sparse_read(tf.range(start, min(start + _SLICE, size))).numpy()
        )
        parts.append(Cells(part.keys + start, part.values))
    return Cells(*map(np.concatenate, zip(*parts, strict=True)))


class Tables:
    def __init__(self, spec: Spec, weighted: bool) -> None:
        with tf.init_scope():
            self._variables = {
                name: replica_variable(
                    tf.zeros(
                        math.prod(shape), tf.float64 if weighted and name != "notes" else tf.int64
                    )
                )
                for name, shape in spec.shapes.items()
            }

    def add(self, additions: Additions) -> None:
        for name, (positions, weights) in additions.items():
            variable = self._variables[name]
            amounts = tf.constant(1, variable.dtype) if weights is None else weights
            # The variable's own scatter_add is refused under a strategy.
            tf.raw_ops.ResourceScatterAdd(
                resource=variable.handle, indices=positions, updates=amounts
            )

    def read(self) -> Counts:
        return Counts({name: _read(variable) for name, variable in self._variables.items()}, {})

    def reset(self, held: Counts) -> None:
        """Zero the cells that are `held`, in place: a table of zeros would be a second table."""
        for name, cells in held.tables.items():
            for copy in local_copies(self._variables[name]) if len(cells.keys) else ():
                with tf.device(copy.device):
                    zero = tf.constant(0, copy.dtype)
                    tf.raw_ops.ResourceScatterUpdate(
                        resource=copy.handle, indices=cells.keys, updates=zero
                    )
