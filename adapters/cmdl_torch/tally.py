"""The counts of one rank: the one interface for whoever counts torch tensors."""

from threading import RLock
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor

from cmdl.counting.layout import Batch
from cmdl.tables.merging import check_counted_alike, merge
from cmdl.tables.result import Result
from cmdl.tables.spec import Spec
from cmdl_torch.about import About
from cmdl_torch.batch_counts import BatchCounts
from cmdl_torch.counter import Counter
from cmdl_torch.dtensors import to_local
from cmdl_torch.loaders.samplers import padded_share_sizes
from cmdl_torch.loaders.step import Doubt, Rows, Step
from cmdl_torch.origin import Claim, Origin


def world_size(group: dist.ProcessGroup | None = None) -> int:
    if dist.is_available() and dist.is_initialized():
        return dist.get_world_size(group)
    return 1


class TorchTally:
    """Counts batches without waiting for their device. Threads may share it.

    Args:
        spec: What to count.
        default_axis: The class axis, if the spec names none.
        start: Counts to go on from.

    Attributes:
        updates: How many batches have come since the last reset.
        start: The counts that it went on from, which several ranks may have loaded alike.
        origin: What is known of the data behind the rest.
    """

    def __init__(self, spec: Spec, default_axis: int, start: Result | None = None) -> None:
        self.spec = spec
        self._follows_inputs = spec.follows_inputs
        self._default_axis = default_axis
        self._counter = Counter(spec, default_axis)
        self._lock = RLock()
        self.reset(start)

    def reset(self, start: Result | None = None) -> None:
        if start is not None:
            check_counted_alike(self.spec, start.spec)
        with self._lock:
            self._counter.reset()
            if start is not None and start.has_samples:
                self._counter.trail.mark_broken()
            self.updates = 0
            self.start = start
            self.origin = Origin()
            self._step: Step | None = None
            self._total: tuple[int, Result] | None = None

    @property
    def device(self) -> torch.device | None:
        """That of the latest batch."""
        return self._counter.device

    def forget_device(self) -> None:
        self._counter.forget_device()

    def enter(self, step: Step | None) -> None:
        """The updates that follow are of this batch of a loader, or with None, of an unknown."""
        self._step = step

    def update(
        self,
        truth: Tensor,
        pred: Tensor,
        weight: Tensor | None = None,
        mask: Tensor | None = None,
        about: About | None = None,
        own: BatchCounts | None = None,
    ) -> None:
        """Count a batch, and add it to `own` too if given. A mask of zero leaves a sample out."""
        with self._lock:
            step = self._step
            is_routine = step is None or (step.is_routine and not self._follows_inputs)
            is_bare = about is None and type(truth) is type(pred) is Tensor
            if is_routine and is_bare and self.updates:
                self._counter.add_bare(truth, pred, weight, mask, own)
            else:
                self._add(Batch(truth, pred, weight, mask), about, own)
            self.updates += 1

    def _add(self, batch: Batch, about: About | None, own: BatchCounts | None) -> None:
        batch, shard = to_local(batch)
        step, rows = self._step, None
        if step is not None:
            rows = self._rows(step, batch, about)
            shard = step.shard if shard is None else shard
        self._counter.add(batch, about, rows, own)

        origin = self.origin
        if not self.updates:
            origin.shard = shard
            origin.is_random = step is not None and step.is_random
            origin.may_be_gathered = rows is not None and rows.may_be_gathered
            if world_size() > 1:
                origin.sample(batch.truth, batch.pred, step and step.batch)
            if world_size() > 1 and step is None and shard is None:
                origin.padded_share_sizes = padded_share_sizes()
        if rows is not None and rows.doubt is not None and origin.doubt is not Doubt.CERTAIN:
            origin.doubt = rows.doubt

    def _rows(self, step: Step, batch: Batch, about: About | None) -> Rows:
        ids = None if about is None else about.ids
        return step.rows(batch.truth, batch.pred, ids, self.spec.follows_inputs)

    def of_batch(self, batch: Batch, about: About | None, own: BatchCounts | None = None) -> Result:
        """What `update` would add, which is not added. It waits for the device."""
        batch, _ = to_local(batch)
        rows = None if self._step is None else self._rows(self._step, batch, about)
        counter = Counter(self.spec, self._default_axis)
        counter.add(batch, about, rows, own)
        return counter.read()

    def absorb(self, result: Result) -> None:
        """Add what was counted elsewhere."""
        with self._lock:
            self._counter.absorb(result)
            self._total = None

    def read_updates(self) -> Result:
        """This rank's counts without those that it started from."""
        with self._lock:
            return self._counter.read()

    def claim(self, own: Result) -> Claim:
        """What to tell the other ranks of the counts that `read_updates` has just given."""
        return self.origin.claim(own, self._counter.rows_counted)

    def read(self) -> Result:
        """This rank's counts, with their faults not yet raised."""
        if self.start is None:
            return self.read_updates()
        return merge([self.start, self.read_updates()])

    @property
    def total(self) -> Result | None:
        """The sum over ranks that `keep_total` was given, until something is added."""
        if self._total is None or self._total[0] != self.updates:
            return None
        return self._total[1]

    def keep_total(self, total: Result | None) -> None:
        """Every rank must call it alike, since a rank with a total takes no part in a sum."""
        self._total = None if total is None else (self.updates, total)

    def __getstate__(self) -> dict[str, Any]:
        kept = {name: getattr(self, name) for name in ("spec", "start", "updates", "origin")}
        return {**kept, "default_axis": self._default_axis, "counts": self.read_updates()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        TorchTally.__init__(self, state["spec"], state["default_axis"], state["start"])
        self.absorb(state["counts"])
        self.updates, self.origin = state["updates"], state["origin"]
