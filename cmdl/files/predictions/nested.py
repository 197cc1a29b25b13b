"""Reading a sheet whose truth has several values in each row: labels, tags, pixels or one-hot."""

from cmdl.common.errors import CmdlError
from cmdl.common.names import class_names, listing
from cmdl.counting.intake.containers import is_missing, object_array
from cmdl.counting.intake.label_lists import label_lists
from cmdl.files.predictions import cells, columns, scores
from cmdl.files.predictions.reading import Reading
from cmdl.files.predictions.roles import declared_logits
from cmdl.files.predictions.sheet import Request, Sheet
from cmdl.matrices.construction import classes_of, labels_of
from cmdl.tables.arrays import Values

_SHORT_ID_LISTS = [[], ["0"], ["1"], ["0", "1"]]


def read(sheet: Sheet, request: Request) -> Reading:
    options = request.options.copy()
    options["ignore_index"] = cells.option_labels(options.get("ignore_index"))
    options["background"] = cells.option_labels(options.get("background"))
    roles = sheet.roles
    places = roles.scores
    if roles.pred is not None and not (places and scores.are_wanted(options)):
        places = [roles.pred]
    if not places:
        raise scores.no_predictions(sheet)
    if options.get("from_logits") is None:
        options["from_logits"] = declared_logits([sheet.header[at] for at in places])

    truth = columns.lists(sheet, roles.truth)
    pred = _predictions(sheet, places, request.multilabel)
    classes = request.classes
    if classes is None:
        find = labels_of if request.multilabel else classes_of
        classes = find(truth, pred, options)
    if request.multilabel:
        classes = class_names(classes)
        truth, pred = _as_sets(truth, len(classes)), _as_sets(pred, len(classes))
    return Reading(classes, options, truth, pred)


def _predictions(sheet: Sheet, places: list[int], multilabel: bool) -> Values:
    first = places[0]
    has_lists = columns.is_nested(sheet, first) or columns.is_printed_list(sheet, first)
    if len(places) == 1 and (has_lists or multilabel):
        return columns.lists(sheet, first)
    if len(places) == 1:
        return sheet[first]
    table = scores.read(sheet, places, [])
    if not table.names:
        names = listing([sheet.header[at] for at in places])
        raise CmdlError(f"The columns {names} hold different scores. Choose with scores=.")
    rows = [dict(zip(table.names, row, strict=True)) for row in table.values.tolist()]
    return object_array(rows)


def _as_sets(rows: Values, width: int) -> Values:
    """A whole column shows whether it lists ids, which a batch of two-label rows may not."""
    lists = label_lists(rows, width)
    if lists is None or width != 2:
        return rows
    if not all(is_missing(row) or sorted(map(str, row)) in _SHORT_ID_LISTS for row in lists):
        return rows
    return object_array([row if is_missing(row) else set(row) for row in lists])
