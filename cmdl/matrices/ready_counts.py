"""Reading a table that has already been counted."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cmdl.common.errors import CmdlError
from cmdl.common.names import ClassSpec, Name, class_names, listing, plain_name
from cmdl.counting.intake import columns, frames, to_numpy
from cmdl.counting.intake.containers import is_text
from cmdl.counting.intake.labels import ClassLookup
from cmdl.tables.arrays import Values
from cmdl.tables.options import Options, make_spec
from cmdl.tables.result import Result
from cmdl.tables.table import Table

_NEED_SAMPLES = ("top_k", "curves", "keep_predictions", "per_input", "scheme")
_MARGINS = ("all", "total", "sum")


def result_from_counts(
    counts: object, classes: ClassSpec | None, unanswered: object, options: Options
) -> Result:
    """A square table with true classes in rows. A frame's rows and columns go by their names."""
    for option in _NEED_SAMPLES:
        if options.get(option):
            raise CmdlError(f"{option} needs the samples, not only counts. Leave it out.")
    names: Sequence[Name] | None = None if classes is None else class_names(classes)
    frame = frames.as_frame(counts)
    if frame is None:
        table = _checked(counts)
    else:
        table, names = _from_frame(frame, names)

    spec = make_spec(names or len(table), options, by_name=True)
    size = spec.size
    lost = np.zeros(size, np.int64) if unanswered is None else _checked(unanswered)
    if table.shape != (size, size) or lost.shape != (size,):
        raise CmdlError(
            f"{size} classes need a square table of shape ({size}, {size}), and one "
            f"unanswered count each. The table has shape {table.shape}."
        )
    cells = Table.from_dense(np.column_stack([table, lost]))
    is_counted = ~np.isin(cells.coordinates[0], spec.ignore)
    return replace(Result.empty(spec), tables={"matrix": cells.where(is_counted)})


def _checked(counts: object) -> Values:
    table = to_numpy(counts)
    if table.dtype.kind not in "biuf" or not (np.isfinite(table) & (table >= 0)).all():
        raise CmdlError("Counts must be finite numbers that are not negative.")
    if (table > 2**63).any() or table.sum(dtype=np.float64) >= 2**63:
        raise CmdlError("The counts add up to more than 64 bits can hold. Scale them down.")
    if table.dtype.kind == "f":
        return table.astype(np.float64, copy=False)
    return table.astype(np.int64, copy=False)


def _from_frame(
    frame: frames.Frame, classes: Sequence[Name] | None
) -> tuple[Values, Sequence[Name] | None]:
    """A crosstab lacks the classes that never occur on one side, so both sides are placed."""
    rows, frame = _row_names(frame)
    table = _checked(frame)
    heads = list(map(plain_name, frame.columns))
    if rows is None:
        rows = heads
    rows, heads = _spelled_alike(rows, heads)
    if not set(rows) & set(heads) and len(rows) == len(heads):
        return table, classes  # titles such as "actual no" beside "said yes"
    if table.size and _has_margins(table, rows, heads):
        table, rows, heads = table[:-1, :-1], rows[:-1], heads[:-1]
    if len(set(rows)) < len(rows):
        raise CmdlError(f"The rows {listing(rows)} repeat a class. Give each class one row.")

    found = list(dict.fromkeys([*rows, *heads]))
    order = found
    if classes is not None:
        lookup = ClassLookup(classes)
        if all(lookup.find(name) is not None for name in found):
            order = list(classes)
        elif (by_position := columns.column_order(found, lookup)) is not None:
            order = [found[at] for at in by_position]
    lookup = ClassLookup(order)
    square = np.zeros((len(order), len(order)), table.dtype)
    row_positions = np.array(list(map(lookup.find, rows)))
    column_positions = np.array(list(map(lookup.find, heads)))
    square[np.ix_(row_positions, column_positions)] = table
    return square, classes or order


def _row_names(frame: frames.Frame) -> tuple[list[Name] | None, frames.Frame]:
    """The index of a pandas frame, or a first column of names, and the counts without it."""
    import narwhals.stable.v2 as nw

    heads = frame.columns
    if heads:
        first = to_numpy(frame.get_column(heads[0]))
        spelled = {str(plain_name(name)) for name in first.tolist()}
        if is_text(first) or (len(heads) > len(frame) and spelled == set(heads[1:])):
            return list(map(plain_name, first.tolist())), frame.drop(heads[0])
    index = nw.maybe_get_index(frame)
    if index is None:
        return None, frame
    rows = list(map(plain_name, index.tolist()))
    is_unnamed = hasattr(index, "step") and index.name is None and rows == list(range(len(heads)))
    if is_unnamed and set(map(str, heads)) != set(map(str, rows)):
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
                    head_parts = [columns.number_or_text(str(part)) for part in head_parts]
                pairs = zip(head_parts, positions, strict=True)
                return row_parts, [part if at is None else row_parts[at] for part, at in pairs]
    return rows, heads


def _has_margins(table: Values, rows: Sequence[Name], heads: Sequence[Name]) -> bool:
    """Whether the last row and column are totals, as `pd.crosstab(margins=True)` adds."""
    is_titled = rows[-1] == heads[-1] and str(rows[-1]).casefold() in _MARGINS
    sums_rows = np.allclose(table[:-1].sum(0), table[-1])
    return bool(is_titled and sums_rows and np.allclose(table[:, :-1].sum(1), table[:, -1]))
