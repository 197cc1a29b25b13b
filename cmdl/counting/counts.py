"""Everything that has been counted, on the host. Every backend reads out to this."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from cmdl.counting.cells import EMPTY, Cells
from cmdl.errors import CmdlError

Columns: TypeAlias = dict[str, NDArray[Any]]

_COLUMN_TYPES = {"truth": np.int32, "predicted": np.int32, "confidence": np.float32}


class Counts(NamedTuple):
    tables: dict[str, Cells]
    kept: Columns  # one entry per sample, left-out ones included; empty unless asked for

    def table(self, name: str) -> Cells:
        return self.tables.get(name, EMPTY)

    def has_note(self, note: int) -> bool:
        return "notes" in self.tables and note in self.tables["notes"].keys

    @property
    def empty(self) -> bool:
        return not len(self.table("matrix").keys)


NOTHING = Counts({}, {})


def merge(parts: Iterable[Counts]) -> Counts:
    filled = [part for part in parts if part.tables or part.kept]
    if len(filled) < 2:
        return filled[0] if filled else NOTHING
    names = {name: None for part in filled for name in part.tables}
    tables = {name: Cells.total(part.table(name) for part in filled) for name in names}
    return Counts(tables, join_columns([part.kept for part in filled]))


def compact_columns(columns: Columns) -> Columns:
    """A copy in the types that are stored, which shares no memory with the caller's batch."""
    return {name: np.array(column, _COLUMN_TYPES.get(name)) for name, column in columns.items()}


def join_columns(parts: Sequence[Columns]) -> Columns:
    parts = [part for part in parts if part]
    if len(parts) < 2:
        return parts[0] if parts else {}
    check_ids({"id" in part for part in parts})
    if any("weight" in part for part in parts):
        parts = [{"weight": np.ones(len(part["truth"])), **part} for part in parts]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def check_ids(has_ids: set[bool]) -> None:
    if len(has_ids) > 1:
        raise CmdlError("Some batches have ids and some do not. Give ids with all or with none.")


def reorder(columns: Columns, places: NDArray[Any]) -> Columns:
    """Sort the samples by `places`, keeping the order of those that share one."""
    order = np.argsort(places, kind="stable")
    return {name: column[order] for name, column in columns.items()}


def checked_counts(table: NDArray[Any], options: Mapping[str, Any]) -> NDArray[Any]:
    """A table that a user typed in, as int64 or float64."""
    if table.dtype.kind not in "biuf" or not (np.isfinite(table) & (table >= 0)).all():
        raise CmdlError("Counts must be finite numbers that are not negative.")
    if any(options.get(name) for name in ("top_k", "curves", "keep_predictions")):
        raise CmdlError("top_k, curves and keep_predictions need the samples, not only counts.")
    return table.astype(np.float64 if table.dtype.kind == "f" else np.int64, copy=False)
