"""A confusion matrix at every threshold."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cmdl.common.errors import CmdlError
from cmdl.common.names import ClassSpec, Name, find_class
from cmdl.matrices.attributes import PerClass
from cmdl.matrices.matrix import ConfusionMatrix
from cmdl.matrices.measured import Measured
from cmdl.statistics.histograms import CALIBRATION_BINS, Reliability
from cmdl.statistics.sweep import Sweep
from cmdl.statistics.thresholds import Goal, best_threshold
from cmdl.tables.options import Options, make_spec

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Curve: TypeAlias = tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.float64]]


class Curves(Measured):
    """Histograms of scores in constant memory, for two classes or for each against the rest.

    Wherever a method takes `of`, it names the class. Two classes need none: a threshold then
    applies to the second class's probability.

    Args:
        classes: How many classes there are, or their names in label order.
        multilabel: Whether a sample can have any number of labels.
        **options: See `cmdl.Options`. `from_logits` is needed.

    Raises:
        CmdlError: If the classes or options make no sense.

    Example:
        >>> curves = Curves(2, from_logits=False)
        >>> curves.update([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
        >>> curves.score("roc_auc"), curves.at(0.3).counts.tolist()
        (0.75, [[1, 1], [0, 2]])
    """

    roc_auc = PerClass()
    average_precision = PerClass()

    def __init__(
        self, classes: ClassSpec, *, multilabel: bool = False, **options: Unpack[Options]
    ) -> None:
        options["curves"] = True
        self._start(make_spec(classes, options, multilabel=multilabel, by_name=True))

    def update(
        self,
        y_true: object,
        y_score: object,
        sample_weight: object = None,
        *,
        ids: object = None,
        clusters: object = None,
        slices: object = None,
    ) -> None:
        """Count a batch, in any form that `ConfusionMatrix.update` takes.

        Args:
            y_true: The true classes or labels.
            y_score: A score for each class or, with two classes, the second one's alone.
            sample_weight: One weight for each sample or input.
            ids: What each input is called. Inputs that share an id are one cluster.
            clusters: For each input, the patient, speaker or document that it comes from.
            slices: Columns that put each input in a subgroup, as a dict or a frame.

        Raises:
            CmdlError: For bad input. The counts then stay as they were.
        """
        self._count(y_true, y_score, sample_weight, ids, clusters, slices)

    def at(self, threshold: float, *, of: Name | None = None) -> ConfusionMatrix:
        """The matrix when scores above a threshold are positive.

        Args:
            threshold: A probability, even for logits. A multiple of 0.001 is exact, and any other
                moves to the nearest edge of a bin.
            of: The class to take against the rest.

        Returns:
            A matrix of two classes, with the same slices and clusters.

        Raises:
            CmdlError: If the threshold is no probability, or `of` is needed or is no class.
        """
        sweep = self._sweep(of)
        return ConfusionMatrix.holding(sweep.result_at(sweep.cut_at(threshold)))

    def best_threshold(
        self,
        score: str | None = None,
        *,
        costs: ArrayLike | None = None,
        min_recall: float | None = None,
        min_precision: float | None = None,
        min_specificity: float | None = None,
        confidence: float | None = None,
        prevalence: float | None = None,
        of: Name | None = None,
    ) -> float | Any:
        """The best threshold among those that reach the given floors.

        Args:
            score: The score to make best. By default it is precision if there is a floor on
                recall, recall if there is another floor, and otherwise F1.
            costs: Or, a table of two by two with true classes in rows, to make the cost lowest.
            min_recall: A floor on recall.
            min_precision: A floor on precision.
            min_specificity: A floor on specificity.
            confidence: How surely the floors must hold on new data, such as 0.95. Without it they
                hold on these samples, and on new ones about half of the time.
            prevalence: Choose for a population with this share of positives.
            of: The class to take against the rest.

        Returns:
            A probability. Multilabel curves without `of` give a list, with one for each label.

        Raises:
            CmdlError: If no threshold reaches the floors, or there are too few samples to be sure.

        Example:
            >>> curves = Curves(2, from_logits=False)
            >>> curves.update([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
            >>> curves.at(curves.best_threshold(min_specificity=1)).counts.tolist()
            [[2, 0], [1, 1]]
        """
        given = {"recall": min_recall, "precision": min_precision, "specificity": min_specificity}
        floors = {rate: floor for rate, floor in given.items() if floor is not None}
        goal = Goal(score, costs, floors, confidence, prevalence)
        result = self.result
        if of is None and not result.spec.task.is_square:
            return [best_threshold(Sweep(result, at), goal) for at in range(result.spec.size)]
        return best_threshold(self._sweep(of), goal)

    def roc(self, of: Name | None = None) -> Curve:
        """The points of the ROC curve.

        Args:
            of: The class to take against the rest.

        Returns:
            False positive rates, true positive rates and their thresholds, strictest first.
        """
        return self._sweep(of).curve("false_positive_rate", "recall")

    def precision_recall(self, of: Name | None = None) -> Curve:
        """The points of the precision-recall curve.

        Args:
            of: The class to take against the rest.

        Returns:
            Precisions, recalls and their thresholds, strictest first.
        """
        return self._sweep(of).curve("precision", "recall")

    def reliability(self, bins: int = CALIBRATION_BINS) -> Reliability:
        """Stated probability against observed frequency.

        The probability is the second class's, each label's, or among more classes the winner's.

        Args:
            bins: How many bins of equal width to take.

        Returns:
            The arrays `confidence`, `frequency` and `count`, with an entry for each bin.
        """
        return self._scores.histograms.reliability(bins)

    def calibration_error(self, bins: int = CALIBRATION_BINS) -> float:
        """The expected calibration error.

        Args:
            bins: How many bins of equal width to take.

        Returns:
            The mean gap in `reliability`, with each bin weighted by its samples.
        """
        return float(self._scores.histograms.calibration_error(bins))

    def plot(
        self,
        kind: Literal["roc", "precision_recall", "reliability"] | None = None,
        *,
        classes: Iterable[Name] | None = None,
        ax: "Axes | None" = None,
        label: str | None = None,
        threshold: float | None = None,
        figsize: tuple[float, float] | None = None,
    ) -> "Figure":
        """Draw one kind of curve, or all three.

        Args:
            kind: Which curve to draw. By default all three are drawn, side by side.
            classes: The classes to draw. By default, of many classes, the weakest.
            ax: Axes to draw one kind on. Several models on the same axes get their own colours.
            label: The model's name in the legend.
            threshold: A probability whose point is marked.
            figsize: A new figure's width and height, in inches.

        Returns:
            The figure.
        """
        from cmdl.rendering.figures.curves import plot_curves

        return plot_curves(
            self.result,
            kind,
            classes=classes,
            ax=ax,
            label=label,
            threshold=threshold,
            figsize=figsize,
        )

    def _sweep(self, of: Name | None) -> Sweep:
        result = self.result
        if of is not None:
            return Sweep(result, find_class(result.spec.classes, of))
        if not result.spec.binary:
            raise CmdlError(f"There are {result.spec.size} curves. Pass of= to name the class.")
        return Sweep(result, result.spec.positive)

    def __repr__(self) -> str:
        size = self.result.spec.size
        return f"<Curves: {size:,} classes, {self._scores.total.item():,} samples>"
