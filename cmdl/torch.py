"""The metric for PyTorch, Lightning and Accelerate."""

from cmdl.common.errors import needs_extra

with needs_extra("torch"):
    from cmdl_torch.loaders import UnpaddedSampler
    from cmdl_torch.metric import ConfusionMatrixMetric
    from cmdl_torch.score import ScoreMetric

__all__ = ["ConfusionMatrixMetric", "ScoreMetric", "UnpaddedSampler"]
