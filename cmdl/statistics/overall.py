"""The scores of a matrix in which each sample has one class."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from cmdl.counting.cells import sum_by
from cmdl.counting.counts import Counts
from cmdl.counting.faults import split_cells
from cmdl.tables.spec import Spec
from cmdl.statistics.rates import Fraction, Outcomes, Values, divide
from cmdl.statistics.scores import Scores


class ClassScores(Scores):
    """`rows`, `columns` and `values` list the cells. The column after the last is unanswered."""

    def __init__(self, spec: Spec, counts: Counts) -> None:
        super().__init__(spec, counts)
        cells = counts.table("matrix")
        rows, columns = split_cells(spec, cells.keys)
        end = rows.searchsorted(spec.size)  # the left-out samples sort last
        self.rows, self.columns, self.values = rows[:end], columns[:end], cells.values[..., :end]

    @cached_property
    def _sums(self) -> Values:
        """Per true class: right, confused and unanswered."""
        size = self.spec.size
        kinds = (self.rows != self.columns).astype(np.int64) + (self.columns == size)
        sums = sum_by(kinds * size + self.rows, self.values, 3 * size)
        return sums.reshape(*sums.shape[:-1], 3, size)

    @cached_property
    def outcomes(self) -> Outcomes:
        size, tp, unanswered = self.spec.size, self._sums[..., 0, :], self.unanswered
        mistaken_for = np.where(self.rows == self.columns, size, self.columns)
        fp = sum_by(mistaken_for, self.values, size + 1)[..., :size]
        fn = self._sums[..., 1, :] + unanswered
        positives = tp + fn
        total = positives.sum(-1, keepdims=True)
        negatives = total - positives
        tn = negatives - fp - (unanswered.sum(-1, keepdims=True) - unanswered)
        if tn.dtype.kind == "f":  # what subtraction leaves of a true zero
            tn = np.where(tn < 1e-14 * total, 0.0, tn)
        return Outcomes(tp, fp, fn, tn, positives, negatives)

    @cached_property
    def total(self) -> Values:
        return self.outcomes.positives.sum(-1)

    @property
    def unanswered(self) -> Values:
        return self._sums[..., 2, :]

    def cost(self, costs: Values) -> Values:
        with_unanswered = np.column_stack([costs, costs.max(1)])
        return divide(self.values @ with_unanswered[self.rows, self.columns], self.total)

    def confusions(self, count: int) -> list[tuple[int, int, float]]:
        """The row, column and count of the largest cells off the diagonal."""
        wrong = ((self.rows != self.columns) & (self.columns < self.spec.size)).nonzero()[0]
        at = wrong[(-self.values[wrong]).argsort(kind="stable")[: max(count, 0)]]
        parts = self.rows[at].tolist(), self.columns[at].tolist(), self.values[at].tolist()
        return list(zip(*parts, strict=True))

    def _balanced_accuracy(self) -> Values:
        present = self.outcomes.positives > 0
        return divide(np.fmax(self.per_class("recall"), 0).sum(-1), present.sum(-1))

    def _shares(self) -> tuple[Values, Values, Values]:
        """The share of each class in the truth and the predictions, and of the unanswered."""
        o, total = self.outcomes, self.total[..., None]
        lost = divide(self.unanswered.sum(-1), self.total)
        return divide(o.positives, total), divide(o.tp + o.fp, total), lost

    def _kappa(self, power: int) -> Values:
        """Disagreement is the distance between classes to this power. Unanswered is farthest."""
        size, (truth, predicted, lost) = self.spec.size, self._shares()
        at = np.arange(size, dtype=np.float64)
        distance = np.where(self.columns == size, max(size - 1, 1), abs(self.rows - self.columns))
        observed = self.values @ np.where(distance > 0, distance.astype(np.float64) ** power, 0)
        answered = predicted.sum(-1, keepdims=True)
        first_moment = (predicted * at).sum(-1, keepdims=True)
        # Each true class's expected disagreement by chance, without a classes × classes table.
        if power == 0:
            by_chance = answered - predicted
        elif power == 1:
            below, moment_below = predicted.cumsum(-1), (predicted * at).cumsum(-1)
            by_chance = at * (2 * below - answered) + first_moment - 2 * moment_below
        else:
            centre = np.nan_to_num(divide(first_moment, answered))
            spread = (predicted * (at - centre) ** 2).sum(-1, keepdims=True)
            by_chance = answered * (at - centre) ** 2 + spread
        expected = (truth * by_chance).sum(-1) + lost * max(size - 1, 1) ** power
        return 1 - divide(divide(observed, self.total), expected)

    def _mcc(self) -> Values:
        truth, predicted, lost = self._shares()
        covariance = self.value("accuracy") - (truth * predicted).sum(-1)
        spreads = [(shares * (1 - shares)).sum(-1) for shares in (truth, predicted)]
        scale = np.sqrt(np.fmax(spreads[0] * (spreads[1] + lost * (1 - lost)), 0))
        return np.where((scale == 0) & (self.total > 0), 0.0, divide(covariance, scale))

    proportions: ClassVar[dict[str, Callable[[Any], Fraction]]] = {
        "accuracy": lambda s: (s.outcomes.tp.sum(-1), s.total),
        "error_rate": lambda s: (s.outcomes.fn.sum(-1), s.total),
        "baseline_accuracy": lambda s: (s.outcomes.positives.max(-1), s.total),
    }
    others: ClassVar[dict[str, Callable[[Any], Values]]] = {
        "balanced_accuracy": _balanced_accuracy,
        "kappa": lambda s: s._kappa(0),
        "linear_kappa": lambda s: s._kappa(1),
        "quadratic_kappa": lambda s: s._kappa(2),
        "mcc": _mcc,
    }
