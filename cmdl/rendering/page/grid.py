"""The rows and columns of the page's heatmaps, and where a result's counts go among them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from cmdl.rendering.document import plural
from cmdl.rendering.names import short_names
from cmdl.rendering.page import budget, ordering
from cmdl.statistics.scores import Scores
from cmdl.tables.arrays import Indices, Mask, Values
from cmdl.tables.result import Result
from cmdl.tables.samples import LEFT_OUT, Samples
from cmdl.tables.table import Table
from cmdl.tables.tasks import ENTITIES, MULTILABEL, SINGLE_LABEL, Task

_PAIRS_PER_CLASS = 4
_LONGEST_NAME = 24
_MOST_ANSWERS_LISTED = 10**6


class Grid(ABC):
    """A row for each class that the page holds. A cell's key is its row × `width` + its column.

    With K rows, row K + 1 stands for all classes that are not held.

    Attributes:
        spec: That of the results.
        held: Each row's class, ascending.
        ranked: The rows, from the one that is most worth a look down.
        order: The rows in the order that makes a large heatmap readable.
        width: The number of columns.
        outcomes: The names of the columns, unless they are classes.
    """

    order: Indices
    width: int
    outcomes: list[str] | None = None

    def __init__(self, results: Sequence[Result], ranking: Indices) -> None:
        self.spec = results[0].spec
        self.held = np.sort(ranking[: budget.CLASSES])
        self.ranked: Indices = self.held.searchsorted(ranking[: budget.CLASSES])
        self.size = len(self.held)

    @abstractmethod
    def keys_of(self, coordinates: Sequence[Values]) -> Indices:
        """The key of each cell of the table "matrix", where -1 also stands for unanswered."""

    @abstractmethod
    def is_right(self, keys: Indices) -> Mask: ...

    @abstractmethod
    def is_among(self, keys: Indices, rows: Indices) -> Mask:
        """Whether a heatmap of these rows has each cell."""

    @abstractmethod
    def cell_names(self, keys: Indices) -> list[str]:
        """Short names for a legend."""

    @cached_property
    def places(self) -> Indices:
        """The row of each class, and last K, which is the column for unanswered."""
        places = np.full(self.spec.size + 1, self.size + 1)
        places[self.held] = np.arange(self.size)
        places[-1] = self.size
        return places

    def cells_of(self, matrix: Table) -> Table:
        """The table "matrix" as a table of this grid."""
        coordinates = np.divmod(self.keys_of(matrix.coordinates), self.width)
        return Table.gather((self.size + 2, self.width), coordinates, matrix.values)

    def is_held(self, keys: Indices) -> Mask:
        return self.is_among(keys, self.ranked)

    def is_in_opening_view(self, keys: Indices) -> Mask:
        if self.size <= budget.WHOLE_UP_TO:
            return self.is_held(keys)
        return self.is_among(keys, self.ranked[: budget.OPENING_CLASSES])

    def answers_to_list(self, samples: Samples) -> Mask:
        return np.not_equal(samples.truth, LEFT_OUT)

    def _short_names(self, rows: set[int]) -> dict[int, str]:
        names = [self.spec.classes[self.held[row]] for row in sorted(rows)]
        return dict(zip(sorted(rows), short_names(names, _LONGEST_NAME), strict=True))


class ClassGrid(Grid):
    """True classes against predictions, the most confused first. Column K is for unanswered."""

    def __init__(self, results: Sequence[Result]) -> None:
        classes = results[0].spec.size
        most_pairs = _PAIRS_PER_CLASS * min(classes, budget.CLASSES)
        pairs = ordering.confused_pairs([result.matrix for result in results], most_pairs)
        super().__init__(results, ordering.most_confused_first(classes, pairs))
        self.width = self.size + 2
        rows = self.places[pairs]
        self.order = ordering.side_by_side(self.size, rows[(rows < self.size).all(axis=1)])

    def keys_of(self, coordinates: Sequence[Values]) -> Indices:
        truth, predicted = coordinates
        return self.places[truth] * self.width + self.places[predicted]

    def cells_of(self, matrix: Table) -> Table:
        if self.size < self.spec.size:
            return super().cells_of(matrix)
        return Table((self.width, self.width), matrix.coordinates, matrix.values)

    def is_right(self, keys: Indices) -> Mask:
        return np.equal(*np.divmod(keys, self.width))

    def is_among(self, keys: Indices, rows: Indices) -> Mask:
        is_shown = np.zeros(self.width, bool)
        is_shown[rows] = is_shown[self.size] = True
        return is_shown[keys // self.width] & is_shown[keys % self.width]

    def cell_names(self, keys: Indices) -> list[str]:
        cells = [divmod(key, self.width) for key in keys.tolist()]
        names = self._short_names({end for cell in cells for end in cell} - {self.size})
        names[self.size] = "unanswered"
        return [f"{names[row]} → {names[column]}" for row, column in cells]


class LabelGrid(Grid):
    """Labels against their four outcomes, the weakest first."""

    # The column by truth and answer. An unanswered label counts as the wrong answer.
    _COLUMNS = np.array([[3, 2, 2], [1, 0, 1]])
    outcomes: list[str]

    def __init__(self, results: Sequence[Result]) -> None:
        mean_f1 = np.mean([Scores(result).per_class("f1") for result in results], axis=0)
        super().__init__(results, np.argsort(mean_f1, kind="stable"))
        self.outcomes = ["true positive", "false negative", "false positive", "true negative"]
        self.width = len(self.outcomes)
        self.order = self.ranked

    def keys_of(self, coordinates: Sequence[Values]) -> Indices:
        label, truth, predicted = coordinates
        return self.places[label] * self.width + self._COLUMNS[truth, predicted]

    def is_right(self, keys: Indices) -> Mask:
        return np.isin(keys % self.width, self._COLUMNS.diagonal())

    def is_among(self, keys: Indices, rows: Indices) -> Mask:
        return np.isin(keys // self.width, rows)

    def cell_names(self, keys: Indices) -> list[str]:
        cells = [divmod(key, self.width) for key in keys.tolist()]
        names = self._short_names({row for row, _ in cells})
        return [f"{names[row]}: {plural(self.outcomes[column])}" for row, column in cells]

    def answers_to_list(self, samples: Samples) -> Mask:
        """Of very many answers nearly all are true negatives, which no one would page through."""
        is_listed = super().answers_to_list(samples)
        if samples.truth.size > _MOST_ANSWERS_LISTED:
            is_listed &= (samples.truth != 0) | (samples.predicted != 0)
        return is_listed


_GRIDS: dict[Task, type[ClassGrid | LabelGrid]] = {
    SINGLE_LABEL: ClassGrid,
    ENTITIES: ClassGrid,
    MULTILABEL: LabelGrid,
}


def grid_of(results: Sequence[Result]) -> Grid:
    """The grid for some results that have the same classes."""
    return _GRIDS[results[0].spec.task](results)
