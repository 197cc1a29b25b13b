"""Keeping phases and loaders apart, by giving each metric a tally for each."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from cmdl.common.names import listing
from cmdl.counting.counts import Counts, merge
from cmdl.tables.spec import Spec
from cmdl.common.errors import CmdlError
from cmdl_torch import state
from cmdl_torch.distributed import sum_over_ranks, warn_if_replicated
from cmdl_torch.lightning_step import stage_shares
from cmdl_torch.metric import ConfusionMatrixMetric
from cmdl_torch.padding import Share
from cmdl_torch.tally import TorchTally


class _Stream(NamedTuple):
    loader_name: str
    share: Share
    tallies: dict[str, TorchTally]


class Streams:
    def __init__(self, metrics: dict[str, ConfusionMatrixMetric]) -> None:
        self.metrics = metrics
        self._phases: dict[str, list[_Stream]] = {}
        self._current: _Stream | None = None
        self._evaluated: dict[str, TorchTally] = {}  # what stays readable after a training epoch
        self._first_batch: dict[str, int] = {}
        for metric in metrics.values():
            metric.managed, metric.follower.mixed = True, False

    def release(self) -> None:
        for metric in self.metrics.values():
            metric.managed, metric.spent = False, True

    def begin(self, phase: str, trainer: Any, restored: Mapping[str, Any] | None = None) -> None:
        streams = self._phases[phase] = [
            _Stream(name, share, {path: m.new_tally() for path, m in self.metrics.items()})
            for name, share in stage_shares(trainer)
        ]
        self._first_batch.pop(phase, None)
        self._switch(streams[0])
        for path, tally in streams[0].tallies.items():
            if restored and path in restored and trainer.is_global_zero:  # it is every rank's sum
                tally.reset(state.unpack(restored[path]))

    def _switch(self, stream: _Stream) -> None:
        self._current = stream
        for path, tally in stream.tallies.items():
            self.metrics[path].tally = tally

    def enter(self, phase: str, loader_index: int, batch_index: int) -> None:
        stream = self._phases[phase][loader_index]
        if stream is not self._current:
            self._switch(stream)
        if phase not in self._first_batch:
            self._first_batch[phase] = batch_index
            stream.share.resume_at(batch_index)
        for tally in stream.tallies.values():
            tally.enter(stream.share, batch_index)

    def was_cut_short(self, phase: str) -> bool:
        return self._first_batch.get(phase, 0) > 0

    def finish(self, phase: str) -> list[tuple[str, Spec, Counts]]:
        """The split name and the counts over all ranks, for whatever the phase updated."""
        streams, self._current = self._phases.pop(phase, []), None
        totals = [{path: self._sum(path, stream) for path in self.metrics} for stream in streams]
        for path in self.metrics:
            self._leave_readable(phase, path, streams, merge(each[path] for each in totals))
        found = []
        for stream, by_metric in zip(streams, totals, strict=True):
            used = [path for path, total in by_metric.items() if not total.empty]
            prefix = [phase, stream.loader_name if len(streams) > 1 else ""]
            for path, name in zip(used, self._names(phase, used), strict=True):
                split = "_".join(filter(None, [*prefix, name]))
                found.append((split, self.metrics[path].spec, by_metric[path]))
        return found

    def _sum(self, path: str, stream: _Stream) -> Counts:
        tally, group = stream.tallies[path], self.metrics[path].process_group
        total = sum_over_ranks(tally, group)
        if not stream.share.is_sharded:
            warn_if_replicated(tally.read(), total, group)
        return total

    def _leave_readable(self, phase: str, path: str, streams: list[_Stream], total: Counts) -> None:
        """The module's own hooks see the whole phase, and need no other rank to read it."""
        metric = self.metrics[path]
        if phase == "train" and total.empty:
            metric.tally = self._evaluated.get(path, metric.tally)
            return
        metric.tally = tally = metric.new_tally()
        parts = [stream.tallies[path] for stream in streams]
        tally.reset(merge(part.read() for part in parts))
        tally.updates, tally.synced = sum(part.updates for part in parts), total
        if phase != "train":
            self._evaluated[path] = tally

    def _names(self, phase: str, paths: list[str]) -> list[str]:
        """A metric needs a name only beside another in the same phase."""
        short = [path.removeprefix(f"{phase}_") for path in paths]
        usual = [""] if len(paths) == 1 else short if len(set(short)) == len(paths) else paths
        names = [
            self.metrics[p].name or n.replace(".", "_") for p, n in zip(paths, usual, strict=True)
        ]
        if len(set(names)) < len(names):
            raise CmdlError(f"The metrics {listing(paths)} share a name. Give each its own name=.")
        return names

    def unfinished(self, phase: str) -> dict[str, Any]:
        """What a checkpoint needs, which only rank 0 writes."""
        saved = {}
        for stream in self._phases.get(phase, []):
            for path, tally in stream.tallies.items():
                total = sum_over_ranks(tally, self.metrics[path].process_group)
                if not total.empty:
                    saved[path] = state.pack(total)
        return saved
