"""Counts in TensorFlow variables, one copy for each replica of the current strategy."""

import math
from typing import Any

import numpy as np
import tensorflow as tf

from cmdl.counting.cells import Cells
from cmdl.counting.counts import Counts
from cmdl.counting.rules import Addition
from cmdl.counting.spec import Spec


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

    def add(self, additions: list[Addition]) -> None:
        for name, positions, weights in additions:
            variable = self._variables[name]
            amounts = tf.constant(1, variable.dtype) if weights is None else weights
            # The variable's own scatter_add is refused under a strategy.
            tf.raw_ops.ResourceScatterAdd(
                resource=variable.handle, indices=positions, updates=amounts
            )

    def read(self) -> Counts:
        arrays = {name: np.asarray(v.read_value()) for name, v in self._variables.items()}
        return Counts({name: Cells.from_dense(array) for name, array in arrays.items()}, {})

    def reset(self, held: Counts) -> None:
        """Zero the cells that are `held`, in place: a table of zeros would be a second table."""
        for name, cells in held.tables.items():
            for copy in local_copies(self._variables[name]) if len(cells.keys) else ():
                with tf.device(copy.device):
                    zero = tf.constant(0, copy.dtype)
                    tf.raw_ops.ResourceScatterUpdate(
                        resource=copy.handle, indices=cells.keys, updates=zero
                    )
