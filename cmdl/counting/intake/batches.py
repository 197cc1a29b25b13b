"""Reading one batch: class names become positions, and named columns go in class order."""

import numpy as np

from cmdl.common.errors import CmdlError
from cmdl.common.names import listing
from cmdl.counting.intake import columns, labels, sequences
from cmdl.counting.intake.alignment import check_same_order
from cmdl.counting.intake.containers import is_text, to_numpy
from cmdl.counting.intake.label_lists import label_lists, multi_hot
from cmdl.counting.layout import Batch, read_layout
from cmdl.counting.numpy_ops import NUMPY
from cmdl.tables.arrays import Values
from cmdl.tables.spec import Spec


def read_batch(spec: Spec, y_true: object, y_pred: object, sample_weight: object = None) -> Batch:
    """A batch as numeric arrays. Arrays that need no reading come back as the same objects.

    A missing answer becomes NaN, and one that names no class becomes -1. With a tagging scheme,
    sequences of different lengths come back end to end.
    """
    if type(y_true) is not np.ndarray or type(y_pred) is not np.ndarray:
        check_same_order({"y_true": y_true, "y_pred": y_pred, "sample_weight": sample_weight})
    lengths = sequences.sequence_lengths(y_true) if spec.tags else None
    if lengths is not None:
        y_true = sequences.flattened(y_true, lengths, "the truth", spec.tags)
        y_pred = sequences.flattened(y_pred, lengths, "the predictions", spec.tags)
        if sample_weight is not None:
            sample_weight = sequences.flattened_weights(sample_weight, lengths)

    spec = spec.for_batches
    weight = None if sample_weight is None else _weights(sample_weight)
    if _is_numeric_array(y_true) and _is_numeric_array(y_pred):
        truth, pred = to_numpy(y_true), to_numpy(y_pred)
    else:
        truth, pred = _arrays(spec, y_true, y_pred)
    batch = Batch(truth, pred, weight)
    if is_text(truth) or is_text(pred) or spec.is_renumbered:
        return _with_positions(spec, batch)
    return batch


def _is_numeric_array(values: object) -> bool:
    return type(values) is np.ndarray and values.dtype.kind in "fiub"


def _weights(sample_weight: object) -> Values:
    weights = to_numpy(sample_weight)
    if weights.dtype.kind not in "fiub":
        raise CmdlError("sample_weight must hold numbers. Use zero to leave a sample out.")
    return weights


def _arrays(spec: Spec, y_true: object, y_pred: object) -> tuple[Values, Values]:
    """Both sides as arrays, with any named columns in the order of the classes."""
    lookup = labels.lookup_for(spec)
    truth, pred = _array(spec, y_true, is_truth=True), _array(spec, y_pred, is_truth=False)
    true_names, pred_names = columns.column_names(y_true), columns.column_names(y_pred)
    true_order = None if is_text(truth) else columns.column_order(true_names, lookup)
    pred_order = None if is_text(pred) else columns.column_order(pred_names, lookup)
    if true_order is not None:
        columns.check_numbering(y_true, true_order)
        truth = _reordered(truth, true_order)
    if pred_order is not None:
        columns.check_numbering(y_pred, pred_order)
        pred = _reordered(pred, pred_order)
    elif true_order is None and len(true_names) == len(pred_names) > 1:
        # Neither frame names the classes, but they may name the same things as each other.
        shared_order = columns.column_order(pred_names, labels.ClassLookup(true_names))
        pred = _reordered(pred, shared_order or [])

    is_one_score = spec.binary and spec.from_logits is not None and pred.dtype.kind == "f"
    if is_one_score and columns.class_of_single_score(columns.single_name(y_pred), lookup) == 0:
        raise CmdlError(
            f"One score per sample is that of the second class, but this column is named after "
            f"the first of {listing(spec.classes)}. Pass classes= in the other order."
        )
    return truth, pred


def _reordered(table: Values, order: list[int]) -> Values:
    if order == sorted(order):
        return table
    return table[..., order]


def _array(spec: Spec, values: object, *, is_truth: bool) -> Values:
    if not spec.task.is_square and spec.class_axis in (None, 1, -1):
        rows = label_lists(values, spec.size)
        if rows is not None:
            return multi_hot(spec, rows, is_truth=is_truth)
    return columns.to_table(values)


def _with_positions(spec: Spec, batch: Batch) -> Batch:
    truth, pred = batch.truth, batch.pred
    if not (truth.size or pred.size):
        return batch._replace(truth=np.zeros(truth.shape, int), pred=np.zeros(pred.shape, int))
    if not spec.task.is_square:
        if is_text(truth) or is_text(pred):
            raise CmdlError(
                "Multilabel takes a list of labels for each sample, or a row of numbers with one "
                "for each label. Got text. Put each sample's labels in a list."
            )
        return batch

    truth_has_names, pred_has_names = is_text(truth), is_text(pred)
    if spec.is_renumbered:
        stand_ins = Batch(_as_numbers(truth), _as_numbers(pred))
        layout = read_layout(NUMPY, spec, stand_ins)
        truth_has_names |= layout.truth == "labels" and not _has_soft_labels(spec, truth)
        pred_has_names |= layout.pred == "labels"
    if truth_has_names:
        truth = labels.true_positions(spec, truth)
    if pred_has_names:
        pred = _predicted_positions(spec, batch._replace(truth=truth))
    if pred_has_names and truth_has_names and truth.shape == pred.shape and truth.ndim > 1:
        pred = pred[..., None]  # names are labels, even in the shape of one-hot rows
    return batch._replace(truth=truth, pred=pred)


def _as_numbers(values: Values) -> Values:
    """Text stands for integer labels of its shape."""
    if is_text(values):
        return np.broadcast_to(0, values.shape)
    return values


def _has_soft_labels(spec: Spec, truth: Values) -> bool:
    """Smoothed truth of two classes is a share of the second, whatever their names."""
    if not spec.binary or truth.dtype.kind != "f":
        return False
    return bool(((truth > 0) & (truth < 1)).all())


def _predicted_positions(spec: Spec, batch: Batch) -> Values:
    names, codes = labels.distinct_labels(batch.pred)
    positions = labels.answer_positions(spec, names)
    pred = positions[codes]
    can_tell_which_count = batch.weight is None and batch.truth.size == pred.size
    if spec.unknown == "error" and can_tell_which_count and (positions == labels.UNKNOWN).any():
        # The rules would refuse these too, but could no longer say what they were.
        is_counted = ~np.isin(batch.truth.reshape(pred.shape), spec.ignore)
        strangers = np.unique(codes[is_counted & (pred == labels.UNKNOWN)])
        if len(strangers):
            raise labels.unknown_answers([names[code] for code in strangers], spec.classes)
    return labels.not_mistaken_for_scores(spec, pred)
