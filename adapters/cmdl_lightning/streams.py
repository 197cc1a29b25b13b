"""Keeping phases and loaders apart, by giving each metric a tally for each."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from cmdl.counting.counts import Counts, merge
from cmdl.counting.spec import Spec
from cmdl_torch import state
from cmdl_torch.distributed import sum_over_ranks, warn_if_replicated
from cmdl_torch.lightning_step import stage_loaders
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
            metric.managed = True

    def release(self) -> None:
        for metric in self.metrics.values():
            metric.managed = False

    def begin(self, phase: str, trainer: Any, restored: Mapping[str, Any] | None = None) -> None:
        loaders = stage_loaders(trainer)
        if trainer.training and len(loaders) > 1:  # they are combined into one batch
            loaders = [("", None)]
        streams = self._phases[phase] = [
            _Stream(name, Share(loader), {path: m.new_tally() for path, m in self.metrics.items()})
            for name, loader in loaders
        ]
        self._first_batch.pop(phase, None)
        self._switch(streams[0])
        self._current = None
        for path, tally in streams[0].tallies.items():
            if restored and path in restored and trainer.is_global_zero:  # it is every rank's sum
                tally.reset(state.unpack(restored[path]))

    def _switch(self, stream: _Stream) -> None:
        self._current = stream
        for path, tally in stream.tallies.items():
            self.metrics[path].tally = tally

    def enter(self, phase: str, loader_index: int, batch_index: int) -> None:
        streams = self._phases[phase]
        stream = streams[min(loader_index, len(streams) - 1)]
        if stream is not self._current:
            self._switch(stream)
            for metric in self.metrics.values():
                metric.follow_order(stream.share)
        if phase not in self._first_batch:
            self._first_batch[phase] = batch_index
            stream.share.resume_at(batch_index)
        padding = stream.share.padding(batch_index)
        for tally in stream.tallies.values():
            tally.padding = padding

    def was_cut_short(self, phase: str) -> bool:
        return self._first_batch.get(phase, 0) > 0

    def finish(self, phase: str) -> list[tuple[str, Spec, Counts]]:
        """The split name and the counts over all ranks, for whatever the phase updated."""
        streams, found = self._phases.pop(phase, []), []
        for path, metric in self.metrics.items():
            totals = [self._sum(metric, stream, stream.tallies[path]) for stream in streams]
            used = [(s, t) for s, t in zip(streams, totals, strict=True) if not t.empty]
            found += [(path, metric, stream, total) for stream, total in used]
            if used:  # the module's own hooks see the whole phase, on any one rank too
                metric.tally = metric.new_tally()
                metric.tally.reset(merge(stream.tallies[path].read() for stream, _ in used))
                metric.tally.updates = sum(stream.tallies[path].updates for stream, _ in used)
                metric.tally.synced = merge(total for _, total in used)
            elif phase == "train":
                metric.tally = self._evaluated.get(path, metric.tally)
        self._current = None
        if phase != "train":
            self._evaluated = {path: metric.tally for path, metric in self.metrics.items()}
        named = []
        for path, metric, stream, total in found:
            has_rival = sum(other is stream for _, _, other, _ in found) > 1
            own_name = metric.name or (path.removeprefix(f"{phase}_") if has_rival else "")
            parts = (
                phase,
                stream.loader_name if len(streams) > 1 else "",
                own_name.replace(".", "_"),
            )
            named.append(("_".join(filter(None, parts)), metric.spec, total))
        return named

    @staticmethod
    def _sum(metric: ConfusionMatrixMetric, stream: _Stream, tally: TorchTally) -> Counts:
        total = sum_over_ranks(metric.spec, tally.read(), tally.order, metric.process_group)
        if not stream.share.is_sharded:
            warn_if_replicated(tally.read(), total, metric.process_group)
        return total

    def unfinished(self, phase: str) -> dict[str, Any]:
        """What a checkpoint needs, which only rank 0 writes."""
        saved = {}
        for stream in self._phases.get(phase, []):
            for path, tally in stream.tallies.items():
                group = self.metrics[path].process_group
                total = sum_over_ranks(tally.spec, tally.read(), tally.order, group)
                if not total.empty:
                    saved[path] = state.pack(total)
        return saved
