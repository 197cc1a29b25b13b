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
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from cmdl.common.errors import CmdlError
from cmdl.runs import record_file
from cmdl.runs.record import Record, Renderings, safe_name
from cmdl.common.version import __version__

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

    def __init__(self, log_dir: Path, files: Sequence[Path | None] = ()) -> None:
        is_a_run = os.path.exists(log_dir / _HEADER)  # noqa: PTH110 (Path.exists can raise)
        self._log_dir = log_dir.parent if is_a_run else log_dir  # a new run goes beside it
        self._own_folder: Path | None = None
        self.files = list(files)  # where each record is saved: at first, in an earlier run

    def __reduce__(self) -> tuple[type, tuple[Path, list[Path | None]]]:
        """A copy is another writer, so it gets another folder."""
        return Writer, (self._log_dir, self.files)

    def save(self, run_id: str, records: Sequence[Record]) -> None:
        """Write each record that is not on disk yet, such as one that met a full disk."""
        if self._own_folder is None or not self._own_folder.exists():
            self._own_folder = self._start(run_id, records)
        for order in range(len(self.files), len(records)):
            self.files.append(_write_record(self._own_folder, records[order], order))

    def illustrate(self, renderings: Renderings) -> None:
        """Put the report and the pictures beside the newest record."""
        newest = self.files[-1]
        assert newest is not None
        with _whole(newest.with_suffix(_BESIDE["report"])) as file:
            file.write(f"{renderings.report}\n".encode())
        for name, picture in renderings.pictures.items():
            with _whole(newest.with_suffix(_BESIDE[name])) as file:
                file.write(picture)

    def _start(self, run_id: str, records: Sequence[Record]) -> Path:
        draft = self._log_dir / f".draft-{uuid.uuid4().hex}"
        draft.mkdir(parents=True)
        try:
            with _whole(draft / _HEADER) as header:
                content = {"format": FORMAT, "cmdl": __version__, "id": run_id}
                header.write(json.dumps(content).encode())
            files = [_write_record(draft, record, order) for order, record in enumerate(records)]
            for old, new in zip(self.files, files, strict=False):
                for suffix in _BESIDE.values():
                    if old is not None and old.with_suffix(suffix).exists():
                        shutil.copyfile(old.with_suffix(suffix), new.with_suffix(suffix))
            path = _publish(draft)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        self.files = [path / file.relative_to(draft) for file in files]
        return path


def _publish(draft: Path) -> Path:
    number = max(map(_number, draft.parent.glob("run-*")), default=0)
    while True:
        number += 1
        path = draft.with_name(f"run-{number:03d}")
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
