"""The units of a result: the parts of it that are independent of each other.

A unit is a cluster if there are any, else an id that repeats, else an input with several samples
or labels. Every interval and test is made from how the units differ.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from cmdl.statistics.slicing import are_splittable, tables_by_owner
from cmdl.tables.arrays import Indices, Mask, Values, factorize
from cmdl.tables.groups import BUCKETS, Groups
from cmdl.tables.inputs import Inputs
from cmdl.tables.result import Note, Result
from cmdl.tables.table import Tables

_FULL = 0.9


@dataclass(frozen=True, eq=False)
class Units:
    """The independent parts of a result.

    Attributes:
        result: The whole result.
        word: What the units are: "clusters", "ids" or "inputs".
        owners: The unit of each of the result's inputs or, if it has none, of each group.
        count: How many units there are.
        buckets: If the units were pooled into buckets, how many there are to fill. Each bucket then
            counts as a unit.
        in_each_bucket: How many units a full bucket holds. It is infinite if that is not known.
        are_samples: Whether each input is one sample, so that only its labels belong together.
    """

    result: Result
    word: str
    owners: Indices
    count: int
    buckets: int | None = None
    in_each_bucket: float = math.inf
    are_samples: bool = False

    def has(self, names: Iterable[str]) -> bool:
        """Whether all of these tables, as far as the result has them, were kept by unit."""
        return are_splittable(self.result, names)

    def tables(self, names: Iterable[str]) -> Tables:
        """Those of the named tables that the result has, with a first axis for the units."""
        return tables_by_owner(self.result, self.owners, self.count, names)

    def at_most(self, count: int, seed: int = 0) -> "Units":
        """The units dealt at random into no more than `count` buckets."""
        if self.count <= count:
            return self
        bucket_of_unit = np.random.default_rng(seed).permutation(self.count) % count
        in_each = self.count / count
        if self.fill_buckets(self.count):
            in_each *= self.in_each_bucket
        owners = bucket_of_unit[self.owners]
        return replace(self, owners=owners, count=count, buckets=count, in_each_bucket=in_each)

    def fill_buckets(self, holders: Values | int) -> Mask:
        """Whether so many buckets are used that their number no longer tells the units' number."""
        return np.asarray(holders >= _FULL * (self.buckets or math.inf))


def units_of(result: Result) -> Units | None:
    """None if no units are known. The samples are then independent, unless they are grouped."""
    if result.inputs is not None:
        return _of_inputs(result, result.inputs)
    if result.groups is not None and result.groups.unit is not None:
        return _of_groups(result, result.groups)
    return None


def _of_inputs(result: Result, inputs: Inputs) -> Units | None:
    shared, word = inputs.clusters, "clusters"
    if shared is None and inputs.ids_repeat:
        shared, word = inputs.ids, "ids"
    if shared is not None:
        distinct, owners = factorize(shared)
        return Units(result, word, owners, len(distinct))

    are_samples = bool((inputs.sizes == 1).all()) and not result.spec.tags
    if are_samples and result.spec.task.is_square:
        return None
    return Units(result, "inputs", np.arange(len(inputs)), len(inputs), are_samples=are_samples)


def _of_groups(result: Result, groups: Groups) -> Units:
    distinct, owners = factorize(groups.buckets)
    are_samples = groups.unit == "input" and Note.GROUPED not in result.notes
    buckets = len(distinct) if are_samples else BUCKETS
    return Units(result, f"{groups.unit}s", owners, len(distinct), buckets, are_samples=are_samples)
