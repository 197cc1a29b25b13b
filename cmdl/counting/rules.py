"""The counting rules: which cell of the matrix each sample belongs in."""

import math
from functools import reduce
from typing import NamedTuple, TypeAlias

import numpy as np

from cmdl.counting import extras, probabilities
from cmdl.counting.codes import Column, Note, Row
from cmdl.counting.layout import Batch, Layout
from cmdl.counting.ops import Array, Ops
from cmdl.tables.spec import Spec

ROUNDING = 1e-3  # how far a probability may stray outside [0, 1]

Addition: TypeAlias = tuple[Array, Array | None]  # flat positions, and their weights
Additions: TypeAlias = dict[str, Addition]  # by table


class Located(NamedTuple):
    additions: Additions
    kept: dict[str, Array] | None  # per-sample columns, with keep_predictions
    rows: Array
    columns: Array


def locate(ops: Ops, spec: Spec, layout: Layout, batch: Batch) -> Located:
    """Say what to add where. Bad values go to spare cells, so nothing here reads the data."""
    truth, pred, weight, mask = batch
    if spec.multilabel:
        assert layout.axis is not None
        truth, pred = (ops.rows(side, layout.axis, spec.size) for side in (truth, pred))
    rows = truth_codes(ops, spec, layout, truth)
    columns = prediction_codes(ops, spec, layout, pred)
    if weight is not None or mask is not None:
        rows, weight = _weigh(ops, spec, rows, weight, mask)

    shape = spec.shapes["matrix"]
    cells = ops.cell(rows, columns, shape)
    if spec.multilabel:
        cells = cells + ops.positions(spec.size, cells) * (shape[1] * shape[2])
        additions = {"matrix": extras.per_sample(ops, cells, weight)}
        additions["exact"] = extras.exact_matches(ops, rows, columns), weight
    else:
        additions = {"matrix": (cells, weight)}
    if layout.grouped or layout.maybe_rows:
        notes = [ops.flat(cells)[:1] * 0 + Note.GROUPED] if layout.grouped else []
        notes += [_indicator_note(ops, spec, truth, pred)] if layout.maybe_rows else []
        additions["notes"] = reduce(ops.join, notes), None
    if not spec.needs_scores:
        return Located(additions, None, rows, columns)

    sample = extras.Samples(ops, spec, layout, rows, columns, pred)
    if spec.top_k:
        additions["ranks"] = sample.rank_cells(), weight
    if spec.curves:
        additions["curves"] = extras.per_sample(ops, sample.curve_cells(), weight)
    return Located(additions, sample.kept(weight) if spec.keep_predictions else None, rows, columns)


def truth_codes(ops: Ops, spec: Spec, layout: Layout, truth: Array) -> Array:
    classes = spec.answers
    if layout.truth == "rows":
        labels = codes = _row_codes(ops, spec, layout, truth)
        ignored = tuple(spec.ignored_classes)
    else:
        truth = truth if spec.multilabel else ops.flat(truth)
        labels, ignored = ops.integer(truth), spec.ignore
        codes = ops.bound(labels, classes, classes + Row.OUT_OF_RANGE)
    for value in ignored:
        codes = ops.mark(codes, labels == value, classes + Row.LEFT_OUT)
    if layout.float_truth and layout.truth == "labels":
        codes = ops.mark(codes, _fractions(ops, truth), classes + Row.FRACTION)
    return codes


def _row_codes(ops: Ops, spec: Spec, layout: Layout, truth: Array) -> Array:
    """One-hot or soft truth counts as its largest entry."""
    assert layout.axis is not None
    classes = spec.size
    rows = ops.real(ops.rows(truth, layout.axis, classes))
    codes = ops.top(rows, 1, classes)
    has_nan = codes == classes
    largest = ops.pick(rows, ops.clip(codes, 0, classes - 1))
    codes = ops.mark(codes, largest == 0, classes + Row.EMPTY_ROW)
    codes = ops.mark(codes, ops.count(rows >= 1 - ROUNDING) > 1, classes + Row.MULTI_HOT)
    not_truth = classes + Row.NOT_A_TRUTH_ROW
    codes = ops.mark(codes, _in_any(ops, ops.outside(rows, -ROUNDING, 1 + ROUNDING)), not_truth)
    if layout.pred == "labels":  # soft rows beside labels are what swapped arguments look like
        codes = ops.mark(codes, ops.count(_fractions(ops, rows)) > 0, not_truth)
    return ops.mark(codes, has_nan, not_truth)


