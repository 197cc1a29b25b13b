"""The points of ROC and precision-recall curves. Figures and snapshots both draw from these."""

from typing import NamedTuple

import numpy as np

from cmdl.common.names import Name
from cmdl.rendering.style import LINES
from cmdl.statistics.scores import Scores
from cmdl.tables.arrays import Values, divide

_RESOLUTION = 2000  # points closer than this share of an axis look like one


class Panel(NamedTuple):
    title: str
    xlabel: str
    ylabel: str


PANELS = {
    "roc": Panel("ROC", "False positive rate", "True positive rate (recall)"),
    "precision_recall": Panel("Precision-recall", "Recall", "Precision"),
    "reliability": Panel(
        "Reliability", "Stated probability (dot: its share)", "Observed frequency"
    ),
}


def weakest_curves(scores: Scores, rate: str) -> list[int]:
    """The classes to draw: the positive one of two, or as many weak ones as there are colours."""
    if scores.spec.binary:
        return [scores.spec.positive]
    values = np.where(scores.outcomes.positives > 0, scores.per_class(rate), np.nan)
    return sorted(np.argsort(values, kind="stable")[: len(LINES)].tolist())


class Line(NamedTuple):
    x: Values
    y: Values


class ClassCurve:
    """One class against the rest, from the strictest threshold to the loosest."""

    def __init__(self, scores: Scores, position: int) -> None:
        self.name: Name = scores.spec.classes[position]
        histogram = scores.histograms.of_class(position)
        self._totals = histogram.counts.sum(axis=1) + histogram.unanswered

        # An unanswered sample is wrong at every threshold, so a negative one ranks first.
        unanswered_no, unanswered_yes = histogram.unanswered
        steps = np.column_stack(
            [[unanswered_no, 0], histogram.counts[:, ::-1], [0, unanswered_yes]]
        )
        self._false, self._true = steps.cumsum(axis=1)

    def roc(self) -> Line:
        """False positive rates and recalls."""
        negatives, positives = self._totals
        return Line(divide(self._false, negatives), divide(self._true, positives))

    def precision_recall(self) -> Line:
        """Recalls and precisions. Before anything is flagged, the precision is undefined."""
        precision = divide(self._true, self._true + self._false)
        return Line(divide(self._true, self._totals[1]), precision)


def _as_steps(line: Line) -> Line:
    """Each precision holds from the recall before it, so the area is the average precision."""
    is_defined = ~np.isnan(line.y)
    starts = np.append(0, line.x[:-1])[is_defined]
    x = np.column_stack([starts, line.x[is_defined]]).ravel()
    return Line(x, line.y[is_defined].repeat(2))


def _thinned(line: Line, resolution: int) -> Line:
    """The line without its undefined points, and without those that no one could tell apart."""
    points = np.column_stack(line)
    points = points[~np.isnan(points).any(axis=1)]
    pixels = (points * resolution).round()
    moves = np.diff(pixels, axis=0, prepend=-1).any(axis=1)
    return Line(*points[moves].T)


def drawn_line(curve: ClassCurve, kind: str, resolution: int = _RESOLUTION) -> Line:
    if kind == "roc":
        x, y = curve.roc()
        return _thinned(Line(np.append(0 * x[0], x), np.append(0 * y[0], y)), resolution)
    return _thinned(_as_steps(curve.precision_recall()), resolution)
