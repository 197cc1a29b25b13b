"""The end of an epoch, which both callbacks share."""

from collections.abc import Callable, Iterable, Sequence
from os import PathLike
from typing import Any

from cmdl.counting import faults
from cmdl.counting.counts import NOTHING, Counts
from cmdl.tables.spec import Spec, several
from cmdl.common.errors import CmdlError, survive
from cmdl.matrices.multilabel import as_matrix
from cmdl.rendering.document import printable
from cmdl.runs.ranks import is_first_rank
from cmdl.runs.record import Record
from cmdl.runs.run import Run
from cmdl.statistics.scores import headline_scores
from cmdl.runs.trackers import TrackerSpec

_MOST_PRINTED = 100


def checked_matrix(spec: Spec, counts: Counts) -> Any:
    """Counts from a device as a matrix. This is where tallied faults are raised."""
    faults.check(spec, counts)
    return as_matrix(spec, counts)


class Recorder:
    def __init__(
        self,
        log_dir: str | PathLike[str] | None,
        scores: str | Iterable[str] | None,
        verbose: bool,
        trackers: TrackerSpec = (),
    ) -> None:
        self.run = Run(log_dir, trackers=trackers)
        self._scores = None if scores is None else several(scores)
        self._verbose = verbose
        self._has_fitted = False
        self._unprinted: dict[str, Record] = {}

    def score_names(self, spec: Spec) -> list[str]:
        """The chosen scores that this matrix has. Another metric may have the rest."""
        if self._scores is None:
            return headline_scores(spec)
        return [name for name in self._scores if _score_error(spec, name) is None]

    def check_scores(self, specs: Sequence[Spec]) -> None:
        """Catch a mistyped name before an epoch has been spent."""
        for name in self._scores or []:
            errors = [_score_error(spec, name) for spec in specs]
            if errors[0] is not None and all(errors):
                raise errors[0]

    def begin_fit(
        self,
        happened: Callable[[Record], bool] | None,
        specs: Iterable[Spec],
        run_id: str | None = None,
    ) -> None:
        """Start afresh or, when resuming, go on from the records that had `happened` by then."""
        fresh = Run(self.run.log_dir, trackers=self.run.trackers)
        if happened is not None:
            with survive("continue the earlier run"):
                run = self.run.continued(happened, run_id)
                classes = {spec.classes for spec in specs}
                is_ours = any(run[split][-1].spec.classes in classes for split in run)
                self.run = run if is_ours or run is self.run else fresh
        elif self._has_fitted:
            self.run = fresh
        self._has_fitted, self._unprinted = True, {}

    def scores(self, matrix: Any) -> dict[str, float]:
        return {name: matrix.score(name) for name in self.score_names(matrix.spec)}

    def record(self, record: Record, *, track_scores: bool = True) -> None:
        split, epoch, step, matrix = record
        names = self.score_names(matrix.spec) if track_scores else []
        self.run.record(split, matrix, epoch=epoch, step=step, scores=names)
        self._unprinted[split] = record

    def print_reports(self, only: Callable[[str], bool] = lambda split: True) -> None:
        """Print the newest report of each split that has a new one."""
        records = [self._unprinted.pop(split) for split in list(self._unprinted) if only(split)]
        if not (records and self._verbose and is_first_rank()):
            return
        with survive("print the report"):
            for record in records:
                report = record.matrix.report(limit=_MOST_PRINTED)
                print(f"\n{printable(record.title)}\n\n{report}")
            if self.run.path is not None:
                print(f"\nReports and heatmaps: {self.run.path}")


def _score_error(spec: Spec, name: str) -> CmdlError | None:
    try:
        as_matrix(spec, NOTHING).score(name)
    except CmdlError as error:
        return error
    return None
