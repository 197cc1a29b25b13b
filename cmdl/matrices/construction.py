"""Finding the classes in a full set of predictions, and reading a ready table of counts."""

from collections.abc import Iterable, Sequence
from enum import Enum

import numpy as np

from cmdl.common import limits
from cmdl.common.errors import CmdlError
from cmdl.common.names import ClassSpec, Name, listing, plain_name, several
from cmdl.counting.intake import columns, frames, sequences
from cmdl.counting.intake.containers import is_text
from cmdl.counting.intake.label_lists import label_lists
from cmdl.counting.intake.labels import ClassLookup, distinct_labels, is_blank, missing_truth
from cmdl.matrices.ready_counts import result_from_counts
from cmdl.tables.arrays import Values
from cmdl.tables.options import Options

__all__ = ["classes_of", "labels_of", "result_from_counts"]


def classes_of(y_true: object, y_pred: object, options: Options) -> ClassSpec:
    """What the columns or categories name, else one for each score, else the labels, sorted."""
    truth, pred = _flat_or_table(y_true, options), _flat_or_table(y_pred, options)
    width = _width(truth, pred, options)
    if width > 1 and truth.size >= pred.size:  # one-hot or soft truth
        return _classes_of_rows(y_true, y_pred, pred, width)

    in_truth = _true_labels(truth, options)
    if width > 1:
        return _classes_of_scores(y_true, y_pred, in_truth, width)
    if pred.dtype.kind == "f" and options.get("from_logits") is not None:
        return _classes_of_one_score(y_true, y_pred, in_truth, options)
    return _classes_of_labels(y_true, truth, pred, in_truth, options)


def labels_of(y_true: object, y_pred: object, options: Options) -> ClassSpec:
    """For multilabel: the columns' names or numbers, or else the labels that samples list."""
    sides = [y_true, y_pred]
    for names in map(columns.column_names, sides):
        if names and set(names) != set(range(len(names))):
            return names

    lists = [label_lists(side, None) for side in sides]
    tables = [columns.to_table(side) for side, rows in zip(sides, lists, strict=True) if not rows]
    width = _label_count(tables, options)
    if width is not None:
        lists = [label_lists(side, width) for side in sides]
    else:
        lists = [sequences.as_rows(side) for side in sides]
    in_truth, in_pred = (_present(sequences.end_to_end(rows or [])) for rows in lists)
    if width is not None:
        return _unnamed_columns(in_truth or in_pred, width)
    return _with_answers(in_truth, in_pred, options)


def _label_count(tables: Sequence[Values], options: Options) -> int | None:
    """The width of the side that has an entry for each label, if either has."""
    allowed = [0, 1, *several(options.get("ignore_index"))]
    widths = []
    for table in tables:
        is_ids = table.dtype.kind in "iu" and table.ndim == 2 and not np.isin(table, allowed).all()
        if not is_ids:
            widths.append(_axis_length(table, options))
    if widths:
        return max(widths)
    return None


def _flat_or_table(values: object, options: Options) -> Values:
    if options.get("scheme") is not None:
        rows = sequences.as_rows(values)
        if rows is not None:
            return sequences.end_to_end(rows)
    return columns.to_table(values)


def _width(truth: Values, pred: Values, options: Options) -> int:
    """The length of the class axis, or 1 if neither side has one."""
    wider = max(pred, truth, key=np.size)
    if wider.ndim == 1 or is_text(wider):
        return 1
    is_declared = options.get("class_axis") is not None
    has_scores = pred.dtype.kind == "f" and not is_text(truth)
    if truth.size != pred.size or has_scores or is_declared:
        return _axis_length(wider, options)
    return 1


def _axis_length(table: Values, options: Options) -> int:
    axis = options.get("class_axis")
    if axis is None:
        return table.shape[-1]
    if not -table.ndim <= axis < table.ndim:
        raise CmdlError(f"class_axis={axis} is no axis of shape {table.shape}. Check it.")
    return table.shape[axis]


def _present(values: Values) -> list[Name]:
    """The labels that occur, without missing ones."""
    return [name for name in distinct_labels(values).names if name is not None]


def _true_labels(truth: Values, options: Options) -> list[Name]:
    """The true labels that count. Fractions are left for the rules to take or refuse."""
    if truth.dtype.kind == "f":
        if np.isnan(truth).any():
            raise missing_truth()
        truth = truth[_is_whole(truth)]
    names = distinct_labels(truth).names
    if None in names:
        raise missing_truth()
    ignored = _ignored(options)
    return [name for name in names if name is not None and name not in ignored]


def _is_whole(values: Values) -> Values:
    return np.isfinite(values) & (np.ceil(values) == values)


def _ignored(options: Options) -> set[Name]:
    return set(map(plain_name, several(options.get("ignore_index"))))


def _chosen_order(y_true: object) -> tuple[list[object], bool]:
    """The user's categories or enum members, and whether their order is a ranking."""
    categories = frames.categories_of(y_true)
    if categories is not None:
        return categories
    is_listed = (
        isinstance(y_true, list | tuple | np.ndarray) or frames.as_series(y_true) is not None
    )
    first = next(iter(y_true), None) if is_listed else None  # type: ignore[call-overload]
    if isinstance(first, Enum) and not isinstance(first, int):
        return list(type(first)), True
    return [], False


def _classes_by_position(y_true: object, in_truth: Sequence[Name], width: int) -> list[Name]:
    """The labels in the order of unnamed scores. Models sort them, unless given codes."""
    categories, _ = _chosen_order(y_true)
    names = list(map(plain_name, categories))
    if len(names) != width:
        present = set(in_truth)
        categories = [each for each in categories if plain_name(each) in present]
        names = list(map(plain_name, categories))
    if not names:
        return _sorted(in_truth)
    is_range = all(hasattr(each, "left") for each in categories)  # the bins of pd.cut
    if not is_range and names != _sorted(names):
        raise CmdlError(
            f"The predictions do not name their classes, which could be in the truth's own order "
            f"({listing(names)}) or sorted ({listing(_sorted(names))}). Pass classes= in the "
            "order of the model's outputs, such as scikit-learn's model.classes_."
        )
    return names


