"""Turning paths, runs and matrices into named groups of runs."""

import glob
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from cmdl.matrices.base import BaseMatrix
from cmdl.common.errors import CmdlError
from cmdl.files.predictions import read_predictions
from cmdl.runs.folder import runs_in
from cmdl.runs.run import Run

Source: TypeAlias = str | os.PathLike[str] | Run | BaseMatrix

LONE_SPLIT = "predictions"  # the split of a file or a bare matrix, which stands for any


class Group(NamedTuple):
    name: str | None
    runs: list[Run]


def open_group(source: Source | Sequence[Source], **file_options: Any) -> Group:
    """A list, a pattern, paths joined by commas or a folder of runs each give several runs."""
    if isinstance(source, Run):
        return Group(source.log_dir.name if source.log_dir else None, [source])
    if isinstance(source, BaseMatrix):
        run = Run()
        run.record(LONE_SPLIT, source)
        return Group(None, [run])
    if isinstance(source, str | os.PathLike):
        return Group(os.fspath(source), [_open(path, file_options) for path in paths_in(source)])
    if not isinstance(source, list | tuple) or not source:
        raise CmdlError(f"Pass a run, a matrix, a path or a list of those, not {source!r}.")
    groups = [open_group(each, **file_options) for each in source]
    stems = {(group.name or "").rstrip("/-_.0123456789") for group in groups}
    name = stems.pop() if len(stems) == 1 else None
    return Group(name or None, [run for group in groups for run in group.runs])


def paths_in(source: str | os.PathLike[str]) -> list[Path]:
    path = Path(source).expanduser()
    if path.is_dir() and not runs_in(path):
        return [inner for inner in sorted(path.glob("[!.]*/")) if runs_in(inner)] or [path]
    if path.exists():
        return [path]
    if "," in str(path):
        return [found for part in str(path).split(",") for found in paths_in(part.strip())]
    return sorted(map(Path, glob.glob(str(path)))) or [path]  # noqa: PTH207


def _open(path: Path, file_options: dict[str, Any]) -> Run:
    if path.is_file():
        return open_group(read_predictions(path, **file_options)).runs[0]
    return Run.load(path)
