"""The counting operations in JAX."""

from typing import Any

import jax.numpy as jnp
from jax import Array

from cmdl.counting.layout import Batch, read_layout
from cmdl.counting.ops import Ops
from cmdl.counting.rules import Located, locate
from cmdl.counting.spec import Spec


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
        """In arithmetic alone, which XLA runs several times faster than argmax on a CPU."""
        rows = self.real(self.rows(scores, axis, classes))
        largest = jnp.finfo(rows.dtype).max
        finite = jnp.clip(rows / 2, -largest, largest)  # halved, so that infinity stays ahead
        behind = jnp.floor(finite - finite.max(1, keepdims=True))  # 0 for the best, else -1 or less
        first = (jnp.arange(classes, 0, -1, rows.dtype) + behind * classes).max(1)
        # XLA's max can skip a NaN, but a sum of squares cannot.
        return jnp.where(jnp.isnan((rows * rows).sum(1)), classes, classes - self.integer(first))


def locate_arrays(spec: Spec, given: Batch) -> Located:
    ops, batch = (
        JaxOps(),
        Batch(*(x if x is None else jnp.atleast_1d(jnp.asarray(x)) for x in given)),
    )
    return locate(ops, spec, read_layout(ops, spec, batch), batch)
