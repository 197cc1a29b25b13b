"""The confusion matrix for samples that can have any number of labels."""

from typing import TYPE_CHECKING, Self, Unpack

from cmdl.common.names import ClassSpec, Name
from cmdl.matrices.base import BaseMatrix
from cmdl.matrices.construction import labels_of
from cmdl.matrices.matrix import ConfusionMatrix, readable_twice
from cmdl.matrices.scored import LabelScored
from cmdl.rendering.style import HeatmapStyle
from cmdl.tables import regrouping
from cmdl.tables.arrays import Values
from cmdl.tables.options import Options, make_spec
from cmdl.tables.result import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class MultilabelConfusionMatrix(LabelScored, BaseMatrix):
    """One two-by-two matrix for each label, with the truth in rows: [[TN, FP], [FN, TP]].

    `accuracy` is the share of samples with every label right, also called `exact_match`.

    Args:
        classes: How many labels there are, or their names in the order of the scores.
        **options: See `cmdl.Options`.

    Example:
        >>> cm = MultilabelConfusionMatrix(["red", "round"], from_logits=False)
        >>> cm.update([[1, 1], [0, 1]], [[0.9, 0.8], [0.7, 0.6]])
        >>> cm.counts.tolist()
        [[[0, 1], [0, 1]], [[0, 0], [0, 2]]]
        >>> cm.exact_match, cm.hamming_loss
        (0.5, 0.25)
    """

    def __init__(self, classes: ClassSpec, **options: Unpack[Options]) -> None:
        self._start(make_spec(classes, options, multilabel=True))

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
            y_true: A row of 0 and 1, or a list of labels, for each sample.
            y_pred: The same, or a row of scores.
            classes: By default the names or numbers of the columns, or the labels in the lists.
            sample_weight: As for `update`.
            ids: As for `update`.
            clusters: As for `update`.
            slices: As for `update`.
            **options: See `cmdl.Options`.

        Raises:
            CmdlError: For bad input, or if it could be read in two ways.
        """
        y_true, y_pred = readable_twice(y_true), readable_twice(y_pred)
        if classes is None:
            classes = labels_of(y_true, y_pred, options)
        matrix = cls(classes, **options)
        matrix.update(y_true, y_pred, sample_weight, ids=ids, clusters=clusters, slices=slices)
        return matrix

    @property
    def counts(self) -> Values:
        """The full table, of shape (labels, 2, 2) as in scikit-learn."""
        with_unanswered = self.result.matrix.dense()
        return with_unanswered[..., :2].copy()

    def label(self, name: Name) -> ConfusionMatrix:
        """One label by itself, as a matrix of two classes.

        Args:
            name: The label's name or position.
        """
        return ConfusionMatrix.holding(regrouping.one_label(self.result, name))

    def plot(
        self, *, ax: "Axes | None" = None, title: str | None = None, **style: Unpack[HeatmapStyle]
    ) -> "Figure":
        """Each label's four outcomes, shaded by their rate within the true yes or no.

        Args:
            ax: Where to draw. By default a new figure is made.
            title: A line above the figure.
            **style: See `cmdl.HeatmapStyle`.
        """
        from cmdl.rendering.figures.labels import plot_labels

        return plot_labels(self.result, ax=ax, title=title, **style)


def as_matrix(result: Result) -> ConfusionMatrix | MultilabelConfusionMatrix:
    """The kind of matrix that the result's task calls for."""
    if result.spec.task.is_square:
        return ConfusionMatrix.holding(result)
    return MultilabelConfusionMatrix.holding(result)
