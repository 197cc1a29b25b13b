"""The rules that give each sample its row, its column and its weight.

Bad values get the spare rows and columns of `codes`, so nothing here reads the data.
"""

import math

import numpy as np

from cmdl.common import limits
from cmdl.counting import probabilities
from cmdl.counting.codes import Column, Row
from cmdl.counting.decisions import DECISIONS
from cmdl.counting.layout import Layout
from cmdl.counting.ops import Array, Ops
from cmdl.tables.spec import Spec

ROUNDING = 1e-3  # how far a probability may stray outside [0, 1]
_LEAST_POSITIVE = math.ulp(0)


def truth_codes(ops: Ops, spec: Spec, layout: Layout, truth: Array) -> Array:
    """Each sample's row. Multilabel truth comes, and goes, with a row for each sample."""
    left_out = spec.answers + Row.LEFT_OUT
    if layout.truth == "rows":
        labels = codes = _one_hot_codes(ops, spec, layout, truth)
        for ignored in spec.ignored_classes:
            codes = ops.mark(codes, labels == ignored, left_out)
        return codes

    truth = DECISIONS[spec.task].in_place(ops, truth)
    if truth_may_be_soft(spec, layout):
        truth = _nearer_class(ops, truth)
    labels = ops.integer(truth)
    codes = ops.bound(labels, spec.answers, spec.answers + Row.OUT_OF_RANGE)
    for ignored in spec.ignore:
        codes = ops.mark(codes, labels == ignored, left_out)
    if layout.float_truth:
        codes = ops.mark(codes, is_fraction(ops, truth), spec.answers + Row.FRACTION)
    return codes


def truth_may_be_soft(spec: Spec, layout: Layout) -> bool:
    """Whether a true label may be smoothed. Beside labels, that looks like swapped arguments."""
    is_one_number = layout.float_truth and layout.truth == "labels" and spec.answers == 2
    return is_one_number and layout.pred != "labels"


def _nearer_class(ops: Ops, truth: Array) -> Array:
    truth = ops.real(truth)
    is_soft = (truth > 0) & (truth < 1)
    return ops.where(is_soft, ops.ceil(truth - 0.5), truth)


def _one_hot_codes(ops: Ops, spec: Spec, layout: Layout, truth: Array) -> Array:
    """One-hot or soft truth counts as its largest entry."""
    assert layout.axis is not None
    classes = spec.size
    rows = ops.real(ops.rows(truth, layout.axis, classes))
    codes = ops.top(rows, 1, classes)
    has_nan = codes == classes

    largest = ops.pick(rows, ops.clip(codes, 0, classes - 1))
    ones = ops.count(rows >= 1 - ROUNDING)
    codes = ops.mark(codes, largest == 0, classes + Row.EMPTY_ROW)
    codes = ops.mark(codes, ones > 1, classes + Row.MULTI_HOT)

    not_truth = classes + Row.NOT_A_TRUTH_ROW
    is_stray = _not_a_probability(ops, rows)
    if is_stray is not None:
        codes = ops.mark(codes, ops.count(is_stray) > 0, not_truth)
    if layout.pred == "labels":  # soft rows beside labels are what swapped arguments look like
        codes = ops.mark(codes, ops.count(is_fraction(ops, rows)) > 0, not_truth)
    return ops.mark(codes, has_nan, not_truth)


def prediction_codes(ops: Ops, spec: Spec, layout: Layout, pred: Array) -> Array:
    """Each sample's column. Multilabel predictions come, and go, with a row for each sample."""
    spec = spec.for_batches
    if layout.pred == "scores":
        return _winning_codes(ops, spec, layout, pred)
    pred = DECISIONS[spec.task].in_place(ops, pred)
    if layout.pred == "codes":
        return pred
    if layout.pred == "score":
        codes = _single_score_codes(ops, spec, ops.real(pred))
    else:
        codes = _label_codes(ops, spec, layout, pred)
    if layout.float_pred:
        codes = ops.mark(codes, ops.is_nan(pred), spec.answers + Column.UNANSWERED)
    return codes


