"""Counting batches that are spread over devices and processes."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

import jax
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import AbstractMesh, NamedSharding, PartitionSpec

from cmdl.counting.layout import Batch
from cmdl.files import codec
from cmdl.tables.arrays import Values
from cmdl.tables.merging import merge
from cmdl.tables.result import Result

Tree = TypeVar("Tree")


def replicated(
    function: Callable[[Batch, jax.Array], Tree], batch: Batch, first: jax.Array
) -> Tree:
    """Inside `jit`, run `function` where the batch lies, and give every device its outputs.

    A scatter from sharded positions would make XLA sum the whole table over the devices instead.
    """
    mesh = _mesh_of(batch)
    if mesh is None:
        return function(batch, first)
    everywhere = NamedSharding(mesh, PartitionSpec())
    if mesh.explicit_axes:  # the counting rules name no shardings, so XLA must choose them
        on_auto_axes = jax.sharding.auto_axes(
            partial(replicated, function), out_sharding=everywhere
        )
        with jax.sharding.use_abstract_mesh(mesh):
            return on_auto_axes(batch, first)
    return jax.lax.with_sharding_constraint(function(batch, first), everywhere)


def _mesh_of(batch: Batch) -> AbstractMesh | None:
    """None on one device, and inside `pmap` or `shard_map`, where each has its own table."""
    for part in jax.tree.leaves(batch):
        mesh = jax.typeof(part).sharding.mesh
        if not mesh.empty and not mesh.are_all_axes_manual:
            return mesh
    return None


def to_host(array: jax.Array) -> Values:
    """The whole array. Where parts of it lie with other processes, they must all call this."""
    if not isinstance(array, jax.Array) or array.is_fully_addressable or array.is_fully_replicated:
        return np.asarray(array)
    return multihost_utils.process_allgather(array, tiled=True)


def is_stacked_by_pmap(table: jax.Array) -> bool:
    """Whether these are one process's copies, of a table that the others have copies of too."""
    if not isinstance(table, jax.Array) or table.ndim == 1:
        return False
    is_mapped = not isinstance(table.sharding, jax.sharding.SingleDeviceSharding)
    return is_mapped and table.is_fully_addressable


def sum_over_processes(own: Result) -> Result:
    """Every process must call this."""
    data = np.frombuffer(codec.to_bytes(own), np.uint8)
    lengths = multihost_utils.process_allgather(np.int32(len(data)))
    padded = np.pad(data, (0, lengths.max() - len(data)))
    rows = multihost_utils.process_allgather(padded)
    parts = [row[:length].tobytes() for row, length in zip(rows, lengths, strict=True)]
    return merge([codec.from_bytes(part) for part in parts])
