"""Counting inside a custom TensorFlow loop."""

from cmdl.common.errors import needs_extra

with needs_extra("tensorflow"):
    from cmdl_tensorflow.counter import ConfusionCounter

__all__ = ["ConfusionCounter"]
