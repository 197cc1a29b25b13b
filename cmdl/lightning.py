"""The Lightning callback."""

from cmdl.common.errors import needs_extra

with needs_extra("lightning"):
    from cmdl_lightning.callback import ConfusionMatrixCallback

__all__ = ["ConfusionMatrixCallback"]
