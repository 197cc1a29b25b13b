"""The ids, clusters and slices of an evaluation set, which are columns of that set."""

from collections.abc import Iterable, Mapping
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from torch.utils.data import IterableDataset

from cmdl.common.errors import CmdlError
from cmdl.common.names import listing, several
from cmdl.counting.intake import describe_inputs
from cmdl.tables.arrays import Indices
from cmdl.tables.inputs import Inputs
from cmdl_torch.about import About
from cmdl_torch.loaders.randomness import random_state_kept


class Columns:
    """Reads the named columns of each evaluation set."""

    def __init__(self, ids: str | None, clusters: str | None, slices: str | Iterable[str]) -> None:
        self._ids = ids
        self._clusters = clusters
        self._slices = several(slices)
        self.names = [name for name in (ids, clusters, *self._slices) if name is not None]
        if isinstance(slices, Mapping) or not all(isinstance(name, str) for name in self.names):
            raise CmdlError(
                "ids, clusters and slices take the names of the evaluation data's columns, as in "
                'slices="site".'
            )
        self._sources: WeakKeyDictionary[object, object] = WeakKeyDictionary()

    def __reduce__(self) -> tuple[object, ...]:
        return Columns, (self._ids, self._clusters, self._slices)

    def note_source(self, stripped: object, source: object) -> None:
        """The Trainer loads a copy without the columns that the model does not take."""
        if stripped is not source:
            self._sources[stripped] = source

    def read(self, dataset: Any) -> Inputs | None:
        """One entry for each row of a data set, or None if no column is wanted."""
        if not self.names:
            return None
        if dataset is None or isinstance(dataset, IterableDataset):
            raise _unknown_order()
        if hasattr(dataset, "column_names"):  # of the datasets library
            found = _table_columns(self._sources.get(dataset, dataset), self.names)
        else:
            found = _row_by_row(dataset, self.names)
        missing = [name for name in self.names if name not in found]
        if missing:
            raise CmdlError(f"The data has no column {listing(missing)}. Add it, or leave it out.")
        return describe_inputs(
            np.ones(len(dataset), np.int32),
            None if self._ids is None else found[self._ids],
            None if self._clusters is None else found[self._clusters],
            {name: found[name] for name in self._slices} or None,
        )


def _table_columns(dataset: Any, names: list[str]) -> dict[str, list[object]]:
    """Without the set's format or transform, so that no image is decoded."""
    plain = dataset.with_format(None)
    return {name: plain[name][:] for name in names if name in dataset.column_names}


def _row_by_row(dataset: Any, names: list[str]) -> dict[str, list[object]]:
    values: dict[str, list[object]] = {}
    with random_state_kept(dataset):  # loading a row may augment it
        for index in range(len(dataset)):
            row = dataset[index]
            for name in set(names).intersection(row):
                values.setdefault(name, []).append(row[name])
    return values


def of_batch(described: Inputs, places: Indices | None) -> About:
    if places is None:
        raise _unknown_order()
    batch = described.take(places)
    return About(batch.ids, batch.clusters, batch.slices or None)


def _unknown_order() -> CmdlError:
    return CmdlError(
        "cmdl cannot tell which rows of the data each batch holds, so it cannot match ids, "
        "clusters or slices to them. Evaluate a data set that can be indexed, without "
        "group_by_length, and with a collator that keeps the order of its rows."
    )