def prediction_codes(ops: Ops, spec: Spec, layout: Layout, pred: Array) -> Array:
    classes = spec.answers
    if layout.pred == "codes":
        return ops.flat(pred)
    if layout.pred == "scores":
        return _winning_codes(ops, spec, layout, pred)
    pred = pred if spec.multilabel else ops.flat(pred)
    if layout.pred == "score":
        pred = ops.real(pred)
        codes = _above_threshold(ops, spec, pred)
        if not spec.from_logits:
            stray = ops.outside(pred, -ROUNDING, 1 + ROUNDING)
            codes = ops.mark(codes, stray, classes + Column.NOT_A_PROBABILITY)
    else:
        codes = ops.bound(ops.integer(pred), classes, classes + Column.OUT_OF_RANGE)
        if not layout.float_pred:
            return codes
        codes = ops.mark(codes, _fractions(ops, pred), classes + Column.FRACTION)
    return ops.mark(codes, pred != pred, classes + Column.UNANSWERED)


def _winning_codes(ops: Ops, spec: Spec, layout: Layout, scores: Array) -> Array:
    """A tie goes to the lowest class, and a NaN anywhere in a row leaves it unanswered."""
    assert layout.axis is not None
    classes = spec.size
    codes = ops.top(scores, layout.axis, classes)
    if spec.threshold != 0.5:
        rows = ops.real(ops.rows(scores, layout.axis, classes))
        second = probabilities.of_rows(ops, rows, True)[1] if spec.from_logits else rows
        unanswered = classes + Column.UNANSWERED
        codes = ops.mark(_above_threshold(ops, spec, second[:, 1]), codes == unanswered, unanswered)
    if spec.from_logits is False:
        stray = ops.outside(ops.real(scores), -ROUNDING, 1 + ROUNDING)
        if stray is not None:
            stray = _in_any(ops, ops.rows(stray, layout.axis, classes))
        codes = ops.mark(codes, stray, classes + Column.NOT_A_PROBABILITY)
    return codes


def _above_threshold(ops: Ops, spec: Spec, scores: Array) -> Array:
    scale = _logit if spec.from_logits else float
    if isinstance(spec.threshold, tuple):
        cuts = np.array([scale(each) for each in spec.threshold])
        return ops.integer(scores > ops.constant(cuts, scores))
    return ops.integer(scores > scale(spec.threshold))


def _logit(probability: float) -> float:
    if probability in (0, 1):
        return math.inf if probability else -math.inf
    return math.log(probability / (1 - probability))


def _fractions(ops: Ops, x: Array) -> Array:
    x = ops.real(x)
    return ops.ceil(x) != x


def _in_any(ops: Ops, mask: Array | None) -> Array | None:
    return None if mask is None else ops.count(mask) > 0


def _weigh(
    ops: Ops, spec: Spec, rows: Array, weight: Array | None, mask: Array | None
) -> tuple[Array, Array | None]:
    """Leave out what is masked or weighs nothing, and give one weight per sample."""
    every_code, samples = ops.flat(rows), rows[:, 0] if spec.multilabel else rows

    def marked(codes: Array, where: Array, code: int) -> Array:
        return ops.mark(codes, ops.spread(where, codes), spec.answers + code)

    if weight is not None:
        weight = ops.spread(ops.weights(ops.flat(weight)), samples)
        usable = (weight >= 0) & (weight < math.inf)
        every_code = marked(every_code, ~usable, Row.BAD_WEIGHT)
        every_code = marked(every_code, weight == 0, Row.LEFT_OUT)
        weight = ops.mark(weight, ~usable, 1)  # so that the fault shows in its cell
    if mask is not None:
        every_code = marked(every_code, ops.real(ops.flat(mask)) == 0, Row.LEFT_OUT)
    if spec.multilabel:
        return ops.rows(every_code[:, None], 1, spec.size), weight
    return every_code, weight


def _indicator_note(ops: Ops, spec: Spec, truth: Array, pred: Array) -> Array:
    """Whether integers that were read as labels might be one-hot or multi-hot rows instead."""
    both = ops.join(*(ops.integer(ops.flat(side)) for side in (truth, pred)))
    unlike_rows = (both < 0) | (both > 1)
    if spec.size == 2:  # two-class labels are all 0 and 1 too, but only rows hold one of each
        unlike_rows = ops.sum(ops.rows(both[:, None], 1, 2)) != 1
    plain = ops.count(unlike_rows[None]) > 0
    return ops.mark(ops.integer(plain) * 0 + Note.ONLY_INDICATORS, plain, Note.PLAIN_LABELS)
