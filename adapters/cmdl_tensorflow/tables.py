"""Counts in TensorFlow variables, one copy for each replica of the current strategy.

They are float64, which is exact to 2^53. A GPU has no kernel to scatter integers, so a table of
those would travel to the host and back in every step.
"""

from dataclasses import replace

import numpy as np
import tensorflow as tf

from cmdl.counting import flat
from cmdl.counting.cells import Additions
from cmdl.tables.arrays import Indices, Values
from cmdl.tables.result import Result
from cmdl.tables.spec import Spec
from cmdl.tables.table import Table
from cmdl_tensorflow.replicas import gather, local_copies, replica_variable

_CELLS_READ_AT_ONCE = 2**21


class Tables:
    def __init__(self, spec: Spec, weighted: bool) -> None:
        self._spec = spec
        self._weighted = weighted
        self._strategy = tf.distribute.get_strategy()
        with tf.init_scope():
            self._samples_seen = replica_variable(tf.zeros((), tf.float64))
            self._variables = {
                name: replica_variable(tf.zeros(size, tf.float64))
                for name, size in flat.flat_sizes(spec, weighted).items()
            }

    # A variable's own methods would sum over the replicas, or are refused under a strategy.

    def next_sample(self) -> tf.Tensor | int:
        """The running number of this replica's next sample, where the tables depend on it."""
        if flat.copies(self._spec) == 1:
            return 0
        seen = tf.raw_ops.ReadVariableOp(resource=self._samples_seen.handle, dtype=tf.float64)
        return tf.cast(seen, tf.int64)

    def add(self, additions: Additions, rows: tf.Tensor) -> None:
        """`rows` has an entry for each of the batch's samples."""
        if flat.copies(self._spec) > 1:
            samples = tf.cast(tf.shape(rows)[0], tf.float64)
            tf.raw_ops.AssignAddVariableOp(resource=self._samples_seen.handle, value=samples)
        for name, variable in self._variables.items():
            # Without weights, every weight is 1, and so is its square.
            addition = additions.get(name) or additions.get(name.removesuffix(flat.SQUARES))
            if addition is None:
                continue
            positions, amounts = addition
            if amounts is None:
                amounts = tf.constant(1, tf.float64)
            tf.raw_ops.ResourceScatterAdd(
                resource=variable.handle, indices=positions, updates=amounts
            )

    def read(self) -> Result:
        """The sum over all replicas. Every worker must call this."""
        tables = {name: self._sum(variable) for name, variable in self._variables.items()}
        if not self._weighted:
            for name, table in tables.items():
                tables[name] = replace(table, values=table.values.astype(np.int64))
        return flat.to_result(self._spec, tables)

    def reset(self) -> None:
        """Zero the filled cells in place, since a table of zeros would be a second table."""
        for copy in local_copies(self._samples_seen):
            copy.assign(0)
        for variable in self._variables.values():
            for copy in local_copies(variable):
                positions, _ = _filled_cells(copy)
                with tf.device(copy.device):
                    zero = tf.constant(0, tf.float64)
                    tf.raw_ops.ResourceScatterUpdate(
                        resource=copy.handle, indices=positions, updates=zero
                    )

    def _sum(self, variable: tf.Variable) -> Table:
        positions, values = zip(*map(_filled_cells, local_copies(variable)), strict=True)
        all_positions = gather(self._strategy, positions)
        return Table.gather(tuple(variable.shape), [all_positions], gather(self._strategy, values))


def _filled_cells(copy: tf.Variable) -> tuple[Indices, Values]:
    """Reading a variable copies it, so a large one is read in slices."""
    positions = [np.zeros(1, np.int64)]  # an empty first cell, so that there is always one
    values = [np.zeros(1)]
    size = copy.shape[0]
    for start in range(0, size, _CELLS_READ_AT_ONCE):
        end = min(start + _CELLS_READ_AT_ONCE, size)
        part = copy.sparse_read(tf.range(start, end)).numpy()
        filled = part.nonzero()[0]
        positions.append(filled + start)
        values.append(part[filled])
    return np.concatenate(positions), np.concatenate(values)
