"""Counting on TensorFlow, where each replica has a batch of its own."""

from collections.abc import Callable, Sequence
from functools import lru_cache

import keras
import numpy as np
import tensorflow as tf

from cmdl.counting.layout import Batch, read_layout
from cmdl.counting.rules import Located, locate, sum_by_input
from cmdl.files import codec
from cmdl.tables.arrays import Values
from cmdl.tables.merging import merge
from cmdl.tables.result import Result
from cmdl_keras.backend import Backend
from cmdl_keras.counters import Counter, DeviceCounter, HostCounter, OnDevice
from cmdl_keras.loops import Loop
from cmdl_keras.on_tensorflow import devices
from cmdl_keras.on_tensorflow.tap import TensorFlowTap
from cmdl_keras.order import Order, tf_dataset_of
from cmdl_keras.reading import Reading
from cmdl_tensorflow.ops import TENSORFLOW
from cmdl_tensorflow.ragged import dense_batch, is_dense
from cmdl_tensorflow.replicas import gather, local_replica_ids


class TensorFlowCounter(DeviceCounter):
    def _locate(self, batch: Batch, first: int, tables: int) -> OnDevice:
        with tf.device(batch.pred.device):
            located = _traced_rules(self.reading)(batch, tf.constant(first, tf.int64))
            additions = sum_by_input(TENSORFLOW, self.reading.spec, located.additions, tables)
        return OnDevice(additions, located.kept, len(located.rows))


@lru_cache(maxsize=16)
def _traced_rules(reading: Reading) -> Callable[[Batch, tf.Tensor], Located]:
    @tf.function(reduce_retracing=True, autograph=False)
    def rules(given: Batch, first: tf.Tensor) -> Located:
        batch = reading.adjusted(TENSORFLOW, given)
        layout = read_layout(TENSORFLOW, reading.spec, batch)
        return locate(TENSORFLOW, reading.spec, layout, batch, first)

    return rules


class TensorFlowBackend(Backend):
    tap_type = TensorFlowTap

    def __init__(self, model: keras.Model, loop: Loop) -> None:
        super().__init__(model, loop)
        self._strategy = model.distribute_strategy
        self._replicas = local_replica_ids(self._strategy)
        self._workers = self._strategy.num_replicas_in_sync // len(self._replicas)

    def make_counter(self, reading: Reading) -> Counter:
        if devices.counts_on_host():
            return HostCounter(reading)
        return TensorFlowCounter(reading)

    def prepared(self, batch: Batch) -> Batch:
        if is_dense(batch):
            return batch
        return dense_batch(batch)

    def order_of_shares(self) -> Order:
        dataset = tf_dataset_of(self.loop.data)
        if self._workers == 1 or dataset is None:
            return Order.KEPT
        if isinstance(dataset, tf.data.Dataset):
            policy = dataset.options().experimental_distribute.auto_shard_policy
            if policy == tf.data.experimental.AutoShardPolicy.DATA:
                return Order.KEPT
        return Order.SHARDED

    def _starts_in_step(self, row_counts: Sequence[int]) -> tuple[Sequence[int], int]:
        """A batch is cut into one piece for each replica, and the workers take pieces in turn."""
        if self._workers == 1:
            return super()._starts_in_step(row_counts)
        counts = self._gather([np.array([count]) for count in row_counts])
        in_order = counts.reshape(self._workers, -1).T
        starts = (in_order.cumsum() - in_order.ravel()).reshape(in_order.shape)
        worker = self._replicas[0] // len(self._replicas)
        return starts[:, worker].tolist(), int(counts.sum())

    def sum_over_processes(self, own: Result) -> Result:
        if self._workers == 1:
            return own
        data = np.frombuffer(codec.to_bytes(own), np.uint8).astype(np.int32)
        lengths = self._gather([np.array([len(data)])] * len(self._replicas))
        joined = self._gather([data] * len(self._replicas)).astype(np.uint8)
        by_replica = np.split(joined, lengths.cumsum()[:-1])
        by_worker = by_replica[:: len(self._replicas)]
        return merge([codec.from_bytes(part.tobytes()) for part in by_worker])

    def on_any_process(self, condition: bool) -> bool:
        return bool(self._gather([np.array([int(condition)])] * len(self._replicas)).any())

    def _gather(self, parts: Sequence[Values]) -> Values:
        return gather(self._strategy, parts)


BACKEND = TensorFlowBackend
