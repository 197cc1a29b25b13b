"""The distributed samplers that are alive, for updates that come from no loop over a loader."""

import gc
from collections.abc import Sized

from torch.utils.data import DistributedSampler


def padded_share_sizes() -> frozenset[int]:
    """How many samples a rank gets from each sampler that repeats some to even out the ranks."""
    kinds = (DistributedSampler, *DistributedSampler.__subclasses__())
    samplers = [each for each in gc.get_referrers(*kinds) if type(each) in kinds]
    return frozenset(sampler.num_samples for sampler in samplers if _pads(sampler))


def _pads(sampler: DistributedSampler[object]) -> bool:
    dataset = getattr(sampler, "dataset", None)
    return isinstance(dataset, Sized) and getattr(sampler, "total_size", 0) > len(dataset)
