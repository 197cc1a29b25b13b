"""The results that one side is judged by: one run's, or one for each seed or fold."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Literal

import numpy as np

from cmdl.common.errors import CmdlError
from cmdl.common.names import Name, plain_name
from cmdl.comparing.alignment import align, with_shared_positive
from cmdl.comparing.folds import Folds
from cmdl.counting.subsets import split_by
from cmdl.statistics.registry import find_score
from cmdl.statistics.scores import Scores
from cmdl.tables.arrays import Values
from cmdl.tables.merging import merge
from cmdl.tables.result import Result
from cmdl.tables.spec import Spec
from cmdl.tables.table import Table

Kind = Literal["single", "seeds", "folds"]

# Scores that need these options are read from a result in its own order of classes.
_LOST_BY_REORDERING = ("top_k", "curves", "costs")


class Evaluations:
    """Seeds are judged by their mean score, and folds by the score of their pooled counts.

    Attributes:
        originals: The results as they were counted.
        spec: The classes that all sides share.
        folds: How the runs divide their data, if they are folds.
        at_last_epoch: If these were picked as their runs' best, the runs' last results.
    """

    def __init__(
        self,
        originals: Sequence[Result],
        spec: Spec,
        folds: Folds | None = None,
        at_last_epoch: "Evaluations | None" = None,
    ) -> None:
        self.originals = list(originals)
        self.spec = spec
        self.folds = folds
        self.at_last_epoch = at_last_epoch
        self._values: dict[str, Values] = {}

    @property
    def kind(self) -> Kind:
        """Whether this is a "single" run, several "seeds", or the "folds" of a cross-validation."""
        if self.folds is not None:
            return "folds"
        if len(self.originals) > 1:
            return "seeds"
        return "single"

    @cached_property
    def results(self) -> list[Result]:
        """The results, with their classes in the shared order."""
        return [self.aligned(result) for result in self.originals]

    @cached_property
    def scores(self) -> list[Scores]:
        """The scores of each of `results`."""
        return [Scores(result) for result in self.results]

    @cached_property
    def total(self) -> Result:
        """The runs' matrices, summed."""
        return self.summed(self.results)

    @cached_property
    def shows_training_noise(self) -> bool:
        """Whether there are several runs, and they are not all the same model."""
        first, *others = self.results
        return any(not _predict_alike(first, other) for other in others)

    def aligned(self, result: Result) -> Result:
        """Any result of these runs, with its classes in the shared order."""
        return align(result, self.spec)

    def summed(self, results: Sequence[Result]) -> Result:
        """The sum of the matrices of some results of these runs, in the shared order."""
        if len(results) == 1:
            return self.aligned(results[0])
        spec = replace(self.spec, top_k=(), curves=False, costs=None)
        spec = replace(spec, keep_predictions=False, per_input=False)
        return _sum_tables(spec, [self.aligned(result) for result in results])

    def scored_by(self, name: str, result: Result) -> Result:
        """The form of a result that this score is read from."""
        score = find_score(result.spec, name)
        if (score.inner or score).needs in _LOST_BY_REORDERING:
            return with_shared_positive(result, self.spec)
        return self.aligned(result)

    def all_scored_by(self, name: str) -> list[Result]:
        """`scored_by`, for each of the results."""
        score = find_score(self.originals[0].spec, name)
        if (score.inner or score).needs in _LOST_BY_REORDERING:
            return [with_shared_positive(result, self.spec) for result in self.originals]
        return self.results

    def values(self, name: str) -> Values:
        """One score, for each run."""
        if name not in self._values:
            results = self.all_scored_by(name)
            scores = self.scores if results is self.results else map(Scores, results)
            self._values[name] = np.array([float(each.value(name)) for each in scores])
        return self._values[name]

    def value(self, name: str) -> float:
        """The score that the side is judged by."""
        if self.folds is None:
            return float(self.values(name).mean())
        return float(Scores(pool(self.all_scored_by(name), name)).value(name))

    def per_class(self, rate: str) -> Values:
        """One rate, with a row for each run and a column for each class."""
        return np.array([scores.per_class(rate) for scores in self.scores])

    def class_values(self, rate: str) -> Values:
        """One rate for each class: the mean of the seeds, or that of the pooled folds."""
        if self.folds is None:
            return self.per_class(rate).mean(0)
        return Scores(self.total).per_class(rate)

    @property
    def samples(self) -> float:
        """The size of one seed's test set, or of all folds together, with repeats counted once."""
        mean = float(np.mean([scores.total for scores in self.scores]))
        if self.folds is None:
            return mean
        return float(np.round(mean * (1 + 1 / self.folds.test_to_train), 6))

    def as_one_run(self) -> "Evaluations":
        """The folds' inputs end to end."""
        results = self.originals if can_pool(self.originals) else self.results
        return Evaluations([_merge(results)], self.spec)

    def by_slice(self, column: str) -> dict[Name, "Evaluations"]:
        """The same runs on each slice. A slice that a seed lacks is left out."""
        by_run = [_split(result, column) for result in self.originals]
        earlier = {} if self.at_last_epoch is None else self.at_last_epoch.by_slice(column)
        found = {}
        for value in dict.fromkeys(value for parts in by_run for value in parts):
            if self.folds is None and any(value not in parts for parts in by_run):
                continue
            results = [
                parts.get(value) or Result.empty(whole.spec)
                for parts, whole in zip(by_run, self.originals, strict=True)
            ]
            found[value] = Evaluations(results, self.spec, self.folds, earlier.get(value))
        return found


def _split(result: Result, column: str) -> dict[Name, Result]:
    return {plain_name(value): part for value, part in split_by(result, [column]).items()}


def can_pool(results: Sequence[Result]) -> bool:
    first = results[0].spec
    return all(
        (result.spec.classes, result.spec.shapes) == (first.classes, first.shapes)
        for result in results
    )


def pool(results: Sequence[Result], name: str) -> Result:
    """The folds as one result, with as much of them as this score needs."""
    spec = results[0].spec
    needs = find_score(spec, name).needs
    if needs is None:
        return _sum_tables(replace(spec, top_k=(), curves=False), results)
    if not can_pool(results):
        raise CmdlError(
            f"The folds' {name} cannot be pooled, as they differ in their options or in their "
            "order of classes. Count every fold alike."
        )
    if needs in _LOST_BY_REORDERING:
        return _sum_tables(spec, results)
    return _merge(results)


def _merge(results: Sequence[Result]) -> Result:
    """Folds may differ in options that leave the tables' meaning alone, such as thresholds."""
    spec = results[0].spec
    if not can_pool(results):
        spec = replace(spec, top_k=(), curves=False)
    return merge([replace(result, spec=spec) for result in results])


def _sum_tables(spec: Spec, results: Sequence[Result]) -> Result:
    tables = {name: Table.total([each.tables[name] for each in results]) for name in spec.shapes}
    return Result(spec, tables)


def _predict_alike(first: Result, second: Result) -> bool:
    if first.samples is not None and second.samples is not None:
        same_answers = np.array_equal(first.samples.predicted, second.samples.predicted)
        confidences = first.samples.confidence, second.samples.confidence
        return same_answers and np.array_equal(*confidences, equal_nan=True)
    same_cells = all(map(np.array_equal, first.matrix.coordinates, second.matrix.coordinates))
    return same_cells and np.array_equal(first.matrix.values, second.matrix.values)
