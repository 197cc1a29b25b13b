"""The strongest test that two sides allow."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Literal

import numpy as np

from cmdl.comparing import exact, variances
from cmdl.comparing.evaluations import Evaluations
from cmdl.comparing.matching import Changes, Unmatched, match_samples
from cmdl.comparing.measures import Measure, Recalls, measures_for
from cmdl.comparing.units import Units, find_units, is_clustered
from cmdl.statistics import paired
from cmdl.statistics.intervals import why_no_interval
from cmdl.statistics.paired import Estimate, Variance
from cmdl.statistics.registry import find_score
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
        found = {}
        for measure in measures_for(self.sides[0].originals[0].spec, names):
            together = self.test(measure)
            for position, name in enumerate(measure.names):
                found[name] = Estimate(*(part[position] for part in together))
        return found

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
        return _can_divide(self.sides, measure)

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
        variance = _over_seeds(self.sides, measure, self.units, self.seed)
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

    def test(self, measure: Measure) -> Estimate:
        difference = self.difference(measure)
        if measure.is_biased:
            return Estimate.untested(difference)
        if self.is_paired:
            return paired.t_test(difference, variances.over_folds(self.sides, measure))
        own = [own_variance(side, measure, self.seed) for side in self.sides]
        return paired.t_test(difference, paired.total_variance(own))


def choose_design(first: Evaluations, second: Evaluations, seed: int) -> Design:
    sides = (first, second)
    for side in sides:
        if side.folds is None and (reason := why_untestable(side)):
            return Untestable(first, second, reason)
    if first.folds is not None or second.folds is not None:
        return CrossValidation(first, second, seed)

    units = _units_of(sides)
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


def own_estimate(side: Evaluations, name: str, seed: int) -> Estimate:
    """One side's score, with an interval that allows for its seeds or folds if it has any."""
    spec = side.originals[0].spec
    measure = next(measures_for(spec, [name]))
    value = measure.of_side(side)
    if side.at_last_epoch is not None:  # the best epoch flatters, and the last does not
        last = own_estimate(side.at_last_epoch, name, seed)
        chosen = own_estimate(Evaluations(side.originals, side.spec, side.folds), name, seed)
        return paired.enclose(value[0], [last, chosen])

    if side.kind == "single":
        estimate = measure.own_interval(measure.results(side)[0])
    elif measure.is_biased or (side.folds is None and why_untestable(side)):
        estimate = Estimate.untested(value)
    else:
        estimate = paired.t_test(value, own_variance(side, measure, seed))
    low, high = np.clip([estimate.low[0], estimate.high[0]], *find_score(spec, name).bounds)
    return Estimate(value[0], low, high, estimate.p[0])


def own_variance(side: Evaluations, measure: Measure, seed: int) -> Variance:
    """The variance of one side's values."""
    if side.folds is not None:
        return variances.over_folds([side], measure)
    return _over_seeds([side], measure, _units_of([side]), seed)


def _over_seeds(
    sides: Sequence[Evaluations], measure: Measure, units: Units | Unmatched, seed: int
) -> Variance:
    if isinstance(units, Units) and _can_divide(sides, measure):
        return variances.over_units(sides, measure, units, seed)
    return variances.without_units(sides, measure)


def _units_of(sides: Sequence[Evaluations]) -> Units | Unmatched:
    """The units of all runs, if it is known which of them the seeds of each side share."""
    units = find_units([result for side in sides for result in side.results])
    if isinstance(units, Unmatched):
        return units
    start = 0
    for side in sides:
        runs = range(start, start + len(side.results))
        start = runs.stop
        reason = units.mismatch(runs)
        if reason and not (units.are_named and units.are_consistent(runs)):
            return Unmatched(f"a side's runs are on different data: {reason}")
    return units


def _can_divide(sides: Sequence[Evaluations], measure: Measure) -> bool:
    results = [result for side in sides for result in measure.results(side)]
    return not measure.is_biased and all(map(measure.can_divide, results))


def _from_own_intervals(sides: Sequence[Evaluations], measure: Measure) -> Estimate:
    return paired.newcombe(*(measure.own_interval(measure.results(side)[0]) for side in sides))


def _lacks_clusters_of_same_data(sides: Sequence[Evaluations]) -> bool:
    """A run that was not told of the clusters would get too narrow an interval."""
    if len({is_clustered(result) for side in sides for result in side.results}) == 1:
        return False
    return len({float(scores.total) for side in sides for scores in side.scores}) == 1
