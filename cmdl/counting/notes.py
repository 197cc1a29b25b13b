"""The rules for what is noticed about a batch as a whole.

One batch cannot show that its shapes were misread, but a whole epoch can. `faults.check_notes`
draws the conclusion.
"""

from functools import reduce

from cmdl.counting.answers import is_fraction, truth_may_be_soft
from cmdl.counting.flat import NOTES
from cmdl.counting.layout import Layout
from cmdl.counting.ops import Array, Ops
from cmdl.tables.result import Note
from cmdl.tables.spec import Spec


def note_positions(
    ops: Ops, spec: Spec, layout: Layout, truth: Array, pred: Array, rows: Array
) -> Array | None:
    """Where the batch adds to the table of notes, if anywhere."""
    positions = []
    if layout.grouped:
        positions.append(ops.flat(rows)[:1] * 0 + NOTES.index(Note.GROUPED))
    if layout.one_hot_axis is not None:
        positions.append(_one_hot_note(ops, spec, layout.one_hot_axis, truth, pred))
    if layout.pred == "score" and truth_may_be_soft(spec, layout):
        positions.append(_soft_truth_note(ops, truth, pred))
    return reduce(ops.join, positions) if positions else None


def _one_hot_note(ops: Ops, spec: Spec, axis: int, truth: Array, pred: Array) -> Array:
    """Whether integers that were read as labels might be one-hot or multi-hot rows instead."""

    def is_unlike_rows(labels: Array) -> Array:
        labels = ops.integer(labels)
        if spec.size == 2:  # labels of two classes are all 0 and 1 too, but not one of each
            return _anywhere(ops, ops.sum(ops.rows(labels, axis, 2)) != 1)
        return _anywhere(ops, (labels < 0) | (labels > 1))

    is_plain = is_unlike_rows(truth) | is_unlike_rows(pred)
    return _either(ops, is_plain, Note.PLAIN_LABELS, Note.ONLY_INDICATORS)


def _soft_truth_note(ops: Ops, truth: Array, pred: Array) -> Array:
    """Whether smoothed truth might be scores, with the arguments swapped."""
    pred = ops.real(pred)
    has_soft_scores = _anywhere(ops, (pred != 0) & (pred != 1))
    has_soft_truth = _anywhere(ops, is_fraction(ops, truth))
    if_no_soft_scores = _either(ops, has_soft_truth, Note.ONLY_TRUTH_IS_SOFT, Note.NOTHING_SOFT)
    return ops.mark(if_no_soft_scores, has_soft_scores, NOTES.index(Note.SOFT_SCORES))


def _anywhere(ops: Ops, mask: Array) -> Array:
    """An array with one entry, which stays on the device."""
    return ops.count(ops.flat(mask)[None]) > 0


def _either(ops: Ops, condition: Array, if_so: Note, otherwise: Note) -> Array:
    default = ops.integer(condition) * 0 + NOTES.index(otherwise)
    return ops.mark(default, condition, NOTES.index(if_so))
