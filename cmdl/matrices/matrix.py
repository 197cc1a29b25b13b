"""The confusion matrix for samples that each have one class."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple, Self, Unpack

import numpy as np
from numpy.typing import ArrayLike

from cmdl.common.names import ClassSpec, Name
from cmdl.matrices.base import BaseMatrix
from cmdl.matrices.construction import classes_of, result_from_counts
from cmdl.matrices.scored import ClassScored
from cmdl.rendering.style import HeatmapStyle, Normalize
from cmdl.tables import regrouping
from cmdl.tables.arrays import Indices, Values
from cmdl.tables.options import Options, make_spec
from cmdl.tables.result import Result
from cmdl.tables.tasks import SINGLE_LABEL

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class Confusion(NamedTuple):
    """How many samples of one class were taken for another."""

    true: Name
    predicted: Name
    count: float  # type: ignore[assignment]


class ConfusionMatrix(ClassScored, BaseMatrix):
    """Counts of true classes, in rows, against predictions, in columns.

    Fill one batch by batch with `update`, or at once with `from_predictions`. Then read its
    scores, such as `accuracy` and `recall`, or ask for a `report`, a `plot` or a `page`.

    Args:
        classes: How many classes there are, or their names in the order of the scores.
        **options: See `cmdl.Options`.

    Example:
        >>> cm = ConfusionMatrix(["cat", "dog"])
        >>> cm.update([0, 0, 1], [[0.9, 0.1], [0.2, 0.8], [0.3, 0.7]])
        >>> cm.counts.tolist()
        [[1, 1], [0, 1]]
        >>> cm.score("recall[dog]")
        1.0
    """

    def __init__(self, classes: ClassSpec, **options: Unpack[Options]) -> None:
        self._start(make_spec(classes, options, by_name=True))

    @classmethod
    def from_predictions(
        cls,
        y_true: object,
        y_pred: object,
        classes: ClassSpec | None = None,
        *,
        sample_weight: object = None,
        ids: object = None,
        clusters: object = None,
        slices: object = None,
        **options: Unpack[Options],
    ) -> Self:
        """Count a full set at once.

        Args:
            y_true: The truth, in any form that `update` takes.
            y_pred: The predicted labels or scores.
            classes: By default what the score columns or ordered categories name, or else the
                labels that occur, sorted.
            sample_weight: As for `update`.
            ids: As for `update`.
            clusters: As for `update`.
            slices: As for `update`.
            **options: See `cmdl.Options`.

        Raises:
            CmdlError: For bad input, or if it could be read in two ways.

        Example:
            >>> cm = ConfusionMatrix.from_predictions(["b", "a", "b"], ["b", "a", "a"])
            >>> cm.classes, cm.counts.tolist()
            (['a', 'b'], [[1, 0], [1, 1]])
        """
        y_true, y_pred = readable_twice(y_true), readable_twice(y_pred)
        if classes is None:
            classes = classes_of(y_true, y_pred, options)
        matrix = cls(classes, **options)
        matrix.update(y_true, y_pred, sample_weight, ids=ids, clusters=clusters, slices=slices)
        return matrix

    @classmethod
    def from_counts(
        cls,
        counts: object,
        classes: ClassSpec | None = None,
        *,
        unanswered: ArrayLike | None = None,
        **options: Unpack[Options],
    ) -> Self:
        """Start from a table that was counted elsewhere.

        Args:
            counts: A square table or frame, with true classes in rows. Floats are taken as sums
                of weights.
            classes: By default a frame's row and column names, or else 0, 1, 2 and so on.
            unanswered: For each class, how many of its samples got no answer.
            **options: See `cmdl.Options`. Those that need single samples are refused.

        Example:
            >>> ConfusionMatrix.from_counts([[8, 2], [0, 10]]).accuracy
            0.9
        """
        return cls.holding(result_from_counts(counts, classes, unanswered, options))

    @property
    def counts(self) -> Values:
        """The full table, built anew each time: int64, or float64 with weights."""
        spec = self.result.spec
        spec.require_dense("Use cells(), most_confused() or select() instead.")
        rows, columns, values = self.cells()
        table = np.zeros((spec.size, spec.size), values.dtype)
        table[rows, columns] = values
        return table

    def cells(self) -> tuple[Indices, Indices, Values]:
        """The rows, columns and counts of the cells that are not zero, at any number of classes."""
        result = self.result
        answered = result.matrix.where(result.matrix.coordinates[1] < result.spec.size)
        rows, columns = answered.coordinates
        return rows, columns, answered.values

    def most_confused(self, count: int = 5) -> list[Confusion]:
        """The largest cells off the diagonal, largest first.

        Args:
            count: The most that are listed.
        """
        names = self.result.spec.classes
        cells = self._scores.confusions(count)
        return [Confusion(names[row], names[column], amount) for row, column, amount in cells]

    def select(self, classes: Iterable[Name], *, rest: str | None = None) -> Self:
        """A matrix of only some classes.

        Args:
            classes: Their names, in the order that they should have.
            rest: A name for one class that holds all the others. Without it, confusions with the
                others drop out, which flatters the rates.
        """
        result = self.result
        selection = regrouping.selection(result.spec.classes, classes, rest)
        return self.holding(regrouping.regroup(result, *selection))

    def group(self, groups: Mapping[Name, Iterable[Name]]) -> Self:
        """A matrix in which some classes are merged. The others stay as they are.

        Args:
            groups: The classes that each new one is made of, as in `{"pet": ["cat", "dog"]}`.
        """
        result = self.result
        grouping = regrouping.grouping(result.spec.classes, groups)
        return self.holding(regrouping.regroup(result, *grouping))

    def at_prevalence(self, prevalence: ArrayLike | Mapping[str, float]) -> Self:
        """The same model on a population with other class shares.

        Recall stays as it is, while precision, accuracy and cost move.

        Args:
            prevalence: The positive class's share, or one for each class, as a list or by name.
        """
        result = self.result
        matrix = regrouping.at_prevalence(result.spec, result.matrix, prevalence)
        spec = replace(result.spec, top_k=(), curves=False, keep_predictions=False, per_input=False)
        spec = replace(spec, task=SINGLE_LABEL, scheme=None, strict=False, tags=())
        filled = matrix.where(matrix.values != 0)
        return self.holding(Result(spec, {"matrix": filled}, notes=result.notes))

    def plot(
        self,
        *,
        normalize: Normalize = None,
        ax: "Axes | None" = None,
        title: str | None = None,
        **style: Unpack[HeatmapStyle],
    ) -> "Figure":
        """A heatmap. Errors have a colour scale of their own, so they show beside the diagonal.

        Args:
            normalize: Show shares of each "row", each "column" or the "total", and not counts.
            ax: Where to draw. By default a new figure is made.
            title: A line above the heatmap.
            **style: See `cmdl.HeatmapStyle`.
        """
        from cmdl.rendering.figures.heatmap import plot_matrix

        return plot_matrix(self.result, normalize=normalize, ax=ax, title=title, **style)


def readable_twice(values: object) -> object:
    """Finding the classes would use a generator up."""
    return list(values) if isinstance(values, Iterator) else values
