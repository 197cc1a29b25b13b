"""The scores of a matrix in which each label is a yes or a no."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from cmdl.counting.cells import sum_by
from cmdl.counting.faults import split_cells
from cmdl.scoring.rates import Fraction, Outcomes, Values, divide
from cmdl.scoring.scores import Scores


class LabelScores(Scores):
    @cached_property
    def tables(self) -> Values:
        """Shape (labels, 2, 3): no and yes in truth, against no, yes and unanswered."""
        cells, (size, height, width) = self.counts.table("matrix"), self.spec.shapes["matrix"]
        rows, columns = split_cells(self.spec, cells.keys)
        slots = np.where(
            rows < 2, cells.keys // (height * width) * 6 + rows * 3 + columns, 6 * size
        )
        sums = sum_by(slots, cells.values, 6 * size + 1)[..., :-1]
        return sums.reshape(*sums.shape[:-1], size, 2, 3)

    @cached_property
    def outcomes(self) -> Outcomes:
        """With only two answers, an unanswered label counts as the wrong one."""
        no, yes = self.tables[..., 0, :], self.tables[..., 1, :]
        tp, fp, fn, tn = yes[..., 1], no[..., 1] + no[..., 2], yes[..., 0] + yes[..., 2], no[..., 0]
        return Outcomes(tp, fp, fn, tn, tp + fn, fp + tn)

    @cached_property
    def _exact(self) -> Values:
        return self.counts.table("exact").dense(3)

    @property
    def total(self) -> Values:
        return self._exact[..., 0] + self._exact[..., 1]

    @property
    def unanswered(self) -> Values:
        return self.tables[..., 2].sum(-1)

    def cost(self, costs: Values) -> Values:
        with_unanswered = np.concatenate([costs, costs.max(-1, keepdims=True)], -1)
        return divide((self.tables * with_unanswered).sum((-3, -2, -1)), self.total)

    def _per_decision(self, per_label: Values) -> Values:
        return divide(per_label.sum(-1), self.tables.sum((-3, -2, -1)))

    proportions: ClassVar[dict[str, Callable[[Any], Fraction]]] = {
        "accuracy": lambda s: (s._exact[..., 1], s.total),
        "error_rate": lambda s: (s._exact[..., 0], s.total),
    }
    others: ClassVar[dict[str, Callable[[Any], Values]]] = {
        "hamming_loss": lambda s: s._per_decision(s.outcomes.fp + s.outcomes.fn),
        "baseline_hamming_loss": lambda s: s._per_decision(
            np.minimum(s.outcomes.positives, s.outcomes.negatives)
        ),
    }
