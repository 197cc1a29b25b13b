"""Reading the numbered folders of a `log_dir`."""

import re
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

from cmdl.files import codec
from cmdl.files.codec.archive import opened
from cmdl.files.codec.fields import Json, require
from cmdl.runs.header import HEADER, Header, read_header, time_as_text, time_in
from cmdl.runs.location import Location
from cmdl.runs.record import Record
from cmdl.tables.result import Result

CLAIM = ".unfinished"  # marks a folder from when its number is taken until its header is written

_FIX = "Move it out of the run to open the other epochs."


class Saved(NamedTuple):
    record: Record
    file: Location | None


def number_of(folder: Location) -> int:
    """A run folder's number, or 0 for anything else."""
    match = re.fullmatch(r"run-([0-9]{1,18})", folder.name)
    return int(match[1]) if match else 0


def is_run(folder: Location) -> bool:
    return (folder / HEADER).exists()


def runs_in(log_dir: Location) -> list[Location]:
    """The runs under `log_dir`, oldest first, or the folder itself if it is one."""
    if is_run(log_dir):
        return [log_dir]
    numbered = sorted(filter(number_of, log_dir.children()), key=number_of)
    return [folder for folder in numbered if not _is_unfinished(folder)]


def _is_unfinished(folder: Location) -> bool:
    names = [child.name for child in folder.children()]
    return HEADER not in names and (CLAIM in names or not names)


@dataclass(frozen=True)
class RunFolder:
    """Each part is read when it is first needed, so that a sweep can skip most epochs."""

    location: Location

    @cached_property
    def header(self) -> Header:
        return read_header(self.location)

    @cached_property
    def history(self) -> list[Saved]:
        """The records in the order in which they were made."""
        found = []
        for split in self.location.children():
            for file in split.children():
                if re.fullmatch(r"epoch-.*\.npz", file.name):
                    order, record = _read_labels(file)
                    found.append((order, Saved(record, file)))
        found.sort(key=lambda each: each[0])
        return [saved for _, saved in found]

    @property
    def records(self) -> list[Record]:
        return [saved.record for saved in self.history]

    @property
    def is_training(self) -> bool:
        return is_training(self.header, self.records)


def is_training(header: Header, records: list[Record]) -> bool:
    """Whether a run is more than an evaluation of a model that was trained elsewhere."""
    if header.is_training is not None:
        return header.is_training
    return any(not record.split.startswith("test") for record in records)


def record_to_bytes(record: Record, order: int) -> bytes:
    labels: dict[str, Json] = {
        "split": record.split,
        "epoch": record.epoch,
        "step": record.step,
        "order": order,
        "time": time_as_text(record.time),
        "fingerprint": record.fingerprint,
    }
    return codec.to_bytes(record.result, labels)


def _read_labels(file: Location) -> tuple[int, Record]:
    """The record's place in its run, and the record with its counts still on disk."""
    with opened(file.open, str(file), _FIX) as archive:
        meta = archive.meta
        record = Record(
            meta.get("split", str),
            meta.integer("epoch"),
            meta.optional_integer("step"),
            partial(_read_counts, file),
            time_in(meta, "time"),
            meta.optional("fingerprint", str),
        )
        return meta.integer("order"), record


def _read_counts(file: Location) -> Result:
    with opened(file.open, str(file), _FIX) as archive:
        result = codec.decode(archive)
        require(not result.faults, "it was counted from faulty batches")
        return result
