"""Reading a sheet whose truth has one label in each row."""

from collections.abc import Sequence

import numpy as np

from cmdl.common.errors import CmdlError
from cmdl.common.names import Name, class_names, plain_name
from cmdl.counting.intake import discovery
from cmdl.counting.intake.labels import ClassLookup, Labels, is_blank, labels_in_option
from cmdl.files.predictions import cells, columns, doubts, score_classes, scores
from cmdl.files.predictions.reading import Reading, Speller
from cmdl.files.predictions.roles import declared_logits
from cmdl.files.predictions.sheet import Request, Sheet
from cmdl.tables.arrays import Values
from cmdl.tables.options import Options


def read(sheet: Sheet, request: Request) -> Reading:
    truth = _true_labels(sheet)
    found = [name for name in dict.fromkeys(truth.names) if name is not None]
    ignored = _ignored_labels(found, request.options)
    in_truth = [name for name in found if name not in ignored]
    if request.classes is None and not sheet.is_typed:
        doubts.check_no_missing_truth(sheet, truth, in_truth)
        doubts.check_not_lists(in_truth)
        doubts.check_ends(sheet, truth, ignored)
        doubts.check_case(sheet, truth)

    places = scores.find_columns(sheet, in_truth, request.options)
    if places:
        return _with_scores(sheet, request, truth, in_truth, places)
    assert sheet.roles.pred is not None
    answers = columns.labels(sheet, sheet.roles.pred)
    if not sheet.is_typed:
        known = found if request.classes is None else class_names(request.classes)
        answers = doubts.with_gaps_missing(answers, list(map(cells.label, known)))
    classes = _classes_of_labels(sheet, request, truth, in_truth, answers)
    speller, classes, options = _spelling(sheet, request, truth, classes)
    options.pop("from_logits", None)
    return Reading(classes, options, speller.column(truth), speller.column(answers))


def _true_labels(sheet: Sheet) -> Labels:
    truth = columns.labels(sheet, sheet.roles.truth)
    for blank in filter(is_blank, truth.names):
        where = sheet.place(truth.first_row(blank))
        name = sheet.header[sheet.roles.truth]
        raise CmdlError(f"{where} has no {name!r}. Fill in the true class, or remove the row.")
    return truth


def _ignored_labels(found: Sequence[Name], options: Options) -> set[Name]:
    """The true labels that `ignore_index` names. On a command line it can only be text."""
    lookup = ClassLookup(found)
    ignored = set()
    for label in labels_in_option(options.get("ignore_index")):
        positions = [lookup.find(label), lookup.find(cells.label(label))]
        ignored.update([found[at] for at in positions if at is not None][:1])
    return ignored


def _classes_of_labels(
    sheet: Sheet, request: Request, truth: Labels, in_truth: Sequence[Name], answers: Labels
) -> Sequence[Name]:
    if request.classes is not None:
        return class_names(request.classes)
    if cells.is_fraction(answers.names[answers.codes[-1]]) and not sheet.is_typed:
        doubts.check_ends(sheet, answers, ())

    counted = set(in_truth)
    is_counted = np.array([name in counted for name in truth.names])
    said = answers.names
    if not is_counted.all():  # what was said of an ignored sample makes no class
        said = [said[code] for code in np.unique(answers.codes[is_counted[truth.codes]])]
    present = [name for name in said if name is not None]
    return discovery.for_labels(in_truth, present, sheet.categories, request.options)


def _spelling(
    sheet: Sheet, request: Request, truth: Labels, classes: Sequence[Name]
) -> tuple[Speller, Sequence[Name], Options]:
    """The classes, all text if any is, and the options with their labels spelled alike."""
    left_out: set[Name] = set()
    if request.classes is None:
        left_out = {name for name in truth.names if isinstance(name, str)}
        left_out &= set(labels_in_option(request.options.get("ignore_index"))) - set(classes)
        if any(isinstance(name, str) for name in classes):
            classes = list(map(str, classes))
    has_given_order = request.classes is not None or list(classes) == sheet.categories.names
    speller = Speller(classes, sheet.is_typed, has_given_order, left_out)

    def spelled(label: object) -> Name:
        has_numbers = not any(isinstance(name, str) for name in classes)
        return speller.name(cells.label(plain_name(label)) if has_numbers else label)

    options = request.options.copy()
    options["ignore_index"] = list(map(spelled, labels_in_option(options.get("ignore_index"))))
    options["background"] = list(map(spelled, labels_in_option(options.get("background"))))
    if options.get("positive") is not None:
        options["positive"] = spelled(options["positive"])
    return speller, classes, options


def _with_scores(
    sheet: Sheet, request: Request, truth: Labels, in_truth: Sequence[Name], places: Sequence[int]
) -> Reading:
    known = in_truth if request.classes is None else class_names(request.classes)
    table = scores.read(sheet, places, known)
    if table.names and places[0] in sheet.roles.others:
        doubts.check_not_counts(truth, table.values)
    values, classes = score_classes.in_class_order(sheet, table, in_truth, request)
    speller, classes, options = _spelling(sheet, request, truth, classes)
    if options.get("from_logits") is None:
        options["from_logits"] = declared_logits([sheet.header[at] for at in places])

    stated = None
    pred = sheet.roles.pred
    if pred is not None and pred not in places and "threshold" not in options:
        stated = speller.column(columns.labels(sheet, pred))
    if values.ndim == 1:
        _check_one_score(sheet, values, classes, options, is_named=bool(table.names))
        if scores.is_smoothed(in_truth):
            shares = columns.numbers(sheet, sheet.roles.truth)
            return Reading(classes, options, shares, values, stated)
    return Reading(classes, options, speller.column(truth), values, stated)


def _check_one_score(
    sheet: Sheet, values: Values, classes: Sequence[Name], options: Options, is_named: bool
) -> None:
    is_fraction = np.floor(values) < values
    if options.get("from_logits") is None and is_fraction.any():
        row = int(is_fraction.argmax())
        raise sheet.error(
            row,
            f"{values[row]} is not a label. If the column holds scores, pass from_logits=False "
            "for probabilities, or from_logits=True for logits.",
        )
    if len(classes) == 2 and options.get("positive") == classes[0] and not is_named:
        raise CmdlError(
            f"A single score is the second class's, here {classes[1]!r}. To say that it is the "
            "positive class's, put that one second in classes=."
        )
