"""Which input of one run is which input of another."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cmdl.common.names import plain_name
from cmdl.counting.subsets import take_inputs
from cmdl.tables.arrays import Indices, Mask, Values, factorize
from cmdl.tables.inputs import Inputs
from cmdl.tables.result import Result
from cmdl.tables.samples import Samples


class Unmatched(NamedTuple):
    reason: str  # completes "Unpaired, because ..."


class Identities(NamedTuple):
    """A number for each input of each run, which is the same for the same input."""

    numbers: list[Indices]
    distinct: int
    matched_by: str


def identify(tables: Sequence[Inputs]) -> Identities | Unmatched:
    """By id if all have ids, and else by the place in the data set."""
    ids = [inputs.ids for inputs in tables if inputs.ids is not None]
    if len(ids) == len(tables):
        return Identities(*number_together(ids), "id")
    places = []
    for inputs in tables:
        if inputs.places is not None:
            places.append(inputs.places)
        elif inputs.is_shuffled:
            return Unmatched("a run's inputs were shuffled, and not every run has ids")
        else:
            places.append(np.arange(len(inputs)))
    return Identities(*number_together(places), "position")


def number_together(columns: Sequence[Values]) -> tuple[list[Indices], int]:
    """Number the values of all columns alike: each column's numbers, and how many there are."""
    first = columns[0]
    if all(np.array_equal(first, column) for column in columns[1:]):
        distinct, numbers = factorize(first)
        return [numbers] * len(columns), len(distinct)
    if len({column.dtype.kind for column in columns}) > 1:
        columns = [_as_text(column) for column in columns]
    distinct, numbers = factorize(np.concatenate(columns))
    ends = np.cumsum([len(column) for column in columns])
    return np.split(numbers, ends[:-1]), len(distinct)


def _as_text(column: Values) -> Values:
    """The id 7 of an array is the id "7" of a file."""
    return np.array([str(plain_name(value)) for value in column.tolist()], object)


def cluster_column(inputs: Inputs) -> Values | None:
    """What ties inputs together, if anything does. Ids that repeat are clusters too."""
    if inputs.clusters is None and inputs.ids_repeat:
        return inputs.ids
    return inputs.clusters


@dataclass(frozen=True, eq=False)
class Changes:
    """Two results that hold the same samples in the same order.

    Attributes:
        first: The first side's result.
        second: The second side's result, in the order of the first.
        before: The samples of `first`.
        after: The samples of `second`.
    """

    first: Result
    second: Result
    before: Samples
    after: Samples

    @cached_property
    def fixed(self) -> Mask:
        """The samples that only the second side got right."""
        return _is_wrong(self.before) & ~_is_wrong(self.after)

    @cached_property
    def broken(self) -> Mask:
        """The samples that only the first side got right."""
        return ~_is_wrong(self.before) & _is_wrong(self.after)

    def by_class(self) -> tuple[Values, Values]:
        """How many of each class's own samples were fixed, and how many were broken."""
        truth = self.before.truth
        was_right = self.before.predicted == truth
        is_right = self.after.predicted == truth
        return self._count(is_right & ~was_right), self._count(was_right & ~is_right)

    def _count(self, chosen: Mask) -> Values:
        truth = self.before.truth
        if truth.ndim > 1:
            return (chosen & (truth == 1)).sum(0)
        return np.bincount(truth[chosen & (truth >= 0)], minlength=self.first.spec.size)


def _is_wrong(samples: Samples) -> Mask:
    is_wrong = (samples.truth != samples.predicted) & (samples.truth >= 0)
    return is_wrong.reshape(len(samples), -1).any(1)


def match_samples(first: Result, second: Result) -> Changes | None:
    """Two results with one order of classes, sample by sample, if they hold the same samples."""
    if not first.spec.task.has_given_samples:
        return None
    reordered = in_order_of(first, second)
    if reordered is None or first.samples is None or reordered.samples is None:
        return None
    if not np.array_equal(first.samples.truth, reordered.samples.truth):
        return None
    return Changes(first, reordered, first.samples, reordered.samples)


def in_order_of(first: Result, second: Result) -> Result | None:
    """The second result with its inputs in the order of the first, if they are the same inputs."""
    if first.inputs is None or second.inputs is None or len(first.inputs) != len(second.inputs):
        return None
    identities = identify([first.inputs, second.inputs])
    if isinstance(identities, Unmatched):
        return None
    wanted, given = identities.numbers
    if np.array_equal(wanted, given):
        return second
    is_each_once = all(
        np.bincount(each, minlength=identities.distinct).all() for each in (wanted, given)
    )
    if identities.distinct != len(wanted) or not is_each_once:
        return None
    row_of_number = np.empty(len(given), np.int64)
    row_of_number[given] = np.arange(len(given))
    return take_inputs(second, row_of_number[wanted])
