"""The core's way in: each batch is checked at once, so that an error changes no count."""

import math
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import NamedTuple, NoReturn

import numpy as np

from cmdl.counting import faults, intake
from cmdl.counting.answers import prediction_codes, truth_codes
from cmdl.counting.flat import NOTES
from cmdl.counting.host import count_on_host, pieces
from cmdl.counting.layout import Batch, Layout, count_inputs, read_layout
from cmdl.counting.numpy_ops import NUMPY, largest, smallest
from cmdl.counting.queue import BatchQueue, join_of_bytes
from cmdl.counting.rules import Located, locate
from cmdl.counting.tally import Tally
from cmdl.counting.trail import Trail
from cmdl.tables.arrays import Values
from cmdl.tables.inputs import Inputs
from cmdl.tables.result import Note, Result
from cmdl.tables.spec import Spec

_LARGEST_QUEUED_BATCH = 2**14  # predicted values


class Description(NamedTuple):
    """What a user says of a batch's inputs."""

    ids: object = None
    clusters: object = None
    slices: object = None


class _Repeated(NamedTuple):
    """The shapes and dtypes of a batch that needed no reading. The next may well have them."""

    form: tuple[object, ...]
    layout: Layout
    may_be_queued: bool


class _FaultFound(Exception):
    """Somewhere in the batch. Finding which value it was is left to a slower pass."""


class CheckedTally:
    """A `Tally` behind the door for labels and scores. It is not safe to share between threads."""

    def __init__(self, spec: Spec, start: Result | None = None) -> None:
        self.spec = spec
        self._tally = Tally(spec, start)
        self._queue: BatchQueue | None = None
        self._repeated: _Repeated | None = None
        self._notes: set[Note] = set() if start is None else set(start.notes)
        self._trail = Trail()
        if start is not None and start.has_samples:
            self._trail.mark_broken()
        self._has_unanswered = False
        self._has_warned = False

    def update(
        self, y_true: object, y_pred: object, weight: object, description: Description | None
    ) -> None:
        is_plain = weight is None and description is None
        if is_plain and type(y_true) is np.ndarray and type(y_pred) is np.ndarray:
            repeated = self._repeated
            if repeated is not None and repeated.form == _form(y_true, y_pred):
                self._add_repeated(repeated, y_true, y_pred)
                return

        batch = intake.read_batch(self.spec, y_true, y_pred, weight)
        if not (batch.pred.size or batch.truth.size):
            return
        self._count_queue()
        self._repeated = None

        layout = read_layout(NUMPY, self.spec, batch)
        inputs = None
        if description is not None or self.spec.follows_inputs:
            inputs = self._describe(layout, batch, y_true, description or Description())
        self._count(layout, batch, inputs)
        if inputs is not None and inputs.is_order_unconfirmed:
            self._trail.mark_broken()
        elif self.spec.follows_inputs:
            self._trail.follow(y_true)

        came_as_numbers = batch.truth is y_true and batch.pred is y_pred
        if is_plain and inputs is None and came_as_numbers:
            form = _form(batch.truth, batch.pred)
            self._repeated = _Repeated(form, layout, _may_be_queued(layout, batch))

    def read(self) -> Result:
        self._count_queue()
        return self._tally.read()

    def _describe(
        self, layout: Layout, batch: Batch, y_true: object, description: Description
    ) -> Inputs:
        count, samples_each = count_inputs(self.spec, layout, batch.pred.shape)
        self._tally.check_room(count * samples_each)
        sizes = intake.sequence_lengths(y_true) if self.spec.tags else None
        if sizes is None:
            sizes = Inputs.plain(count, samples_each).sizes
        inputs = intake.describe_inputs(sizes, *description, beside={"y_true": y_true})
        if self.spec.follows_inputs and not self._trail.continues_with(y_true):
            return replace(inputs, is_order_unconfirmed=True)
        return inputs

    def _count(self, layout: Layout, batch: Batch, inputs: Inputs | None) -> None:
        self._tally.check_columns(inputs)
        try:
            count_on_host(self._tally, layout, batch, inputs, partial(self._check, batch))
        except _FaultFound:
            _raise_first_fault(self.spec.for_batches, layout, batch)
        self._tally.admit(inputs)
        if self._has_unanswered and not self._has_warned:
            self._has_warned = True
            faults.warn_of_unanswered(self.spec)

    def _check(self, batch: Batch, located: Iterable[Located]) -> None:
        spec = self.spec.for_batches
        has_unanswered = False
        notes = set(self._notes)
        for additions, _, rows, columns in located:
            has_spare_row = _has_spare_code(spec, rows, batch.truth)
            if has_spare_row or _has_spare_code(spec, columns, batch.pred):
                if faults.faulty(spec, rows, columns).any():
                    raise _FaultFound
                has_unanswered |= bool(((rows < spec.answers) & (columns == spec.answers)).any())
            if "notes" in additions:
                notes.update(NOTES[position] for position in additions["notes"][0].tolist())
        faults.check_notes(spec, notes)
        self._notes = notes
        self._has_unanswered |= has_unanswered

    def _add_repeated(self, repeated: _Repeated, truth: Values, pred: Values) -> None:
        """A small batch is put off, unless it might need an error or a warning."""
        spec, layout = self.spec, repeated.layout
        may_wait = repeated.may_be_queued and _truth_is_sound(spec, layout, truth)
        if not (may_wait and _pred_is_sound(spec, layout, pred)):
            self._count_queue()
            self._count(layout, Batch(truth, pred), None)
            return
        if self._queue is None:
            joins = [join_of_bytes(side.dtype, side.shape[1:]) for side in (truth, pred)]
            self._queue = BatchQueue(joins)
        is_full = self._queue.put((truth.tobytes(), pred.tobytes()), truth.size + pred.size)
        if is_full:
            self._count_queue()

    def _count_queue(self) -> None:
        if self._queue is not None:
            assert self._repeated is not None
            (batch, _), self._queue = self._queue.take(), None
            count_on_host(self._tally, self._repeated.layout, batch)


