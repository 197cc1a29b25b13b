"""Which classes a sheet's columns of scores are for."""

from collections.abc import Sequence

import numpy as np

from cmdl.common.errors import CmdlError
from cmdl.common.names import Name, class_names, listing
from cmdl.counting.intake import discovery, strays
from cmdl.counting.intake.columns import column_order
from cmdl.counting.intake.labels import ClassLookup
from cmdl.files.predictions import cells
from cmdl.files.predictions.scores import Scores, is_smoothed
from cmdl.files.predictions.sheet import Request, Sheet
from cmdl.tables.arrays import Values

_UNNAMED_POSITIVE = ("pos", "positive")


def in_class_order(
    sheet: Sheet, scores: Scores, in_truth: Sequence[Name], request: Request
) -> tuple[Values, Sequence[Name]]:
    """The scores with their columns in the order of the classes, and those classes."""
    given = None if request.classes is None else class_names(request.classes)
    values, names = scores
    if names:
        class_names(names)  # refuses two columns for one class
    lookup = ClassLookup([cells.label(name) for name in given or in_truth])
    are_numbers = all(isinstance(name, int) for name in names)
    if names and not are_numbers and all(lookup.find(name) is None for name in names):
        if not (request.wanted.scores or names[0] in _UNNAMED_POSITIVE):
            raise CmdlError(
                f"The scores are for {listing(names)}, but the classes are "
                f"{listing(lookup.classes)}. List the names in the order of their numbers with "
                "classes=, or the columns in the order of the classes with scores=."
            )
        names = []
    if values.shape[1] == 1:
        return values[:, 0], _classes_of_one_score(sheet, names, given or in_truth, request)

    if given is None and not request.wanted.scores:
        strays.check_all_are_scores(names, values, in_truth, "List the scores with scores=.")
    classes = given or _classes_of_columns(sheet, Scores(values, names), in_truth)
    order = column_order(names, ClassLookup([cells.label(name) for name in classes]))
    if order is None and names:
        if not are_numbers and not request.wanted.scores:
            raise CmdlError(f"The scores are for {listing(names)}, not for {listing(classes)}.")
        order = np.argsort(names).tolist() if are_numbers else None
    if order is None or order == sorted(order):
        return values, classes
    return values[:, order], classes


def _classes_of_columns(sheet: Sheet, scores: Scores, in_truth: Sequence[Name]) -> Sequence[Name]:
    classes = discovery.for_named_scores(in_truth, scores.names, sheet.categories)
    if classes is not None and classes == list(sheet.categories.names):
        return classes
    lookup = ClassLookup(in_truth)
    if classes is None and any(lookup.find(name) is not None for name in scores.names):
        classes = scores.names  # counting then names the line of the label that has no column
    if classes is None:
        return _unnamed(sheet, in_truth, scores.values.shape[1])
    return discovery.in_order(classes)


def _classes_of_one_score(
    sheet: Sheet, names: Sequence[Name], known: Sequence[Name], request: Request
) -> Sequence[Name]:
    """A single score is the second class's."""
    lookup = ClassLookup([cells.label(name) for name in known])
    position = lookup.find(names[0]) if names else None
    if position is not None and len(known) == 2:
        return [known[1 - position], known[position]]
    if request.classes is not None:
        return known
    if names == [0] and set(known) <= {0, 1}:
        return [1, 0]
    if names and position is None and len(known) == 1:
        return [known[0], names[0]]
    if is_smoothed(known):
        return [0, 1]
    scored = discovery.scored_class(known, "", request.options)
    if scored is not None:
        return discovery.for_one_score(known, scored, sheet.categories)
    return _unnamed(sheet, known, 2)


def _unnamed(sheet: Sheet, in_truth: Sequence[Name], width: int) -> Sequence[Name]:
    """Unlike a model in the same program, a file gives no reason to think that names are sorted."""
    if width == 2 and set(in_truth) <= {0, 1} and any(isinstance(n, bool) for n in in_truth):
        return [False, True]
    if all(isinstance(name, int) for name in in_truth):
        classes = discovery.for_unnamed_scores(in_truth, width, sheet.categories)
        if set(in_truth) <= set(classes):
            return classes
    raise CmdlError(
        f"The scores are for {width} classes but do not say which of {listing(in_truth)}. List "
        "the classes in their order with classes=. A single score is the second class's."
    )
