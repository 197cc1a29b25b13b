"""Counting inside a custom JAX loop."""

from cmdl.common.errors import needs_extra

with needs_extra("jax"):
    from cmdl_jax.counter import ConfusionCounter

__all__ = ["ConfusionCounter"]
