"""Loaders that Accelerate has prepared. They even out the ranks in their last batch."""

import math
import sys
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from torch.utils.data import BatchSampler, SequentialSampler

from cmdl.tables.arrays import Mask
from cmdl_torch.loaders.schedules import Schedule, UnknownDuplicates


def active_loader() -> object:
    """The prepared loader that is being iterated, if there is one."""
    state = sys.modules.get("accelerate.state")
    if state is None or not state.GradientState._shared_state:
        return None
    return state.GradientState().active_dataloader


def is_split_by_accelerate(loader: object) -> bool:
    return hasattr(loader, "gradient_state") and _splitter(loader) is not None


def _splitter(loader: Any) -> Any:
    """Whatever deals out the data: a batch sampler, a stream or, for dispatched batches, rank 0."""
    skipped_from = getattr(loader.batch_sampler, "batch_sampler", None)
    dispatcher = getattr(loader, "state", None)
    for candidate in loader.batch_sampler, skipped_from, loader.sampler, loader.dataset, dispatcher:
        if getattr(candidate, "num_processes", 1) > 1:
            return candidate
    return None


class AccelerateSchedule(Schedule):
    """It reads the loader's own account of where it is, so it must be asked during the loop.

    Attributes:
        ranks: How many parts the data is split into.
        is_dispatched: Whether batches are collated first, and evened out afterwards.
        is_trimmed_right: Whether `gather_for_metrics` knows how many samples to keep.
    """

    shard: int

    def __init__(self, loader: Any) -> None:
        self._loader = loader
        self._splitter = splitter = _splitter(loader)
        self.shard = splitter.process_index
        self.ranks: int = splitter.num_processes
        self.is_dispatched = splitter is getattr(loader, "state", None)
        self.is_trimmed_right = splitter is not loader.dataset
        self.is_random = False

        whole = getattr(splitter, "batch_sampler", loader.batch_sampler)
        is_sequential = type(whole) is BatchSampler and type(whole.sampler) is SequentialSampler
        self.is_shuffled = not is_sequential or bool(loader.skip_batches)
        self._knows_indices = not self.is_shuffled and splitter is loader.batch_sampler

    @property
    def routine_batches(self) -> float:
        return 0  # only the loader knows which is its last

    @property
    def batch_size(self) -> int | None:
        """The rows of the present batch on one rank."""
        if not self.is_dispatched:
            size, is_split = self._splitter.batch_size, self._splitter.split_batches
        elif self._loader.end_of_dataloader:
            return math.ceil(self._loader.remainder / self.ranks)
        else:
            size, is_split = self._loader.batch_size, self._loader.split_batches
        if size is None or not is_split:
            return size
        return size // self.ranks

    def real_rows(self) -> int:
        """How many rows of the last batch, over all ranks, are not duplicates."""
        if self.is_dispatched:
            return self._loader.remainder
        size = self.batch_size
        if size is None:
            raise UnknownDuplicates
        if self._splitter is not self._loader.dataset:
            length = len(getattr(self._splitter.batch_sampler, "sampler", self._loader.dataset))
        elif hasattr(self._splitter.dataset, "__len__"):
            length = len(self._splitter.dataset)
        else:
            raise UnknownDuplicates
        return (length - 1) % (size * self.ranks) + 1

    def duplicates(self, batch_index: int) -> Mask | None:
        """Every rank gets a mask if any has duplicates, as its batch may have been gathered."""
        if not self._loader.end_of_dataloader or not self._evens_out():
            return None
        real_rows = self.real_rows()
        size = self.batch_size
        assert size is not None
        if real_rows == size * self.ranks:
            return None
        return self.shard * size + np.arange(size) >= real_rows

    def _evens_out(self) -> bool:
        if self.is_dispatched:
            return not self._loader._drop_last
        if self._splitter.drop_last or not getattr(self._splitter, "even_batches", True):
            return False
        if self._splitter.batch_size is None:  # whole batches are repeated
            return len(self._splitter.batch_sampler) % self.ranks > 0
        return True

    def indices(self, batch_index: int) -> Sequence[int] | None:
        if not self._knows_indices:
            return None
        if self._loader.end_of_dataloader:
            return self._batches[-1]
        return self._batches[batch_index]

    @cached_property
    def _batches(self) -> list[list[int]]:
        return list(self._splitter)
