"""The confusion matrix for samples that each have one class."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self, TypeAlias, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cmdl.tables import regrouping
from cmdl.matrices.base import BaseMatrix, Overall
from cmdl.common.names import ClassSpec, Name, class_names
from cmdl.counting.cells import Cells
from cmdl.counting.counts import Counts, checked_counts
from cmdl.counting.intake.discovery import find_classes
from cmdl.counting.intake.containers import to_numpy
from cmdl.tables.spec import Options, make_spec
from cmdl.common.errors import CmdlError

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Normalize: TypeAlias = Literal["row", "column", "total", "true", "pred", "all"] | None


class Confusion(NamedTuple):
    true: Name
    predicted: Name
    count: float  # type: ignore[assignment]


class ConfusionMatrix(BaseMatrix):
    """Rows are true classes and columns are predictions.

    `classes` is a count or the names. See `Options` for the keywords.

    >>> cm = ConfusionMatrix(["cat", "dog"])
    >>> cm.update([0, 0, 1], [[0.9, 0.1], [0.2, 0.8], [0.3, 0.7]])
    >>> cm.counts.tolist(), cm.score("recall")
    ([[1, 1], [0, 1]], 1.0)
    """

    balanced_accuracy = Overall()
    baseline_accuracy = Overall()
    kappa = Overall()
    linear_kappa = Overall()
    quadratic_kappa = Overall()
    mcc = Overall()

    def __init__(self, classes: ClassSpec, **options: Unpack[Options]) -> None:
        self._start(make_spec(classes, options, by_name=True))

    @classmethod
    def from_predictions(
        cls,
        y_true: Any,
        y_pred: Any,
        classes: ClassSpec | None = None,
        *,
        sample_weight: Any = None,
        ids: Any = None,
        **options: Unpack[Options],
    ) -> Self:
        """Count a full set at once. Without `classes`, they are the labels that occur, sorted.

        >>> ConfusionMatrix.from_predictions(["b", "a", "b"], ["b", "a", "a"]).counts.tolist()
        [[1, 0], [1, 1]]
        """
        truth, pred = (x if hasattr(x, "iloc") else to_numpy(x) for x in (y_true, y_pred))
        matrix = cls(find_classes(truth, pred, options) if classes is None else classes, **options)
        matrix.update(truth, pred, sample_weight, ids=ids)
        return matrix

    @classmethod
    def from_counts(
        cls,
        counts: ArrayLike,
        classes: ClassSpec | None = None,
        *,
        unanswered: ArrayLike | None = None,
        **options: Unpack[Options],
    ) -> Self:
        """Take a square table, with true classes in rows. Floats are taken as weighted sums."""
        if hasattr(counts, "reindex"):
            counts, classes = _squared(counts, classes)
        table = checked_counts(to_numpy(counts), options)
        spec = make_spec(len(table) if classes is None else classes, options, by_name=True)
        size = spec.size
        lost = (
            np.zeros(size, int) if unanswered is None else checked_counts(to_numpy(unanswered), {})
        )
        if table.shape != (size, size) or lost.shape != (size,):
            raise CmdlError(
                f"{size} classes need a square table of shape ({size}, {size}), and one "
                f"unanswered count each. The table has shape {table.shape}."
            )
        cells = Cells.from_dense(np.column_stack([table, lost]))
        rows, columns = np.divmod(cells.keys, size + 1)
        cells = Cells(rows * spec.shapes["matrix"][1] + columns, cells.values)
        return cls.holding(spec, Counts({"matrix": cells.where(~np.isin(rows, spec.ignore))}, {}))

    @property
    def counts(self) -> NDArray[Any]:
        """The full table, built anew each time: int64, or float64 with weights."""
        self.spec.require_dense("Use cells(), most_confused() or select() instead.")
        rows, columns, values = self.cells()
        table = np.zeros((self.spec.size, self.spec.size), values.dtype)
        table[rows, columns] = values
        return table

    def cells(self) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[Any]]:
        """The rows, columns and counts of the cells that are not zero."""
        scoring = self.scoring
        answered = scoring.columns < self.spec.size
        return scoring.rows[answered], scoring.columns[answered], scoring.values[answered]

    def most_confused(self, count: int = 5) -> list[Confusion]:
        """The largest cells off the diagonal, largest first."""
        names = self.spec.classes
        return [Confusion(names[t], names[p], n) for t, p, n in self.scoring.confusions(count)]

    def select(self, classes: Iterable[Name], *, rest: str | None = None) -> "ConfusionMatrix":
        """The rows and columns of these classes, in this order.

        Confusions with other classes drop out, which flatters the rates. To keep them, name a
        class for the `rest`.
        """
        return self._regrouped(*regrouping.selection(self.spec.classes, classes, rest))

    def group(self, groups: Mapping[Name, Iterable[Name]]) -> "ConfusionMatrix":
        """Merge classes, as in `{"pet": ["cat", "dog"]}`. The others stay as they are."""
        return self._regrouped(*regrouping.grouping(self.spec.classes, groups))

    def _regrouped(self, names: list[Name], targets: NDArray[np.int64]) -> "ConfusionMatrix":
        return ConfusionMatrix.holding(*regrouping.regroup(self.scoring, names, targets))

    def at_prevalence(self, prevalence: ArrayLike) -> "ConfusionMatrix":
        """The same model on a population with other class shares.

        Give the positive class's share, or one for each class. Recall and specificity stay;
        precision, accuracy and cost move.
        """
        spec = replace(self.spec, top_k=(), curves=False, keep_predictions=False)
        cells = regrouping.at_prevalence(self.scoring, prevalence)
        return ConfusionMatrix.holding(spec, Counts({"matrix": cells}, {}))

    def plot(
        self, *, normalize: Normalize = None, ax: "Axes | None" = None, title: str | None = None
    ) -> "Figure":
        """A heatmap of counts, or of rates by "row", "column" or "total".

        Errors have a colour scale of their own, so they show beside a large diagonal.
        """
        from cmdl.rendering.figures.heatmap import plot_matrix

        return plot_matrix(self, normalize, ax, title)

    def _comparable(self) -> list[NDArray[Any]]:
        return [self.scoring.rows, self.scoring.columns, self.scoring.values]


def _squared(frame: Any, classes: ClassSpec | None) -> tuple[Any, ClassSpec | None]:
    """A crosstab lacks the classes that never occur on one side. Other frames stay as they are."""
    if not set(frame.index) & set(frame.columns):
        return frame, classes
    found = list(frame.index.union(frame.columns, sort=False))
    if classes is not None and set(found) <= set(class_names(classes)):
        found = list(class_names(classes))
    return frame.reindex(
        index=found, columns=found, fill_value=0
    ), found if classes is None else classes
