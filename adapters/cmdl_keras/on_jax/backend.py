"""Counting on JAX. A step's arrays span all devices and processes, so each sees every sample."""

from functools import partial

import jax
import numpy as np
from jax.experimental.sparse import JAXSparse

from cmdl.counting.cells import Additions
from cmdl.counting.layout import Batch, read_layout
from cmdl.counting.rules import Located, locate, sum_by_input
from cmdl_jax import meshes
from cmdl_jax.ops import JAX
from cmdl_keras.backend import Backend
from cmdl_keras.counters import Counter, DeviceCounter, HostCounter, OnDevice
from cmdl_keras.on_jax.tap import JaxTap
from cmdl_keras.order import Order, is_sharded_by_keras
from cmdl_keras.reading import Reading


def counts_on_host() -> bool:
    return [device.platform for device in jax.devices()] == ["cpu"]


class JaxCounter(DeviceCounter):
    def _locate(self, batch: Batch, first: int, tables: int) -> OnDevice:
        additions, kept, rows = located_on_device(self.reading, tables, batch, np.int32(first))
        for array in jax.tree.leaves((additions, kept)):
            array.copy_to_host_async()
        return OnDevice(additions, kept, len(rows))


@partial(jax.jit, static_argnums=(0, 1))
def located_on_device(
    reading: Reading, tables: int, given: Batch, first: jax.Array
) -> tuple[Additions, dict[str, jax.Array] | None, jax.Array]:
    spec = reading.spec

    def located(given: Batch, first: jax.Array) -> Located:
        batch = reading.adjusted(JAX, given)
        return locate(JAX, spec, read_layout(JAX, spec, batch), batch, first)

    additions, kept, rows, _ = meshes.replicated(located, given, first)
    if not reading.weighted:  # float32 would round a sum of many weights
        additions = sum_by_input(JAX, spec, additions, tables)
    return additions, kept, rows


class JaxBackend(Backend):
    tap_type = JaxTap

    def make_counter(self, reading: Reading) -> Counter:
        if counts_on_host():
            return HostCounter(reading)
        return JaxCounter(reading)

    def prepared(self, batch: Batch) -> Batch:
        if isinstance(batch.truth, JAXSparse):
            return batch._replace(truth=batch.truth.todense())
        return batch

    def order_of_shares(self) -> Order:
        if jax.process_count() > 1 and not is_sharded_by_keras():
            return Order.SHARDED
        return Order.KEPT


BACKEND = JaxBackend
