"""The rows and columns of the page's heatmaps, and where a result's counts go among them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cmdl.rendering.page import budget, ordering
from cmdl.statistics.scores import Scores
from cmdl.tables.arrays import Indices, Mask, Values
from cmdl.tables.result import Result
from cmdl.tables.spec import Spec
from cmdl.tables.table import Table

OUTCOMES = ["true positive", "false negative", "false positive", "true negative"]

# A label's outcome by its truth and its answer. An unanswered label counts as the wrong answer.
_OUTCOME_OF = np.array([[3, 2, 2], [1, 0, 1]])
_PAIRS_PER_CLASS = 4


@dataclass(frozen=True, eq=False)
class Grid:
    """A row for each class that the page holds, which are the most confused if there are too many.

    With K rows, column K is for unanswered samples, and row and column K + 1 stand for all classes
    that are not held. In multilabel the columns are `OUTCOMES` instead.

    Attributes:
        spec: That of the results.
        held: Each row's class, ascending.
        ranked: The rows from the most confused down. In multilabel, from the weakest.
        order: The rows with confused classes side by side.
    """

    spec: Spec
    held: Indices
    ranked: Indices
    order: Indices

    @staticmethod
    def of(results: Sequence[Result]) -> "Grid":
        spec = results[0].spec
        size = min(spec.size, budget.CLASSES)
        if spec.task.is_square:
            matrices = [result.matrix for result in results]
            pairs = ordering.confused_pairs(matrices, _PAIRS_PER_CLASS * size)
            ranking = ordering.most_confused_first(spec.size, pairs)[:size]
        else:
            mean_f1 = np.mean([Scores(result).per_class("f1") for result in results], axis=0)
            ranking = np.argsort(mean_f1, kind="stable")[:size]

        held = np.sort(ranking)
        ranked = order = held.searchsorted(ranking)
        if spec.task.is_square:
            held_pairs = pairs[np.isin(pairs, held).all(axis=1)]
            order = ordering.side_by_side(size, held.searchsorted(held_pairs))
        return Grid(spec, held, ranked, order)

    @property
    def size(self) -> int:
        return len(self.held)

    @property
    def width(self) -> int:
        if self.spec.task.is_square:
            return self.size + 2
        return len(OUTCOMES)

    @cached_property
    def places(self) -> Indices:
        """The row and column of each class, and last the column for unanswered."""
        places = np.full(self.spec.size + 1, self.size + 1)
        places[self.held] = np.arange(self.size)
        places[-1] = self.size
        return places

    def keys_of(self, coordinates: Sequence[Values]) -> Indices:
        """A number for each cell of the table "matrix", where -1 also stands for unanswered."""
        if self.spec.task.is_square:
            truth, predicted = coordinates
            return self.places[truth] * self.width + self.places[predicted]
        label, truth, predicted = coordinates
        return self.places[label] * self.width + _OUTCOME_OF[truth, predicted]

    def cells_of(self, matrix: Table) -> Table:
        """The table "matrix" as a table of this grid."""
        shape = (self.size + 2, self.width)
        if self.spec.task.is_square and self.size == self.spec.size:
            return Table(shape, matrix.coordinates, matrix.values)
        coordinates = np.divmod(self.keys_of(matrix.coordinates), self.width)
        return Table.gather(shape, coordinates, matrix.values)

    def is_held(self, keys: Indices) -> Mask:
        rows, columns = np.divmod(keys, self.width)
        if self.spec.task.is_square:
            return (rows < self.size) & (columns <= self.size)
        return rows < self.size

    def is_right(self, keys: Indices) -> Mask:
        rows, columns = np.divmod(keys, self.width)
        if self.spec.task.is_square:
            return np.equal(rows, columns)
        return np.isin(columns, _OUTCOME_OF.diagonal())

    def is_in_opening_view(self, keys: Indices) -> Mask:
        shown = self.ranked
        if self.size > budget.WHOLE_UP_TO:
            shown = shown[: budget.OPENING_CLASSES]
        is_shown = np.zeros(self.size + 2, bool)
        is_shown[[*shown, self.size]] = True
        rows, columns = np.divmod(keys, self.width)
        if self.spec.task.is_square:
            return is_shown[rows] & is_shown[columns]
        return is_shown[rows]
