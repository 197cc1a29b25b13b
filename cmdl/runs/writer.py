"""Writing a run to disk.

Each writer takes a numbered folder of its own under `log_dir` and only ever adds to it, so runs
cannot mix and need no lock. No folder is renamed, because a bucket cannot do that.
"""

import itertools
import os
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from cmdl.runs.folder import CLAIM, is_run, number_of, record_to_bytes
from cmdl.runs.header import HEADER, Header
from cmdl.runs.location import Location
from cmdl.runs.record import Record, safe_name
from cmdl.runs.renderings import Renderings

_SUFFIXES = {"report": ".txt", "heatmap": ".png", "curves": ".curves.png"}


class Writer:
    """Brings one new run folder up to date with a growing list of records."""

    def __init__(self, log_dir: Location) -> None:
        if is_run(log_dir):  # a new run goes beside it
            log_dir = log_dir.parent
        self.folder = _claim_folder(log_dir)
        self.files: list[Location] = []
        self._process = os.getpid()
        self._header: Header | None = None
        self._uses: Counter[str] = Counter()

    @property
    def is_usable(self) -> bool:
        """A forked copy is another writer. A folder that was deleted cannot be added to."""
        if self._process != os.getpid():
            return False
        return self._header is None or is_run(self.folder)

    def save(self, header: Header, records: Sequence[Record]) -> None:
        """Write each record that is not on disk yet, such as one that met a full disk."""
        for order in range(len(self.files), len(records)):
            self.files.append(self._write(records[order], order))
        if header == self._header:
            return
        # The header comes last, so a resumed run is not found before it has all of its history.
        (self.folder / HEADER).write(header.to_bytes(), durable=True)
        self._header = header
        _release(self.folder)

    def _write(self, record: Record, order: int) -> Location:
        split = safe_name(record.split)
        stem = f"epoch-{record.epoch:04d}"
        place = f"{split}/{stem}".lower()  # some file systems take "Val" for "val"
        if self._uses[place]:
            stem += f"-{self._uses[place] + 1}"
        file = self.folder / split / f"{stem}.npz"
        file.write(record_to_bytes(record, order), durable=True)
        self._uses[place] += 1
        return file


def _claim_folder(log_dir: Location) -> Location:
    highest = max(map(number_of, log_dir.children()), default=0)
    for number in itertools.count(highest + 1):
        folder = log_dir / f"run-{number:03d}"
        try:
            (folder / CLAIM).claim()
        except FileExistsError:
            continue
        if not is_run(folder):
            break
        _release(folder)  # another writer claimed and finished it since the listing
    return folder


def _release(folder: Location) -> None:
    with suppress(OSError):  # a bucket may forbid deleting, and the header outranks the claim
        (folder / CLAIM).remove()


def illustrate(file: Location, renderings: Renderings) -> None:
    """Put the report and the pictures beside a record."""
    _beside(file, "report").write(f"{renderings.report}\n".encode(errors="backslashreplace"))
    for name, picture in renderings.pictures.items():
        _beside(file, name).write(picture)


def copy_illustrations(old: Location, new: Location, renderings: Renderings) -> None:
    """Bring a record's report and pictures along, or draw them if its job died before that."""
    last_drawn = "curves" if renderings.record.result.spec.curves else "heatmap"
    if not _beside(old, last_drawn).exists():
        illustrate(new, renderings)
        return
    for name in _SUFFIXES:
        with suppress(FileNotFoundError), _beside(old, name).open() as source:
            _beside(new, name).write(source.read())


def _beside(file: Location, name: str) -> Location:
    return file.parent / (file.name.removesuffix(".npz") + _SUFFIXES[name])
