"""Keeping phases and loaders apart, by giving each metric a tally for each."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from cmdl.common.errors import CmdlError, warn
from cmdl.common.names import listing
from cmdl.tables.merging import merge
from cmdl.tables.result import Result
from cmdl_lightning.base import Trainer
from cmdl_torch import state
from cmdl_torch.distributed import sum_over_ranks
from cmdl_torch.loaders import Share
from cmdl_torch.loops import lightning
from cmdl_torch.shared import SharedCounts
from cmdl_torch.tally import TorchTally


class _Stream(NamedTuple):
    """One loader of one phase, with a tally for each metric."""

    loader_name: str
    share: Share
    tallies: dict[str, TorchTally]


class Streams:
    """Manages some metrics, which are given by their paths in the module."""

    def __init__(self, metrics: Mapping[str, SharedCounts], device: torch.device | None) -> None:
        self.metrics = metrics
        self._device = device
        self._phases: dict[str, list[_Stream]] = {}
        self._first_batch: dict[str, int] = {}
        self._evaluated: dict[str, TorchTally] = {}  # what stays readable after a training epoch
        self._current: _Stream | None = None
        self._fetchers: dict[str, Callable[[Tensor], None]] = {}  # for steps that fetch batches
        self._loader_number = 0
        self._has_trained = False

    def release(self) -> None:
        for counts in self.metrics.values():
            counts.release()

    def begin(self, phase: str, trainer: Trainer) -> None:
        self._phases[phase] = [
            _Stream(name, share, {path: each.new_tally() for path, each in self.metrics.items()})
            for name, share in lightning.stage_shares(trainer)
        ]
        self._first_batch.pop(phase, None)
        if lightning.fetches_for_itself(trainer):
            self._fetchers[phase] = partial(self._move_to_fetched, phase, trainer)
        self._switch(phase, 0)

    def restore(self, phase: str, saved: Mapping[str, Tensor]) -> None:
        """Go on from what `unfinished` gave. A checkpoint must load even if a metric changed."""
        for path, tally in self._phases[phase][0].tallies.items():
            if path not in saved:
                continue
            try:
                tally.reset(state.unpack(saved[path], tally.spec))
            except CmdlError as error:
                warn(f"This epoch's {phase} matrix covers only the batches from here on. {error}")

    def enter(self, phase: str, trainer: Trainer, position: lightning.Position) -> None:
        """A batch is about to start."""
        if phase not in self._first_batch:
            self._first_batch[phase] = position.batch_index
            resumes_training = phase == "train" and trainer.ckpt_path and not self._has_trained
            self._has_trained |= phase == "train"
            if position.batch_index or resumes_training:
                self._phases[phase][position.loader_number].share.resume_at(position.batch_index)
        if phase not in self._fetchers:
            self._move_to(phase, position)
        elif self._current is None:  # a validation has come in between
            self._switch(phase, 0)

    def _move_to_fetched(self, phase: str, trainer: Trainer, truth: Tensor) -> None:
        self._move_to(phase, lightning.fetched_position(trainer, self._loader_number, truth))

    def _move_to(self, phase: str, position: lightning.Position) -> None:
        stream = self._phases[phase][position.loader_number]
        if stream is not self._current:
            self._switch(phase, position.loader_number)
        step = stream.share.step(position.batch_index, position.batch, is_sure=position.is_sure)
        for tally in stream.tallies.values():
            tally.enter(step)

    def _switch(self, phase: str, loader_number: int) -> None:
        self._leave_batch()
        self._current = self._phases[phase][loader_number]
        self._loader_number = loader_number
        for path, tally in self._current.tallies.items():
            self.metrics[path].manage(tally, self._fetchers.get(phase))

    def _leave_batch(self) -> None:
        """A step holds on to its batch, which may be large."""
        if self._current is not None:
            for tally in self._current.tallies.values():
                tally.enter(None)

    def was_cut_short(self, phase: str) -> bool:
        return self._first_batch.get(phase, 0) > 0

    def finish(self, phase: str) -> dict[str, Result]:
        """By split, the counts over all ranks of whatever the phase updated."""
        self._leave_batch()
        self._current = None
        streams = self._phases.pop(phase, [])
        totals = [{path: self._sum(path, stream) for path in self.metrics} for stream in streams]
        for path in self.metrics if streams else ():
            parts = [stream.tallies[path] for stream in streams]
            self._leave_readable(phase, path, parts, [each[path] for each in totals])

        by_split = {}
        for stream, by_metric in zip(streams, totals, strict=True):
            used = [path for path, total in by_metric.items() if not total.is_empty]
            loader_name = stream.loader_name if len(streams) > 1 else ""
            for path, metric_name in zip(used, self._names(phase, used), strict=True):
                split = "_".join(filter(None, [phase, loader_name, metric_name]))
                by_split[split] = by_metric[path]
        return by_split

    def _sum(self, path: str, stream: _Stream) -> Result:
        return sum_over_ranks(stream.tallies[path], self.metrics[path].group, self._device)

    def _leave_readable(
        self, phase: str, path: str, parts: Sequence[TorchTally], totals: Sequence[Result]
    ) -> None:
        """The module's own hooks see the whole phase, and need no other rank to read it."""
        counts = self.metrics[path]
        if phase == "train" and all(total.is_empty for total in totals):
            counts.manage(self._evaluated.get(path, parts[0]))
            return
        tally = parts[0]
        if len(parts) > 1:
            tally = counts.new_tally()
            tally.reset(_pooled([part.read() for part in parts]))
            tally.updates = sum(part.updates for part in parts)
        tally.keep_total(_pooled(totals))
        counts.manage(tally)
        if phase != "train":
            self._evaluated[path] = tally

    def _names(self, phase: str, paths: list[str]) -> list[str]:
        """A metric needs a name only beside another in the same phase."""
        defaults = [path.removeprefix(f"{phase}_") for path in paths]
        if len(paths) == 1:
            defaults = [""]
        elif len(set(defaults)) < len(paths):
            defaults = paths
        pairs = zip(paths, defaults, strict=True)
        names = [self.metrics[path].name or default.replace(".", "_") for path, default in pairs]
        if len(set(names)) < len(names):
            raise CmdlError(f"The metrics {listing(paths)} share a name. Give each its own name=.")
        return names

    def unfinished(self, phase: str) -> dict[str, Tensor]:
        """What a checkpoint needs: the sum over all ranks, as only rank 0 writes it."""
        saved = {}
        for stream in self._phases.get(phase, []):
            for path in stream.tallies:
                total = self._sum(path, stream)
                if not total.is_empty:
                    saved[path] = state.pack(total)
        return saved


def _pooled(by_loader: Sequence[Result]) -> Result:
    """Several loaders' counts together. Their places are in different data sets."""
    if len(by_loader) == 1:
        return by_loader[0]
    try:
        total = merge(by_loader)
    except CmdlError as error:  # only some have ids, say; each loader's own split is still sound
        return replace(Result.empty(by_loader[0].spec), faults=frozenset([str(error)]))
    if total.inputs is None:
        return total
    return replace(total, inputs=replace(total.inputs, places=None, is_shuffled=True))
