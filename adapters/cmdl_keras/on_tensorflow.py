"""Counting on Keras's TensorFlow backend: traced into the step, on each replica."""

import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
import tensorflow as tf

from cmdl.counting.counts import Columns, Counts, compact_columns, reorder
from cmdl.counting.rules import Additions
from cmdl.tables.spec import Spec
from cmdl.common.errors import CmdlError
from cmdl_keras import internals
from cmdl_keras.counter import USE_TORCH, Counter
from cmdl_keras.internals import LossCall
from cmdl_keras.outputs import Output
from cmdl_keras.tensorflow_calls import DirectCalls
from cmdl_tensorflow.ops import locate_tensors
from cmdl_tensorflow.tables import Tables, gather_rows, local_copies, replica_variable

_KEPT = ("truth", "predicted", "confidence")


class BackendCounter(Counter):
    def __init__(self, model: Any, spec: Spec, output: Output) -> None:
        super().__init__(model, spec, output)
        spec.require_dense(USE_TORCH)
        self._strategy = model.distribute_strategy
        # Kept predictions travel as rows of float64: the three columns, a weight and a place.
        self._labels = spec.size if spec.multilabel else 1
        self._no_rows = tf.zeros((0, 3 * self._labels + 2), tf.float64)
        with self._strategy.scope():
            self._tables = Tables(spec, output.weighted)
            self._steps = replica_variable(tf.constant(0, tf.int64))
            self._fresh_rows = replica_variable(self._no_rows, shape=[None, self._no_rows.shape[1]])
        self._rows: list[list[Any]] = []
        self._steps_drained = 0

    def _locate(self, call: LossCall) -> tuple[Additions, dict[str, Any] | None]:
        located = locate_tensors(self.spec, self.output.batch(call, self.spec))
        return located.additions, located.kept

    def _add(self, additions: Additions, kept: dict[str, Any] | None) -> None:
        self._tables.add(additions)
        if kept is not None:
            self._keep(kept)
        tf.raw_ops.AssignAddVariableOp(resource=self._steps.handle, value=tf.constant(1, tf.int64))

    def _keep(self, kept: dict[str, Any]) -> None:
        context = tf.distribute.get_replica_context()
        step = tf.raw_ops.ReadVariableOp(resource=self._steps.handle, dtype=tf.int64)
        place = step * context.num_replicas_in_sync + tf.cast(
            context.replica_id_in_sync_group, tf.int64
        )
        columns = [
            tf.reshape(tf.cast(kept[name], tf.float64), [-1, self._labels]) for name in _KEPT
        ]
        ones = tf.ones_like(columns[0][:, :1])
        weights = kept["weight"][:, None] if "weight" in kept else ones
        rows = tf.concat([*columns, weights, ones * tf.cast(place, tf.float64)], 1)
        earlier = tf.raw_ops.ReadVariableOp(resource=self._fresh_rows.handle, dtype=tf.float64)
        tf.raw_ops.AssignVariableOp(
            resource=self._fresh_rows.handle, value=tf.concat([earlier, rows], 0)
        )

    def _collect(self) -> None:
        """Take the execution's rows out of their variable. They stay on the device."""
        copies = local_copies(self._fresh_rows)
        self._rows.append([copy.read_value() for copy in copies])
        for copy in copies:
            copy.assign(self._no_rows)
        self._note_kept(sum(len(rows) for rows in self._rows[-1]) * self._labels)

    def drain(self) -> tuple[Counts, int]:
        counts = self._tables.read()
        self._tables.reset(counts)
        earlier, self._steps_drained = (
            self._steps_drained,
            int(local_copies(self._steps)[0].numpy()),
        )
        kept = self._drain_rows() if self._rows else {}
        return Counts(counts.tables, kept), self._steps_drained - earlier

    def _drain_rows(self) -> Columns:
        local = [tf.concat(parts, 0) for parts in zip(*self._rows, strict=True)]
        self._rows, self._kept_count = [], 0
        rows = gather_rows(self._strategy, local)
        parts = np.split(rows[:, :-2], 3, 1)
        columns = {
            n: p if self.spec.multilabel else p[:, 0] for n, p in zip(_KEPT, parts, strict=True)
        }
        if self.output.weighted:
            columns["weight"] = rows[:, -2]
        return reorder(compact_columns(columns), rows[:, -1])

    @classmethod
    def counting_function(
        cls, model: Any, phase: str, original: Any, counters: Sequence[Self]
    ) -> tuple[Callable[..., Any], Callable[[LossCall], None]]:
        calls: dict[int, list[LossCall]] = defaultdict(list)  # each replica traces in a thread
        errors: list[CmdlError] = []
        own_step = getattr(model, f"{phase}_step")
        keepers = [counter for counter in counters if counter.spec.keep_predictions]
        jit = model.jit_compile and not model.run_eagerly

        def watched_step(data: Any) -> Any:
            calls.pop(threading.get_ident(), None)
            logs = own_step(data)
            try:
                call = internals.only_call(calls.pop(threading.get_ident(), []))
                return logs, [counter._locate(call) for counter in counters]
            except CmdlError as error:
                # Raised while tracing, it would leave the variables made so far without values.
                errors.append(error)
                return logs, []

        inner = watched_step
        if jit and keepers:  # XLA cannot grow a variable, so it compiles all but the storing
            inner = tf.function(watched_step, jit_compile=True, autograph=False)

        def step(data: Any) -> Any:
            logs, found = inner(data)
            for counter, located in zip(counters, found, strict=False):
                counter._add(*located)
            return logs

        function = internals.second_function(model, phase, step, jit and not keepers)
        if phase == "test" and internals.runs_one_traced_test_step(model):
            function = DirectCalls(step, jit and not keepers, function)

        def counted(iterator: Any) -> Any:
            logs = function(iterator)
            if errors:
                raise errors[0]
            for counter in keepers:
                counter._collect()
            return logs

        return counted, lambda call: calls[threading.get_ident()].append(call)