def _label_codes(ops: Ops, spec: Spec, layout: Layout, labels: Array) -> Array:
    no_class = Column.UNANSWERED if spec.unknown == "unanswered" else Column.OUT_OF_RANGE
    codes = ops.bound(ops.integer(labels), spec.answers, spec.answers + no_class)
    if layout.float_pred:
        codes = ops.mark(codes, is_fraction(ops, labels), spec.answers + Column.FRACTION)
    return codes


def _single_score_codes(ops: Ops, spec: Spec, scores: Array) -> Array:
    codes = _above_threshold(ops, spec, scores)
    if spec.from_logits:
        return codes
    is_stray = _not_a_probability(ops, scores)
    return ops.mark(codes, is_stray, spec.answers + Column.NOT_A_PROBABILITY)


def _winning_codes(ops: Ops, spec: Spec, layout: Layout, scores: Array) -> Array:
    """A tie goes to the lowest class, and a NaN anywhere in a row leaves it unanswered."""
    assert layout.axis is not None
    classes = spec.size
    unanswered = classes + Column.UNANSWERED
    codes = ops.top(scores, layout.axis, classes)

    if spec.threshold != 0.5:
        rows = ops.real(ops.rows(scores, layout.axis, classes))
        if spec.from_logits:
            rows = probabilities.of_rows(ops, rows, from_logits=True).logit
        has_nan = codes == unanswered
        codes = ops.mark(_above_threshold(ops, spec, rows[:, 1]), has_nan, unanswered)

    if spec.from_logits is False:
        is_stray = _not_a_probability(ops, ops.real(scores))
        if is_stray is not None:
            has_stray = ops.count(ops.rows(is_stray, layout.axis, classes)) > 0
            codes = ops.mark(codes, has_stray, classes + Column.NOT_A_PROBABILITY)
    return codes


def _above_threshold(ops: Ops, spec: Spec, scores: Array) -> Array:
    on_the_scale = _logit if spec.from_logits else float
    if isinstance(spec.threshold, tuple):
        cuts = np.array([on_the_scale(threshold) for threshold in spec.threshold])
        return ops.integer(scores > ops.constant(cuts, scores))
    return ops.integer(scores > on_the_scale(spec.threshold))


def _logit(probability: float) -> float:
    if probability == 0:
        return -math.inf
    if probability == 1:
        return math.inf
    return math.log(probability / (1 - probability))


def is_fraction(ops: Ops, values: Array) -> Array:
    """NaN is no whole number either."""
    values = ops.real(values)
    return ops.ceil(values) != values


def _not_a_probability(ops: Ops, values: Array) -> Array | None:
    return ops.outside(values, -ROUNDING, 1 + ROUNDING)


def weigh(
    ops: Ops, spec: Spec, rows: Array, weight: Array | None, mask: Array | None
) -> tuple[Array, Array | None]:
    """Leave out what is masked or weighs nothing. Returns the rows, and a weight per sample."""
    decisions = DECISIONS[spec.task]
    codes = ops.flat(rows)

    def marked(codes: Array, where: Array, code: int) -> Array:
        return ops.mark(codes, ops.spread(where, codes), spec.answers + code)

    if weight is not None:
        one_per_sample = decisions.first_of_each_sample(rows)
        weight = ops.spread(ops.weights(ops.flat(weight)), one_per_sample)
    if weight is not None and not ops.is_known_within(weight, _LEAST_POSITIVE, limits.WEIGHT):
        is_usable = (weight >= 0) & (weight <= limits.WEIGHT)
        codes = marked(codes, ~is_usable, Row.BAD_WEIGHT)
        codes = marked(codes, weight == 0, Row.LEFT_OUT)
        weight = ops.mark(weight, ~is_usable, 1)  # so that the fault shows in its cell
    if mask is not None:
        codes = marked(codes, ops.real(ops.flat(mask)) == 0, Row.LEFT_OUT)
    return decisions.from_flat(ops, spec, codes), weight
