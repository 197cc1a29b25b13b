"""Finding and reading a sheet's scores."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cmdl.common.errors import CmdlError
from cmdl.common.names import Name, listing
from cmdl.counting.intake.columns import column_names, to_table
from cmdl.counting.intake.containers import is_missing
from cmdl.counting.intake.labels import ClassLookup
from cmdl.files.predictions import cells, columns
from cmdl.files.predictions.roles import class_in
from cmdl.files.predictions.sheet import Sheet
from cmdl.tables.arrays import Values
from cmdl.tables.options import Options

_ENOUGH_TO_TELL = 1000


class Scores(NamedTuple):
    values: Values  # a row for each sample
    names: list[Name]  # the class that each column is named after, if all are


def are_wanted(options: Options) -> bool:
    return bool(options.get("curves") or options.get("top_k") or "threshold" in options)


def find_columns(sheet: Sheet, in_truth: Sequence[Name], options: Options) -> list[int]:
    """The columns to take scores from. There are none if labels are to be counted."""
    roles = sheet.roles
    if roles.pred is not None:
        if _holds_scores(sheet, roles.pred, in_truth):
            return [roles.pred]
        if not are_wanted(options):
            return []
    if len(roles.scores) > 1:
        return roles.scores
    found = roles.scores or _named_after_classes(sheet, in_truth)
    if found:
        return found
    if roles.pred is not None:
        raise CmdlError(
            "threshold=, curves=True and top_k= need scores, and it has only labels. Name the "
            "columns of any scores with scores=."
        )
    raise no_predictions(sheet)


def no_predictions(sheet: Sheet) -> CmdlError:
    return CmdlError(
        f"No column holds the predictions, among {listing(sheet.header)}. Call it y_pred, "
        "prediction or predicted, or name it with pred=, or the scores with scores=."
    )


def _holds_scores(sheet: Sheet, at: int, in_truth: Sequence[Name]) -> bool:
    """Whether a column of predictions has lists in it, or fractions that are not true labels."""
    column = sheet[at]
    if columns.is_nested(sheet, at):
        return True
    if column.dtype.kind in "biu" or any(str(name).startswith("[") for name in in_truth):
        return False
    if columns.is_printed_list(sheet, at):
        return True
    has_fractions = any(map(cells.is_fraction, in_truth))
    if has_fractions and not is_smoothed(in_truth):
        return False
    if column.dtype.kind == "f" and not has_fractions:
        return bool((np.isfinite(column) & (np.floor(column) != column)).any())
    step = len(column) // _ENOUGH_TO_TELL + 1
    some = getattr(column, "categories", column[::step].reshape(-1))[:_ENOUGH_TO_TELL]
    found = [cells.label(str(cell), sheet.decimal_comma) for cell in some if not is_missing(cell)]
    texts = {name for name in found if isinstance(name, str) and name.lower() not in ("", "nan")}
    texts.discard(sheet.header[at])  # from a header that was repeated
    return bool(texts) and all(map(cells.is_fraction, texts)) and not texts <= set(in_truth)


def is_smoothed(in_truth: Sequence[Name]) -> bool:
    """Whether the truth is shares from 0 to 1, as after label smoothing."""
    fractions = [str(name) for name in in_truth if name not in (0, 1)]
    is_share = [
        cells.is_fraction(text) and text.startswith(("0.", "0,", ".")) for text in fractions
    ]
    return bool(fractions) and all(is_share)


def _named_after_classes(sheet: Sheet, in_truth: Sequence[Name]) -> list[int]:
    """Columns such as cat and dog, 0 and 1, or pred_0 and pred_1 hold those classes' scores."""
    lookup = ClassLookup(in_truth)
    named = {at: _class_of(sheet, at, lookup) for at in sheet.roles.others}
    positions = {at: lookup.find(name) for at, name in named.items()}
    if not in_truth or not set(positions.values()) >= set(range(len(in_truth))):
        return []
    found = [at for at, name in named.items() if positions[at] is not None or type(name) is int]
    if len(found) < 2:
        return []

    rest = set(named) - set(found)
    doubtful = [sheet.header[at] for at in sorted(rest) if _has_fractions(sheet, at)]
    if doubtful:
        raise CmdlError(
            f"{listing(doubtful)} may or may not be a class. List the classes with scores=."
        )
    has_prefix = all(cells.label(sheet.header[at]) != named[at] for at in found)
    if has_prefix and not any(_has_fractions(sheet, at) for at in found):
        raise CmdlError(
            f"{listing([sheet.header[at] for at in found])} could be scores, or several models' "
            "labels. Name one with pred=, or all with scores=."
        )
    return found


def _has_fractions(sheet: Sheet, at: int) -> bool:
    try:
        values = columns.numbers(sheet, at)
    except CmdlError:  # it is text, or has another length, and so is no score
        return False
    return values.dtype.kind == "f" and bool((np.floor(values) < values).any())


def _class_of(sheet: Sheet, at: int, lookup: ClassLookup) -> Name:
    whole = cells.label(sheet.header[at], sheet.decimal_comma)
    if lookup.find(whole) is not None:  # a class may itself be called "score" or "p1"
        return whole
    return cells.label(class_in(sheet.header[at]), sheet.decimal_comma)


def read(sheet: Sheet, places: Sequence[int], known: Sequence[Name]) -> Scores:
    first = places[0]
    if columns.is_nested(sheet, first) or columns.is_printed_list(sheet, first):
        if len(places) > 1:
            rivals = listing([sheet.header[at] for at in places])
            raise CmdlError(f"The columns {rivals} hold different scores. Choose with scores=.")
        return read_nested(sheet, first)
    values = [columns.numbers(sheet, at) for at in places]
    if any(column.ndim > 1 for column in values):
        raise CmdlError("Some columns of scores hold lists, and some do not. Choose with scores=.")
    lookup = ClassLookup(known)
    names = [_class_of(sheet, at, lookup) for at in places]
    is_named = "" not in names and first != sheet.roles.pred
    return Scores(_as_floats(np.array(values).T), names if is_named else [])


def read_nested(sheet: Sheet, at: int) -> Scores:
    """One column with a list of scores in each row, or an object of them by class."""
    rows = columns.lists(sheet, at)
    if rows.ndim == 1:
        _check_alike(sheet, at, rows)
    values = to_table(rows)
    if values.dtype.kind not in "biuf" or values.size == 0:
        raise CmdlError(f"{sheet.header[at]!r} must hold the same numbers in each row.")
    names = [cells.label(name) for name in column_names(rows)]
    return Scores(_as_floats(values.reshape(len(values), -1)), names)


def _check_alike(sheet: Sheet, at: int, rows: Values) -> None:
    if set(map(type, rows)) <= {list, np.ndarray} and len(set(map(len, rows))) == 1:
        return
    forms = {
        row: cell.keys() if isinstance(cell, dict) else len(cell)
        for row, cell in enumerate(rows)
        if not is_missing(cell)
    }
    first = next(iter(forms.values()))
    for row, form in forms.items():
        if form != first:
            problem = f"{sheet.header[at]!r} has another form or length than at first."
            raise sheet.error(row, f"{problem} Give every class a score in each row.")


def _as_floats(values: Values) -> Values:
    if values.dtype.kind == "f":
        return values
    return values.astype(np.result_type(values.dtype, np.float32))
