"""The strongest test that two sides allow."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Literal

import numpy as np

from cmdl.comparing import exact, variances
from cmdl.comparing.evaluations import Evaluations
from cmdl.comparing.matching import Changes, Unmatched, match_samples
from cmdl.comparing.measures import Measure, Recalls, measures_for
from cmdl.comparing.units import Units, is_clustered
from cmdl.statistics import paired
from cmdl.statistics.intervals import why_no_interval
from cmdl.statistics.paired import Estimate
from cmdl.tables.arrays import Values

DesignName = Literal["paired", "unpaired", "seeds", "folds", "none"]


class Design(ABC):
    """A way to test the second side's values minus the first's.

    Attributes:
        sides: The two sides.
        seed: Seeds the dealing of units into buckets.
        changes: The two sides sample by sample, if they can be had so.
    """

    name: DesignName

    def __init__(self, first: Evaluations, second: Evaluations, seed: int) -> None:
        self.sides = (first, second)
        self.seed = seed
        self.changes: Changes | None = None

    @abstractmethod
    def test(self, measure: Measure) -> Estimate:
        """The difference in everything that a measure holds."""

    def scores(self, names: Sequence[str]) -> dict[str, Estimate]:
        """The difference in each of these scores."""
        first, second = self.sides
        found = {}
        for name in filter(self.why_untested, names):
            found[name] = Estimate.untested(np.array(second.value(name) - first.value(name)))
        tested = [name for name in names if name not in found]
        for measure in measures_for(first.originals[0].spec, tested):
            together = self.test(measure)
            for position, name in enumerate(measure.names):
                found[name] = Estimate(*(part[position] for part in together))
        return found

    def why_untested(self, name: str) -> str | None:
        """Why this score gets no test, although others may."""
        results = [side.all_scored_by(name)[0] for side in self.sides]
        return next(filter(None, (why_no_interval(result, name) for result in results)), None)

    def recall_p(self) -> Values:
        """The uncorrected p for each class's recall, or NaN for a class that a side lacks."""
        first, second = (side.class_values("recall") for side in self.sides)
        p = np.where(np.isnan(second - first), np.nan, 1.0)
        changed = np.flatnonzero(abs(second - first) > 0)
        if len(changed):
            p[changed] = self.test(Recalls(changed)).p
        return p

    def difference(self, measure: Measure) -> Values:
        first, second = map(measure.of_side, self.sides)
        return second - first


class Untestable(Design):
    """No test would hold."""

    name = "none"

    def __init__(self, first: Evaluations, second: Evaluations, reason: str) -> None:
        super().__init__(first, second, 0)
        self.reason = reason

    def test(self, measure: Measure) -> Estimate:
        return Estimate.untested(self.difference(measure))

    def recall_p(self) -> Values:
        return np.full(self.sides[0].spec.size, np.nan)


class Unpaired(Design):
    """One run against one, on samples that are not known to be the same."""

    name = "unpaired"

    def __init__(self, first: Evaluations, second: Evaluations, reason: str) -> None:
        super().__init__(first, second, 0)
        self.reason = reason
        self.is_exact = all(exact.are_plain_counts(side.results[0]) for side in self.sides)

    def test(self, measure: Measure) -> Estimate:
        return _from_own_intervals(self.sides, measure)

    def scores(self, names: Sequence[str]) -> dict[str, Estimate]:
        found = super().scores(names)
        if self.is_exact:
            for name, p in exact.unpaired_shares(*self.sides, names).items():
                found[name] = found[name]._replace(p=p)
        return found

    def recall_p(self) -> Values:
        if self.is_exact:
            return exact.unpaired_recalls(*self.sides)
        return super().recall_p()


