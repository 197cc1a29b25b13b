"""Turning paths, runs and matrices into named groups of runs."""

import os
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

from cmdl.common.errors import CmdlError
from cmdl.files.predictions import read_predictions
from cmdl.matrices.base import BaseMatrix
from cmdl.runs import background
from cmdl.runs.folder import runs_in
from cmdl.runs.location import Address, LocalLocation, Location
from cmdl.runs.run import Run

Source: TypeAlias = Address | Run | BaseMatrix

_DEEPEST_SWEEP = 6  # folders below the one that is ranked
_LAST_PART = re.compile(r"[/\\_.=\s-]+[^/\\_.=\s-]*$")
_COUNTER_WORD = re.compile(r"(?:^|[/\\_.\s-]+)(?:seed|run|fold|version|trial)$", re.IGNORECASE)


class LoneRun(Run):
    """A predictions file or a bare matrix. Its one record stands for any split and epoch."""

    def __init__(self, matrix: BaseMatrix, file_name: str | None = None) -> None:
        super().__init__()
        self.file_name = file_name
        self.record("predictions", matrix)


class Group(NamedTuple):
    """The runs of one side, and what the user called them, if anything."""

    name: str | None
    runs: list[Run]


Sources: TypeAlias = Source | Sequence[Source] | Group


def open_group(source: Sources, **file_options: Any) -> Group:
    """A list, a pattern, paths joined by commas and a folder of runs each give several runs.

    `file_options` are the keywords of `read_predictions`.
    """
    if isinstance(source, Group):
        return source
    if isinstance(source, Run):
        return Group(source.name, [source])
    if isinstance(source, BaseMatrix):
        return Group(None, [LoneRun(source)])
    if isinstance(source, str | os.PathLike):
        return Group(_as_typed(source), _open_all(_locations_in(source), file_options))

    groups = [open_group(each, **file_options) for each in _as_list(source)]
    runs = [run for group in groups for run in group.runs]
    return Group(_common_name([group.name for group in groups]), runs)


def open_sweep(source: Sources, **file_options: Any) -> Group:
    """Every run in some folders or below them, and every file that is named or matched."""
    if isinstance(source, Group | Run | BaseMatrix):
        return open_group(source)
    if not isinstance(source, str | os.PathLike):
        groups = [open_sweep(each, **file_options) for each in _as_list(source)]
        return Group(None, [run for group in groups for run in group.runs])

    found = []
    for location in _matches(source):
        found += list(_runs_below(location, _DEEPEST_SWEEP)) or [location]
    return Group(_as_typed(source), _open_all(_without_strays(found), file_options))


def paths_in(source: Address) -> list[str]:
    """The files and run folders that one side's path stands for."""
    return [str(location.address) for location in _locations_in(source)]


def _as_list(source: object) -> Sequence[Source]:
    if not isinstance(source, list | tuple):
        kind = type(source).__name__
        raise CmdlError(
            f"Pass a run, a matrix, a path or a list of those, not a {kind}. To make a matrix of "
            "a frame, call cmdl.read_predictions."
        )
    if not source:
        raise CmdlError("The list of runs is empty. Pass a run, a matrix, a path or several.")
    return source


def _as_typed(source: Address) -> str:
    location = Location.of(source)
    if isinstance(location, LocalLocation):
        return os.fspath(source)
    return str(location)  # without credentials


def _matches(source: Address) -> list[Location]:
    background.flush()
    location = Location.of(source)
    if location.exists():
        return [location]
    if "," in str(source):
        parts = [part.strip() for part in str(source).split(",") if part.strip()]
        return [found for part in parts for found in _matches(part)] or [location]
    return location.glob() or [location]


def _locations_in(source: Address) -> list[Location]:
    found = []
    for location in _matches(source):
        inner = []
        if not runs_in(location):
            inner = [child for child in _folders_in(location) if runs_in(child)]
        found += inner or [location]
    if Location.of(source).exists() or "," in str(source):
        return found
    return _without_strays(found)


def _without_strays(locations: list[Location]) -> list[Location]:
    """A pattern that matches runs may also match the logs and notes that lie beside them."""
    return [location for location in locations if runs_in(location)] or locations


def _folders_in(location: Location) -> list[Location]:
    return [child for child in location.children() if child.is_dir() and child.name[0] != "."]


def _runs_below(location: Location, depth: int) -> Iterator[Location]:
    own = runs_in(location)
    yield from own
    if depth and own != [location]:
        for folder in _folders_in(location):
            if folder not in own:
                yield from _runs_below(folder, depth - 1)


def _open_all(locations: Sequence[Location], file_options: dict[str, Any]) -> list[Run]:
    """Numbered folders of one `log_dir` are opened as its jobs, so that none counts twice."""
    numbered: dict[Location, list[Location]] = {}
    for location in locations:
        if runs_in(location) == [location]:
            numbered.setdefault(location.parent, []).append(location)
    jobs: dict[object, Run | None] = {}
    for log_dir, folders in numbered.items():
        if len(folders) > 1 and set(folders) == set(runs_in(log_dir)):
            jobs |= dict.fromkeys(folder.address for folder in folders)
            jobs |= {run.path: run for run in Run.load_all(log_dir)}

    runs = []
    for location in locations:
        if location.address not in jobs:
            runs.append(_open(location, file_options))
        elif (run := jobs[location.address]) is not None:
            runs.append(run)
    return runs


def _open(location: Location, file_options: dict[str, Any]) -> Run:
    if location.exists() and not location.is_dir():
        return LoneRun(read_predictions(location.address, **file_options), str(location))
    return Run.load(location)


def shared_start(sequences: Sequence[Sequence[str]]) -> Iterator[str]:
    """The characters, or the parts of a path, that all begin with."""
    for items in zip(*sequences, strict=False):
        if len(set(items)) > 1:
            return
        yield items[0]


def _common_name(names: Sequence[str | None]) -> str | None:
    """What several seeds' names share: "resnet18" for "resnet18/seed0" and "resnet18/seed1"."""
    known = [name for name in names if name is not None]
    if len(known) < len(names):
        return None
    if len(set(known)) == 1:
        return known[0]
    prefix = "".join(shared_start(known))
    whole_parts = _LAST_PART.sub("", prefix)
    if whole_parts == prefix:  # the names differ within their first word, as "a0" and "a1" do
        whole_parts = prefix.rstrip("0123456789")
    return _COUNTER_WORD.sub("", whole_parts) or None
