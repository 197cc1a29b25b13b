"""The confusion matrix for samples that can have any number of labels."""

from typing import TYPE_CHECKING, Any, Self, Unpack

import numpy as np
from numpy.typing import NDArray

from cmdl.matrices.base import BaseMatrix, Overall
from cmdl.common.names import ClassSpec, Name, find_class
from cmdl.counting.cells import Cells
from cmdl.counting.counts import Counts
from cmdl.counting.intake.containers import column_names, to_numpy
from cmdl.tables.spec import Options, Spec, make_spec
from cmdl.matrices.matrix import ConfusionMatrix

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class MultilabelConfusionMatrix(BaseMatrix):
    """One two-by-two matrix for each label, with the truth in rows: [[TN, FP], [FN, TP]].

    `accuracy` is the share of samples with every label right, also called `exact_match`.

    >>> cm = MultilabelConfusionMatrix(["red", "round"], from_logits=False)
    >>> cm.update([[1, 1], [0, 1]], [[0.9, 0.8], [0.7, 0.6]])
    >>> cm.counts.tolist(), cm.exact_match, cm.hamming_loss
    ([[[0, 1], [0, 1]], [[0, 0], [0, 2]]], 0.5, 0.25)
    """

    exact_match = Overall()
    hamming_loss = Overall()

    def __init__(self, classes: ClassSpec, **options: Unpack[Options]) -> None:
        self._start(make_spec(classes, options, multilabel=True))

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
        """Count a full set. Without `classes`, they are the columns' names or numbers."""
        truth, axis = to_numpy(y_true), options.get("class_axis")
        width = truth.shape[-1 if axis is None else axis]
        matrix = cls(column_names(y_true) or width if classes is None else classes, **options)
        matrix.update(y_true, y_pred, sample_weight, ids=ids)
        return matrix

    @property
    def counts(self) -> NDArray[Any]:
        """Shape (labels, 2, 2), as in scikit-learn."""
        return self.scoring.tables[..., :2].copy()

    def label(self, name: Name) -> ConfusionMatrix:
        """One label by itself, as a matrix of two classes."""
        at = find_class(self.spec.classes, name)
        name = self.spec.classes[at]
        spec = Spec((f"not {name}", str(name)), keep_predictions=self.spec.keep_predictions)
        table = np.zeros(spec.shapes["matrix"], self.scoring.tables.dtype)
        table[:2, :3] = self.scoring.tables[at]
        kept = {
            key: rows[:, at] if rows.ndim > 1 else rows for key, rows in self.counted.kept.items()
        }
        tables = {"matrix": Cells.from_dense(table), "notes": self.counted.table("notes")}
        return ConfusionMatrix.holding(spec, Counts(tables, kept))

    def plot(self, *, ax: "Axes | None" = None, title: str | None = None) -> "Figure":
        """Each label's four outcomes, shaded by their rate within the true yes or no."""
        from cmdl.rendering.figures.labels import plot_labels

        return plot_labels(self, ax, title)

    def _comparable(self) -> list[NDArray[Any]]:
        return [self.scoring.tables, *self.scoring.proportion("accuracy")]


def as_matrix(spec: Spec, counts: Counts) -> Any:
    """The kind of matrix that the spec calls for."""
    return (MultilabelConfusionMatrix if spec.multilabel else ConfusionMatrix).holding(spec, counts)
