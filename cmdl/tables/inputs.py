"""The table of inputs. An input is a row, an image or a sentence, and holds one or more samples."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from cmdl.common.errors import CmdlError
from cmdl.tables.arrays import Indices, Mask, Values, factorize, ranges


@dataclass(frozen=True, eq=False)
class Inputs:
    """One entry for each input, in the order of the kept samples and of the counts by input.

    A column of ids, clusters or slice values is an array of numbers, or an object array if it
    holds text.

    Attributes:
        sizes: How many samples each input has, left-out ones included.
        ids: What the user calls each input.
        clusters: Inputs with the same value, such as one patient's, are not independent.
        slices: Named columns that put each input in a subgroup.
        places: Each input's index in its data set, where an adapter has checked it.
        is_shuffled: Whether the inputs may have come in another order than the data set's. Then
            only `places` or `ids` can say which is which.
        is_order_unconfirmed: Whether they came in several batches, with nothing to show that those
            were in the data set's order.
    """

    sizes: Values
    ids: Values | None = None
    clusters: Values | None = None
    slices: Mapping[str, Values] = field(default_factory=dict)
    places: Indices | None = None
    is_shuffled: bool = False
    is_order_unconfirmed: bool = False

    @staticmethod
    def plain(count: int, size: int = 1) -> "Inputs":
        """Inputs of one size, of which nothing else is known."""
        return Inputs(np.full(count, size, np.int32))

    @staticmethod
    def join(parts: Sequence["Inputs"]) -> "Inputs":
        """One or more parts end to end."""
        filled = [part for part in parts if len(part)] or [parts[0]]
        first = filled[0]
        if len(filled) == 1:
            return first
        for part in filled:
            check_same_columns(first.column_names, part.column_names)
        slices = {
            name: join_values([each.slices[name] for each in filled]) for name in first.slices
        }
        places = _join_optional([part.places for part in filled])
        has_lost_places = places is None and any(part.places is not None for part in filled)
        return Inputs(
            sizes=np.concatenate([part.sizes for part in filled]),
            ids=_join_optional([part.ids for part in filled]),
            clusters=_join_optional([part.clusters for part in filled]),
            slices=slices,
            places=places,
            is_shuffled=has_lost_places or any(part.is_shuffled for part in filled),
            is_order_unconfirmed=any(part.is_order_unconfirmed for part in filled),
        )

    def __len__(self) -> int:
        return len(self.sizes)

    @property
    def column_names(self) -> frozenset[str]:
        """What the user has said of these inputs, in words for a message."""
        names = {slice_column(name) for name in self.slices}
        if self.ids is not None:
            names.add("ids")
        if self.clusters is not None:
            names.add("clusters")
        return frozenset(names)

    @cached_property
    def ids_repeat(self) -> bool:
        return self.ids is not None and len(factorize(self.ids).distinct) < len(self)

    def input_of_each_sample(self) -> Indices:
        return np.repeat(np.arange(len(self)), self.sizes)

    def sample_rows(self, rows: Indices) -> Indices:
        """The rows of the kept samples that belong to these inputs."""
        return ranges(self._first_samples[rows], self.sizes[rows])

    @cached_property
    def _first_samples(self) -> Indices:
        return np.cumsum(self.sizes, dtype=np.int64) - self.sizes

    def take(self, rows: Indices | Mask | slice) -> "Inputs":
        def taken(column: Values | None) -> Values | None:
            return None if column is None else column[rows]

        slices = {name: column[rows] for name, column in self.slices.items()}
        ids, clusters, places = taken(self.ids), taken(self.clusters), taken(self.places)
        return Inputs(
            self.sizes[rows],
            ids,
            clusters,
            slices,
            places,
            self.is_shuffled,
            self.is_order_unconfirmed,
        )


def slice_column(name: str) -> str:
    return f"the slice {name!r}"


def check_same_columns(earlier: frozenset[str], later: frozenset[str]) -> None:
    if earlier != later:
        column = min(earlier ^ later)
        raise CmdlError(
            f"Some batches have {column} and some do not. Give {column} with all or with none."
        )


def join_values(columns: Sequence[Values]) -> Values:
    """Users' values end to end. NumPy would round large integers to join them with other types."""
    if len({column.dtype.kind for column in columns}) > 1:
        return np.concatenate(columns, dtype=object)
    return np.concatenate(columns)


def _join_optional(columns: Sequence[Values | None]) -> Values | None:
    present = [column for column in columns if column is not None]
    if len(present) < len(columns):
        return None
    return join_values(present)
