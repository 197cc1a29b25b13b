"""A data set's own labels can confirm its order, or reveal a shuffle that no one mentioned."""

from collections.abc import Callable

import numpy as np

from cmdl.common.errors import CmdlError
from cmdl.counting.intake import to_numpy
from cmdl.tables.arrays import Indices, Values
from cmdl.tables.samples import LEFT_OUT

_ROWS_CHECKED = 64
_MOST_CLASSES_CHECKED = 16
_FEWEST_REPEATS = 16  # rows that share a class with another, and would hardly do so by chance


class UnknownOrder(CmdlError):
    """Nothing says which of the user's inputs belongs to which sample."""


def labels_prove_order(item_at: Callable[[int], object], truth: Values) -> bool:
    """Whether the items are `(input, label)` pairs whose labels go with the counted truth.

    The classes may since have been renamed or merged, but one label cannot have become two.

    Raises:
        UnknownOrder: If one has.
    """
    rows = _rows_to_check(truth)
    class_of_label: dict[int | str, int] = {}
    for row in rows.tolist():
        label = _label_of(item_at(row))
        if label is None:
            return False
        if class_of_label.setdefault(label, truth[row]) != truth[row]:
            raise UnknownOrder(
                "The labels in inputs are not those of the counted samples, so the samples were "
                "shuffled or are of another split. Pass each one's index in the data set as ids=."
            )
    if len(set(class_of_label.values())) < 2:  # one class looks the same in any order
        return False
    are_the_classes = all(label == position for label, position in class_of_label.items())
    return are_the_classes or len(rows) - len(class_of_label) >= _FEWEST_REPEATS


def _rows_to_check(truth: Values) -> Indices:
    """As many from each of the commonest classes, since a shuffle hardly shows within one."""
    classes, counts = np.unique(truth[truth != LEFT_OUT], return_counts=True)
    commonest = classes[np.argsort(-counts, kind="stable")[:_MOST_CLASSES_CHECKED]]
    chosen = [np.zeros(0, np.int64)]
    for position in commonest:
        rows = np.flatnonzero(truth == position)
        count = min(_ROWS_CHECKED // len(commonest), len(rows))
        chosen.append(rows[np.linspace(0, len(rows) - 1, count).astype(np.int64)])
    return np.concatenate(chosen)


def _label_of(item: object) -> int | str | None:
    if not (isinstance(item, tuple) and len(item) == 2):
        return None
    label = item[1]
    if hasattr(label, "shape") and not label.shape:
        label = to_numpy(label).item()
    return label if isinstance(label, int | str) else None