def _has_spare_code(spec: Spec, codes: Values, given: Values) -> bool:
    if np.may_share_memory(codes, given):  # the rules hand labels back only if all are classes
        return False
    return codes.size > 0 and largest(codes) >= spec.answers


def _form(truth: Values, pred: Values) -> tuple[object, ...]:
    return truth.shape, truth.dtype, pred.shape, pred.dtype


def _may_be_queued(layout: Layout, batch: Batch) -> bool:
    needs_notes = layout.one_hot_axis is not None or layout.float_truth
    is_half_precision = layout.float_pred and batch.pred.itemsize == 2  # NumPy scans it slowly
    is_small = batch.pred.size <= _LARGEST_QUEUED_BATCH
    can_be_joined = layout.axis != 0 and layout.truth == "labels"
    return is_small and can_be_joined and not (needs_notes or is_half_precision)


def _truth_is_sound(spec: Spec, layout: Layout, truth: Values) -> bool:
    rows = truth_codes(NUMPY, spec, layout, truth)
    if rows is truth:  # the rules hand back the very array only if every label is a class
        return True
    return not faults.faulty(spec, rows, np.zeros_like(rows)).any()


def _pred_is_sound(spec: Spec, layout: Layout, pred: Values) -> bool:
    if layout.pred == "labels":
        columns = prediction_codes(NUMPY, spec, layout, pred)
        return columns is pred or largest(columns) < spec.answers
    if spec.from_logits is False:
        return smallest(pred) >= 0 and largest(pred) <= 1
    return not math.isnan(largest(pred))


def _raise_first_fault(spec: Spec, layout: Layout, batch: Batch) -> NoReturn:
    for piece in pieces(spec, layout, batch):
        _, _, rows, columns = locate(NUMPY, spec, layout, piece)
        is_faulty = faults.faulty(spec, rows, columns)
        if is_faulty.any():
            break
    first = is_faulty.argmax()
    in_truth = bool(rows.flat[first] >= spec.answers)
    codes, values = (rows, piece.truth) if in_truth else (columns, piece.pred)
    has_one_value_each = values.size == codes.size and spec.class_axis is None
    value = values.flat[first] if has_one_value_each else None
    raise faults.error(codes.flat[first] - spec.answers, in_truth, spec.answers, value) from None
