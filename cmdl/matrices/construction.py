"""Finding the classes in a full set of predictions, whatever holds it."""

from collections.abc import Sequence
from typing import TypeGuard

import numpy as np

from cmdl.common.errors import CmdlError
from cmdl.common.names import ClassSpec, Name
from cmdl.counting.intake import columns, discovery, sequences, strays
from cmdl.counting.intake.containers import is_text
from cmdl.counting.intake.discovery import Categories
from cmdl.counting.intake.label_lists import label_lists
from cmdl.counting.intake.labels import distinct_labels, labels_in, labels_in_option, missing_truth
from cmdl.matrices.ready_counts import result_from_counts
from cmdl.tables.arrays import Values
from cmdl.tables.options import Options

__all__ = ["classes_of", "labels_of", "result_from_counts"]


def classes_of(y_true: object, y_pred: object, options: Options) -> ClassSpec:
    """What the columns or categories name, else one for each score, else the labels, sorted."""
    if _is_integer_column(y_true) and _is_integer_column(y_pred) and not options:
        return sorted({*_present(y_true), *_present(y_pred)})  # the commonest case, made quick
    truth, pred = _flat_or_table(y_true, options), _flat_or_table(y_pred, options)
    strays.check_no_ids(columns.column_names(y_true), truth)
    strays.check_no_ids(columns.column_names(y_pred), pred)
    width = _width(truth, pred, options)
    if width > 1 and truth.size >= pred.size:
        return _classes_of_rows(y_true, y_pred, pred, width)

    in_truth = _true_labels(truth, options)
    categories = discovery.categories_of(y_true)
    if width > 1:
        names = columns.column_names(y_pred)
        named = discovery.for_named_scores(in_truth, names, categories)
        fix = "Leave it out, or if it is a class, list the classes with classes=."
        strays.check_all_are_scores(names, pred, in_truth, fix)
        return named or discovery.for_unnamed_scores(in_truth, width, categories)
    if pred.dtype.kind == "f" and options.get("from_logits") is not None:
        scored = discovery.scored_class(in_truth, columns.single_name(y_pred), options)
        return discovery.for_one_score(in_truth, scored, categories)

    answers = _answers(truth, pred, options)
    if truth.dtype.kind == "f" and np.isnan(truth).any():
        raise missing_truth()
    if truth.dtype.kind == "f" and not _is_whole(truth).all():
        raise CmdlError(
            "A true label is not a whole number. If such numbers are classes, list them in "
            "classes=. If they are scores, the arguments are swapped: the truth comes first."
        )
    if {*in_truth, *answers} <= {0, 1} and not is_text(truth):
        _check_not_indicators(truth)
    return discovery.for_labels(in_truth, answers, categories, options)


def labels_of(y_true: object, y_pred: object, options: Options) -> ClassSpec:
    """For multilabel: the columns' names or numbers, or else the labels that samples list."""
    sides = [y_true, y_pred]
    for side in sides:
        names = columns.column_names(side)
        if names and set(names) != set(range(len(names))):
            strays.check_no_ids(names, columns.to_table(side))
            return names

    tables = [columns.to_table(side) for side in sides if label_lists(side, None) is None]
    beside_lists = len(tables) < len(sides)
    full = [table for table in tables if not _holds_ids(table, beside_lists, options)]
    widths = [_axis_length(table, options) for table in full]
    if widths:
        width = max(widths)
        in_truth, in_pred = (_listed(label_lists(side, width)) for side in sides)
        return discovery.for_unnamed_scores(in_truth or in_pred, width, Categories())
    lists = [sequences.as_rows(side) for side in sides]
    if None in lists:  # a full array is never a list of ids, so the rules will refuse its values
        return _axis_length(tables[0], options)
    return discovery.for_labels(_listed(lists[0]), _listed(lists[1]), Categories(), options)


def _is_integer_column(values: object) -> TypeGuard[Values]:
    if type(values) is not np.ndarray:
        return False
    return values.ndim == 1 and values.size > 0 and values.dtype.kind in "iu"


