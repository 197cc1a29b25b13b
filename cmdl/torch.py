"""The metric for PyTorch and Lightning."""

from cmdl.common.errors import needs_extra

with needs_extra("torch"):
    from cmdl_torch.metric import ConfusionMatrixMetric
    from cmdl_torch.padding import UnpaddedSampler

__all__ = ["ConfusionMatrixMetric", "UnpaddedSampler"]
