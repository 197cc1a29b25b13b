"""Counting on Keras's torch backend: after each step, with the torch metric's own tally."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import keras
import numpy as np
import torch

from cmdl.counting.counts import Counts
from cmdl.tables.spec import Spec
from cmdl.common.errors import CmdlError
from cmdl_keras.counter import Counter
from cmdl_keras.internals import Loop, LossCall, only_call
from cmdl_keras.outputs import Output
from cmdl_torch.distributed import sum_over_ranks, warn_if_replicated, world_size
from cmdl_torch.padding import Share
from cmdl_torch.tally import TorchTally


class BackendCounter(Counter):
    def __init__(self, model: Any, spec: Spec, output: Output) -> None:
        super().__init__(model, spec, output)
        if isinstance(keras.distribution.distribution(), keras.distribution.ModelParallel):
            raise CmdlError("On torch, cmdl counts under DataParallel but not ModelParallel.")
        self._tally = TorchTally(spec, default_axis=-1)
        self._ranks: tuple[Loop, Share] | None = None
        self._batch_sizes: list[int] = []

    def begin(self, loop: Loop) -> None:
        self._ranks = (loop, Share(loop.data_loader)) if world_size() > 1 else None

    def _count(self, call: LossCall, at: int) -> None:
        batch, tally = self.output.batch(call, self.spec), self._tally
        if self._ranks is not None:
            loop, share = self._ranks
            tally.enter(share, loop.batch_index + at)
            if self.spec.keep_predictions:
                self._batch_sizes.append(len(batch.pred))
        tally.update(*batch)

    def drain(self) -> tuple[Counts, int]:
        tally = self._tally
        own = total = tally.read()
        if self._ranks is not None:
            loop, share = self._ranks
            if loop.shards_by_batch and not share.is_sharded:  # the ranks take batches in turn
                turns = (
                    np.arange(len(self._batch_sizes)) * world_size() + torch.distributed.get_rank()
                )
                tally.order = np.repeat(turns, self._batch_sizes)
            total = sum_over_ranks(tally)
            if not (loop.shards_by_batch or share.is_sharded):
                warn_if_replicated(own, total)
        steps = tally.updates
        self._tally, self._batch_sizes = TorchTally(self.spec, default_axis=-1), []
        return total, steps

    @classmethod
    def counting_function(
        cls, model: Any, phase: str, original: Any, counters: Sequence[Self]
    ) -> tuple[Callable[..., Any], Callable[[LossCall], None]]:
        calls: list[LossCall] = []

        def counted(batches: list[Any]) -> Any:
            logs = {}
            for at, batch in enumerate(batches):
                calls.clear()
                logs = original([batch])
                call = only_call(calls)
                for counter in counters:
                    counter._count(call, at)
            return logs

        def report(call: LossCall) -> None:  # torch.compile cannot follow a bound `append`
            calls.append(call)

        return counted, report
