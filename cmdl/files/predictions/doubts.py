"""What a file may hold that is more likely a slip than what was meant."""

import warnings
from collections.abc import Collection, Sequence

import numpy as np

from cmdl.common.errors import CmdlError, CmdlWarning
from cmdl.common.names import Name, class_names, listing
from cmdl.counting.intake.labels import Labels, loosely
from cmdl.files.predictions.cells import is_fraction
from cmdl.files.predictions.reading import Reading
from cmdl.files.predictions.sheet import Sheet
from cmdl.matrices.matrix import ConfusionMatrix
from cmdl.tables.arrays import Values
from cmdl.tables.samples import UNANSWERED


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


def check_agreement(sheet: Sheet, reading: Reading) -> None:
    """Scores that stand in for the predicted labels must give those labels."""
    if reading.stated is None:
        return
    classes = class_names(reading.classes)
    implied = _answers(classes, reading.pred[:], reading.options.get("from_logits"))
    stated = _answers(classes, reading.stated[:], from_logits=None)
    differs = (stated != implied) & (implied != UNANSWERED)
    if differs.any():
        row = int(differs.argmax())
        raise sheet.error(
            row,
            f"the scores say {classes[implied[row]]!r}, but the predicted label does not. To count "
            "the scores, pass scores= or threshold=.",
        )


def _answers(classes: Sequence[Name], pred: Values, from_logits: bool | None) -> Values:
    """The class that the counting rules make of each prediction."""
    matrix = ConfusionMatrix(
        classes, from_logits=from_logits, keep_predictions=True, unknown="unanswered"
    )
    any_truth = np.full(len(pred), classes[0], object)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", CmdlWarning)
        matrix.update(any_truth, pred)
    return matrix.predictions.predicted
