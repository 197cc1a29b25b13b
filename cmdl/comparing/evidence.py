"""What the data say about the difference between two sides."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal

import numpy as np

from cmdl.comparing.designs import DesignName, Paired, choose_design
from cmdl.comparing.evaluations import Evaluations
from cmdl.comparing.matching import Changes
from cmdl.comparing.methods import describe_method
from cmdl.statistics import paired
from cmdl.statistics.intervals import Interval
from cmdl.statistics.paired import Estimate
from cmdl.statistics.registry import find_score
from cmdl.tables.arrays import Values

Subject = Literal["models", "recipes", "model and recipe"]


class Evidence:
    """The tests of the second side minus the first. Each is made when it is first asked for.

    An epoch that was chosen as the best on the compared data flatters its side. Then each side
    is also tested at its last epoch against the other's best, and only what both tests allow is
    claimed.
    """

    def __init__(
        self, first: Evaluations, second: Evaluations, names: Sequence[str], seed: int
    ) -> None:
        self._first = first
        self._second = second
        self._names = list(names)
        self._design = choose_design(first, second, seed)
        self._bounds = [self._design]
        if first.at_last_epoch or second.at_last_epoch:
            self._bounds = [
                choose_design(first.at_last_epoch or first, second, seed),
                choose_design(first, second.at_last_epoch or second, seed),
            ]

    @property
    def design(self) -> DesignName:
        """How the sides were tested: "paired", "unpaired", "seeds", "folds" or "none"."""
        return self._design.name

    @property
    def method(self) -> str:
        """The test, in a sentence or two."""
        return describe_method(self._design, self._names)

    @property
    def subject(self) -> Subject:
        """What a claim is about. Only several different runs say anything about a recipe."""
        sides = (self._first, self._second)
        if all(side.kind == "single" for side in sides):
            return "models"
        if all(side.shows_training_noise for side in sides):
            return "recipes"
        return "model and recipe"

    @property
    def allows_for_chosen_epochs(self) -> bool:
        """Whether epochs were chosen on the compared data, which makes the tests stricter."""
        return len(self._bounds) > 1

    @property
    def changes(self) -> Changes | None:
        """The two sides sample by sample, if they are two runs on the same kept samples."""
        return self._design.changes

    @cached_property
    def difference(self) -> Estimate:
        """The difference in the score that the verdict is on, with its interval and p."""
        return self._estimates(self._names[:1])[self._names[0]]

    @property
    def p(self) -> float:
        """The p-value of that difference, or NaN if no test applies."""
        return float(self.difference.p)

    @cached_property
    def intervals(self) -> dict[str, Interval[float]]:
        """The 95% interval of the difference in each score that has one."""
        estimates = {self._names[0]: self.difference, **self._estimates(self._names[1:])}
        return {
            name: Interval(float(estimate.low), float(estimate.high))
            for name, estimate in estimates.items()
            if not np.isnan(estimate.low)
        }

    @cached_property
    def class_p(self) -> Values:
        """The p-value for each class's recall, with Holm's correction for their number."""
        if not self.allows_for_chosen_epochs:
            return paired.holm(self._design.recall_p())
        bounds = []
        for design in self._bounds:
            first, second = (side.class_values("recall") for side in design.sides)
            bounds.append(Estimate.untested(second - first)._replace(p=design.recall_p()))
        seen = self._second.class_values("recall") - self._first.class_values("recall")
        return paired.holm(paired.enclose(seen, bounds).p)

    @cached_property
    def mcnemar_p(self) -> float | None:
        """McNemar's exact p for accuracy, if the samples are paired, independent and unweighted."""
        if not (isinstance(self._design, Paired) and self._design.is_exact):
            return None
        return float(self._estimates(["accuracy"])["accuracy"].p)

    def _estimates(self, names: Sequence[str]) -> dict[str, Estimate]:
        bounds = [design.scores(names) for design in self._bounds]
        found = {}
        for name in names:
            estimate = bounds[0][name]
            if self.allows_for_chosen_epochs:
                seen = np.array(self._second.value(name) - self._first.value(name))
                estimate = paired.enclose(seen, [bound[name] for bound in bounds])
            lowest, highest = find_score(self._first.originals[0].spec, name).bounds
            low, high = np.clip([estimate.low, estimate.high], lowest - highest, highest - lowest)
            found[name] = estimate._replace(low=low, high=high)
        return found
