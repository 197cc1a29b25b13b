"""A confusion matrix at every threshold."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cmdl.tables import regrouping
from cmdl.matrices.base import PerClass
from cmdl.common.names import ClassSpec, Name, find_class
from cmdl.tables import score_bins
from cmdl.counting.cells import Cells
from cmdl.counting.counts import Counts
from cmdl.tables.spec import Options, Spec, cost_table, make_spec
from cmdl.common.errors import CmdlError
from cmdl.matrices.matrix import ConfusionMatrix
from cmdl.statistics.histograms import CALIBRATION_BINS, Reliability
from cmdl.statistics.rates import lower_is_better
from cmdl.statistics.single_label import ClassScores
from cmdl.matrices.streaming import Streaming

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class Curves(Streaming):
    """Histograms of scores in constant memory, for two classes or each against the rest.

    Wherever a method takes `of`, it names the class. Two classes need none: a threshold then
    applies to the second class's probability.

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

    def update(self, y_true: Any, y_score: Any, sample_weight: Any = None) -> None:
        """Count a batch. Bad input raises `CmdlError` and leaves the counts as they were."""
        self._count(y_true, y_score, sample_weight)

    def at(self, threshold: float, *, of: Name | None = None) -> ConfusionMatrix:
        """The matrix when scores above this probability are positive.

        It is exact for multiples of 0.001. Any other threshold moves to the nearest bin edge.
        """
        if not 0 <= threshold <= 1:
            raise CmdlError(
                f"threshold is a probability from 0 to 1, even for logits: {threshold}."
            )
        edges = np.append(score_bins.edges(self.spec.size), 1)
        nearest = abs(edges - threshold).argmin()
        sweep = self._sweep(of, np.array([len(edges) - 1 if threshold == 1 else nearest]))
        cells = sweep.counts.table("matrix")
        cells = Cells(cells.keys, cells.values[0]).where(cells.values[0] != 0)
        spec = replace(
            sweep.spec, threshold=float(edges[nearest]), from_logits=self.spec.from_logits
        )
        tables = {"matrix": cells, "notes": self.counted.table("notes")}
        return ConfusionMatrix.holding(spec, Counts(tables, {}))

    def best_threshold(
        self,
        score: str | None = None,
        *,
        costs: ArrayLike | None = None,
        min_recall: float | None = None,
        min_precision: float | None = None,
        prevalence: float | None = None,
        of: Name | None = None,
    ) -> Any:
        """The probability threshold with the best `score`, or the lowest cost under `costs`.

        With `min_recall` alone it gives the best precision at that recall or more, and with
        `min_precision` the reverse; with nothing, the best F1. `prevalence` chooses for a
        population with that share of positives. Multilabel curves without `of` give a list, with
        one threshold for each label.
        """
        if self.spec.multilabel and of is None:
            goal = {
                "min_recall": min_recall,
                "min_precision": min_precision,
                "prevalence": prevalence,
            }
            return [self.best_threshold(score, costs=costs, **goal, of=c) for c in self.classes]
        if costs is not None and score not in (None, "cost"):
            raise CmdlError("Choose by a score or by costs, not by both.")
        thresholds, cuts = self._every_threshold(of)
        sweep = self._sweep(of, cuts)
        if not sweep.outcomes.positives.all():
            raise CmdlError("Choosing a threshold needs both positive and negative samples.")
        if prevalence is not None:
            restated = regrouping.at_prevalence(sweep, prevalence)
            sweep = ClassScores(sweep.spec, Counts({"matrix": restated}, {}))
        floors = {"recall": min_recall, "precision": min_precision}
        if costs is not None:
            merit = -sweep.cost(cost_table(costs, 2))
        else:
            score = score or ("precision" if min_recall else "recall" if min_precision else "f1")
            merit = sweep.value(score) * (-1 if lower_is_better(score) else 1)
        for rate, floor in floors.items():
            if floor is not None:
                merit = np.where(sweep.value(rate) >= floor, merit, np.nan)
        if np.isnan(merit).all():
            wanted = " and ".join(f"{r} {f}" for r, f in floors.items() if f is not None)
            raise CmdlError(f"No threshold reaches {wanted or score}. Ask for less.")
        tied = np.flatnonzero(merit == np.nanmax(merit))
        return float(thresholds[tied[sweep.value("accuracy")[tied].argmax()]])

    def roc(self, of: Name | None = None) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
        """False positive rates, true positive rates and their thresholds, highest first."""
        return self._curve(of, "false_positive_rate", "recall")

    def precision_recall(self, of: Name | None = None) -> tuple[NDArray[Any], ...]:
        """Precisions, recalls and their thresholds, highest first."""
        return self._curve(of, "precision", "recall")

    def reliability(self, bins: int = CALIBRATION_BINS) -> Reliability:
        """Stated probability against observed frequency, in bins of equal width.

        The probability is the second class's, each label's, or among more classes the winner's.
        """
        return self.scoring.histograms.reliability(bins)

    def calibration_error(self, bins: int = CALIBRATION_BINS) -> float:
        """The expected calibration error: the mean gap in `reliability`, by sample."""
        return float(self.scoring.histograms.calibration_error(bins))

    def plot(
        self,
        kind: Literal["roc", "precision_recall", "reliability"] | None = None,
        *,
        classes: Iterable[Name] | None = None,
        ax: "Axes | None" = None,
    ) -> "Figure":
        """One kind of curve, or all three. Of many classes it draws the weakest."""
        from cmdl.rendering.figures.curves import plot_curves

        return plot_curves(self, kind, classes, ax)

    def _curve(self, of: Name | None, first: str, second: str) -> Any:
        thresholds, cuts = self._every_threshold(of)
        if self.scoring.histograms.of_class(self._row(of)).bins[:1].tolist() == [0]:
            # No threshold is below a score of exactly 0, but the curve must reach its end.
            thresholds, cuts = np.r_[-np.inf, thresholds], np.r_[-1, cuts]
        sweep = self._sweep(of, cuts)
        order = slice(None, None, -1 if sweep.spec.positive else 1)
        rates = (sweep.per_class(name)[order, sweep.spec.positive] for name in (first, second))
        return *rates, thresholds[order]

    def _row(self, of: Name | None) -> int:
        if of is None and not self.spec.binary:
            raise CmdlError(f"There are {self.spec.size} curves. Pass of= to name the class.")
        at = 1 if of is None else find_class(self.spec.classes, of)
        return 1 if self.spec.binary else at

    def _every_threshold(self, of: Name | None) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
        """One threshold for each way to split the samples, midway between the two sides."""
        edges = np.append(score_bins.edges(self.spec.size), 1)
        bins = self.scoring.histograms.of_class(self._row(of)).bins
        midway = (bins[:-1] + bins[1:] - 1) // 2
        # Edges that round to one probability cannot be told apart, so the first stands for all.
        cuts = np.unique(edges.searchsorted(edges[np.r_[0, midway]]))
        cuts = np.append(cuts[edges[cuts] < 1], len(edges) - 1)
        return edges[cuts], cuts

    def _sweep(self, of: Name | None, cuts: NDArray[np.int64]) -> ClassScores:
        """A stack of two-class matrices, in which the bins above each cut are positive."""
        at, own = self._row(of), self.spec
        bins, counts, unanswered = self.scoring.histograms.of_class(at)
        running = np.pad(counts.cumsum(1), ((0, 0), (1, 0)))
        below = running[:, bins.searchsorted(cuts, "right")].T
        lost = np.broadcast_to(unanswered, below.shape)
        values = np.stack([below, running[:, -1] - below, lost], -1).reshape(len(cuts), 6)
        if own.binary:
            positive = own.positive if of is None else find_class(own.classes, of)
            spec = Spec(own.classes, ignore=own.ignore, positive=positive, costs=own.costs)
        else:
            spec = Spec((f"not {own.classes[at]}", str(own.classes[at])))
        keys = np.ravel_multi_index(np.indices((2, 3)), spec.shapes["matrix"]).reshape(-1)
        return ClassScores(spec, Counts({"matrix": Cells(keys, values)}, {}))

    def __repr__(self) -> str:
        return f"<Curves: {self.spec.size:,} classes, {self.scoring.total.item():,} samples>"
