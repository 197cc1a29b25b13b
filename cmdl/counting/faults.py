"""What the spare cells and the notes mean, as errors and warnings."""

from collections.abc import Set

import numpy as np

from cmdl.common import limits
from cmdl.common.errors import CmdlError, warn
from cmdl.common.names import plain_name
from cmdl.counting.codes import Column, Row
from cmdl.tables.arrays import Mask, Values
from cmdl.tables.result import Note, Result
from cmdl.tables.spec import Spec

_SWAPPED = (
    "If these are scores, the arguments are swapped: the torch metric takes (preds, target), "
    "and everything else (y_true, y_pred)."
)
_ROW_FAULTS = {
    Row.OUT_OF_RANGE: "A true label is out of range for {classes} classes{found}. Labels run "
    "from 0 to {last}: check classes=, or pass ignore_index= to leave that label out.",
    Row.FRACTION: "A true label is not a whole number{found}. Fill in or drop any missing values. "
    + _SWAPPED,
    Row.EMPTY_ROW: "A one-hot row of the truth is all zeros. Pass integer labels with "
    "ignore_index=, or give such samples a weight of zero. If a sample can have no class or "
    "several, use MultilabelConfusionMatrix, or multilabel=True in an adapter.",
    Row.MULTI_HOT: "A row of the truth has several ones. For multi-hot truth use "
    "MultilabelConfusionMatrix, or multilabel=True in an adapter.",
    Row.NOT_A_TRUTH_ROW: "A row of the truth is neither one-hot nor, beside predicted scores, "
    "soft labels from 0 to 1. " + _SWAPPED,
    Row.BAD_WEIGHT: f"A sample_weight is negative, NaN, infinite or above {limits.WEIGHT:g}. "
    "Use zero to leave a sample out, and scale large weights down.",
}
_COLUMN_FAULTS = {
    Column.OUT_OF_RANGE: "A predicted label is out of range for {classes} classes{found}. Check "
    'classes=, or pass unknown="unanswered" to count it as a wrong answer. One score per sample '
    "needs floats, and from_logits=True or False.",
    Column.FRACTION: "A predicted label is not a whole number{found}. Pass labels, or a score for "
    "each class. One score per sample needs two classes or multilabel, and from_logits=True or "
    "False.",
    Column.NOT_A_PROBABILITY: "A score is outside [0, 1]{found}, but from_logits=False declares "
    "probabilities. For logits, pass from_logits=True.",
}


def checked(result: Result) -> Result:
    """Raise for what a device could not raise for, warn of NaN scores, and hand the result on."""
    if result.faults:
        raise CmdlError(min(result.faults))
    check_notes(result.spec, result.notes)
    if (result.matrix.coordinates[-1] == result.spec.answers).any():
        warn_of_unanswered(result.spec)
    return result


def faulty(spec: Spec, rows: Values, columns: Values) -> Mask:
    """Which of these cells stand for bad input. A sample that is left out has no faults."""
    is_counted = rows != spec.answers + Row.LEFT_OUT
    is_spare = (rows >= spec.answers) | (columns > spec.answers + Column.UNANSWERED)
    return is_counted & is_spare


def messages(spec: Spec, rows: Values, columns: Values) -> frozenset[str]:
    """One message for each kind of fault among these cells."""
    is_faulty = faulty(spec, rows, columns)
    if not is_faulty.any():
        return frozenset()
    rows, columns = rows[is_faulty] - spec.answers, columns[is_faulty] - spec.answers
    in_truth = rows >= 0
    errors = [error(code, True, spec.answers) for code in np.unique(rows[in_truth])]
    errors += [error(code, False, spec.answers) for code in np.unique(columns[~in_truth])]
    return frozenset(map(str, errors))


def error(code: int, in_truth: bool, answers: int, value: object = None) -> CmdlError:
    """The error for a `Row` code of the truth, or for a `Column` code of the predictions."""
    message = _ROW_FAULTS[code] if in_truth else _COLUMN_FAULTS[code]
    if in_truth and code == Row.OUT_OF_RANGE and answers == 2:
        message += " Labels of -1 and 1 must first become 0 and 1."
    found = "" if value is None else f" (found {plain_name(value)})"
    return CmdlError(message.format(classes=answers, last=answers - 1, found=found))


def check_notes(spec: Spec, notes: Set[Note]) -> None:
    """Raise if every batch so far could as well have meant something else."""
    if Note.ONLY_INDICATORS in notes and Note.PLAIN_LABELS not in notes:
        raise CmdlError(
            f"Truth and predictions are both integers with an axis of {spec.for_batches.size}, "
            "and look like 0/1 rows along it. If they are one-hot, pass class_axis=, such as -1. "
            "If they are multi-hot, use MultilabelConfusionMatrix, or multilabel=True in an "
            "adapter. If they are labels, flatten them."
        )
    if Note.ONLY_TRUTH_IS_SOFT in notes and Note.SOFT_SCORES not in notes:
        raise CmdlError(
            f"A true label is not a whole number, while every score is 0 or 1. {_SWAPPED}"
        )


def warn_of_unanswered(spec: Spec) -> None:
    if spec.unknown == "unanswered":  # the user expects some
        return
    warn(
        "Some scores are NaN, or some answers are missing. Those samples count as wrong, under "
        "`unanswered`. NaN scores can mean that the model has diverged."
    )
