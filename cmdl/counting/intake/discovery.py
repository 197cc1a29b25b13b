"""Finding the classes when none were given, from the labels and the names of the scores."""

from collections.abc import Iterable, Sequence
from enum import Enum
from typing import NamedTuple

import numpy as np

from cmdl.common import limits
from cmdl.common.errors import CmdlError
from cmdl.common.names import Name, listing, plain_name
from cmdl.counting.intake import columns, frames
from cmdl.counting.intake.labels import ClassLookup, is_blank, labels_in_option
from cmdl.tables.options import Options


class Categories(NamedTuple):
    """The classes that the truth's type lists, as a categorical or an enum does."""

    names: Sequence[Name] = ()
    is_ranking: bool = False
    sort_alike: bool = True  # whether a model that sorts its classes has them in this order


def categories_of(y_true: object) -> Categories:
    members, is_ranking = frames.categories_of(y_true) or (_enum_members(y_true), True)
    if not members:
        return Categories()
    names = list(map(plain_name, members))
    are_bins = all(hasattr(member, "left") for member in members)  # as from pandas.cut
    return Categories(names, is_ranking, are_bins or names == in_order(names))


def _enum_members(y_true: object) -> list[object]:
    series = frames.as_series(y_true)
    if series is not None:
        y_true = series.head(1).to_list()
    if isinstance(y_true, np.ndarray):
        y_true = y_true.flat[:1].tolist()
    if not isinstance(y_true, list | tuple) or not y_true:
        return []
    first = y_true[0]
    if isinstance(first, Enum) and not isinstance(first, int):
        return list(type(first))
    return []


def in_order(labels: Iterable[Name]) -> list[Name]:
    """Numbers and then text, each sorted."""
    return sorted(set(labels), key=lambda label: (isinstance(label, str), label))


def for_labels(
    in_truth: Sequence[Name], answers: Sequence[Name], categories: Categories, options: Options
) -> list[Name]:
    """The true labels, and any other answers unless those count as unanswered."""
    answers = [answer for answer in answers if not is_blank(answer)]
    true_kinds = {isinstance(label, str) for label in in_truth}
    answer_kinds = {isinstance(answer, str) for answer in answers}
    has_positions = true_kinds == {True} and answer_kinds == {False}
    if has_positions and categories.is_ranking:
        return _by_position(in_truth, categories, len(categories.names))

    # An ignored "a" shows that letter case counts, so that the answer "a" is not the class "A".
    ignored = set(labels_in_option(options.get("ignore_index"))) - set(in_truth)
    lookup = ClassLookup([*in_truth, *ignored])
    true_positions = set(range(len(in_truth)))
    others = [answer for answer in answers if lookup.find(answer) not in true_positions]
    has_only_names = true_kinds == {False} and answer_kinds == {True} and others == answers
    if has_positions or has_only_names:
        raise CmdlError(
            f"The labels mix text and numbers: the truth has {in_truth[0]!r}, and the predictions "
            f"have {answers[0]!r}. List the names in the order of the numbers with classes=."
        )
    if true_kinds == {False}:
        others = list(map(columns.number_or_text, others))
    if categories.is_ranking:
        return list(categories.names)

    if options.get("unknown") == "unanswered":
        others = []
    if not in_truth and not others:
        raise CmdlError("There are no samples to find the classes in. Pass classes=.")
    fix = 'Check that the labels are classes. For free text, pass unknown="unanswered".'
    limits.refuse_above(limits.CLASSES, len(in_truth) + len(others), "classes", fix)
    return in_order([*in_truth, *others])


def for_named_scores(
    in_truth: Sequence[Name], names: Sequence[Name], categories: Categories
) -> list[Name] | None:
    """The classes that columns name, spelled as in the truth, if they cover the truth."""
    lookup = ClassLookup(in_truth)
    for parts in columns.class_parts(names):
        positions = [lookup.find(part) for part in parts]
        if not in_truth or not set(positions) >= set(range(len(in_truth))):
            continue
        pairs = zip(parts, positions, strict=True)
        classes = [part if at is None else in_truth[at] for part, at in pairs]
        if len(set(classes)) < len(classes):  # the columns tell letter case apart
            classes = parts
        if categories.is_ranking and set(categories.names) == set(classes):
            return list(categories.names)
        if any(isinstance(label, str) for label in in_truth):
            return classes
        return in_order(map(columns.number_or_text, classes))
    return None


def for_unnamed_scores(in_truth: Sequence[Name], width: int, categories: Categories) -> list[Name]:
    """Columns are 0, 1, 2 and so on, or the sorted labels where those have other names."""
    limits.refuse_above(limits.CLASSES, width, "classes", "Check the shape of the scores.")
    if all(isinstance(label, int) and 0 <= label < width for label in in_truth):
        return list(range(width))
    names = _by_position(in_truth, categories, width)
    if len(names) == width:
        return names
    if not any(isinstance(name, str) for name in names):
        return list(range(width))  # the rules then name the label that is out of range
    raise CmdlError(
        f"The scores cover {width} classes, but the truth names {len(names)}. Pass classes= "
        "in the order of the scores."
    )


def _by_position(in_truth: Sequence[Name], categories: Categories, width: int) -> list[Name]:
    """A model sorts its classes, unless it was trained on the codes of the categories."""
    names = list(categories.names)
    if len(names) != width:
        present = set(in_truth)
        names = [name for name in names if name in present]
    if not names:
        return in_order(in_truth)
    if not categories.sort_alike and names != in_order(names):
        raise CmdlError(
            f"The predictions do not name their classes, which could be in the truth's own order "
            f"({listing(names)}) or sorted ({listing(in_order(names))}). Pass classes= in the "
            "order of the model's outputs, such as scikit-learn's model.classes_."
        )
    return names


def scored_class(in_truth: Sequence[Name], column: str, options: Options) -> Name | None:
    """The class that a single score is known to be of: by its name, or by `positive`."""
    lookup = ClassLookup(in_truth)
    position = columns.class_of_single_score(column, lookup)
    positive = options.get("positive")
    if position is None and positive is not None and isinstance(plain_name(positive), str):
        position = lookup.find(plain_name(positive))
    if position is None or not isinstance(in_truth[position], str):
        return None
    return in_truth[position]


def for_one_score(
    in_truth: Sequence[Name], scored: Name | None, categories: Categories
) -> list[Name]:
    """One score is the second class's, so the class that it is known to be of goes there."""
    others = [label for label in in_truth if label != scored]
    if scored is not None and len(others) == 1:
        return [others[0], scored]
    return for_unnamed_scores(in_truth, 2, categories)
