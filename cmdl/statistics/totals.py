"""The sums that the formulas of scores are written in."""

from collections.abc import Hashable
from functools import cached_property

import numpy as np

from cmdl.common.errors import CmdlError
from cmdl.statistics.histograms import Histograms
from cmdl.tables.arrays import Mask, Values, divide, sum_by
from cmdl.tables.result import Result
from cmdl.tables.tasks import Outcomes, Summary


class Totals:
    """The sums of one result, each worked out once.

    If the result's tables are stacks, everything here has the stack's axis in front.
    """

    def __init__(self, result: Result) -> None:
        self.result = result
        self.spec = result.spec
        # What the averages of several rates share.
        self.known_rates: dict[str, Values] = {}
        self.known_class_counts: dict[Hashable, tuple[Values, Values]] = {}

    @cached_property
    def summary(self) -> Summary:
        return self.spec.task.summarise(self.result.tables)

    @cached_property
    def outcomes(self) -> Outcomes:
        return self.summary.outcomes

    @cached_property
    def total(self) -> Values:
        """The number of samples, or their summed weight."""
        return self.summary.total

    @cached_property
    def foreground(self) -> Mask:
        """The classes that are neither ignored nor background."""
        included = np.ones(self.spec.size, bool)
        for position in *self.spec.ignored_classes, *self.spec.background:
            included[position] = False
        return included

    @cached_property
    def averaged(self) -> Mask:
        """The classes that an average runs over: the foreground ones that occur, or else all."""
        occurs: Mask = (self.outcomes.positives + self.outcomes.fp > 0) & self.foreground
        if np.count_nonzero(occurs) == occurs.size:  # the usual case
            return occurs
        none_occurs = ~occurs.any(-1, keepdims=True)
        averaged: Mask = occurs | (none_occurs & self.foreground)
        return averaged

    def pooled(self, values: Values) -> Values:
        """The sum of a count over the averaged classes."""
        pooled: Values = (values * self.averaged).sum(-1)
        return pooled

    @cached_property
    def pooled_outcomes(self) -> Outcomes:
        return Outcomes(*map(self.pooled, self.outcomes))

    @cached_property
    def histograms(self) -> Histograms:
        if not self.spec.curves:
            raise CmdlError("No scores were kept for curves. Pass curves=True when counting.")
        return Histograms(self.spec, self.result.tables["curves"])

    def in_top(self, k: int) -> Values:
        """How many samples of each class have their truth among the k highest scores."""
        ranks = self.result.tables["ranks"]
        truth, rank = ranks.coordinates
        return sum_by(truth, ranks.values * (rank < k), self.spec.size)

    @cached_property
    def ranked(self) -> Values:
        """How many samples of each class have a rank."""
        ranks = self.result.tables["ranks"]
        return sum_by(ranks.coordinates[0], ranks.values, self.spec.size)

    def cost_of_cells(self, costs: Values) -> Values:
        """What one sample costs in each cell. An unanswered one costs the most that it can."""
        matrix = self.result.matrix
        *rows, columns = matrix.coordinates
        answers = matrix.shape[-1] - 1
        full = np.broadcast_to(costs, (*matrix.shape[:-1], answers))
        answered = full[(*rows, np.minimum(columns, answers - 1))]
        return np.where(columns == answers, full.max(-1)[tuple(rows)], answered)

    def cost(self, costs: Values) -> Values:
        """The mean cost per sample."""
        return divide(self.result.matrix.values @ self.cost_of_cells(costs), self.total)

    def confusions(self, count: int) -> list[tuple[int, int, float]]:
        """The row, column and count of the largest cells off the diagonal of a square matrix."""
        matrix = self.result.matrix
        rows, columns = matrix.coordinates
        confused = ((rows != columns) & (columns < self.spec.size)).nonzero()[0]
        order = (-matrix.values[confused]).argsort(kind="stable")
        largest = confused[order[: max(count, 0)]].tolist()
        return [(rows.item(at), columns.item(at), matrix.values.item(at)) for at in largest]
