"""Whole columns as numbers, labels, lists and ids. A fault names its row."""

import re
from contextlib import suppress

import numpy as np
import pandas as pd

from cmdl.common import limits
from cmdl.common.errors import CmdlError
from cmdl.common.names import Name
from cmdl.counting.intake import to_column
from cmdl.counting.intake.containers import is_missing, object_array
from cmdl.counting.intake.labels import Labels, distinct_labels, is_blank, label_name
from cmdl.files.predictions import cells
from cmdl.files.predictions.sheet import Sheet
from cmdl.tables.arrays import Values

_WHOLE_NUMBER = re.compile(r"(0|-?[1-9][0-9]{0,17})([.,]0*)?")
_NESTED = (list, tuple, set, dict, np.ndarray)


def first_cell(sheet: Sheet, at: int) -> object:
    """The first cell that holds anything."""
    filled = (cell for cell in sheet[at] if not is_missing(cell))
    return next((cell for cell in filled if not isinstance(cell, str) or cell.strip()), None)


def is_nested(sheet: Sheet, at: int) -> bool:
    """Whether each row holds several values."""
    column = sheet[at]
    if column.ndim > 1:
        return column.size > len(column)
    return column.dtype.kind == "O" and isinstance(first_cell(sheet, at), _NESTED)


def is_printed_list(sheet: Sheet, at: int) -> bool:
    """Whether a column has lists of numbers as text, as pandas writes them to CSV."""
    first = first_cell(sheet, at) if sheet[at].dtype.kind == "O" else None
    if not isinstance(first, str) or not cells.is_list(first):
        return False
    items = cells.items(first)
    return len(items) > 1 and not any(isinstance(item, str) for item in items)


def lists(sheet: Sheet, at: int) -> Values:
    """A column with several values in each row. Text is split into its items."""
    column = sheet[at]
    if column.ndim > 1:
        return column
    if is_nested(sheet, at):
        _check_form(sheet, at, nested=True)
        return column
    names, codes = _distinct(sheet, at)
    rows = [None if name is None else cells.items(str(name)) for name in names]
    return object_array(rows)[codes]


def numbers(sheet: Sheet, at: int) -> Values:
    """An empty cell is NaN, as pandas writes it."""
    column = sheet[at]
    if column.dtype.kind in "biuf":
        return column.reshape(len(column)) if column.size == len(column) else column
    if column.dtype.kind == "O" and not sheet.decimal_comma:
        with suppress(ValueError, TypeError, OverflowError):
            return np.asarray(column, object).astype(np.float64)
    found = _distinct(sheet, at)
    values = []
    for name in found.names:
        try:
            values.append(cells.number("" if name is None else str(name), sheet.decimal_comma))
        except ValueError as error:
            problem = f"{str(name)[:40]!r} in {sheet.header[at]!r} {error}"
            raise sheet.error(found.first_row(name), problem) from None
    return np.array(values)[found.codes]


def labels(sheet: Sheet, at: int) -> Labels:
    """A column's labels, with None for an empty cell."""
    found = _distinct(sheet, at)
    what = f"different labels in {sheet.header[at]!r}"
    limits.refuse_above(
        limits.CLASSES, len(found.names), what, "Check that it is the right column."
    )
    if sheet.is_typed:
        return found
    spelled = [_label(name, sheet.decimal_comma) for name in found.names]
    _check_leading_zeros(sheet, found, spelled)
    return Labels(spelled, found.codes)


def _label(cell: Name | None, decimal_comma: bool) -> Name | None:
    if cell is None or is_blank(cell) or cell in cells.SPREADSHEET_ERRORS:
        return None
    return cells.label(cell, decimal_comma)


def _check_leading_zeros(sheet: Sheet, found: Labels, spelled: list[Name | None]) -> None:
    first_spellings: dict[Name | None, str] = {}
    for cell, name in zip(found.names, spelled, strict=True):
        digits = str(cell).strip()
        if digits.isascii() and digits.isdigit():
            other = first_spellings.setdefault(name, digits)
            if other != digits:
                raise sheet.error(
                    found.first_row(cell),
                    f"{digits!r} and {other!r} could be one class or two. Spell them alike, or "
                    "put a letter in each.",
                )


def _distinct(sheet: Sheet, at: int) -> Labels:
    column = sheet[at]
    if isinstance(column, pd.Categorical):
        # A missing value has the code -1, and so stands for the last name.
        names = [*map(label_name, column.categories.tolist()), None]
        occurs = np.zeros(len(names), bool)
        occurs[column.codes] = True
        renumbered = (np.cumsum(occurs) - 1).astype(column.codes.dtype)
        return Labels([names[at] for at in np.flatnonzero(occurs)], renumbered[column.codes])
    if column.size != len(column) or column.dtype.kind in "Vc":
        raise CmdlError(f"{sheet.header[at]!r} must hold one label or number for each sample.")
    try:
        return distinct_labels(column.reshape(-1))
    except CmdlError:
        _check_form(sheet, at, nested=False)
        raise


def _check_form(sheet: Sheet, at: int, nested: bool) -> None:
    if nested and _types(sheet[at]) <= set(_NESTED):
        return
    for row, cell in enumerate(sheet[at]):
        if not is_missing(cell) and isinstance(cell, _NESTED) != nested:
            expected = "a list" if nested else "a single value"
            raise sheet.error(row, f"{sheet.header[at]!r} has another form than {expected}.")


def names(sheet: Sheet, at: int, fix: str) -> Values:
    """Ids, clusters or slice values. Text that is all plain whole numbers becomes those."""
    column = sheet[at]
    if column.dtype.kind in "iu" and column.size == len(column):
        return column.reshape(-1)
    if isinstance(column, np.ndarray) and column.dtype.kind == "O" and _types(column) == {str}:
        found = Labels(column.tolist(), np.arange(len(column)))  # ids seldom repeat
    else:
        found = _distinct(sheet, at)
    texts = ["" if name is None else str(name).strip() for name in found.names]
    if "" in texts:
        where = sheet.place(found.first_row(found.names[texts.index("")]))
        raise CmdlError(f"{where} has no {sheet.header[at]!r}. {fix}")

    if column.dtype.kind in "fb":
        return to_column(column)
    if sheet.is_typed:
        return to_column(object_array(found.names))[found.codes]
    if all(map(_WHOLE_NUMBER.fullmatch, texts)):
        whole_parts = [text.replace(",", ".").partition(".")[0] for text in texts]
        return np.array(list(map(int, whole_parts)))[found.codes]
    return object_array(texts)[found.codes]


def _types(column: Values) -> set[type]:
    return set(map(type, column))


def is_empty(sheet: Sheet, at: int) -> bool:
    return sheet[at].dtype.kind in "Of" and first_cell(sheet, at) is None
