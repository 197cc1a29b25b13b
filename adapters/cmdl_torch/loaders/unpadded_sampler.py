"""A distributed sampler that repeats nothing."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from torch.utils.data import Dataset, DistributedSampler


class UnpaddedSampler(DistributedSampler[int]):
    """Gives each sample to exactly one rank, so some ranks get one fewer.

    It is for evaluation. In training, all ranks must take the same number of steps.

    Args:
        dataset: The data set to share out.
        shuffle: Whether to shuffle it first.
        **options: The other keywords of `torch.utils.data.DistributedSampler`.

    Example:
        >>> list(UnpaddedSampler(range(5), num_replicas=2, rank=1))
        [1, 3]
    """

    def __init__(self, dataset: Dataset[Any], *, shuffle: bool = False, **options: Any) -> None:
        super().__init__(dataset, shuffle=shuffle, **options)

    def __len__(self) -> int:
        return min(self.num_samples, owned_count(self))

    def __iter__(self) -> Iterator[int]:
        return islice(super().__iter__(), len(self))


def owned_count(sampler: Any) -> int:
    """How many samples a `DistributedSampler`'s rank gets before the ranks are evened out."""
    return len(range(sampler.rank, len(sampler.dataset), sampler.num_replicas))
