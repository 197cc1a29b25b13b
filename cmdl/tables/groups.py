"""Counts by slice and cluster, in memory that does not grow with the samples."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from cmdl.common.names import plain_name
from cmdl.tables.arrays import Indices, Values, factorize, factorize_rows
from cmdl.tables.inputs import check_same_columns, join_values, slice_column
from cmdl.tables.table import Table, Tables

BUCKETS = 256

UnitKind: TypeAlias = Literal["cluster", "id", "input"]


@dataclass(frozen=True, eq=False)
class Groups:
    """A group holds the inputs that share their slice values and their bucket.

    Whole clusters go into buckets, so the buckets are independent of each other, as the clusters
    are. Intervals need no more than that.

    Attributes:
        slices: Each group's value in each slice column.
        buckets: Each group's bucket.
        unit: What was put into the buckets. It is None if the samples are independent, and then
            there is one bucket.
        tables: The result's tables, with one more axis in front for the groups.
    """

    slices: Mapping[str, Values]
    buckets: Indices
    unit: UnitKind | None
    tables: Tables

    def __len__(self) -> int:
        return len(self.buckets)

    @property
    def column_names(self) -> frozenset[str]:
        """What the user has said of the inputs, as `Inputs.column_names` words it."""
        names = {slice_column(name) for name in self.slices}
        if self.unit in ("cluster", "id"):
            names.add(f"{self.unit}s")
        return frozenset(names)

    @staticmethod
    def join(parts: Sequence["Groups"]) -> "Groups":
        """The sum of one or more parts, with the tables that all of them have."""
        first = parts[0]
        if len(parts) == 1:
            return first
        for part in parts:
            check_same_columns(first.column_names, part.column_names)
        slices = {name: join_values([part.slices[name] for part in parts]) for name in first.slices}
        buckets = np.concatenate([part.buckets for part in parts])
        unit = next((part.unit for part in parts if part.unit is not None), None)
        empty, group_of_row = number_groups(slices, buckets, unit)

        tables = {}
        for name in first.tables:
            if all(name in part.tables for part in parts):
                stacked = Table.concatenate([part.tables[name] for part in parts])
                tables[name] = stacked.moved(group_of_row, len(empty))
        return Groups(empty.slices, empty.buckets, unit, tables)


def number_groups(
    slices: Mapping[str, Values], buckets: Indices, unit: UnitKind | None
) -> tuple[Groups, Indices]:
    """The groups that some rows fall into, as yet without tables, and each row's group."""
    examples, slice_of_row = factorize_rows(list(slices.values()), len(buckets))
    distinct, group_of_row = factorize(slice_of_row * BUCKETS + buckets)
    slice_of_group, bucket_of_group = np.divmod(distinct, BUCKETS)
    values = {name: column[examples[slice_of_group]] for name, column in slices.items()}
    return Groups(values, bucket_of_group, unit, {}), group_of_row


def hash_into_buckets(column: Values) -> Indices:
    """A bucket for each value, which is the same in every batch, rank and run."""
    if column.dtype.kind in "iub":
        numbers = column.astype(np.uint64)
    else:
        distinct, codes = factorize(column)
        numbers = np.array([_as_number(value) for value in distinct.tolist()], np.uint64)[codes]
    # Multiplying by 2^64 over the golden ratio spreads consecutive numbers evenly.
    scrambled = numbers * np.uint64(0x9E3779B97F4A7C15)
    return (scrambled // np.uint64(2**64 // BUCKETS)).astype(np.int64)


def _as_number(value: object) -> int:
    name = plain_name(value)
    if isinstance(name, int):
        return name % 2**64
    return zlib.crc32(name.encode(errors="surrogatepass"))
