"""Exact sums in JAX, whose default types have only 32 bits.

Each table is a pair of vectors. An update touches only the cells of its batch.
"""

from typing import NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from cmdl.counting import flat
from cmdl.counting.cells import Additions
from cmdl.tables.result import Result
from cmdl.tables.spec import Spec
from cmdl.tables.table import Table

LOW_BITS = 31


class Sums(NamedTuple):
    """One flat table. `_add_counts` and `_add_weights` say how its two parts share a sum."""

    high: Array
    low: Array


Tables: TypeAlias = dict[str, Sums]


def zeros(spec: Spec, weighted: bool) -> Tables:
    tables = {}
    for name, size in flat.flat_sizes(spec, weighted).items():
        holds_weights = weighted and name != "notes"
        dtype = jnp.float32 if holds_weights else jnp.uint32
        tables[name] = Sums(jnp.zeros(size, dtype), jnp.zeros(size, dtype))
    return tables


def add(tables: Tables, additions: Additions) -> Tables:
    added = dict(tables)
    for name, (positions, weights) in additions.items():
        if not positions.size:
            continue
        if weights is None:
            added[name] = _add_counts(tables[name], positions)
        else:
            added[name] = _add_weights(tables[name], positions, weights.astype(jnp.float32))
    return added


def _add_counts(sums: Sums, positions: Array) -> Sums:
    """`low` counts modulo 2^32, and `high` counts the times that its top bit has flipped.

    A batch is under 2^31 samples, so the bit flips once at most, and it has flipped if it differs
    from the last bit of `high`.
    """
    low = sums.low.at[positions].add(1)
    flips = sums.high[positions]
    top_bit = low[positions] >> LOW_BITS
    has_flipped = (flips ^ top_bit) & 1
    return Sums(sums.high.at[positions].set(flips + has_flipped), low)


def _add_weights(sums: Sums, positions: Array, weights: Array) -> Sums:
    """`low` collects what rounding takes from `high`. The batch itself is summed pairwise."""
    positions, weights = jax.lax.sort_key_val(positions, weights)
    gap = 1
    while gap < len(positions):  # each cell's sum gathers in the last of its entries
        is_same_cell = positions[gap:] == positions[:-gap]
        weights = weights.at[gap:].add(jnp.where(is_same_cell, weights[:-gap], 0))
        gap *= 2

    # Knuth's two-sum: `after + lost` is exactly `before + amounts`.
    before = sums.high[positions]
    amounts = weights + sums.low[positions]
    after = before + amounts
    taken = after - before
    lost = (before - (after - taken)) + (amounts - taken)

    is_last = jnp.append(positions[1:] != positions[:-1], True)
    targets = jnp.where(is_last, positions, len(sums.high))
    high = sums.high.at[targets].set(after, mode="drop")
    return Sums(high, sums.low.at[targets].set(lost, mode="drop"))


def read(spec: Spec, tables: Tables) -> Result:
    """The sum of all the copies that are stacked along any leading axes."""
    return flat.to_result(spec, {name: _total(sums) for name, sums in tables.items()})


def _total(sums: Sums) -> Table:
    size = sums.low.shape[-1]
    high = np.asarray(sums.high).reshape(-1)
    low = np.asarray(sums.low).reshape(-1)
    filled = np.logical_or(high, low).nonzero()[0]
    if low.dtype == np.uint32:
        values = (high[filled].astype(np.int64) << LOW_BITS) + low[filled] % 2**LOW_BITS
    else:
        values = high[filled].astype(np.float64) + low[filled]
    return Table.gather((size,), [filled % size], values)
