"""The counts behind a metric and its scores, and the one interface for whoever manages them."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from copy import deepcopy
from dataclasses import replace
from threading import RLock
from typing import Any, TypeVar

import torch
from torch import Tensor
from torch.distributed import ProcessGroup
from torchmetrics import MetricCollection

from cmdl.common.errors import CmdlError
from cmdl.counting.faults import checked
from cmdl.counting.layout import Batch
from cmdl.statistics.scores import Scores
from cmdl.tables.result import Result
from cmdl.tables.spec import Spec
from cmdl_torch.about import About
from cmdl_torch.batch_counts import BatchCounts
from cmdl_torch.distributed import read_alone, sum_over_ranks
from cmdl_torch.loops import unpadded
from cmdl_torch.loops.follower import Follower
from cmdl_torch.tally import TorchTally

Item = TypeVar("Item")

CLASS_AXIS = 1


class SharedCounts:
    """A manager calls `new_tally`, `manage` and `release`. The rest is for the metric and scores.

    Attributes:
        tally: Where updates go.
        has_scores: Whether scores read these counts, and so may be given the same batches.
    """

    def __init__(
        self, spec: Spec, name: str | None, group: ProcessGroup | None, sums_ranks: bool
    ) -> None:
        self.spec = spec
        self.name = name
        self.group = group
        self.has_scores = False
        self.tally = self.new_tally()
        self._sums_ranks = sums_ranks
        self._is_closed = False
        self._start_afresh()

    def _start_afresh(self) -> None:
        """Set all that a copy does not take along."""
        # While exactly these loops of `unpadded` run, updates go straight to the tally.
        self._direct_in: list[unpadded.Loop] | None = None
        self._is_managed = False
        self._lock = RLock()
        self._follower = Follower(self.spec.follows_inputs, _close_after_failure)
        self._before_update: Callable[[Tensor], None] | None = None
        self._latest_truth: Tensor | None = None
        self._given_latest: set[Hashable] = set()
        self._updated: set[Hashable] = set()
        self._latest: tuple[Batch, About | None] | None = None
        self._latest_scores: Scores | None = None
        self._keeps_latest = False
        self._total_scores: tuple[Result, Scores] | None = None

    def new_tally(self) -> TorchTally:
        return TorchTally(self.spec, CLASS_AXIS)

    def manage(
        self, tally: TorchTally, before_update: Callable[[Tensor], None] | None = None
    ) -> None:
        """Count into this tally, and call the function, if any, with each update's truth first."""
        self.tally, self._before_update = tally, before_update
        self._is_managed = True
        self._direct_in = None
        self._is_closed = self._follower.is_mixed = False

    def release(self) -> None:
        """Leave the counts to be read, until the next update starts again."""
        self._is_managed = False
        self._is_closed = True
        self._before_update = self._direct_in = None
        self._latest = self._latest_truth = None
        self.tally.enter(None)

    def share_with_scores(self) -> None:
        self.has_scores = True
        self._direct_in = None

    def enter_directly(self) -> bool:
        """Whether an update needs nothing but the tally, which is then ready for it."""
        loops = self._direct_in
        if loops != unpadded.RUNNING:
            return False
        if loops:
            self.tally.enter(loops[0].step)
        return True

    def update(
        self, member: Hashable, batch: Batch, about: About | None, own: BatchCounts | None = None
    ) -> None:
        """Count a batch, unless another member of a collection has just been given the same."""
        if self.enter_directly():
            self.tally.update(*batch, about, own)
            return
        with self._lock:
            if self._is_closed:
                self.reset()
            self._updated.add(member)
            if self.has_scores and self._is_latest(member, batch.truth):
                self._given_latest.add(member)
                if own is not None:
                    self.tally.of_batch(batch, about, own)
                return
            direct_in = self._find_step(batch.truth)
            # The first batch is kept for a score that is only made when the step logs it.
            is_first = not self.tally.updates
            self.tally.update(*batch, about, own)
            self._latest = (batch, about) if is_first or self._keeps_latest else None
            self._latest_truth = batch.truth if is_first or self.has_scores else None
            self._given_latest, self._latest_scores = {member}, None
            self._direct_in = None if is_first or self.has_scores else direct_in

    def _is_latest(self, member: Hashable, truth: Tensor) -> bool:
        latest = self._latest_truth
        if latest is None or member in self._given_latest:
            return False
        if truth is latest:
            return True
        return truth.device == latest.device and torch.equal(truth, latest)

    def _find_step(self, truth: Tensor) -> list[unpadded.Loop] | None:
        """Tell the tally which batch this is, and return what `_direct_in` may become."""
        if self._before_update is not None:
            self._before_update(truth)
            return None
        if self._is_managed:
            return []
        step = self._follower.step(truth, is_first_update=not self.tally.updates)
        self.tally.enter(step)
        running = list(unpadded.RUNNING)
        if step is None:
            return None if running or self._follower.is_needed else []
        return running if len(running) == 1 and running[0].step is step else None

    def unpadded(self, batches: Iterable[Item], device: torch.device) -> Iterator[Item]:
        if self._is_closed:
            self.reset()
        self.tally.keep_total(None)
        yield from unpadded.iterate(batches)
        self.tally.enter(None)
        try:
            self.tally.keep_total(self._sum(device))
        except CmdlError as error:  # like a bad label, it is raised when the counts are read
            self.tally.keep_total(_refused(self.spec, error))

    def total(self, device: torch.device) -> Result:
        """The counts of all ranks. Raises `CmdlError` for any fault in them."""
        return checked(self._sum(device))

    def _sum(self, device: torch.device) -> Result:
        if self._sums_ranks or self.tally.total is not None:
            return sum_over_ranks(self.tally, self.group, device)
        return read_alone(self.tally)

    def total_scores(self, device: torch.device) -> Scores:
        if self._follower.is_mixed:
            raise CmdlError(
                "One metric has counted two loaders or phases, whose scores would mix. Add "
                "cmdl.lightning.ConfusionMatrixCallback, or give each a metric of its own."
            )
        total = self.total(device)
        if self._total_scores is None or self._total_scores[0] is not total:
            self._total_scores = total, Scores(total)
        return self._total_scores[1]

    def latest_scores(self, given: tuple[Batch, About | None] | None = None) -> Scores | None:
        """The scores of the latest batch on this rank. It waits for the device."""
        self._keeps_latest = self._keeps_latest or given is None
        latest = given or self._latest
        if self._latest_scores is None and latest is not None:
            result = self.tally.of_batch(*latest)
            self._latest_scores = Scores(checked(result) if result.faults else result)
        return self._latest_scores

    def reset(self, start: Result | None = None) -> None:
        self.tally.reset(start)
        self._is_closed = self._follower.is_mixed = False
        self._direct_in = None
        self._latest = self._latest_truth = self._latest_scores = self._total_scores = None
        self._updated = set()

    def reset_for(self, score: Hashable) -> None:
        """Reset for one score. Other scores that were updated can be read until the next update."""
        if self._is_managed:  # the manager does the resetting
            return
        was_updated = score in self._updated
        self._updated.discard(score)
        if was_updated and self._updated:
            self._is_closed = True
        else:
            self.reset()

    def close_if_in_lightning(self) -> None:
        if not self._is_managed and self._follower.is_in_lightning:
            self.release()

    def __getstate__(self) -> dict[str, Any]:
        kept = "spec", "name", "group", "has_scores", "tally", "_sums_ranks", "_is_closed"
        return {name: getattr(self, name) for name in kept}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._start_afresh()

    def __deepcopy__(self, memo: dict[int, object]) -> "SharedCounts":
        """A process group cannot be copied, and need not be."""
        copied = SharedCounts.__new__(SharedCounts)
        copied.__setstate__({**self.__getstate__(), "tally": deepcopy(self.tally, memo)})
        return copied


def counts_in(module: torch.nn.Module) -> dict[str, SharedCounts]:
    """Every metric's counts, by its path in the module. A collection of scores has its own path."""
    paths: dict[SharedCounts, str] = {}
    collections = set()
    for path, part in module.named_modules():
        counts = getattr(part, "shared_counts", None)
        if isinstance(part, MetricCollection):
            collections.add(path)
        elif isinstance(counts, SharedCounts):
            holder, _, _ = path.rpartition(".")
            is_score_in_collection = holder in collections and hasattr(part, "score_name")
            is_free = is_score_in_collection and holder not in paths.values()
            paths.setdefault(counts, holder if is_free else path)
    return {path: counts for counts, path in paths.items()}


def _close_after_failure(trainer: object, module: torch.nn.Module, error: BaseException) -> None:
    for counts in counts_in(module).values():
        counts.close_if_in_lightning()


def _refused(spec: Spec, error: CmdlError) -> Result:
    return replace(Result.empty(spec), faults=frozenset([str(error)]))
