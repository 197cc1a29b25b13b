"""A run's growing history, and where each new record is sent."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from cmdl.common.errors import survive
from cmdl.runs import background
from cmdl.runs.background import NO_FORK, Job
from cmdl.runs.delivery import Delivery
from cmdl.runs.folder import Saved
from cmdl.runs.header import Header, new_key
from cmdl.runs.location import Location
from cmdl.runs.ranks import is_first_rank
from cmdl.runs.record import Record
from cmdl.runs.renderings import Renderings
from cmdl.runs.writer import Writer, copy_illustrations, illustrate


class Journal:
    """What a `Run` shows. Records are only ever added.

    Attributes:
        folder: The numbered folder that holds the history: at first, that of an earlier run.
    """

    def __init__(
        self,
        log_dir: Location | None,
        header: Header,
        history: Sequence[Saved] = (),
        folder: Location | None = None,
    ) -> None:
        self.log_dir = log_dir
        self.header = header
        self.folder = folder
        self.deliveries: list[Delivery] = []
        self.records: list[Record] = []
        self.by_split: dict[str, list[Record]] = {}
        self._files: list[Location | None] = []  # the latest copy of each record
        self._writer: Writer | None = None
        self._illustrated = 0  # how many records of the writer's folder have been seen to
        for record, file in history:
            self._append(record, file)

    def __getstate__(self) -> dict[str, object]:
        """A copy is another writer, so it gets another folder."""
        background.FILES.wait()
        state = {**vars(self), "_writer": None}
        if not self.records:  # copies of one callback serve different jobs
            state["header"] = replace(self.header, id=new_key(), key=new_key())
        return state

    @property
    def history(self) -> list[Saved]:
        return [Saved(*pair) for pair in zip(self.records, self._files, strict=True)]

    def going_on_from(self, earlier: "Journal", happened: Callable[[Record], bool]) -> "Journal":
        """A journal with these settings and trackers, and the earlier records that `happened`."""
        history = [saved for saved in earlier.history if happened(saved.record)]
        if earlier is self and len(history) == len(self.records):
            return self
        for saved in history:
            _ = saved.record.result  # read now, so that the run outlives the earlier files
        header = replace(
            earlier.header,
            framework=self.header.framework or earlier.header.framework,
            params=earlier.header.params | self.header.params,
        )
        journal = Journal(self.log_dir, header, history, earlier.folder)
        if not history:  # no folder holds it yet, so its checkpoints must not name the earlier one
            journal.folder = None
            journal.header = _continuing(header)
        journal.deliveries = self.deliveries
        return journal

    def afresh(self) -> "Journal":
        """An empty journal with these trackers and the settings that the user gave."""
        header = Header(framework=self.header.framework, params=self.header.params)
        journal = Journal(self.log_dir, header)
        journal.deliveries = self.deliveries
        return journal

    def _append(self, record: Record, file: Location | None) -> None:
        self.records.append(record)
        self.by_split.setdefault(record.split, []).append(record)
        self._files.append(file)

    def add(
        self, record: Record, reported: Sequence[str] | None, tracked: Mapping[str, float]
    ) -> None:
        """Save the counts now, and leave the rest to the background."""
        self._append(record, None)
        if (self.log_dir is None and not self.deliveries) or not is_first_rank():
            return
        renderings = Renderings(record, reported)
        drawings: list[Job] = []
        if self.log_dir is not None:
            with survive(f"save {record.title} in {self.log_dir}"):
                drawings = self._save(self.log_dir, renderings)
        own_folder = None if self._writer is None else self._writer.folder
        for delivery in self.deliveries:
            delivery.send(tracked, renderings, own_folder)
        # Last, because from here on the training thread has to share the interpreter.
        for job in drawings:
            background.FILES.submit(job)
        background.warn_of_failures()

    def open_folder(self) -> None:
        """Save an inherited history now, so that the next checkpoint can name its folder."""
        if self.log_dir is not None and self.records and is_first_rank():
            with survive(f"copy the run's history into {self.log_dir}"):
                for job in self._save(self.log_dir, Renderings(self.records[-1])):
                    background.FILES.submit(job)

    def _save(self, log_dir: Location, newest: Renderings) -> list[Job]:
        """Write whatever counts are not in the folder yet. Returns the jobs that draw them."""
        if self._writer is None or not self._writer.is_usable:
            self._writer = Writer(log_dir)
            self._illustrated = 0
            if self.folder is not None:
                self.header = _continuing(self.header)
        writer = self._writer
        writer.save(self.header, self.records)
        self.folder = writer.folder

        steps: list[Callable[[], None]] = []
        for order in range(self._illustrated, len(self.records)):
            record, old, new = self.records[order], self._files[order], writer.files[order]
            renderings = newest if record is newest.record else Renderings(record)
            if old is None:
                steps.append(partial(illustrate, new, renderings))
            else:
                steps.append(partial(copy_illustrations, old, new, renderings))
            self._files[order] = new
        self._illustrated = len(self.records)
        description = f"write the report and pictures of {newest.record.title}"
        return [Job(description, partial(_do_each, steps))]


def _continuing(header: Header) -> Header:
    return replace(header, key=new_key(), continues=header.key)


def _do_each(steps: Sequence[Callable[[], None]]) -> None:
    for step in steps:
        with NO_FORK:
            step()
