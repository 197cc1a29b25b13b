"""The Keras callback."""

from cmdl.common.errors import needs_extra

with needs_extra("keras"):
    from cmdl_keras.callback import ConfusionMatrixCallback

__all__ = ["ConfusionMatrixCallback"]
