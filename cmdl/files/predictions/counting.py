"""From a sheet to a matrix, through the same `update` as any other input."""

import warnings
from dataclasses import replace
from typing import NamedTuple, TypeAlias

from cmdl.common import limits
from cmdl.common.errors import CmdlError, CmdlWarning
from cmdl.common.names import class_names
from cmdl.common.progress import progress
from cmdl.files.predictions import columns, doubts, nested, single_label, tallied
from cmdl.files.predictions.extras import Extras, read_extras, with_confidence
from cmdl.files.predictions.reading import Reading
from cmdl.files.predictions.sheet import Request, Sheet
from cmdl.matrices.matrix import ConfusionMatrix
from cmdl.matrices.multilabel import MultilabelConfusionMatrix

Matrix: TypeAlias = ConfusionMatrix | MultilabelConfusionMatrix

_ROWS_AT_ONCE = 2**20
_CELLS_AT_ONCE = 2**24


def count_sheet(sheet: Sheet, request: Request) -> Matrix:
    if not len(sheet):
        raise CmdlError("It has a header but no rows.")
    options = request.options.copy()
    counts = tallied.find_counts(sheet, request)
    if counts is not None:
        options |= {"keep_predictions": False, "per_input": False}
    if options.setdefault("keep_predictions", True):
        limits.check_kept(len(sheet))
    classes = sheet.classes if request.classes is None else request.classes
    request = request._replace(options=options, classes=classes)
    if request.multilabel or columns.is_nested(sheet, sheet.roles.truth):
        reading = nested.read(sheet, request)
    elif options.get("scheme"):
        raise CmdlError("scheme= needs a list of tags in each row, one row for each sentence.")
    else:
        reading = single_label.read(sheet, request)

    reading = reading._replace(classes=class_names(reading.classes))
    extras = read_extras(sheet, request)
    if counts is not None:
        matrix = _Counter(sheet, reading, extras._replace(weight=counts), False).count_all()
        return matrix.holding(tallied.as_counts(matrix.result))
    matrix = _Counter(sheet, reading, extras, request.multilabel).count_all()
    doubts.check_agreement(sheet, reading)
    return matrix.holding(with_confidence(sheet, matrix.result))


class _Counter(NamedTuple):
    sheet: Sheet
    reading: Reading
    extras: Extras
    multilabel: bool

    def count_all(self) -> Matrix:
        matrix = self._new_matrix()
        length = len(self.sheet)
        step = self._rows_at_once(len(matrix.classes))
        with progress("Counting", length) as advance:
            for start in range(0, length, step):
                end = min(start + step, length)
                try:
                    self._update(matrix, slice(start, end))
                except CmdlError as error:
                    raise self._with_its_line(error, start, end) from None
                advance(step)
        result = matrix.result
        if result.inputs is None or not result.inputs.is_order_unconfirmed:
            return matrix
        # The parts came one after another.
        in_order = replace(result.inputs, is_order_unconfirmed=False)
        return matrix.holding(replace(result, inputs=in_order))

    def _new_matrix(self) -> Matrix:
        kind = MultilabelConfusionMatrix if self.multilabel else ConfusionMatrix
        return kind(self.reading.classes, **self.reading.options)

    def _rows_at_once(self, class_count: int) -> int:
        options = self.reading.options
        width = self.reading.truth[:1].size
        if self.multilabel:  # short lists of labels can stand for a vast table of yes and no
            width = max(width, class_count)
            decisions = len(self.sheet) * class_count
            limits.refuse_above(limits.FILE_BYTES, decisions, "samples × labels", "Split the file.")
            if options.get("keep_predictions"):
                limits.check_kept(decisions)
        if options.get("class_axis") == 0 or options.get("scheme"):
            return len(self.sheet)
        return min(_ROWS_AT_ONCE, _CELLS_AT_ONCE // width + 1)

    def _update(self, matrix: Matrix, rows: slice) -> None:
        extras = self.extras.take(rows)
        matrix.update(
            self.reading.truth[rows],
            self.reading.pred[rows],
            extras.weight,
            ids=extras.ids,
            clusters=extras.clusters,
            slices=extras.slices or None,
        )

    def _with_its_line(self, error: CmdlError, start: int, end: int) -> CmdlError:
        """Halve the rows until one is left, so that the rules need to know nothing of lines."""
        while end - start > 1:
            middle = (start + end) // 2
            if self._fault_in(slice(start, middle)):
                end = middle
            else:
                start = middle
        fault = self._fault_in(slice(start, end))
        if fault is None:  # it lies between rows, and in none of them
            return error
        return self.sheet.error(start, str(fault))

    def _fault_in(self, rows: slice) -> CmdlError | None:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", CmdlWarning)
            try:
                self._update(self._new_matrix(), rows)
            except CmdlError as fault:
                return fault
        return None
