"""The counting operations in JAX."""

import math
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from cmdl.counting.layout import Batch, read_layout
from cmdl.counting.ops import Ops
from cmdl.counting.rules import Located, locate
from cmdl.tables.spec import Spec

_FOLDS = 8


class JaxOps(Ops):
    xp = jnp

    def integer(self, x: Array) -> Array:
        if x.dtype.itemsize == 8:  # with 64-bit types on, a huge label must not wrap into range
            x = jnp.where(
                (x > 2**31 - 1) | (x < -(2**31 - 1) * (x.dtype.kind != "u")), 2**31 - 1, x
            )
        return x.astype(jnp.int32)

    def real(self, x: Array) -> Array:
        return x if x.dtype == jnp.float64 else x.astype(jnp.float32)

    def constant(self, values: Any, like: Array) -> Array:
        return jnp.asarray(values, like.dtype)

    def pick(self, rows: Array, columns: Array) -> Array:
        return jnp.take_along_axis(rows, columns[:, None], 1, mode="clip")[:, 0]

    def positions(self, count: int, like: Array) -> Array:
        return jnp.arange(count, dtype=jnp.int32)

    def top(self, scores: Array, axis: int, classes: int) -> Array:
        """XLA's argmax is not vectorised on a CPU, but selections and a plain maximum are."""
        rows = self.real(self.rows(scores, axis, classes))
        best = rows.max(1, keepdims=True)  # a softmax has this already, and XLA shares it
        countdown = np.arange(classes, 0, -1, dtype=np.float32)
        # Each row is folded in the same pass, so that less is written. The last part may overlap.
        width = math.ceil(classes / _FOLDS)
        starts = [min(start, classes - width) for start in range(0, classes, width)]
        first, has_nan = jnp.float32(0), jnp.bool_(False)
        for part in (slice(start, start + width) for start in reversed(starts)):
            first = jnp.where(rows[:, part] < best, first, countdown[part])
            has_nan |= jnp.isnan(rows[:, part])  # XLA's maximum can skip a NaN
        first = self.integer(jnp.where(has_nan, classes + 1, first).max(1))
        return jnp.where(first > classes, classes, classes - first)


def locate_arrays(spec: Spec, given: Batch) -> Located:
    ops = JaxOps()
    batch = Batch(*(x if x is None else jnp.atleast_1d(jnp.asarray(x)) for x in given))
    return locate(ops, spec, read_layout(ops, spec, batch), batch)