def _classes_of_rows(y_true: object, y_pred: object, pred: Values, width: int) -> ClassSpec:
    for names in map(columns.column_names, (y_true, y_pred)):
        if len(names) == width and set(names) != set(range(width)):
            if not is_text(pred):
                return names
            return _named_reading(names, _present(pred)) or names
    if is_text(pred):
        return _unnamed_columns(_present(pred), width)
    return width


def _classes_of_scores(
    y_true: object, y_pred: object, in_truth: Sequence[Name], width: int
) -> ClassSpec:
    names = columns.column_names(y_pred)
    classes = _named_reading(names, in_truth) if len(names) == width else None
    categories, is_ordered = _chosen_order(y_true)
    if classes is not None:
        ranked = list(map(plain_name, categories))
        if is_ordered and set(ranked) == set(classes):
            return ranked
        return classes
    if set(in_truth) <= set(range(width)):
        return width
    return _unnamed_columns(_classes_by_position(y_true, in_truth, width), width, keep_order=True)


def _named_reading(names: Sequence[Name], labels: Sequence[Name]) -> list[Name] | None:
    """The classes that columns name, spelled as the labels are, if they cover the labels."""
    lookup = ClassLookup(labels)
    for parts in columns.class_parts(names):
        positions = [lookup.find_answer(part) for part in parts]
        if labels and set(positions) >= set(range(len(labels))):
            pairs = zip(parts, positions, strict=True)
            classes = [part if at is None else labels[at] for part, at in pairs]
            if any(isinstance(label, str) for label in labels):
                return classes
            return _sorted(map(columns.number_or_text, map(str, classes)))
    return None


def _unnamed_columns(labels: Sequence[Name], width: int, keep_order: bool = False) -> ClassSpec:
    """Columns are 0, 1, 2 and so on, or the labels where those have other names."""
    has_text = any(isinstance(label, str) for label in labels)
    if not has_text and (set(labels) <= set(range(width)) or len(labels) != width):
        return width
    if len(labels) != width:
        raise CmdlError(
            f"The scores cover {width} classes, but the truth names {len(labels)}. Pass classes= "
            "in the order of the scores."
        )
    return list(labels) if keep_order else _sorted(labels)


def _classes_of_one_score(
    y_true: object, y_pred: object, in_truth: Sequence[Name], options: Options
) -> ClassSpec:
    """One score is the second class's, so the class that it is known to be of goes there."""
    if set(in_truth) <= {0, 1}:
        return 2
    names = _sorted(in_truth)
    scored = columns.class_of_single_score(y_pred, ClassLookup(names))
    positive = plain_name(options.get("positive"))
    if scored is None and isinstance(positive, str) and positive in names:
        scored = names.index(positive)
    if scored is None:
        names = _classes_by_position(y_true, in_truth, 2)
    else:
        names.append(names.pop(scored))
    return _unnamed_columns(names, 2, keep_order=True)


def _classes_of_labels(
    y_true: object, truth: Values, pred: Values, in_truth: list[Name], options: Options
) -> ClassSpec:
    ignored = _ignored(options)
    if ignored and truth.size == pred.size:
        names, codes = distinct_labels(truth)
        is_counted = np.array([name not in ignored for name in names], bool)[codes]
        pred = pred.reshape(truth.shape)[is_counted]
    if pred.dtype.kind == "f" and not (_is_whole(pred) | np.isnan(pred)).all():
        raise CmdlError(
            "A predicted label is not a whole number. Pass labels, or a score for each class. "
            "One score per sample needs two classes, and from_logits=True or False."
        )
    if truth.dtype.kind == "f" and not _is_whole(truth).all():
        return max(2, len(in_truth))  # the rules take it as smoothed truth, or refuse it

    answers = _present(pred)
    categories, is_ordered = _chosen_order(y_true)
    if not is_ordered:
        return _with_answers(in_truth, answers, options)
    ranked = list(map(plain_name, categories))
    if answers and is_text(truth) and not is_text(pred):
        return _classes_by_position(y_true, in_truth, len(ranked))
    return ranked


def _with_answers(
    in_truth: Sequence[Name], answers: Sequence[Name], options: Options
) -> list[Name]:
    """The true labels, and any other answers unless those count as unanswered."""
    lookup = ClassLookup(in_truth)
    answers = [answer for answer in answers if not is_blank(answer)]
    others = [answer for answer in answers if lookup.find_answer(answer) is None]
    has_text = {isinstance(label, str) for label in in_truth}
    has_numbers_for_text = has_text == {True} and not all(isinstance(a, str) for a in answers)
    has_nothing_in_common = len(others) == len(answers) and any(
        isinstance(answer, str) not in has_text for answer in others
    )
    if in_truth and (has_numbers_for_text or has_nothing_in_common):
        raise CmdlError("The labels mix text and numbers. Pass classes= to say which is which.")
    if options.get("unknown") == "unanswered":
        others = []
    if not in_truth and not others:
        raise CmdlError("There are no samples to find the classes in. Pass classes=.")
    fix = 'Check that the labels are classes. For free text, pass unknown="unanswered".'
    limits.refuse_above(limits.CLASSES, len(in_truth) + len(others), "classes", fix)
    return _sorted([*in_truth, *others])


def _sorted(labels: Iterable[Name]) -> list[Name]:
    return sorted(set(labels), key=lambda label: (isinstance(label, str), label))
