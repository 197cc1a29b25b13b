"""Independent units, numbered alike in every run that is compared.

A unit is a cluster if there are any, and else an input. Leaving the same units out of every run
pairs the runs wherever they share their data, and nowhere else.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cmdl.comparing.matching import Unmatched, cluster_column, identify, number_together
from cmdl.tables.arrays import Indices, Values, sum_by
from cmdl.tables.groups import hash_into_buckets
from cmdl.tables.inputs import Inputs
from cmdl.tables.result import Result
from cmdl.tables.samples import Samples
from cmdl.tables.table import Table

_WEIGHT_TOLERANCE = 1e-6  # some frameworks sum weights in float32


@dataclass(frozen=True, eq=False)
class Units:
    """The units of some results, which have their classes in one order.

    Attributes:
        results: The results.
        owners: For each result, the unit of each of its inputs, or else of each of its groups.
        count: How many units there are in all.
        matched_by: "id", "position" or "cluster".
        are_hashed: Whether a unit stands for all that were hashed into one bucket.
    """

    results: Sequence[Result]
    owners: Sequence[Indices]
    count: int
    matched_by: str
    are_hashed: bool = False

    @property
    def are_named(self) -> bool:
        """Whether a unit that only some of the results have is known to be another one."""
        return self.matched_by != "position" and not self.are_hashed

    def mismatch(self, runs: Sequence[int]) -> str | None:
        """Why these results were not scored on the same data, if they were not."""
        first, *others = (self._fingerprints[run] for run in runs)
        for other in others:
            if not np.array_equal(np.isnan(first), np.isnan(other)):
                return self._other_units(first, other)
            if not np.allclose(first, other, _WEIGHT_TOLERANCE, 0, equal_nan=True):
                truths = "true labels"
                if any(result.matrix.is_weighted for result in self.results):
                    truths = "true labels or weights"
                return f"their {truths} differ when matched by {self.matched_by}"
        return None

    def _other_units(self, first: Values, second: Values) -> str:
        if self.matched_by != "position":
            return f"their {self.matched_by}s differ"
        sizes = [np.count_nonzero(~np.isnan(each)) for each in (first, second)]
        return f"one has {sizes[0]:,} inputs and the other {sizes[1]:,}"

    def are_consistent(self, runs: Sequence[int]) -> bool:
        """Whether each unit has the same truth in all of these results that have it."""
        seen = np.full(self.count, np.nan)
        for run in runs:
            fingerprints = self._fingerprints[run]
            if (abs(fingerprints - seen) > _WEIGHT_TOLERANCE * seen).any():
                return False
            seen = np.fmax(seen, fingerprints)
        return True

    @cached_property
    def _fingerprints(self) -> list[Values]:
        """For each result, a number that stands for each unit's true labels, or NaN if absent."""
        size = self.results[0].spec.size
        marks = 1 + np.random.default_rng(0).random((size, 2))
        found = []
        for result, owners in zip(self.results, self.owners, strict=True):
            sums = sum_by(owners, _mark_truths(result, marks), self.count)
            is_present = np.bincount(owners, minlength=self.count) > 0
            found.append(np.where(is_present, sums, np.nan))
        return found

    def buckets(self, most: int, seed: int) -> tuple[list[Indices], int]:
        """Deal the units into at most so many buckets: each result's owners, and the count.

        They are shuffled, since data sets are often sorted by class, or cycle through them.
        """
        if self.count <= most:
            return list(self.owners), self.count
        bucket_of_unit = np.random.default_rng(seed).permutation(self.count) % most
        return [bucket_of_unit[owners] for owners in self.owners], most


def find_units(results: Sequence[Result]) -> Units | Unmatched:
    """The units of some results, or why it cannot be known which is which."""
    inputs = [result.inputs for result in results if result.inputs is not None]
    if len(inputs) < len(results):
        return _hashed_units(results)

    clusters = [cluster_column(each) for each in inputs]
    known = [column for column in clusters if column is not None]
    if len(known) == len(inputs):
        return Units(results, *number_together(known), "cluster")
    identities = identify(inputs)
    if isinstance(identities, Unmatched):
        return identities
    units = Units(results, identities.numbers, identities.distinct, identities.matched_by)
    if not known:
        return units
    return _with_borrowed_clusters(units, clusters)


def is_clustered(result: Result) -> bool:
    """Whether the user has said that some of the inputs belong together."""
    if result.inputs is not None:
        return cluster_column(result.inputs) is not None
    return result.groups is not None and result.groups.unit == "cluster"


def _with_borrowed_clusters(units: Units, clusters: Sequence[Values | None]) -> Units | Unmatched:
    """Clusters are a fact about the data, so those of one run hold for all on the same inputs."""
    if reason := units.mismatch(range(len(clusters))):
        return Unmatched(reason)
    lender, column = next((run, each) for run, each in enumerate(clusters) if each is not None)
    (numbers,), count = number_together([column])
    cluster_of_input = np.zeros(units.count, np.int64)
    cluster_of_input[units.owners[lender]] = numbers
    owners = [cluster_of_input[inputs] for inputs in units.owners]
    return Units(units.results, owners, count, "cluster")


def _hashed_units(results: Sequence[Result]) -> Units | Unmatched:
    """Without a table of inputs, only the buckets that were filled while counting are left."""
    not_kept = Unmatched("a run was counted without keep_predictions=True")
    kinds = {each.groups.unit if each.groups else None for each in results if each.inputs is None}
    kind = kinds.pop()
    if kinds or kind is None:
        return not_kept

    columns = []
    for result in results:
        if result.inputs is not None:
            column = _column_of_kind(result.inputs, kind)
            if column is None:
                return not_kept
            columns.append(hash_into_buckets(column))
        elif result.groups is not None:
            columns.append(result.groups.buckets)
    matched_by = "position" if kind == "input" else kind
    return Units(results, *number_together(columns), matched_by, are_hashed=True)


def _column_of_kind(inputs: Inputs, kind: str) -> Values | None:
    if kind == "cluster":
        return inputs.clusters
    if kind == "id" and inputs.clusters is None:
        return inputs.ids
    return None


def _mark_truths(result: Result, marks: Values) -> Values:
    """For each input or group, the sum of a random mark for each true label in it."""
    if result.input_counts is not None:
        return _mark_cells(result, result.input_counts["matrix"], marks)
    if result.inputs is not None and result.samples is not None:
        marked = _mark_samples(result.samples, marks)
        return sum_by(result.inputs.input_of_each_sample(), marked, len(result.inputs))
    assert result.groups is not None
    return _mark_cells(result, result.groups.tables["matrix"], marks)


def _mark_cells(result: Result, matrix: Table, marks: Values) -> Values:
    truth = result.spec.task.true_labels(matrix)
    owners, classes, *answers = truth.coordinates
    marked = truth.values * marks[classes, answers[0] if answers else 1]
    return sum_by(owners, marked, matrix.shape[0])


def _mark_samples(samples: Samples, marks: Values) -> Values:
    truth = samples.truth
    if truth.ndim == 1:
        marked = marks[truth, 1] * (truth >= 0)
    else:
        marked = (truth == 0) @ marks[:, 0] + (truth == 1) @ marks[:, 1]
    if samples.weight is None:
        return marked
    return marked * samples.weight
