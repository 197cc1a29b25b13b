"""What a file may hold that is more likely a slip than a class."""

from collections.abc import Collection

import numpy as np

from cmdl.common.errors import CmdlError
from cmdl.common.names import Name, listing
from cmdl.counting.intake.labels import Labels, loosely
from cmdl.files.predictions.cells import is_fraction
from cmdl.files.predictions.sheet import Sheet
from cmdl.tables.arrays import Values


def check_ends(sheet: Sheet, column: Labels, ignored: Collection[Name]) -> None:
    """A lone word among numbers, or a lone fraction, in the first or last row is no class."""
    if len(column.names) <= 2:
        return
    for row in 0, len(column.codes) - 1:
        name = column.names[column.codes[row]]
        if not isinstance(name, str) or name in ignored or loosely(name) in ("na", "none"):
            continue
        if is_fraction(name):
            kin = sum(map(is_fraction, column.names))
        else:
            kin = sum(isinstance(other, str) for other in column.names)
        if kin == 1 and np.count_nonzero(column.codes == column.codes[row]) == 1:
            raise sheet.error(
                row,
                f"{name!r} stands alone among labels of another kind, like units or a total. "
                "Remove the row, or list the classes with classes=.",
            )


def check_not_counts(truth: Labels, scores: Values) -> None:
    """One row for each class, with whole numbers under the classes' names, is a saved matrix."""
    if len(truth.codes) > len(truth.names) or len(truth.codes) < 2 or scores.shape[1] < 2:
        return
    known = scores[np.isfinite(scores)]
    is_mostly_whole = 2 * np.count_nonzero(known == np.floor(known)) > known.size
    if is_mostly_whole and known.min() >= 0 and known.max() > 1:
        raise CmdlError(
            "It looks like a saved confusion matrix. For that, save it as CSV with the classes "
            "along the top and down the left, and a count in every cell, or use "
            "ConfusionMatrix.from_counts. If these are samples, name their columns with scores=."
        )


def check_case(sheet: Sheet, truth: Labels) -> None:
    first_spellings: dict[str, Name] = {}
    for name in truth.names:
        if isinstance(name, str) and len(name) > 1:  # a and A are two characters to recognise
            other = first_spellings.setdefault(loosely(name), name)
            if other != name:
                later_row = max(truth.first_row(other), truth.first_row(name))
                raise sheet.error(
                    later_row,
                    f"{listing(sorted([other, name], key=truth.first_row))} could be one class or "
                    "two. Spell them alike, or list the classes with classes=.",
                )
