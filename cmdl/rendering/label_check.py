"""A data set's own labels can confirm its order, or reveal a shuffle that no one mentioned."""

from collections.abc import Callable, Sequence

import numpy as np

from cmdl.common.errors import CmdlError
from cmdl.common.names import Name
from cmdl.counting.intake import to_numpy
from cmdl.tables.arrays import Indices, Values
from cmdl.tables.samples import LEFT_OUT

_ROWS_SPREAD_EVENLY = 48
_RAREST_CLASSES = 8  # whose first and last rows are read too


class UnknownOrder(CmdlError):
    """Nothing says which of the user's inputs belongs to which sample."""


class LabelCheck:
    """Holds the labels of `(input, label)` pairs against the counted truth.

    Args:
        truth: The class of each row.
        classes: Their names.
        item_at: The user's entry for a row. Only a few are read.
    """

    def __init__(
        self, truth: Values, classes: Sequence[Name], item_at: Callable[[int], object]
    ) -> None:
        self._truth = truth
        self._classes = classes
        self._labels: dict[int, Name] = {}  # by row
        for row in _rows_to_read(truth).tolist():
            label = _label_of(item_at(row))
            if label is None:
                self._labels = {}
                break
            self._labels[row] = label

    def refuse_a_shuffle(self) -> None:
        """The classes may since have been renamed or merged, but one label cannot become two."""
        class_of_label: dict[Name, int] = {}
        for row, label in self._labels.items():
            if class_of_label.setdefault(label, self._truth[row]) != self._truth[row]:
                raise _disagreement()

    @property
    def confirms_order(self) -> bool:
        """Whether each label is its row's very class. One class looks the same in any order."""
        has_several = len(set(self._labels.values())) > 1
        return has_several and all(self._agrees(*each) for each in self._labels.items())

    def require_agreement(self, row: int, item: object) -> None:
        if self._truth[row] != LEFT_OUT and not self._agrees(row, _label_of(item)):
            raise _disagreement()

    def _agrees(self, row: int, label: Name | None) -> bool:
        position = self._truth.item(row)
        return label in (position, self._classes[position])


def _rows_to_read(truth: Values) -> Indices:
    """A shuffle hardly shows within one common class, so the rare ones are always looked at."""
    counted = np.flatnonzero(truth != LEFT_OUT)
    count = min(_ROWS_SPREAD_EVENLY, len(counted))
    chosen = [counted[np.linspace(0, len(counted) - 1, count).astype(np.int64)]]
    classes, sizes = np.unique(truth[counted], return_counts=True)
    for position in classes[np.argsort(sizes, kind="stable")[:_RAREST_CLASSES]]:
        chosen.append(np.flatnonzero(truth == position)[[0, -1]])
    return np.unique(np.concatenate(chosen))


def _label_of(item: object) -> Name | None:
    if not (isinstance(item, tuple) and len(item) == 2):
        return None
    label = item[1]
    if hasattr(label, "shape") and not label.shape:
        label = to_numpy(label).item()
    return label if isinstance(label, int | str) else None


def _disagreement() -> UnknownOrder:
    return UnknownOrder(
        "The labels in inputs are not those of the counted samples, so the samples were "
        "shuffled or are of another split. Pass each one's index in the data set as ids=."
    )