class Paired(Design):
    """One run against one, on the same units."""

    name = "paired"

    def __init__(self, first: Evaluations, second: Evaluations, units: Units, seed: int) -> None:
        super().__init__(first, second, seed)
        self.units = units
        self.changes = match_samples(first.results[0], second.results[0])
        are_plain = all(exact.are_plain_counts(side.results[0]) for side in self.sides)
        self.is_exact = are_plain and self.changes is not None

    def can_pair(self, measure: Measure) -> bool:
        return variances.can_divide(self.sides, measure)

    def test(self, measure: Measure) -> Estimate:
        if not self.can_pair(measure):
            return _from_own_intervals(self.sides, measure)
        variance = variances.over_units(self.sides, measure, self.units, self.seed)
        return paired.t_test(self.difference(measure), variance)

    def exact_scores(self, names: Sequence[str]) -> dict[str, Estimate]:
        """Those of the scores that McNemar's test applies to."""
        if not self.is_exact or self.changes is None:
            return {}
        return exact.paired_shares(*self.sides, self.changes, names)

    def scores(self, names: Sequence[str]) -> dict[str, Estimate]:
        found = self.exact_scores(names)
        return found | super().scores([name for name in names if name not in found])

    def recall_p(self) -> Values:
        if self.is_exact and self.changes is not None:
            support = self.sides[0].scores[0].outcomes.positives
            return paired.mcnemar(*self.changes.by_class(), support).p
        return super().recall_p()


class Seeds(Design):
    """Several seeds on one side or on both."""

    name = "seeds"

    def __init__(
        self, first: Evaluations, second: Evaluations, units: Units | Unmatched, seed: int
    ) -> None:
        super().__init__(first, second, seed)
        self.units = units

    def test(self, measure: Measure) -> Estimate:
        variance = variances.over_seeds(self.sides, measure, self.units, self.seed)
        return paired.t_test(self.difference(measure), variance)


class CrossValidation(Design):
    """Folds on one side or on both."""

    name = "folds"

    def __init__(self, first: Evaluations, second: Evaluations, seed: int) -> None:
        super().__init__(first, second, seed)
        self.is_paired = False
        if first.folds is not None and second.folds is not None:
            same_sets = set(first.folds.test_sets) == set(second.folds.test_sets)
            self.is_paired = same_sets and first.folds.are_named == second.folds.are_named

    def why_untested(self, name: str) -> str | None:
        (measure,) = measures_for(self.sides[0].originals[0].spec, [name])
        if measure.is_biased:
            return "noise alone makes it look worse, by an amount that the folds do not show"
        return None

    def test(self, measure: Measure) -> Estimate:
        difference = self.difference(measure)
        if self.is_paired:
            return paired.t_test(difference, variances.over_folds(self.sides, measure, self.seed))
        first, second = (variances.of_side(side, measure, self.seed) for side in self.sides)
        subtracted = first._replace(bias=-first.bias)
        return paired.t_test(difference, paired.total_variance([subtracted, second]))


def choose_design(first: Evaluations, second: Evaluations, seed: int) -> Design:
    sides = (first, second)
    for side in sides:
        if side.folds is None and (reason := why_untestable(side)):
            return Untestable(first, second, reason)
    if first.folds is not None or second.folds is not None:
        return CrossValidation(first, second, seed)

    units = variances.shared_units(sides)
    if isinstance(units, Unmatched) and _lacks_clusters_of_same_data(sides):
        reason = "only some of the runs have clusters. Pass the same clusters= to all"
        return Untestable(first, second, reason)
    if "seeds" in (first.kind, second.kind):
        return Seeds(first, second, units, seed)
    if isinstance(units, Unmatched):
        return Unpaired(first, second, units.reason)
    if reason := units.mismatch([0, 1]):
        return Unpaired(first, second, reason)
    return Paired(first, second, units, seed)


def why_untestable(side: Evaluations) -> str | None:
    return next(filter(None, map(why_no_interval, side.results)), None)


def _from_own_intervals(sides: Sequence[Evaluations], measure: Measure) -> Estimate:
    return paired.newcombe(*(measure.own_interval(measure.results(side)[0]) for side in sides))


def _lacks_clusters_of_same_data(sides: Sequence[Evaluations]) -> bool:
    """A run that was not told of the clusters would get too narrow an interval."""
    if len({is_clustered(result) for side in sides for result in side.results}) == 1:
        return False
    return len({float(scores.total) for side in sides for scores in side.scores}) == 1
