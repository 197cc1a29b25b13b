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

_GAPS = ("nan", "NaN", "<NA>")
_GAPS_AMONG_NUMBERS = ("nan", "<na>", "na", "n/a", "none", "null", "\\n")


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


def check_no_missing_truth(sheet: Sheet, truth: Labels, in_truth: Sequence[Name]) -> None:
    for name in _printed_gaps(in_truth, in_truth):
        raise sheet.error(
            truth.first_row(name),
            f"the true label {name!r} looks like a missing value. Fill it in, leave such rows out "
            "with ignore_index=, or if it is a class, list the classes with classes=.",
        )


def with_gaps_missing(answers: Labels, classes: Sequence[Name]) -> Labels:
    """A prediction that is a printed gap, and no class, is unanswered."""
    gaps = set(_printed_gaps(answers.names, classes)) - set(classes)
    return answers._replace(names=[None if name in gaps else name for name in answers.names])


def _printed_gaps(names: Sequence[Name | None], classes: Sequence[Name]) -> list[Name]:
    """How programs print a missing value. Among words, most of those may be words themselves."""
    others = [name for name in classes if str(name).casefold() not in _GAPS_AMONG_NUMBERS]
    are_numbers = len(others) > 1 and not any(isinstance(name, str) for name in others)
    texts = [name for name in names if isinstance(name, str)]
    if are_numbers:
        return [text for text in texts if text.casefold() in _GAPS_AMONG_NUMBERS]
    return [text for text in texts if text in _GAPS]


def check_not_lists(in_truth: Sequence[Name]) -> None:
    """Printed lists of several lengths, unlike bins such as [0, 10], are each sample's labels."""
    texts = list(map(str, in_truth))
    are_lists = all(text.startswith("[") and text.endswith("]") for text in texts)
    if are_lists and len({text.count(",") for text in texts}) > 1:
        raise CmdlError(
            f"The true labels are lists, such as {texts[0][:40]}. Pass multilabel=True, or if "
            "each list is one class, name them with classes=."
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
