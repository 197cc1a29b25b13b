"""Finding the classes in a full set of predictions."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cmdl.classes import ClassSpec, Name, plain_name
from cmdl.counting import faults
from cmdl.counting.codes import Column, Row
from cmdl.counting.inputs import distinct, is_text, labels_in
from cmdl.counting.spec import Options, several
from cmdl.errors import CmdlError


def find_classes(truth: NDArray[Any], pred: NDArray[Any], options: Options) -> ClassSpec:
    """One class per column of scores, or else the labels that occur, in sorted order."""
    ignored = set(map(plain_name, several(options.get("ignore_index"))))
    scored = pred.dtype.kind == "f"
    wide = max(pred, truth, key=np.size)
    has_class_axis = truth.size != pred.size or (scored and wide.ndim > 1)
    axis = options.get("class_axis")
    width = wide.shape[-1 if axis is None else axis] if wide.ndim > 1 else 1
    if (has_class_axis or axis is not None) and width > 1:
        return _named_columns(truth, width, ignored)
    if scored and options.get("from_logits") is not None:
        return _named_columns(truth, 2, ignored)

    if ignored and truth.size == pred.size:
        found, slots = distinct(truth)
        pred = pred.reshape(truth.shape)[np.array([f not in ignored for f in found], bool)[slots]]
    in_truth = _labels(truth, Row.FRACTION, in_truth=True) - ignored
    answered = pred[~np.isnan(pred)] if scored else pred
    labels = in_truth | _labels(answered, Column.FRACTION, in_truth=False)
    if len({isinstance(label, str) for label in labels}) > 1:
        raise CmdlError("The labels mix text and numbers. Pass classes= to say which is which.")
    if not labels:
        raise CmdlError("There are no samples to find the classes in. Pass classes=.")
    return sorted(labels)


def _labels(values: NDArray[Any], code: int, in_truth: bool) -> set[Name]:
    if (
        values.dtype.kind == "f"
        and (odd := ~(np.isfinite(values) & (np.ceil(values) == values))).any()
    ):
        raise faults.error(code, in_truth, 0, values[odd][0])
    return set(labels_in(values))


def _named_columns(truth: NDArray[Any], width: int, ignored: set[Name]) -> ClassSpec:
    """Columns are 0, 1, 2 and so on, or the sorted true labels where those have other names."""
    if truth.dtype.kind == "f":
        return width
    labels = set(labels_in(truth)) - ignored
    if not is_text(truth) and (labels <= set(range(width)) or len(labels) != width):
        return width
    if len(labels) != width:
        raise CmdlError(
            f"The scores cover {width} classes, but the truth names {len(labels)}. Pass classes= "
            "in the order of the scores."
        )
    return sorted(labels)
