"""Turning the spare cells into errors and warnings, once the counts are on the host."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cmdl.common.names import plain_name
from cmdl.counting.codes import Column, Note, Row
from cmdl.counting.counts import Counts
from cmdl.counting.layout import Batch
from cmdl.tables.spec import Spec
from cmdl.common.errors import CmdlError, warn

_SWAPPED = (
    "If these are scores, the arguments are swapped: the torch metric takes (preds, target), "
    "and everything else (y_true, y_pred)."
)
_ROW_FAULTS = {
    Row.OUT_OF_RANGE: "A true label is out of range for {classes} classes{found}. Labels run "
    "from 0 to {last}: check classes=, or pass ignore_index= to leave that label out.",
    Row.FRACTION: "A true label is not a whole number{found}. " + _SWAPPED,
    Row.EMPTY_ROW: "A one-hot row of the truth is all zeros. Pass integer labels with "
    "ignore_index=, or give such samples a weight of zero. If a sample can have no class or "
    "several, use MultilabelConfusionMatrix, or multilabel=True in an adapter.",
    Row.MULTI_HOT: "A row of the truth has several ones. For multi-hot truth use "
    "MultilabelConfusionMatrix, or multilabel=True in an adapter.",
    Row.NOT_A_TRUTH_ROW: "A row of the truth is neither one-hot nor, beside predicted scores, "
    "soft labels from 0 to 1. " + _SWAPPED,
    Row.BAD_WEIGHT: "A sample_weight is negative, infinite or NaN. Use zero to leave a sample out.",
}
_COLUMN_FAULTS = {
    Column.OUT_OF_RANGE: "A predicted label is out of range for {classes} classes{found}. Check "
    "classes=. One score per sample needs floats, and from_logits=True or False.",
    Column.FRACTION: "A predicted label is not a whole number{found}. Pass labels, or a score for "
    "each class. One score per sample needs two classes or multilabel, and from_logits=True or "
    "False.",
    Column.NOT_A_PROBABILITY: "A score is outside [0, 1]{found}, but from_logits=False declares "
    "probabilities. For logits, pass from_logits=True.",
}


def split_cells(spec: Spec, cells: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The row and the column of flat positions in the matrix table."""
    *_, height, width = spec.shapes["matrix"]
    rows, columns = np.divmod(cells, width)
    return rows % height if spec.multilabel else rows, columns


def check_codes(
    spec: Spec, rows: NDArray[Any], columns: NDArray[Any], batch: Batch | None = None
) -> bool:
    """Raise for the first fault, with its value if given the batch. Say if any is unanswered."""
    answers = spec.answers
    truth, pred = (None, None) if batch is None else batch[:2]
    if _all_answers(rows, truth, answers) and _all_answers(columns, pred, answers):
        return False
    counted = rows != answers + Row.LEFT_OUT
    faulty = counted & ((rows >= answers) | (columns > answers + Column.UNANSWERED))
    if not np.count_nonzero(faulty):
        return bool(np.count_nonzero(counted & (columns == answers + Column.UNANSWERED)))
    at = faulty.argmax()
    in_truth = rows.flat[at] >= answers
    values = truth if in_truth else pred
    in_step = values is not None and values.size == rows.size and spec.class_axis is None
    code = (rows if in_truth else columns).flat[at] - answers
    raise error(
        code, in_truth, answers, values.flat[at] if values is not None and in_step else None
    )


def _all_answers(codes: NDArray[Any], given: NDArray[Any] | None, answers: int) -> bool:
    """The rules hand back the very array that they were given only if they found it in range."""
    return codes is given or not codes.size or codes.item(codes.argmax()) < answers


def error(code: int, in_truth: bool, answers: int, value: Any = None) -> CmdlError:
    message = (_ROW_FAULTS if in_truth else _COLUMN_FAULTS)[code]
    found = "" if value is None else f" (found {plain_name(value)})"
    return CmdlError(message.format(classes=answers, last=answers - 1, found=found))


def check_notes(spec: Spec, notes: set[int]) -> None:
    if Note.ONLY_INDICATORS in notes and Note.PLAIN_LABELS not in notes:
        raise CmdlError(
            f"Truth and predictions are both integers of shape (N, {spec.size}) that look like "
            "0/1 rows. If they are one-hot, pass class_axis=-1. If they are multi-hot, use "
            "MultilabelConfusionMatrix, or multilabel=True in an adapter. If they are labels, "
            "flatten them."
        )
    if Note.UNEVEN_PADDING in notes:
        raise CmdlError(
            "DistributedSampler repeats a sample to even out the ranks, and it cannot be removed. "
            "That takes one loader with a batch_size, and one row per input in update(), without "
            "flattening or filtering. Or else evaluate with cmdl.torch.UnpaddedSampler, and train "
            "with DistributedSampler(drop_last=True)."
        )


def check(spec: Spec, counts: Counts) -> None:
    """Raise for any fault that was tallied, and warn of NaN scores."""
    unanswered = check_codes(spec, *split_cells(spec, counts.table("matrix").keys))
    check_notes(spec, set(counts.table("notes").keys.tolist()))
    if unanswered:
        warn_of_unanswered()


def warn_of_unanswered() -> None:
    warn(
        "Some scores are NaN. Those samples count as wrong, under `unanswered`. "
        "The model may have diverged."
    )