def _holds_ids(table: Values, beside_lists: bool, options: Options) -> bool:
    """Whether rows of one length are lists of label ids, and not of zeros and ones."""
    if table.dtype.kind not in "iu" or table.ndim != 2:
        return False
    if beside_lists and table.shape[1] == 1:
        return True
    return table.max(initial=0) > 1 and not np.isin(table, [0, 1, *_ignored(options)]).all()


def _listed(rows: Sequence[object] | None) -> list[Name]:
    return _present(sequences.end_to_end(rows or []))


def _flat_or_table(values: object, options: Options) -> Values:
    if options.get("scheme") is not None:
        rows = sequences.as_rows(values)
        if rows is not None:
            return sequences.end_to_end(rows)
    return columns.to_table(values)


def _width(truth: Values, pred: Values, options: Options) -> int:
    """The length of the class axis, or 1 if neither side has one."""
    wider = max(pred, truth, key=np.size)
    if wider.ndim == 1 or is_text(wider):
        return 1
    is_declared = options.get("class_axis") is not None
    has_scores = pred.dtype.kind == "f" and not is_text(truth)
    if truth.size != pred.size or has_scores or is_declared:
        return _axis_length(wider, options)
    return 1


def _axis_length(table: Values, options: Options) -> int:
    axis = options.get("class_axis")
    if axis is None:
        return table.shape[-1]
    if not -table.ndim <= axis < table.ndim:
        raise CmdlError(f"class_axis={axis} is no axis of shape {table.shape}. Check it.")
    return table.shape[axis]


def _classes_of_rows(y_true: object, y_pred: object, pred: Values, width: int) -> ClassSpec:
    """For one-hot or soft truth."""
    answers = _present(pred) if is_text(pred) else []
    for names in map(columns.column_names, (y_true, y_pred)):
        if len(names) == width and set(names) != set(range(width)):
            return discovery.for_named_scores(answers, names, Categories()) or names
    return discovery.for_unnamed_scores(answers, width, Categories())


def _present(values: Values) -> list[Name]:
    """The labels that occur, without missing ones."""
    return [name for name in labels_in(values) if name is not None]


def _true_labels(truth: Values, options: Options) -> list[Name]:
    """The true labels that count. Fractions and NaN are left for the rules to take or refuse."""
    if truth.dtype.kind == "f":
        truth = truth[_is_whole(truth)]
    names = labels_in(truth)
    if None in names:
        raise missing_truth()
    ignored = _ignored(options)
    return [name for name in names if name is not None and name not in ignored]


def _answers(truth: Values, pred: Values, options: Options) -> list[Name]:
    """The predicted labels. What was said of an ignored sample makes no class."""
    ignored = _ignored(options)
    if ignored and truth.size == pred.size:
        names, codes = distinct_labels(truth)
        is_counted = np.array([name not in ignored for name in names], bool)[codes]
        pred = pred.reshape(truth.shape)[is_counted]
    if pred.dtype.kind == "f" and not (_is_whole(pred) | np.isnan(pred)).all():
        raise CmdlError(
            "A predicted label is not a whole number. Pass labels, or a score for each class. "
            "One score per sample needs two classes, and from_logits=True or False."
        )
    return _present(pred)


def _is_whole(values: Values) -> Values:
    return np.isfinite(values) & (np.ceil(values) == values)


def _ignored(options: Options) -> set[Name]:
    return set(labels_in_option(options.get("ignore_index")))


def _check_not_indicators(truth: Values) -> None:
    """Zeros and ones with several axes may be binary masks, or have an axis of classes."""
    axes = [axis for axis in {1, truth.ndim - 1} if 0 < axis < truth.ndim and truth.shape[axis] > 1]
    is_one_hot = any((truth.sum(axis) == 1).all() for axis in axes)
    if axes and (truth.ndim == 2 or is_one_hot):
        raise CmdlError(
            f"Truth and predictions are both zeros and ones of shape {truth.shape}. If they are "
            "one-hot, pass class_axis=. If they are multi-hot, use MultilabelConfusionMatrix, or "
            "multilabel=True for a file. If each entry is a label, pass classes=2."
        )
