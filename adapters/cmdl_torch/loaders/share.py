"""One rank's share of one pass over a data loader."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from torch import Tensor
from torch.utils.data import DistributedSampler

from cmdl.tables.arrays import Indices, Mask
from cmdl_torch.loaders.accelerate import AccelerateSchedule, is_split_by_accelerate
from cmdl_torch.loaders.collating import Collator, MarkedBatch
from cmdl_torch.loaders.columns import column_of, columns_of, is_rearranged
from cmdl_torch.loaders.schedules import (
    DistributedSchedule,
    Schedule,
    UnknownDuplicates,
    sampler_of,
)
from cmdl_torch.loaders.step import Doubt, Rows, Step
from cmdl_torch.loaders.tracing import is_part_of, is_reordered, trace_duplicates

UNKNOWN_BATCH = -1  # a batch index that says nothing
_MOST_RELOADS = 3


class Share:
    """Make one for each pass, once the sampler has its epoch.

    Args:
        *loaders: One loader, or several whose batches come combined. None stands for an unknown.
    """

    def __init__(self, *loaders: Any) -> None:
        self._loader = loaders[0]
        self._schedules = [_schedule_of(loader) for loader in loaders]
        self._schedule = self._schedules[0]
        shards = [each.shard for each in self._schedules if each.shard is not None]
        self.shard = shards[0] if shards else None
        self._is_shuffled = any(each.is_shuffled for each in self._schedules)
        self._is_random = self.shard is None and any(each.is_random for each in self._schedules)
        self._skipped = 0
        self._first_rows: tuple[int, int | None] | None = None
        self._has_checked_order = False
        self._reloads = 0

    def resume_at(self, batch_index: int) -> None:
        """Lightning goes on counting batches from here, but a plain loader starts again."""
        if not hasattr(self._loader, "load_state_dict"):
            self._skipped = batch_index
        if getattr(self._loader, "num_workers", 0):
            self._schedule.forget_shuffle()

    def step(self, batch_index: int, batch: object = None, *, is_sure: bool = True) -> Step:
        """The step for a batch.

        Args:
            batch_index: How many batches came before it, or `UNKNOWN_BATCH`.
            batch: What the loader delivered, if that was seen.
            is_sure: False if something may have fetched ahead, so that the index may be too high.
        """
        index = batch_index - self._skipped
        is_routine = 0 <= index < self._routine_batches
        traits = self.shard, self._is_shuffled, self._is_random
        return _LoaderStep(*traits, batch, is_routine, self, index, is_sure)

    def starts_with(self, truth: Tensor) -> bool:
        """Whether these labels are known to be those of the first batch."""
        indices = self._schedule.indices(0)
        if indices is None or len(indices) != len(truth):
            return False
        columns = self._collator.columns(indices)
        return column_of(truth) in columns.values()

    def _rows(
        self, step: "_LoaderStep", truth: Tensor, pred: Tensor, ids: object, wants_places: bool
    ) -> Rows:
        rows = Rows(is_shuffled=self._is_shuffled, may_be_gathered=self._may_be_gathered(truth))
        if wants_places:
            rows = self._with_places(rows, step, truth, ids)
        try:
            is_duplicate = self._duplicates(step.index)
        except UnknownDuplicates:
            return rows._replace(doubt=Doubt.CERTAIN)
        if is_duplicate is None:
            return rows
        if rows.may_be_gathered:
            return self._perhaps_gathered(rows, step, is_duplicate, truth, pred)
        found = self._find(step, is_duplicate, truth, pred, ids)
        if found is None:
            return rows._replace(doubt=Doubt.CERTAIN)
        return rows._replace(is_real=~found)

    def _duplicates(self, index: int) -> Mask | None:
        if len(self._schedules) == 1 and (index >= 0 or self._by_accelerate):
            return self._schedule.duplicates(index)
        if any(each.has_duplicates for each in self._schedules):
            raise UnknownDuplicates
        return None

    def _find(
        self, step: "_LoaderStep", is_duplicate: Mask, truth: Tensor, pred: Tensor, ids: object
    ) -> Mask | None:
        """Which rows of an update are the samples that are known to be duplicates."""
        is_flattened = len(truth) != len(is_duplicate)
        if not is_duplicate.any():
            return np.zeros(len(truth), bool)
        if is_duplicate.all() and step.is_sure:
            is_of_this_batch = not is_flattened or is_part_of(step.batch, truth)
            if is_of_this_batch:
                return np.ones(len(truth), bool)
        needs_content = step.batch is None and (is_flattened or not step.is_sure)
        is_dispatched = self._by_accelerate and self._by_accelerate.is_dispatched
        is_in_place = is_dispatched or self._collator.is_default
        indices = None if is_in_place and not needs_content else self._schedule.indices(step.index)

        loaded = None
        if indices is not None:
            loaded = self._collator.mark(indices, is_duplicate, step.batch)
        elif is_in_place or self._keeps_order:
            loaded = MarkedBatch(columns_of(step.batch, len(is_duplicate)), is_duplicate)
        if loaded is None:
            return None
        return trace_duplicates(loaded, truth, pred, ids, needs_proof=not step.is_sure)

    def _may_be_gathered(self, truth: Tensor) -> bool:
        """Under Accelerate, whether the first update had other rows than the loader's batch."""
        if self._by_accelerate is None:
            return False
        if self._first_rows is None:
            self._first_rows = len(truth), self._by_accelerate.batch_size
        given, loaded = self._first_rows
        return given != loaded

    def _perhaps_gathered(
        self, rows: Rows, step: "_LoaderStep", is_duplicate: Mask, truth: Tensor, pred: Tensor
    ) -> Rows:
        """The last batch, which is flattened, filtered or gathered. The other ranks will tell."""
        schedule = self._by_accelerate
        assert schedule is not None
        size = len(is_duplicate)
        if len(truth) != size and step.batch is not None and self._keeps_order:
            loaded = MarkedBatch(columns_of(step.batch, size), is_duplicate)
            found = trace_duplicates(loaded, truth, pred, None, needs_proof=True)
            if found is not None:
                return rows._replace(is_real=~found)

        real_rows = schedule.real_rows()
        if len(truth) == size * schedule.ranks and (schedule.is_dispatched or self._keeps_order):
            is_real = np.arange(len(truth)) < real_rows  # `gather` leaves the duplicates at the end
            return rows._replace(is_real=is_real, doubt=Doubt.UNLESS_GATHERED)
        # `gather_for_metrics` cuts off the last rows, whichever samples they are.
        was_cut_right = schedule.is_trimmed_right or len(truth) == real_rows
        if was_cut_right and (schedule.is_dispatched or real_rows % size == 0 or self._keeps_order):
            return rows._replace(doubt=Doubt.UNLESS_GATHERED)
        return rows._replace(doubt=Doubt.CERTAIN)

    def _with_places(self, rows: Rows, step: "_LoaderStep", truth: Tensor, ids: object) -> Rows:
        if self._loader is None or rows.may_be_gathered:
            return rows
        self._keeps_order = self._keeps_order and not self._is_reordered(step, truth, ids)
        if not self._keeps_order:
            return rows._replace(is_shuffled=True)
        if len(self._schedules) > 1 or step.index < 0 or not step.is_sure:
            return rows
        indices = self._schedule.indices(step.index)
        if indices is None or len(indices) != len(truth):
            return rows
        places: Indices = np.asarray(indices, np.int64)
        return rows._replace(places=places)

    def _is_reordered(self, step: "_LoaderStep", truth: Tensor, ids: object) -> bool:
        """On a device, only the first batch is looked at, as looking waits for the device."""
        if self._has_checked_order and not truth.is_cpu:
            return False
        self._has_checked_order = True
        given = [each for each in (truth, ids) if isinstance(each, Tensor)]
        if step.batch is not None:
            return any(is_reordered(step.batch, each) for each in given)

        # The batch was not seen, so a few are loaded again. Equal labels would show nothing.
        if self._reloads >= _MOST_RELOADS or not step.is_sure or step.index < 0:
            return False
        indices = self._schedule.indices(step.index)
        if indices is None or all(bool((each == each[:1]).all()) for each in given):
            return False
        self._reloads += 1
        loaded = list(self._collator.columns(indices).values())
        unmatched = [column for column in map(column_of, given) if column not in loaded]
        return any(is_rearranged(column, other) for column in unmatched for other in loaded)

    @cached_property
    def _routine_batches(self) -> float:
        if len(self._schedules) > 1 and any(each.has_duplicates for each in self._schedules):
            return 0
        return self._schedule.routine_batches

    @cached_property
    def _by_accelerate(self) -> AccelerateSchedule | None:
        return self._schedule if isinstance(self._schedule, AccelerateSchedule) else None

    @cached_property
    def _collator(self) -> Collator:
        return Collator(self._loader.dataset, self._loader.collate_fn)

    @cached_property
    def _keeps_order(self) -> bool:
        """Without a batch sampler, the data set makes the batches and nothing is collated."""
        if getattr(self._loader, "batch_sampler", None) is None:
            return True
        return self._collator.keeps_order()


@dataclass(slots=True)
class _LoaderStep(Step):
    share: Share | None = None
    index: int = UNKNOWN_BATCH
    is_sure: bool = True

    def rows(self, truth: Tensor, pred: Tensor, ids: object, wants_places: bool) -> Rows:
        assert self.share is not None
        return self.share._rows(self, truth, pred, ids, wants_places)


def _schedule_of(loader: object) -> Schedule:
    if is_split_by_accelerate(loader):
        return AccelerateSchedule(loader)
    if isinstance(sampler_of(loader), DistributedSampler):
        return DistributedSchedule(loader)
    return Schedule(loader)
