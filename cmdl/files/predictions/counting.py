"""From a sheet to a matrix, through the same `update` as any other input."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np

from cmdl.common import limits
from cmdl.common.errors import CmdlError, CmdlWarning
from cmdl.common.progress import progress
from cmdl.files.predictions import columns, nested, single_label
from cmdl.files.predictions.reading import Reading
from cmdl.files.predictions.sheet import Request, Sheet
from cmdl.matrices.matrix import ConfusionMatrix
from cmdl.matrices.multilabel import MultilabelConfusionMatrix
from cmdl.tables.arrays import Values, factorize
from cmdl.tables.options import Options

Matrix: TypeAlias = ConfusionMatrix | MultilabelConfusionMatrix

_ROWS_AT_ONCE = 2**20
_CELLS_AT_ONCE = 2**24


class _Extras(NamedTuple):
    """The columns that go with the truth and the predictions."""

    weight: Values | None
    ids: Values | None
    clusters: Values | None
    slices: dict[str, Values]


def count_sheet(sheet: Sheet, request: Request) -> Matrix:
    if not len(sheet):
        raise CmdlError("It has a header but no rows.")
    options = request.options.copy()
    if options.setdefault("keep_predictions", True):
        limits.check_kept(len(sheet))
    request = request._replace(options=options)
    if request.multilabel or columns.is_nested(sheet, sheet.roles.truth):
        reading = nested.read(sheet, request)
    elif options.get("scheme"):
        raise CmdlError("scheme= needs a list of tags in each row, one row for each sentence.")
    else:
        reading = single_label.read(sheet, request)

    extras = _extras(sheet, request)
    kind = MultilabelConfusionMatrix if request.multilabel else ConfusionMatrix
    matrix = kind(reading.classes, **reading.options)

    if request.multilabel:
        _check_decisions(len(sheet) * len(matrix.classes), options)

    def fault_in(rows: slice) -> CmdlError | None:
        try:
            _update(
                kind(matrix.result.spec.tags or matrix.classes, **reading.options),
                reading,
                extras,
                rows,
            )
        except CmdlError as error:
            return error
        return None

    step = _rows_at_once(sheet, reading, len(matrix.classes) if request.multilabel else 1)
    with progress("Counting", len(sheet)) as advance:
        for start in range(0, len(sheet), step):
            rows = slice(start, min(start + step, len(sheet)))
            try:
                _update(matrix, reading, extras, rows)
            except CmdlError as error:
                raise _with_line(sheet, fault_in, rows, error) from None
            advance(step)
    if reading.stated is not None:
        _check_agreement(sheet, reading)
    return _with_confidence(sheet, matrix)


def _check_decisions(count: int, options: Options) -> None:
    """Short lists of labels can stand for a vast table of yes and no."""
    limits.refuse_above(limits.FILE_BYTES, count, "samples × labels", "Split the file.")
    if options.get("keep_predictions"):
        limits.check_kept(count)


def _rows_at_once(sheet: Sheet, reading: Reading, width: int) -> int:
    if reading.options.get("class_axis") == 0 or reading.options.get("scheme"):
        return len(sheet)
    width = max(width, reading.truth[0:1].size)
    return min(_ROWS_AT_ONCE, _CELLS_AT_ONCE // width + 1)


def _update(matrix: Matrix, reading: Reading, extras: _Extras, rows: slice) -> None:
    def some(column: Values | None) -> Values | None:
        return None if column is None else column[rows]

    matrix.update(
        reading.truth[rows],
        reading.pred[rows],
        some(extras.weight),
        ids=some(extras.ids),
        clusters=some(extras.clusters),
        slices={name: column[rows] for name, column in extras.slices.items()} or None,
    )


def _with_line(
    sheet: Sheet, fault_in: Callable[[slice], CmdlError | None], rows: slice, error: CmdlError
) -> CmdlError:
    """Halve the rows until one is left. The rules then need to know nothing of lines."""
    start, end = rows.start, rows.stop
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", CmdlWarning)
        while end - start > 1:
            middle = (start + end) // 2
            if fault_in(slice(start, middle)):
                end = middle
            else:
                start = middle
        own_error = fault_in(slice(start, end))
    if own_error is None:  # the fault lies between rows, and in none of them
        return error
    return sheet.error(start, str(own_error))


def _extras(sheet: Sheet, request: Request) -> _Extras:
    roles = sheet.roles
    fix = 'Fill it in, with a name such as "unknown" if need be.'
    slices = {name: columns.names(sheet, at, fix) for name, at in roles.slices.items()}
    clusters = None
    if roles.clusters is not None:
        clusters = columns.names(sheet, roles.clusters, "Give it a value of its own.")
    return _Extras(_weights(sheet), _ids(sheet, request), clusters, slices)


def _ids(sheet: Sheet, request: Request) -> Values | None:
    """Where no sample is kept, ids matter only if they repeat, and so are clusters."""
    at = sheet.roles.ids
    if at is None or (request.wanted.ids is None and columns.is_empty(sheet, at)):
        return None
    ids = columns.names(sheet, at, "Fill it in, or pass ids=False to do without them.")
    is_kept = request.options.get("keep_predictions") or request.options.get("per_input")
    if is_kept or len(factorize(ids).distinct) < len(ids):
        return ids
    return None


def _weights(sheet: Sheet) -> Values | None:
    roles = sheet.roles
    if roles.maybe_weight is not None and not _is_all_ones(sheet, roles.maybe_weight):
        name = sheet.header[roles.maybe_weight]
        raise CmdlError(
            f"The column {name!r} could hold sample weights, or a measurement such as body "
            f'weight. Pass weight="{name}" to weigh the samples, or weight=False not to.'
        )
    if roles.weight is None:
        return None
    weights = columns.numbers(sheet, roles.weight)
    is_usable = (weights >= 0) & (weights <= limits.WEIGHT)
    if not is_usable.all():
        row = int(np.argwhere(~is_usable)[0, 0])
        raise sheet.error(row, f"a weight must be a number from 0 to {limits.WEIGHT:g}.")
    if (weights == 1).all():
        return None
    return weights


def _is_all_ones(sheet: Sheet, at: int) -> bool:
    try:
        return bool((columns.numbers(sheet, at) == 1).all())
    except CmdlError:
        return False


def _check_agreement(sheet: Sheet, reading: Reading) -> None:
    """Scores that stand in for the predicted labels must give those labels."""
    assert reading.stated is not None
    from_logits = reading.options.get("from_logits")
    everyone = slice(None)

    def predicted(pred: Values, from_logits: bool | None) -> Values:
        matrix = ConfusionMatrix(
            reading.classes, from_logits=from_logits, keep_predictions=True, unknown="unanswered"
        )
        matrix.update(np.full(len(pred), matrix.classes[0], object), pred)
        assert matrix.result.samples is not None
        return matrix.result.samples.predicted

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", CmdlWarning)
        implied = predicted(reading.pred[everyone], from_logits)
        stated = predicted(reading.stated[everyone], None)
    differs = (stated != implied) & (implied >= 0)
    if differs.any():
        row = int(differs.argmax())
        name = ConfusionMatrix(reading.classes).classes[implied[row]]
        raise sheet.error(
            row,
            f"the scores say {name!r}, but the predicted label does not. To count the scores, "
            "pass scores= or threshold=.",
        )


def _with_confidence(sheet: Sheet, matrix: Matrix) -> Matrix:
    """Beside predicted labels: a column of that name, or else the highest of the class scores."""
    result, roles = matrix.result, sheet.roles
    samples = result.samples
    places = roles.scores if roles.confidence is None else [roles.confidence]
    is_lone_score = roles.confidence is None and len(places) < 2
    if samples is None or is_lone_score or samples.confidence.shape != (len(sheet),):
        return matrix
    if not np.isnan(samples.confidence).all():
        return matrix
    try:
        table = np.column_stack([columns.numbers(sheet, at) for at in places])
    except CmdlError:  # such as "high" and "low", which the counts do not need
        return matrix
    with np.errstate(over="ignore"):
        samples = replace(samples, confidence=table.max(1).astype(np.float32))
    return matrix.holding(replace(result, samples=samples))
