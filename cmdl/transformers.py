"""A confusion matrix for the Hugging Face `Trainer`."""

from cmdl.common.errors import needs_extra

with needs_extra("transformers"):
    from cmdl_transformers.attachment import attach
    from cmdl_transformers.callback import ConfusionMatrixCallback

__all__ = ["ConfusionMatrixCallback", "attach"]
