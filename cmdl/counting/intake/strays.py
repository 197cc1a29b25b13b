"""Columns that came along with a frame of labels or scores, and must not become classes."""

from collections.abc import Sequence

import numpy as np

from cmdl.common.errors import CmdlError
from cmdl.common.names import Name, listing
from cmdl.counting.intake.columns import class_parts
from cmdl.counting.intake.labels import ClassLookup, loosely
from cmdl.tables.arrays import Mask, Values

_ENOUGH_ROWS = 1000
_TOO_MANY_FOR_CHANCE = 10  # rows, for a column of scores to be whole in every one
_ROUNDING = 0.02  # of a sum of probabilities that were saved with two decimals
_ID_NAMES = ("id", "ids", "sample_id", "image_id", "index", "filename", "path", "unnamed: 0")


def check_no_ids(names: Sequence[Name], table: Values) -> None:
    """A class may be called "id", so the values must look like ids too."""
    if table.ndim != 2 or len(names) != table.shape[1] or len(names) < 2:
        return
    for position, name in enumerate(names):
        if loosely(name) in _ID_NAMES and _are_ids(table[:_ENOUGH_ROWS, position].tolist()):
            raise CmdlError(
                f"The column {name!r} holds ids, and no labels or scores. Leave it out, or make "
                "it the index. For a table that has both the truth and the predictions, use "
                "cmdl.read_predictions."
            )


def _are_ids(values: Sequence[object]) -> bool:
    if len(set(map(str, values))) < len(values):
        return False
    numbers = [value for value in values if isinstance(value, int | float)]
    if len(numbers) < len(values):
        return True
    return all(number % 1 == 0 for number in numbers) and max(numbers, default=0) > 1


def check_all_are_scores(
    names: Sequence[Name], table: Values, in_truth: Sequence[Name], fix: str
) -> None:
    """A column that no true label names is a class only if it looks like the others."""
    if table.dtype.kind != "f" or table.ndim != 2 or len(names) != table.shape[1]:
        return
    if len(names) <= max(2, len(in_truth)):
        return
    rows = table[:_ENOUGH_ROWS]
    rows = rows[np.isfinite(rows).all(1)].astype(np.float64)
    if len(rows) < 2:
        return
    is_stray = _stray_columns(rows, _name_true_classes(names, in_truth))
    if is_stray.any():
        strays = [names[position] for position in np.flatnonzero(is_stray).tolist()]
        raise CmdlError(
            f"No true label is {listing(strays)}, and its column is unlike the other scores. {fix}"
        )


def _name_true_classes(names: Sequence[Name], in_truth: Sequence[Name]) -> Mask:
    lookup = ClassLookup(in_truth)
    found = [[lookup.find(part) is not None for part in parts] for parts in class_parts(names)]
    return np.array(max(found, key=sum))


def _stray_columns(rows: Values, is_true_class: Mask) -> Mask:
    if _are_probabilities(rows):
        return np.zeros_like(is_true_class)
    is_whole = (rows == np.floor(rows)).all(0)
    if is_whole.all():  # votes, or one-hot rows
        return np.zeros_like(is_true_class)
    if is_true_class.sum() > 1 and _are_probabilities(rows[:, is_true_class]):
        is_large: Mask = np.abs(rows).max(0) > _ROUNDING
        return is_large & ~is_true_class

    excess = rows.sum(1, keepdims=True) - 1
    is_the_excess = (np.abs(rows - excess) <= _ROUNDING).all(0)
    is_the_excess &= np.abs(excess).max() > 2 * _ROUNDING  # else any tiny score would match
    is_constant = (rows == rows[0]).all(0)  # as the logit of a class that is masked out
    is_numbering = is_whole & ~is_constant & (len(rows) >= _TOO_MANY_FOR_CHANCE)
    is_stray: Mask = (is_the_excess | is_numbering) & ~is_true_class
    return is_stray


def _are_probabilities(rows: Values) -> bool:
    return bool((rows >= 0).all() and (np.abs(rows.sum(1) - 1) <= _ROUNDING).all())
