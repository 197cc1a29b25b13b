"""Finding the classes in a full set of predictions."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cmdl.common.names import ClassSpec, Name, class_names, plain_name
from cmdl.counting import faults
from cmdl.counting.codes import Column, Row
from cmdl.counting.intake.containers import column_names, distinct, is_text, labels_in, to_numpy
from cmdl.tables.spec import Options, several
from cmdl.common.errors import CmdlError


def find_classes(y_true: Any, y_pred: Any, options: Options) -> ClassSpec:
    """What pandas says they are, or one per column of scores, or the labels that occur, sorted."""
    if getattr(getattr(y_true, "dtype", None), "ordered", False):
        return list(y_true.dtype.categories)
    truth, pred, named = to_numpy(y_true), to_numpy(y_pred), column_names(y_pred)
    if len(named) > 1 and (
        set(labels_in(truth)) <= set(named)
        if is_text(truth)
        else set(column_names(y_true)) == set(named)
    ):
        return named
    ignored = set(map(plain_name, several(options.get("ignore_index"))))
    scored = pred.dtype.kind == "f"
    wide = max(pred, truth, key=np.size)
    has_class_axis = truth.size != pred.size or (scored and wide.ndim > 1)
    axis = options.get("class_axis")
    width = wide.shape[-1 if axis is None else axis] if wide.ndim > 1 else 1
    if (has_class_axis or axis is not None) and width > 1:
        return _named_columns(truth, width, ignored)
    if scored and options.get("from_logits") is not None:
        names = class_names(_named_columns(truth, 2, ignored))
        # One score is the second class's, so a positive class that has a name goes there.
        return sorted(
            names, key=lambda name: isinstance(name, str) and name == options.get("positive")
        )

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
