"""A training run: each split's matrices by epoch."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Self

from cmdl.common.errors import CmdlError
from cmdl.common.names import several
from cmdl.matrices.base import BaseMatrix
from cmdl.runs import background, jobs, scoring
from cmdl.runs.delivery import Delivery
from cmdl.runs.described import Described
from cmdl.runs.folder import RunFolder
from cmdl.runs.header import Header, now
from cmdl.runs.history import Epoch, History
from cmdl.runs.journal import Journal
from cmdl.runs.location import Address, Location
from cmdl.runs.params import plain_params
from cmdl.runs.record import Record
from cmdl.runs.trackers import Tracker, TrackerSpec, make_trackers
from cmdl.statistics.registry import headline_scores

if TYPE_CHECKING:
    from cmdl.rendering.matching import Lookup
    from cmdl.rendering.page import Page


class Run(History, Described):
    """Each split's matrices by epoch. The callbacks fill one, and a plain loop can too.

    `run["val"]` lists that split's matrices, oldest first. They are copies, so nothing done to
    them changes the run. Epochs count from 0.

    Args:
        log_dir: A folder or an fsspec URL such as "s3://bucket/runs". Each matrix is saved with
            its report and heatmap, in a new numbered folder there. Of several ranks, only the
            first writes. Without it, the run lives in memory.
        trackers: "tensorboard", "mlflow", "wandb", a `cmdl.trackers.Tracker`, or several.
        params: The settings that tell this run from others, such as `{"lr": 0.1}`. Nested ones
            are flattened with dots. Only plain values are kept, and none that looks like a secret.
        framework: The name of what trains the model. The callbacks fill it in.

    Example:
        >>> import cmdl
        >>> run = cmdl.Run(params={"lr": 0.1})
        >>> for errors in 9, 4, 6:
        ...     run.record("val", cmdl.ConfusionMatrix.from_counts([[50, errors], [5, 100]]))
        >>> run["val"][-1].total
        161
        >>> run.find("val", epoch="best:macro_f1").epoch
        1
    """

    def __init__(
        self,
        log_dir: Address | Location | None = None,
        *,
        trackers: TrackerSpec = (),
        params: Mapping[str, object] | None = None,
        framework: str | None = None,
    ) -> None:
        location = None if log_dir is None else Location.of(log_dir)
        if not isinstance(framework, str | None):
            raise CmdlError(f'framework is a name such as "jax", not {framework!r}.')
        self._journal = Journal(location, Header(framework=framework, params=plain_params(params)))
        self._first_epoch = 0
        self.trackers = trackers

    @classmethod
    def load(cls, path: Address | Location) -> Self:
        """Open a saved run. It needs no framework.

        Args:
            path: A `log_dir`, for its newest job, or one numbered folder in it. A job is a
                training run together with the evaluations that were saved there after it.

        Raises:
            CmdlError: If there is no run, or a file is damaged or of a newer format.
        """
        log_dir = Location.of(path)
        journal = jobs.newest_job(log_dir, _saved_in(log_dir))
        for record in journal.records:
            _ = record.result  # read now, so that the run outlives its files
        return cls._showing(journal)

    @classmethod
    def load_all(cls, path: Address | Location) -> list[Self]:
        """Open every job in a `log_dir`, oldest first. Of a resumed job it is the last attempt.

        Each epoch's counts are read only when they are used.

        Args:
            path: A `log_dir`.

        Raises:
            CmdlError: As for `load`.
        """
        log_dir = Location.of(path)
        return [cls._showing(journal) for journal in jobs.all_jobs(log_dir, _saved_in(log_dir))]

    @classmethod
    def resume(
        cls,
        log_dir: Address,
        epoch: int,
        *,
        trackers: TrackerSpec = (),
        params: Mapping[str, object] | None = None,
    ) -> Self:
        """Carry on with a saved run's history, in a new numbered folder. That run stays as it is.

        Args:
            log_dir: Where the run was saved, or its numbered folder. If several jobs there have
                these `params`, it warns and takes no history, rather than another job's.
            epoch: The first epoch still to come. The history before it is kept.
            trackers: As for `Run`.
            params: As for `Run`. By default, the saved run's.
        """
        run = cls(log_dir, trackers=trackers, params=params)
        run._first_epoch = _whole_number("epoch", epoch)
        background.flush()
        earlier = jobs.only_job(run._journal)
        if earlier is not None:
            run._journal = run._journal.going_on_from(earlier, lambda record: record.epoch < epoch)
        return run

    @classmethod
    def _showing(cls, journal: Journal) -> Self:
        run = cls()
        run._journal = journal
        return run

    def record(
        self,
        split: str,
        matrix: BaseMatrix,
        *,
        epoch: int | None = None,
        step: int | None = None,
        scores: str | Iterable[str] | None = None,
    ) -> None:
        """Add a matrix as it is now.

        The counts are on disk when this returns. After the run's first record, the report, the
        pictures and the trackers follow in the background: see `flush`. A write that fails gives
        a warning, and the counts stay in memory and are saved with the next record.

        Args:
            split: Such as "train", "val" or "test".
            matrix: A matrix of the core. From a torch metric, pass `metric.matrix()`.
            epoch: By default, the split's next one.
            step: The training step, which the trackers use in place of the epoch.
            scores: The scores to send to the trackers and to show in the report. By default, the
                headline ones.
        """
        if not isinstance(matrix, BaseMatrix) or not isinstance(split, str):
            raise CmdlError('Pass a split and a matrix, as in run.record("val", metric.matrix()).')
        journal, result = self._journal, matrix.result
        if epoch is None:
            following = self._journal.by_split[split][-1].epoch + 1 if split in self else 0
            epoch = max(following, self._first_epoch)
        if step is not None:
            step = _whole_number("step", step)
        record = Record(split, _whole_number("epoch", epoch), step, result, now())

        chosen = None if scores is None else several(scores)
        values = {}
        if chosen is not None:
            values = scoring.values_of(result, chosen)
        elif journal.deliveries:
            values = scoring.values_of(result, headline_scores(result.spec))
        is_first = not journal.records
        journal.add(record, chosen, scoring.by_log_key(record, values))
        if is_first and (journal.log_dir or journal.deliveries):
            self.flush()  # a script that saves one matrix finds its files, or hears why not

    def flush(self) -> None:
        """Wait until every report and picture is written and every tracker has its records.

        The callbacks do this when training ends. So do `path`, `load` and Python's exit.
        """
        background.flush()

    @property
    def path(self) -> Path | str | None:
        """The numbered folder that holds this run, once there is one. For a URL it is a URL."""
        if self._journal.folder is None:
            return None
        self.flush()
        return self._journal.folder.address

    @property
    def trackers(self) -> list[Tracker]:
        """Where new records are sent. Assign to it what `trackers=` takes."""
        return [delivery.tracker for delivery in self._journal.deliveries]

    @trackers.setter
    def trackers(self, trackers: TrackerSpec) -> None:
        made = make_trackers(trackers, has_folder=self._journal.log_dir is not None)
        self._journal.deliveries = [Delivery(tracker) for tracker in made]

    def page(
        self, *, split: str | None = None, epoch: Epoch = "last", inputs: "Lookup | None" = None
    ) -> "Page":
        """One self-contained HTML page, to `save()` or to show in a notebook.

        Args:
            split: The split that the page opens on. By default, `main_split`.
            epoch: The epoch that it opens on, as for `find`.
            inputs: That split's images, image paths or texts, in the data set's order.
        """
        from cmdl.runs.pages import run_page

        return run_page(self, self.find(split, epoch), inputs)

    def __repr__(self) -> str:
        by_split = self._journal.by_split
        splits = ", ".join(f"{split} × {len(by_split[split])}" for split in by_split) or "empty"
        if self._journal.folder is None:
            return f"<Run: {splits}>"
        return f"<Run: {splits} in {self._journal.folder}>"


def journal_of(run: Run) -> Journal:
    return run._journal


def set_journal(run: Run, journal: Journal) -> None:
    run._journal = journal


def run_of(journal: Journal) -> Run:
    return Run._showing(journal)


def _saved_in(log_dir: Location) -> list[RunFolder]:
    background.flush()
    folders = jobs.folders_in(log_dir)
    if not folders:
        cause = "holds no run" if log_dir.exists() else "does not exist"
        raise CmdlError(f"{log_dir} {cause}. Pass the log_dir of a run that finished an epoch.")
    return folders


def _whole_number(name: str, value: int) -> int:
    try:
        number = int(value)
    except (TypeError, ValueError, OverflowError):
        number = None
    if number is None or abs(number) >= 2**63:
        raise CmdlError(f"{name} is a whole number, not {value!r}.")
    return number
