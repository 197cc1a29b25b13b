"""A run on disk.

Each writer makes a numbered folder of its own under `log_dir` and only ever adds files to it, so
runs cannot mix and need no lock. Files and folders get their names only once they are whole.
"""

import itertools
import json
import os
import re
import shutil
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from cmdl.errors import CmdlError
from cmdl.runs import record_file
from cmdl.runs.record import Record, Renderings, safe_name
from cmdl.version import __version__

FORMAT = 1
_HEADER = "run.json"
_BESIDE = {"report": ".txt", "heatmap": ".png", "curves": ".curves.png"}


def runs_in(log_dir: Path) -> list[Path]:
    """The runs under `log_dir`, oldest first, or the folder itself if it is one."""
    if (log_dir / _HEADER).exists():
        return [log_dir]
    found = [path for path in log_dir.glob("run-*") if re.fullmatch(r"run-[0-9]+", path.name)]
    return sorted(found, key=_number)


def read_id(path: Path) -> str:
    """What a run shares with those that resume it. This also checks the format."""
    header = path / _HEADER
    try:
        content = json.loads(header.read_bytes())
        version = int(content["format"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise CmdlError(
            f'{header} is missing or damaged ({error}). It should hold {{"format": {FORMAT}}}.'
        ) from error
    if version != FORMAT:
        raise CmdlError(
            f"{header} is of format {version}, but this cmdl reads format {FORMAT}. If that is "
            "newer, upgrade cmdl."
        )
    return str(content.get("id", path.name))


def read(path: Path) -> list[tuple[Record, Path]]:
    """A run's records in the order in which they were made, each with its file."""
    found = [(*record_file.read(file), file) for file in sorted(path.glob("*/epoch-*.npz"))]
    return [(record, file) for _, record, file in sorted(found, key=lambda each: each[0])]


class Writer:
    """Brings a new run folder up to date with a growing list of records."""

    def __init__(self, log_dir: Path, run_id: str, inherited: Sequence[Path] = ()) -> None:
        self.log_dir = log_dir.parent if (log_dir / _HEADER).exists() else log_dir
        self._run_id = run_id
        self.path: Path | None = None
        self.files: list[Path] = []
        self._inherited = list(inherited)  # earlier files of the first records, for the pictures

    def __reduce__(self) -> tuple[type, tuple[Path, str, list[Path]]]:
        """A copy is another writer, so it gets another folder."""
        return Writer, (self.log_dir, self._run_id, self.files or self._inherited)

    def save(self, records: Sequence[Record]) -> None:
        """Write each record that is not on disk yet, such as one that met a full disk."""
        if self.path is None or not self.path.exists():
            self._start(records)
        assert self.path is not None
        for order in range(len(self.files), len(records)):
            self.files.append(_write_record(self.path, records[order], order))

    def illustrate(self, renderings: Renderings) -> None:
        """Put the report and the pictures beside the newest record."""
        with _whole(self.files[-1].with_suffix(_BESIDE["report"])) as file:
            file.write(f"{renderings.report}\n".encode())
        for name, picture in renderings.pictures.items():
            with _whole(self.files[-1].with_suffix(_BESIDE[name])) as file:
                file.write(picture)

    def _start(self, records: Sequence[Record]) -> None:
        draft = self.log_dir / f".draft-{uuid.uuid4().hex}"
        draft.mkdir(parents=True)
        try:
            with _whole(draft / _HEADER) as header:
                content = {"format": FORMAT, "cmdl": __version__, "id": self._run_id}
                header.write(json.dumps(content).encode())
            files = [_write_record(draft, record, order) for order, record in enumerate(records)]
            for old, new in zip(self._inherited, files, strict=False):
                for suffix in _BESIDE.values():
                    with suppress(FileNotFoundError):
                        shutil.copyfile(old.with_suffix(suffix), new.with_suffix(suffix))
            self.path = self._publish(draft)
            self.files = [self.path / file.relative_to(draft) for file in files]
        finally:
            shutil.rmtree(draft, ignore_errors=True)

    def _publish(self, draft: Path) -> Path:
        number = max(map(_number, self.log_dir.glob("run-*")), default=0)
        while True:
            number += 1
            path = self.log_dir / f"run-{number:03d}"
            try:
                return draft.rename(path)
            except OSError:
                if not path.exists():  # otherwise another writer was quicker
                    raise


def _number(path: Path) -> int:
    digits = path.name.removeprefix("run-")
    return int(digits) if digits.isdecimal() else 0


def _write_record(run: Path, record: Record, order: int) -> Path:
    folder = run / safe_name(record.split)
    folder.mkdir(exist_ok=True)
    repeats = itertools.chain([""], (f"-{n}" for n in itertools.count(2)))
    names = (folder / f"epoch-{record.epoch:04d}{repeat}.npz" for repeat in repeats)
    path = next(name for name in names if not name.exists())
    with _whole(path) as file:
        record_file.write(file, record, order)
    return path


@contextmanager
def _whole(path: Path) -> Iterator[IO[bytes]]:
    draft = path.with_name(f".{path.name}.draft")
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
