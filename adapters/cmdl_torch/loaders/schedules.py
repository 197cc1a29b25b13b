"""Which samples each of a loader's batches holds in this epoch, worked out from its sampler."""

import math
from collections.abc import Sequence
from copy import copy
from functools import cached_property
from typing import Any

import numpy as np
from torch.utils.data import (
    BatchSampler,
    DistributedSampler,
    IterableDataset,
    SequentialSampler,
)

from cmdl.tables.arrays import Indices, Mask
from cmdl_torch.loaders.randomness import random_state_kept
from cmdl_torch.loaders.unpadded_sampler import UnpaddedSampler, owned_count


class UnknownDuplicates(Exception):
    """The loader repeats samples, and there is no telling where."""


class Schedule:
    """A loader of which nothing is known, or one that every rank iterates whole.

    Attributes:
        shard: Which part of the data this rank gets, if the loader splits it.
        is_shuffled: Whether the batches may come in another order than the data set's.
        is_random: Whether two ranks with the same data would get it in different orders.
    """

    shard: int | None = None

    def __init__(self, loader: Any) -> None:
        self._batch_sampler: Any = getattr(loader, "batch_sampler", None)
        self._sampler: Any = sampler_of(loader)
        self._is_in_order = getattr(loader, "in_order", True) or not loader.num_workers
        is_stream = isinstance(getattr(loader, "dataset", None), IterableDataset)
        is_sequential = type(self._sampler) is SequentialSampler and self._has_plain_batches
        if is_stream:  # its workers take turns, and it may shuffle by itself
            self.is_shuffled = True
        else:
            self.is_shuffled = loader is not None and not (is_sequential and self._is_in_order)
        self.is_random = self.is_shuffled and not is_stream

    @property
    def _has_plain_batches(self) -> bool:
        return self._batch_sampler is None or type(self._batch_sampler) is BatchSampler

    def indices(self, batch_index: int) -> Sequence[int] | Indices | None:
        """The data-set indices of a batch, as they are loaded, or None if they are not known."""
        if type(self._batch_sampler) is not BatchSampler or not self._is_in_order:
            return None
        order = self._sampler
        if type(order) is SequentialSampler:
            order = range(len(order))
        if not isinstance(order, range | list | tuple):
            return None
        start = batch_index * self._batch_sampler.batch_size
        return order[start : start + self._batch_sampler.batch_size]

    @property
    def has_duplicates(self) -> bool:
        return False

    @property
    def routine_batches(self) -> float:
        """How many batches at the start are sure to have no duplicate."""
        return math.inf

    def duplicates(self, batch_index: int) -> Mask | None:
        """Which samples of a batch only even out the ranks, or None if none does."""
        return None

    def forget_shuffle(self) -> None:
        """The iterator may have been made before the sampler was given its epoch."""


class DistributedSchedule(Schedule):
    """A loader with a `DistributedSampler`. Copies of it are iterated, never the loader's own."""

    def __init__(self, loader: Any) -> None:
        super().__init__(loader)
        self.shard = self._sampler.rank
        self.is_random = False
        self._knows_shuffle = True
        self._is_wrapper = hasattr(self._sampler.dataset, "_sampler_list")  # Lightning's
        is_whole = self._sampler.num_replicas == 1 and not self._sampler.shuffle
        is_plain = self._is_standard and self._has_plain_batches and not self._is_wrapper
        self.is_shuffled = not (is_whole and is_plain and self._is_in_order)

    @property
    def _is_standard(self) -> bool:
        standard = DistributedSampler.__iter__, UnpaddedSampler.__iter__
        return self._is_wrapper or type(self._sampler).__iter__ in standard

    def forget_shuffle(self) -> None:
        self._knows_shuffle = not self._sampler.shuffle

    def indices(self, batch_index: int) -> Indices | None:
        turns = self._turns(batch_index)
        if turns is None or self._batch_sampler is None or not self._knows_shuffle:
            return None
        if not self._is_wrapper:
            return self._order[turns]
        drawn = self._sampler.dataset._sampler_list
        return np.array([drawn[position] for position in self._order[turns]])

    @property
    def has_duplicates(self) -> bool:
        return bool(self._duplicate_turns)

    @property
    def routine_batches(self) -> float:
        if not self.has_duplicates:
            return math.inf
        if not (self._has_plain_batches and self._is_in_order):
            return 0
        return min(self._duplicate_turns) // getattr(self._batch_sampler, "batch_size", 1)

    def duplicates(self, batch_index: int) -> Mask | None:
        if not self.has_duplicates:
            return None
        turns = self._turns(batch_index)
        if turns is None:
            raise UnknownDuplicates
        if self._duplicate_turns.isdisjoint(turns):
            return None
        return np.array([turn in self._duplicate_turns for turn in turns])

    def _turns(self, batch_index: int) -> Sequence[int] | None:
        """A batch's samples, as positions in the order in which the sampler gives them."""
        if not self._is_in_order:
            return None
        if self._has_plain_batches:
            size = getattr(self._batch_sampler, "batch_size", 1)
            return range(len(self._sampler))[batch_index * size : (batch_index + 1) * size]
        if self._custom_batches is None or batch_index >= len(self._custom_batches):
            return None
        return self._custom_batches[batch_index]

    @cached_property
    def _custom_batches(self) -> list[list[int]] | None:
        """What a batch sampler of the user's makes of the order, unless that is random."""
        if self._is_wrapper or not self._knows_shuffle:
            return None
        trial = copy(self._batch_sampler)
        trial.sampler = copy(self._sampler)
        with random_state_kept(trial):
            batches = [list(map(int, batch)) for batch in trial]
            if batches != [list(map(int, batch)) for batch in trial]:
                return None
        turn_of_index = {index: turn for turn, index in enumerate(self._order.tolist())}
        if not all(index in turn_of_index for batch in batches for index in batch):
            return None
        return [[turn_of_index[index] for index in batch] for batch in batches]

    @cached_property
    def _order(self) -> Indices:
        return self._order_of(self._sampler.rank)

    def _order_of(self, rank: int) -> Indices:
        trial = copy(self._sampler)
        trial.rank = rank
        if self._is_standard:
            return np.fromiter(DistributedSampler.__iter__(trial), np.int64)
        with random_state_kept(trial):
            return np.fromiter(trial, np.int64)

    @cached_property
    def _duplicate_turns(self) -> frozenset[int]:
        sampler = self._sampler
        if self._is_standard:
            return frozenset(range(owned_count(sampler), len(sampler)))
        if sampler.num_replicas == 1 or sampler.total_size <= len(sampler.dataset):
            return frozenset()

        # A subclass has an order of its own, so a duplicate is an index that a lower rank has.
        orders = [self._order_of(rank) for rank in range(sampler.num_replicas)]
        ignores_rank = all(np.array_equal(orders[0], order) for order in orders)
        if ignores_rank and len(sampler.dataset) > 1:
            raise UnknownDuplicates
        distinct, first_turns = np.unique(np.concatenate(orders), return_index=True)
        if len(distinct) < len(sampler.dataset):  # it draws with replacement, on purpose
            return frozenset()
        own_turns = first_turns - sum(map(len, orders[: sampler.rank]))
        return frozenset(np.setdiff1d(np.arange(len(self._order)), own_turns).tolist())


def sampler_of(loader: object) -> object:
    """The sampler of single indices. Beside a batch sampler, a loader's own is only a default."""
    batch_sampler = getattr(loader, "batch_sampler", None)
    if batch_sampler is None:
        return getattr(loader, "sampler", None)
    return getattr(batch_sampler, "sampler", None)
