"""Numbers that users give for each class. If they name the classes, their order does not count."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cmdl.common.errors import CmdlError
from cmdl.common.names import Name, find_classes_at, listing, plain_name


def numbers(values: object, what: str) -> NDArray[np.float64]:
    try:
        return np.array(values, dtype=np.float64)
    except (TypeError, ValueError):
        raise CmdlError(f"{what} must be numbers, in a list or an array of one shape.") from None


def by_class(values: Any, names: Sequence[Name], what: str) -> NDArray[np.float64]:
    """A number, or something for each class: in class order, or as a dict or series by name."""
    if not hasattr(values, "keys") or hasattr(values, "columns"):
        return numbers(values, what)
    keys, entries = zip(*values.items(), strict=True) if len(values) else ((), ())
    return numbers(entries, what)[_class_order(keys, names, what)]


def by_pair_of_classes(values: Any, names: Sequence[Name], what: str) -> NDArray[np.float64]:
    """A square table: an array in class order, or a frame or a dict of rows by name."""
    if isinstance(values, Mapping):
        rows = {name: by_class(row, names, what) for name, row in values.items()}
        return by_class(rows, names, what)
    table = numbers(values, what)
    if not hasattr(values, "columns") or table.shape != (len(names), len(names)):
        return table
    columns = _class_order(values.columns, names, what)
    row_names = list(getattr(values, "index", range(len(names))))
    rows_are_unnamed = row_names == list(range(len(names))) and set(row_names) != set(names)
    if rows_are_unnamed and columns != sorted(columns):
        raise CmdlError(
            f"The columns of {what} are not in the order of the classes, and its rows have no "
            "names. Name the rows, or pass an array in class order."
        )
    return table[np.ix_(_class_order(row_names, names, what), columns)]


def _class_order(keys: Iterable[object], names: Sequence[Name], what: str) -> list[int]:
    """For each class, the position of its key."""
    given = [plain_name(key) for key in keys]
    in_order = list(range(len(names)))
    if given == in_order and set(given) != set(names):  # the numbering that pandas adds by itself
        return in_order
    positions = find_classes_at(names, given)
    if sorted(positions) != in_order:
        raise CmdlError(f"{what} names {listing(given)}. Name each of {listing(names)} once.")
    return np.argsort(positions).tolist()
