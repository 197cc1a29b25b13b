"""Reading a table that has already been counted."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cmdl.common.errors import CmdlError
from cmdl.common.names import ClassSpec, Name, class_names, listing, plain_name
from cmdl.counting.intake import columns, frames, to_numpy
from cmdl.counting.intake.containers import is_text
from cmdl.counting.intake.labels import ClassLookup, loosely
from cmdl.matrices.orientation import has_predictions_in_rows
from cmdl.tables.arrays import Indices, Values
from cmdl.tables.options import Options, make_spec
from cmdl.tables.result import Result
from cmdl.tables.table import Table

_NEED_SAMPLES = ("top_k", "curves", "keep_predictions", "per_input", "scheme")
_TOTALS = ("all", "total", "totals", "grand total", "sum")
_UNANSWERED = "unanswered"


class _Placed(NamedTuple):
    """A table, and the class of each of its rows and columns. One past the last is unanswered."""

    table: Values
    classes: ClassSpec
    rows: Indices
    columns: Indices


def result_from_counts(
    counts: object, classes: ClassSpec | None, unanswered: object, options: Options
) -> Result:
    """A square table with true classes in rows. A frame's rows and columns go by their names."""
    for option in _NEED_SAMPLES:
        if options.get(option):
            raise CmdlError(f"{option} needs the samples, not only counts. Leave it out.")
    names = None if classes is None else class_names(classes)
    frame = frames.as_frame(counts)
    placed = _in_order(_checked(counts), names) if frame is None else _by_name(frame, names)

    spec = make_spec(placed.classes, options, by_name=True)
    shape = spec.shapes["matrix"]
    given = Table.from_dense(placed.table)
    rows, heads = given.coordinates
    parts = [Table.gather(shape, (placed.rows[rows], placed.columns[heads]), given.values)]
    if unanswered is not None:
        lost = _checked(unanswered)
        if lost.shape != (spec.size,):
            raise CmdlError(f"{spec.size} classes need one unanswered count each, not {lost.size}.")
        parts.append(
            Table.gather(shape, (np.arange(spec.size), np.full(spec.size, spec.size)), lost)
        )
    cells = Table.total(parts)
    is_counted = ~np.isin(cells.coordinates[0], spec.ignore)
    return replace(Result.empty(spec), tables={"matrix": cells.where(is_counted)})


def _checked(counts: object) -> Values:
    table = to_numpy(counts)
    if table.dtype.kind not in "biuf" or not (np.isfinite(table) & (table >= 0)).all():
        raise CmdlError("Counts must be finite numbers that are not negative.")
    if float(table.max(initial=0)) >= 2**63 or table.sum(dtype=np.float64) >= 2**63:
        raise CmdlError("The counts add up to more than 64 bits can hold. Scale them down.")
    if table.dtype.kind == "f":
        return table.astype(np.float64, copy=False)
    return table.astype(np.int64, copy=False)


def _in_order(table: Values, classes: Sequence[Name] | None) -> _Placed:
    names = classes or class_names(len(table))
    size = len(names)
    if table.shape != (size, size):
        raise CmdlError(
            f"{size} classes need a square table of shape ({size}, {size}). The table has shape "
            f"{table.shape}."
        )
    return _Placed(table, names, np.arange(size), np.arange(size))


def _by_name(frame: frames.Frame, classes: Sequence[Name] | None) -> _Placed:
    """A crosstab lacks the classes that never occur on one side, so both sides are placed."""
    rows, counts = _row_names(frame)
    table = _checked(counts)
    heads = list(map(plain_name, counts.columns))
    if rows is not None and has_predictions_in_rows(frame, rows, heads):
        table, rows, heads = table.T, heads, rows
    if rows is None and len(heads) != len(table):
        return _in_order(table, classes)
    rows, heads = _spelled_alike(rows or heads, heads)
    if not set(rows) & set(heads):  # titles such as "is no" beside "said yes"
        return _in_order(table, classes)
    if len(set(rows)) < len(rows):
        raise CmdlError(f"The rows {listing(rows)} repeat a class. Give each class one row.")
    if _ends_in_totals(table, rows):
        table, rows = table[:-1], rows[:-1]
    if _ends_in_totals(table.T, heads):
        table, heads = table[:, :-1], heads[:-1]

    has_unanswered = heads[-1] == _UNANSWERED and _UNANSWERED not in [*rows, *(classes or ())]
    answers = heads[:-1] if has_unanswered else heads
    order = _class_order(list(dict.fromkeys([*rows, *answers])), classes)
    lookup = ClassLookup(order)
    row_positions = list(map(lookup.find, rows))
    column_positions = list(map(lookup.find, answers))
    if has_unanswered:
        column_positions.append(len(order))
    return _Placed(table, classes or order, np.array(row_positions), np.array(column_positions))


def _class_order(found: list[Name], classes: Sequence[Name] | None) -> Sequence[Name]:
    """The table's names in the order of the classes, which may also rename them one for one."""
    if classes is None:
        return found
    lookup = ClassLookup(classes)
    if all(lookup.find(name) is not None for name in found):
        return classes
    if len(found) != len(classes):
        raise CmdlError(f"The table has {listing(found)}, but the classes are {listing(classes)}.")
    return [found[at] for at in columns.column_order(found, lookup) or range(len(found))]


def _row_names(frame: frames.Frame) -> tuple[list[Name] | None, frames.Frame]:
    """The index of a pandas frame, or a first column of names, and the counts without it."""
    import narwhals.stable.v2 as nw

    heads = frame.columns
    if heads:
        first = to_numpy(frame.get_column(heads[0]))
        names = list(map(plain_name, first.tolist()))
        is_extra = len(heads) > len(frame) and set(map(str, names)) == set(heads[1:])
        if is_text(first) or is_extra:
            return names, frame.drop(heads[0])
    index = nw.maybe_get_index(frame)
    if index is None:
        return None, frame
    rows = list(map(plain_name, index.tolist()))
    is_default = hasattr(index, "step") and index.name is None and rows == list(range(len(heads)))
    if is_default and set(map(str, heads)) != set(map(str, rows)):
        return None, frame
    return rows, frame


def _spelled_alike(rows: list[Name], heads: list[Name]) -> tuple[list[Name], list[Name]]:
    """A saved table's header is text where its index is numbers, or has words such as "pred_"."""
    for row_parts in columns.class_parts(rows):
        lookup = ClassLookup(row_parts)
        for head_parts in columns.class_parts(heads):
            positions = [lookup.find(part) for part in head_parts]
            if any(position is not None for position in positions):
                if not any(isinstance(part, str) for part in row_parts):
                    head_parts = list(map(columns.number_or_text, head_parts))
                pairs = zip(head_parts, positions, strict=True)
                return row_parts, [part if at is None else row_parts[at] for part, at in pairs]
    return rows, heads


def _ends_in_totals(table: Values, rows: Sequence[Name]) -> bool:
    """Whether the last row sums the others, as with `pandas.crosstab(margins=True)`."""
    is_titled = len(rows) > 1 and loosely(rows[-1]) in _TOTALS
    return is_titled and bool(np.allclose(table[:-1].sum(0), table[-1]))
