"""What differs between the tasks' tests and intervals."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cmdl.statistics.estimates import Estimate, Interval, for_all_at_once
from cmdl.statistics.rates import Fraction
from cmdl.statistics.totals import Totals
from cmdl.tables.arrays import Indices, Values
from cmdl.tables.tasks import ENTITIES, MULTILABEL, SINGLE_LABEL, Outcomes, Task

MISS, FALSE_ALARM, HIT = range(3)


class ConstantAnswer(NamedTuple):
    """The best answer that takes no notice of the input.

    Attributes:
        score: The score on which a model is held against it.
        position: Its class, if it is one.
        wins: The decisions that only the model gets right, among those that only one of them does.
    """

    score: str
    position: int | None
    wins: Callable[[Totals], Fraction]


class TaskStatistics(ABC):
    @abstractmethod
    def constant_answer(self, whole: Outcomes) -> ConstantAnswer | None: ...

    @abstractmethod
    def baseline_interval(self, shares: Estimate, sizes: Values, level: float) -> Interval[float]:
        """For the constant answer's score, from each class's share of so many decisions."""

    @abstractmethod
    def cells_among(self, classes: Indices, size: int) -> Indices:
        """The right and wrong cells of some classes, with a row of coordinates for each cell."""

    @abstractmethod
    def cells_for(self, classes: Indices, kinds: Indices, outcomes: Outcomes) -> list[Indices]:
        """The coordinates of a `MISS`, `FALSE_ALARM` or `HIT` of each of these classes."""


class OneClassEach(TaskStatistics):
    def constant_answer(self, whole: Outcomes) -> ConstantAnswer | None:
        commonest = int(whole.positives.argmax())

        def wins(totals: Totals) -> Fraction:
            won = totals.summary.right - totals.outcomes.tp[..., commonest]
            return won, won + totals.outcomes.fn[..., commonest]

        return ConstantAnswer("accuracy", commonest, wins)

    def baseline_interval(self, shares: Estimate, sizes: Values, level: float) -> Interval[float]:
        """The commonest class's share, which chance alone makes high."""
        low = shares.interval(for_all_at_once(level, len(sizes))).low
        high = shares.interval(level).high
        return Interval(float(low.max()), float(high.max()))

    def cells_among(self, classes: Indices, size: int) -> Indices:
        rows, columns = np.meshgrid(classes, np.union1d(classes, [0, size - 1]))
        return np.column_stack([rows.ravel(), columns.ravel()])

    def cells_for(self, classes: Indices, kinds: Indices, outcomes: Outcomes) -> list[Indices]:
        """A false alarm comes from the commonest other class, and a miss goes unanswered."""
        by_size = np.argsort(outcomes.positives, kind="stable")[-2:]
        other = np.where(classes == by_size[-1], by_size[0], by_size[-1])
        unanswered = len(outcomes.positives)
        rows = np.where(kinds == FALSE_ALARM, other, classes)
        return [rows, np.where(kinds == MISS, unanswered, classes)]


class FoundEntities(OneClassEach):
    def constant_answer(self, whole: Outcomes) -> None:
        """No constant answer finds an entity."""


class SeveralLabels(TaskStatistics):
    def constant_answer(self, whole: Outcomes) -> ConstantAnswer:
        is_usually_yes = whole.positives > whole.negatives

        def wins(totals: Totals) -> Fraction:
            outcomes = totals.outcomes
            won = np.where(is_usually_yes, outcomes.tn, outcomes.tp).sum(-1)
            return won, won + np.where(is_usually_yes, outcomes.fn, outcomes.fp).sum(-1)

        return ConstantAnswer("hamming_loss", None, wins)

    def baseline_interval(self, shares: Estimate, sizes: Values, level: float) -> Interval[float]:
        """The mean share of the labels' rarer answers."""
        low, high = shares.interval(level)
        ends = np.fmin(np.fmin(low, 1 - high), 0.5), np.fmin(np.fmin(high, 1 - low), 0.5)
        return Interval(*(float(np.average(end, weights=sizes)) for end in ends))

    def cells_among(self, classes: Indices, size: int) -> Indices:
        labels = np.union1d(classes, [0]).tolist()
        return np.array([(label, *pair) for label in labels for pair in np.ndindex(2, 2)])

    def cells_for(self, classes: Indices, kinds: Indices, outcomes: Outcomes) -> list[Indices]:
        return [classes, (kinds != FALSE_ALARM).astype(np.int64), (kinds != MISS).astype(np.int64)]


STATISTICS: dict[Task, TaskStatistics] = {
    SINGLE_LABEL: OneClassEach(),
    MULTILABEL: SeveralLabels(),
    ENTITIES: FoundEntities(),
}
