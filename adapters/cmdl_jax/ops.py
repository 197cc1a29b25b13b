"""The counting operations in JAX."""

import math

import jax.numpy as jnp
import numpy as np
from jax import Array

from cmdl.counting.ops import Ops
from cmdl.tables.arrays import Values

_FOLDS = 8
_LARGEST_INT32 = 2**31 - 1


class JaxOps(Ops):
    xp = jnp

    def integer(self, x: Array) -> Array:
        if x.dtype.itemsize == 8:  # with 64-bit types on, a huge label must not wrap into range
            is_huge = x > _LARGEST_INT32
            if x.dtype.kind != "u":
                is_huge |= x < -_LARGEST_INT32
            x = jnp.where(is_huge, _LARGEST_INT32, x)
        return x.astype(jnp.int32)

    def real(self, x: Array) -> Array:
        if x.dtype == jnp.float64:
            return x
        return x.astype(jnp.float32)

    def constant(self, values: Values, like: Array) -> Array:
        return jnp.asarray(values, like.dtype)

    def pick(self, rows: Array, columns: Array) -> Array:
        return jnp.take_along_axis(rows, columns[:, None], 1, mode="clip")[:, 0]

    def positions(self, count: int, like: Array) -> Array:
        return jnp.arange(count, dtype=jnp.int32)

    def sum_at(self, positions: Array, amounts: Array | None, size: int) -> Array:
        return jnp.bincount(positions, amounts, length=size)

    def top(self, scores: Array, axis: int, classes: int) -> Array:
        """XLA's argmax is not vectorised on a CPU, but selections and a plain maximum are.

        Each best score is replaced by a countdown of its class, so the first has the highest.
        """
        rows = self.real(self.rows(scores, axis, classes))
        best = rows.max(1, keepdims=True)
        countdown = np.arange(classes, 0, -1, dtype=np.float32)

        # Each row is folded in the same pass, so that less is written. The last part may overlap.
        width = math.ceil(classes / _FOLDS)
        starts = [min(start, classes - width) for start in range(0, classes, width)]
        folded = jnp.float32(0)
        has_nan = jnp.bool_(False)
        for start in reversed(starts):
            part = slice(start, start + width)
            folded = jnp.where(rows[:, part] < best, folded, countdown[part])
            has_nan |= jnp.isnan(rows[:, part])  # XLA's maximum can skip a NaN

        highest = self.integer(jnp.where(has_nan, classes + 1, folded).max(1))
        return jnp.where(highest > classes, classes, classes - highest)


JAX = JaxOps()
