"""Exact sums in JAX, whose default types have only 32 bits.

Each table is a pair of vectors. An update touches only the cells of its batch.
"""

import math
from typing import TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from cmdl.counting.cells import Cells
from cmdl.counting.counts import Counts
from cmdl.counting.rules import Located
from cmdl.tables.spec import Spec

Table: TypeAlias = tuple[Array, Array]
Tables: TypeAlias = dict[str, Table]

_LOW_BITS = 31


def zeros(spec: Spec, weighted: bool, sharding: jax.sharding.Sharding | None = None) -> Tables:
    def vector(name: str) -> Array:
        dtype = jnp.float32 if weighted and name != "notes" else jnp.uint32
        return jnp.zeros(math.prod(spec.shapes[name]), dtype, device=sharding)

    return {name: (vector(name), vector(name)) for name in spec.shapes}


def add(tables: Tables, located: Located) -> Tables:
    tables = dict(tables)
    for name, (positions, weights) in located.additions.items():
        if not positions.size:
            continue
        if tables[name][0].dtype == jnp.uint32:
            tables[name] = _add_counts(*tables[name], positions)
        else:
            amounts = jnp.ones(positions.shape) if weights is None else weights
            tables[name] = _add_weights(*tables[name], positions, amounts.astype(jnp.float32))
    return tables


def _add_counts(high: Array, low: Array, positions: Array) -> Table:
    """`low` counts modulo 2^32, and `high` counts the times that its top bit has flipped.

    A batch is under 2^31 samples, so the bit flips once at most, and it has flipped if it differs
    from the last bit of `high`.
    """
    low = low.at[positions].add(1)
    flips = high[positions]
    return high.at[positions].set(flips + ((flips ^ (low[positions] >> _LOW_BITS)) & 1)), low


def _add_weights(high: Array, low: Array, positions: Array, weights: Array) -> Table:
    """`low` collects what rounding takes from `high`. The batch itself is summed pairwise."""
    positions, weights = jax.lax.sort_key_val(positions, weights)
    gap = 1
    while gap < len(positions):  # each cell's sum gathers in the last of its entries
        same_cell = positions[gap:] == positions[:-gap]
        weights = weights.at[gap:].add(jnp.where(same_cell, weights[:-gap], 0))
        gap *= 2
    is_last = jnp.append(positions[1:] != positions[:-1], True)
    before, weights = high[positions], weights + low[positions]
    after = before + weights
    taken = after - before
    lost = (before - (after - taken)) + (weights - taken)
    targets = jnp.where(is_last, positions, len(high))
    return high.at[targets].set(after, mode="drop"), low.at[targets].set(lost, mode="drop")


def read(tables: Tables) -> Counts:
    found = {}
    for name, pair in tables.items():
        high, low = map(np.asarray, pair)
        keys = np.logical_or(high, low).nonzero()[0]
        if low.dtype == np.uint32:
            values = (high[keys].astype(np.int64) << _LOW_BITS) + low[keys] % 2**_LOW_BITS
        else:
            values = high[keys].astype(np.float64) + low[keys]
        found[name] = Cells(keys, values)
    return Counts(found, {})
