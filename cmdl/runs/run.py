"""A training run: each split's matrices by epoch."""

import copy
import itertools
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from cmdl.matrices.base import BaseMatrix
from cmdl.common.names import Name, listing
from cmdl.common.errors import CmdlError, survive
from cmdl.matrices.predictions import Predictions
from cmdl.runs import folder
from cmdl.runs.ranks import is_first_rank
from cmdl.runs.record import Record, Renderings, safe_name
from cmdl.statistics.rates import lower_is_better
from cmdl.statistics.scores import headline_scores
from cmdl.runs.trackers import TrackerSpec, make_trackers

if TYPE_CHECKING:
    from cmdl.rendering.page import Page

Epoch: TypeAlias = int | str  # a number, "last", "best" or "best:<score>"


class Run(Mapping[str, list[Any]]):
    """`run["val"]` lists that split's matrices, oldest first. Epochs count from 0.

    With `log_dir`, each matrix is saved with its report and heatmap, in a new numbered folder
    there. Of several processes, only the first writes.

    >>> from cmdl import ConfusionMatrix
    >>> run = Run()
    >>> run.record("val", ConfusionMatrix.from_counts([[50, 10], [5, 100]]))
    >>> run["val"][-1].total
    165
    """

    def __init__(
        self, log_dir: str | PathLike[str] | None = None, *, trackers: TrackerSpec = ()
    ) -> None:
        self.log_dir = None if log_dir is None else Path(log_dir).expanduser().absolute()
        self.trackers = make_trackers(trackers, has_folder=log_dir is not None)
        self.id = uuid.uuid4().hex
        self._records: list[Record] = []
        self._first_epoch = 0
        self._last_epochs: dict[str, int] = {}
        self._writer = None if self.log_dir is None else folder.Writer(self.log_dir)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "Run":
        """Open the newest run in a `log_dir`, or one numbered folder in it."""
        root = Path(path).expanduser().absolute()
        found = folder.runs_in(root)
        if not found:
            cause = "holds no run" if root.exists() else "does not exist"
            raise CmdlError(f"{path} {cause}. Pass the log_dir of a run that finished an epoch.")
        run = cls(root)
        run._take_over(folder.read_id(found[-1]), folder.read(found[-1]))
        return run

    @classmethod
    def resume(
        cls, log_dir: str | PathLike[str], epoch: int, *, trackers: TrackerSpec = ()
    ) -> "Run":
        """Carry on at `epoch` with the newest run's history before it. That run stays as it is."""
        run = cls(log_dir, trackers=trackers).continued(lambda record: record.epoch < epoch)
        run._first_epoch = epoch
        return run

    def continued(self, keep: Callable[[Record], bool], run_id: str | None = None) -> "Run":
        """The run that goes on from the records that `keep` passes, of the run with that id.

        Without an id it goes on from this run or, if this one is empty, from the newest.
        """
        source = self
        if self.log_dir is not None and run_id not in (None, self.id):
            saved = [
                path for path in folder.runs_in(self.log_dir) if folder.read_id(path) == run_id
            ]
            source = Run.load(saved[-1]) if saved else Run()
        elif self.log_dir is not None and not self._records:
            trained = (Run.load(path) for path in reversed(folder.runs_in(self.log_dir)))
            # A run that only tested a saved model has no training history to continue.
            source = next((r for r in trained if any(not s.startswith("test") for s in r)), self)
        if source is self and all(map(keep, self._records)):
            return self
        files = source._writer.files if source._writer else []
        history = itertools.zip_longest(source._records, files)
        run = Run(self.log_dir, trackers=self.trackers)
        run._take_over(source.id, [(record, file) for record, file in history if keep(record)])
        return run

    def _take_over(self, run_id: str, history: Iterable[tuple[Record, Path | None]]) -> None:
        self.id = run_id
        for record, file in history:
            self._append(record)
            if self._writer is not None:
                self._writer.files.append(file)

    def _append(self, record: Record) -> None:
        self._records.append(record)
        self._last_epochs[record.split] = record.epoch

    @property
    def path(self) -> Path | None:
        """The numbered folder that holds this run, once there is one."""
        first = next(filter(None, self._writer.files), None) if self._writer else None
        return first and first.parents[1]

    def record(
        self,
        split: str,
        matrix: BaseMatrix,
        *,
        epoch: int | None = None,
        step: int | None = None,
        scores: Iterable[str] | None = None,
    ) -> None:
        """Add a copy of the matrix, by default as the split's next epoch.

        `scores` names those that go to the trackers. A write that fails gives a warning, and the
        counts stay in memory and are saved with the next epoch.
        """
        if not isinstance(matrix, BaseMatrix) or not isinstance(split, str):
            raise CmdlError('Pass a split and a matrix, as in run.record("val", metric.matrix()).')
        following = max(self._last_epochs.get(split, -1) + 1, self._first_epoch)
        epoch = following if epoch is None else int(epoch)
        record = Record(split, epoch, None if step is None else int(step), copy.copy(matrix))
        names = headline_scores(matrix.spec) if scores is None else scores
        tracked = {f"{safe_name(split)}_{n}": matrix.score(n) for n in names if self.trackers}
        self._append(record)
        if (self.log_dir or self.trackers) and is_first_rank():
            self._publish(Renderings(record._replace(matrix=matrix)), tracked)

    def _publish(self, renderings: Renderings, scores: dict[str, float]) -> None:
        record = renderings.record
        if self._writer is not None:
            with survive(f"save {record.title} in {self.log_dir}"):
                self._writer.save(self.id, self._records)
                with survive(f"write the report and pictures of {record.title}"):
                    self._writer.illustrate(renderings)
        for tracker in self.trackers:
            tracker.offer(scores, renderings, self.path)

    def records(self, split: str | None = None) -> list[Record]:
        """A split's matrices with their epochs and steps. By default the split is `main_split`."""
        split = self.main_split if split is None else split
        if split not in self:
            raise CmdlError(f"This run has no split {split!r}. It has {listing(list(self))}.")
        return [record for record in self._records if record.split == split]

    @property
    def main_split(self) -> str:
        """Validation if there is any, or else the test split, or else the first."""
        if not self._records:
            raise CmdlError("This run is empty: no epoch has been recorded.")
        return min(self, key=lambda s: (s != "val", not s.startswith("val"), s != "test"))

    def find(self, split: str | None = None, epoch: Epoch = "last") -> Record:
        """The record of an epoch: a number, "last", or "best:macro_f1". "best" is by accuracy."""
        records = self.records(split)
        kind, _, score = str(epoch).partition(":")
        if kind == "last":
            return records[-1]
        if kind == "best":
            values = self.history(score or "accuracy", split)
            merit = -values if lower_is_better(score) else values
            return records[int(np.nan_to_num(merit, nan=-np.inf).argmax())]
        by_epoch = {str(record.epoch): record for record in records}
        by_epoch |= {str(-back): record for back, record in enumerate(records[::-1], 1)}
        if kind not in by_epoch:
            epochs = listing(sorted({record.epoch for record in records}), 12)
            raise CmdlError(
                f'There is no epoch {epoch}. Choose "last", "best:<score>" or {epochs}.'
            )
        return by_epoch[kind]

    def history(self, score: str, split: str | None = None) -> NDArray[np.float64]:
        """One score for each record of a split."""
        return np.array([copy.copy(r.matrix).score(score) for r in self.records(split)])

    def mistakes(
        self,
        true: Name | None = None,
        predicted: Name | None = None,
        *,
        split: str | None = None,
        epoch: Epoch = "last",
        inputs: Any = None,
    ) -> Predictions:
        """The wrong samples, most confident first. With `inputs`, `.plot()` shows them."""
        predictions: Predictions = self.find(split, epoch).matrix.predictions
        return predictions.with_inputs(inputs).mistakes(true, predicted)

    def page(
        self, *, split: str | None = None, epoch: Epoch = "last", inputs: Any = None
    ) -> "Page":
        """One self-contained HTML page, to `save()` or to show in a notebook."""
        from cmdl.rendering.page import run_page

        return run_page(self, self.find(split, epoch), inputs)

    def __getitem__(self, split: str) -> list[Any]:
        if split not in self:
            raise KeyError(f"This run has no split {split!r}. It has {list(self)}.")
        return [record.matrix for record in self.records(split)]

    def __contains__(self, split: object) -> bool:
        return split in self._last_epochs

    def __iter__(self) -> Iterator[str]:
        return iter(self._last_epochs)

    def __len__(self) -> int:
        return len(self._last_epochs)

    def __repr__(self) -> str:
        splits = ", ".join(f"{split} × {len(self[split])}" for split in self) or "empty"
        return f"<Run: {splits}{f' in {self.path}' if self.path else ''}>"
