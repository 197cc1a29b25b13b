"""What is compared, as a function of counts that add up over units.

That is all that a jackknife needs, so one test serves every score and every kind of unit.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

import numpy as np

from cmdl.comparing.evaluations import Evaluations
from cmdl.statistics import derived, intervals
from cmdl.statistics.catalogue import WHOLE_SCORES
from cmdl.statistics.paired import Estimate
from cmdl.statistics.paired_jackknife import one_sample_by_class, with_unseen_samples
from cmdl.statistics.registry import find_score
from cmdl.statistics.scores import Scores
from cmdl.statistics.slicing import are_splittable, tables_by_owner
from cmdl.tables.arrays import Indices, Values, divide, sum_by
from cmdl.tables.result import Result
from cmdl.tables.spec import Spec
from cmdl.tables.table import Table, Tables

_MATRIX_TABLES = ("matrix", "exact")


class Measure(ABC):
    """Several values that are tested together. They lie along the last axis."""

    table_names: Sequence[str] = _MATRIX_TABLES

    # Whether the estimate leans one way by an amount that differs between models, so that only
    # each side's own interval can be trusted.
    is_biased = False

    @abstractmethod
    def results(self, side: Evaluations) -> list[Result]:
        """The form of a side's results that is measured."""

    @abstractmethod
    def by_run(self, side: Evaluations) -> Values:
        """The values of each run."""

    @abstractmethod
    def of_side(self, side: Evaluations) -> Values:
        """The values that a side is judged by."""

    @abstractmethod
    def evaluate(self, spec: Spec, tables: Tables) -> Values:
        """The values of some counts, or of each in a stack of them."""

    @abstractmethod
    def own_interval(self, result: Result) -> Estimate:
        """The values of one result, with intervals where there are any."""

    @abstractmethod
    def unseen(self, spec: Spec, tables: Tables) -> Values:
        """How far one sample could move the values, if it were of a kind that never occurred."""

    def tables(self, result: Result) -> Tables:
        """The counts of a whole result."""
        return {name: result.tables[name] for name in self.table_names if name in result.tables}

    def tables_by(self, result: Result, owners: Indices, count: int) -> Tables:
        """The counts with a first axis, for the owners of the result's inputs or groups."""
        return tables_by_owner(result, owners, count, self.table_names)

    def can_divide(self, result: Result) -> bool:
        """Whether `tables_by` is possible. Curves, above all, are not always kept so."""
        return are_splittable(result, self.table_names)


class NamedScores(Measure):
    """Scores that need the same option."""

    def __init__(self, spec: Spec, names: Sequence[str]) -> None:
        self.names = list(names)
        self.table_names = find_score(spec, names[0]).tables
        self.is_biased = _is_biased(spec, names[0])

    def results(self, side: Evaluations) -> list[Result]:
        return side.all_scored_by(self.names[0])

    def by_run(self, side: Evaluations) -> Values:
        return np.stack([side.values(name) for name in self.names], -1)

    def of_side(self, side: Evaluations) -> Values:
        return np.array([side.value(name) for name in self.names])

    def evaluate(self, spec: Spec, tables: Tables) -> Values:
        scores = Scores(Result(spec, tables))
        return np.stack([scores.value(name) for name in self.names], -1)

    def own_interval(self, result: Result) -> Estimate:
        scores = Scores(result)
        found = intervals.available(result, self.names)
        low, high = np.array([found.get(name, (np.nan, np.nan)) for name in self.names]).T
        values = np.array([float(scores.value(name)) for name in self.names])
        return Estimate.untested(values)._replace(low=low, high=high)

    def unseen(self, spec: Spec, tables: Tables) -> Values:
        as_counted, *with_one_more = self.evaluate(spec, with_unseen_samples(spec, tables))
        steps = abs(np.array([as_counted, *with_one_more]) - as_counted)
        return np.fmax.reduce(steps, 0)


