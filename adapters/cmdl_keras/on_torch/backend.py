"""Counting on torch, with the torch metric's own tally and its knowledge of loaders."""

from collections.abc import Sequence
from functools import cached_property

import keras
import torch.distributed as dist
from torch.utils.data import DistributedSampler

from cmdl.common.errors import CmdlError
from cmdl.counting.layout import Batch
from cmdl.tables.inputs import Inputs
from cmdl.tables.result import Result
from cmdl_keras.backend import Backend
from cmdl_keras.counters import Counter
from cmdl_keras.loops import Loop
from cmdl_keras.on_torch.tap import TorchTap
from cmdl_keras.order import Order, is_sharded_by_keras, loader_of
from cmdl_keras.reading import Reading
from cmdl_torch.about import About
from cmdl_torch.distributed import gather, sum_over_ranks, world_size
from cmdl_torch.loaders import Share, Step
from cmdl_torch.loaders.schedules import DistributedSchedule, sampler_of
from cmdl_torch.ops import TORCH
from cmdl_torch.tally import TorchTally


class TorchCounter(Counter):
    def __init__(self, reading: Reading, backend: "TorchBackend") -> None:
        super().__init__(reading)
        self._backend = backend
        self._tally = TorchTally(reading.spec, default_axis=-1)

    def add(self, batch: Batch, inputs: Inputs | None) -> None:
        about = None
        if inputs is not None:
            about = About(inputs.ids, inputs.clusters, inputs.slices, inputs.places)
        self._tally.enter(self._backend.step)
        self._tally.update(*self.reading.adjusted(TORCH, batch), about=about)

    def read(self) -> Result:
        """Over all ranks, as only the tally can tell which of them had the same data."""
        return sum_over_ranks(self._tally)


class TorchBackend(Backend):
    """One rank's pass.

    Attributes:
        step: What the tally must know of the batch at hand, if other ranks have batches too.
    """

    tap_type = TorchTap

    def __init__(self, model: keras.Model, loop: Loop) -> None:
        super().__init__(model, loop)
        if isinstance(keras.distribution.distribution(), keras.distribution.ModelParallel):
            raise CmdlError("On torch, cmdl counts under DataParallel but not ModelParallel.")
        self._loader = loader_of(loop.data)
        self._has_sampler = isinstance(sampler_of(self._loader), DistributedSampler)
        self._is_dealt_out = world_size() > 1 and is_sharded_by_keras()
        self._batch_index: int | None = None
        self.step: Step | None = None

    def make_counter(self, reading: Reading) -> Counter:
        return TorchCounter(reading, self)

    def prepared(self, batch: Batch) -> Batch:
        if self._has_sampler:
            self._batch_index = self._next_batch_index()
            self.step = self._share.step(self._batch_index)
        elif self._is_dealt_out:
            self.step = Step(shard=dist.get_rank())
        return batch

    def order_of_shares(self) -> Order:
        if world_size() == 1 or self._has_sampler or self._is_dealt_out:
            return Order.KEPT
        return Order.SHARDED

    def places(self, row_counts: Sequence[int]) -> Sequence[Sequence[int]]:
        if self._batch_index is not None:
            assert self._loader is not None
            indices = self._schedule.indices(self._batch_index)
            if indices is not None and len(indices) == row_counts[0]:
                self.input_count = len(self._loader.dataset)  # type: ignore[arg-type]
                return [indices.tolist()]
        return super().places(row_counts)

    def _starts_in_step(self, row_counts: Sequence[int]) -> tuple[Sequence[int], int]:
        if not self._is_dealt_out:
            return super()._starts_in_step(row_counts)
        counts = gather(row_counts[0])
        return [sum(counts[: dist.get_rank()])], sum(counts)

    def on_any_process(self, condition: bool) -> bool:
        return any(gather(condition))

    def _next_batch_index(self) -> int:
        """With `steps_per_epoch`, a pass can start in the middle of the loader."""
        if self._batch_index is not None:
            return self._batch_index + 1
        assert self.loop.data is not None
        return self.loop.data._steps_seen - self.loop.data.steps_per_execution

    # Made at the first step, as only then has Keras given the sampler its epoch.

    @cached_property
    def _share(self) -> Share:
        return Share(self._loader)

    @cached_property
    def _schedule(self) -> DistributedSchedule:
        return DistributedSchedule(self._loader)


BACKEND = TorchBackend
