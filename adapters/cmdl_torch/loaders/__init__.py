"""What a data loader has given this rank: which samples, and which of them are duplicates."""

from cmdl_torch.loaders.share import Share
from cmdl_torch.loaders.step import Step
from cmdl_torch.loaders.unpadded_sampler import UnpaddedSampler

__all__ = ["Share", "Step", "UnpaddedSampler"]