class Areas(NamedScores):
    """Areas under curves."""

    def unseen(self, spec: Spec, tables: Tables) -> Values:
        """One sample that is ranked last costs its class 1 / n, less what it has already lost."""
        scores = Scores(Result(spec, tables))
        outcomes = scores.outcomes
        one = one_sample_by_class(spec, tables)
        costs = one / (np.minimum(outcomes.positives, outcomes.negatives) + one)
        steps = []
        for name in self.names:
            score = find_score(spec, name)
            assert score.rate is not None
            by_class = np.fmax(costs - (1 - score.rate.per_class(scores)), 0)
            if score.position is not None:
                steps.append(by_class[score.position])
            else:
                weights = score.rate.class_weights(scores, by_support=score.average != "macro")
                steps.append(np.fmax.reduce(weights * by_class, initial=0))
        return np.array(steps)


class InputMeans(NamedScores):
    """Means over the inputs. Their counts are each score's sum and its number of inputs."""

    def evaluate(self, spec: Spec, tables: Tables) -> Values:
        sums = tables["sums"].dense()
        return divide(sums[..., 0, :], sums[..., 1, :])

    def unseen(self, spec: Spec, tables: Tables) -> Values:
        return np.zeros(1)

    def tables(self, result: Result) -> Tables:
        return {"sums": Table.from_dense(self._by_input(result).sum(-1))}

    def tables_by(self, result: Result, owners: Indices, count: int) -> Tables:
        by_input = self._by_input(result).reshape(-1, len(owners))
        by_owner = sum_by(owners, by_input, count).T.reshape(count, 2, -1)
        return {"sums": Table.from_dense(by_owner)}

    def _by_input(self, result: Result) -> Values:
        means = []
        for name in self.names:
            score = find_score(result.spec, name)
            assert score.rate is not None
            means.append(derived.input_means(result, score.rate, score.position))
        return np.array([np.nan_to_num(means), ~np.isnan(means)])


class Recalls(Measure):
    """The recall of some classes."""

    def __init__(self, positions: Indices) -> None:
        self._positions = positions

    def results(self, side: Evaluations) -> list[Result]:
        return side.results

    def by_run(self, side: Evaluations) -> Values:
        return side.per_class("recall")[:, self._positions]

    def of_side(self, side: Evaluations) -> Values:
        return side.class_values("recall")[self._positions]

    def evaluate(self, spec: Spec, tables: Tables) -> Values:
        return Scores(Result(spec, tables)).per_class("recall")[..., self._positions]

    def own_interval(self, result: Result) -> Estimate:
        low, high = (end[self._positions] for end in intervals.of_classes(result, "recall"))
        values = self.evaluate(result.spec, result.tables)
        return Estimate.untested(values)._replace(low=low, high=high)

    def unseen(self, spec: Spec, tables: Tables) -> Values:
        outcomes = spec.task.summarise(tables).outcomes
        one = one_sample_by_class(spec, tables)
        looks_certain = (outcomes.tp == 0) | (outcomes.fn == 0)
        return (looks_certain * one / (outcomes.positives + one))[self._positions]


def measures_for(spec: Spec, names: Sequence[str]) -> Iterator[NamedScores]:
    """The named scores, in as few measures as their needs allow."""
    families: dict[object, list[str]] = {}
    for name in names:
        family = name if _is_biased(spec, name) else find_score(spec, name).needs
        families.setdefault(family, []).append(name)
    for members in families.values():
        score = find_score(spec, members[0])
        if score.needs == "per_input":
            yield InputMeans(spec, members)
        elif score.needs == "curves" and score.rate is not None:
            yield Areas(spec, members)
        else:
            yield NamedScores(spec, members)


def _is_biased(spec: Spec, name: str) -> bool:
    """Noise alone makes gaps in calibration, and makes the worst of several look worse."""
    score = find_score(spec, name)
    is_extreme = score.inner is not None or score.highest_of is not None
    return is_extreme or score.formula is WHOLE_SCORES["calibration_error"].formula
