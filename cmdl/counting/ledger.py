"""What a tally keeps about its inputs: their table, their samples, or their groups' counts."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cmdl.common import limits
from cmdl.counting import entities, flat
from cmdl.counting.cells import Additions
from cmdl.counting.ops import Array
from cmdl.tables.arrays import Indices, Values, joined
from cmdl.tables.groups import BUCKETS, Groups, UnitKind, hash_into_buckets, number_groups
from cmdl.tables.inputs import Inputs
from cmdl.tables.merging import concatenate_tables, merge
from cmdl.tables.result import Note, Result, tables_by_input
from cmdl.tables.samples import Samples
from cmdl.tables.spec import Spec
from cmdl.tables.table import Table, Tables

_FEWEST_SORTED = 2**20  # positions that wait before they are sorted to their inputs or groups
_LIST_ENTRY = 256  # a waiting batch takes the memory of this many positions


class _Batch(NamedTuple):
    additions: Additions
    inputs: Inputs
    lengths: Values | None

    def lengths_in(self, name: str) -> Values:
        """How many of a table's positions each input has."""
        if self.lengths is not None:
            return self.lengths
        sizes = self.inputs.sizes.astype(np.int64)
        return sizes * len(self.additions[name][0]) // max(sizes.sum(), 1)


class Ledger:
    """Batches wait in a list, and are then sorted to their inputs or groups together."""

    def __init__(self, spec: Spec) -> None:
        self._spec = spec
        self._waiting: list[_Batch] = []
        self._waiting_positions = 0
        self._most_waiting = _FEWEST_SORTED
        self._input_count = 0
        self._kept_bins = 0

        self._inputs: list[Inputs] = []
        self._samples: list[Samples] = []
        self._input_counts: list[Tables] = []
        self._groups: Groups | None = None
        self._entities: list[Result] = []

    def add(
        self,
        additions: Additions,
        kept: dict[str, Array] | None,
        inputs: Inputs,
        lengths: Values | None,
    ) -> None:
        if kept is not None:
            self._keep(kept)
        if self._spec.keep_predictions and not self._spec.per_input:
            self._inputs.append(inputs)  # the samples say all that there is to say of them
            return

        own: Additions = {}
        for name, (positions, amounts) in additions.items():
            if name != "notes" and not (self._spec.per_input and name.startswith("curves")):
                own[name] = positions, None if amounts is None else amounts.copy()
                self._waiting_positions += len(positions) + _LIST_ENTRY
        self._waiting.append(_Batch(own, inputs, lengths))
        if self._waiting_positions > self._most_waiting:
            self._sort_waiting()

    def complete(self, totals: Result) -> Result:
        """The totals of the same batches, with all that is known of their inputs."""
        self._sort_waiting()
        if self._spec.tags:
            notes = totals.notes | {Note.GROUPED}
            return replace(merge(self._entities), notes=notes, faults=totals.faults)
        return replace(
            totals,
            inputs=Inputs.join(self._inputs) if self._inputs else None,
            samples=Samples.join(self._samples) if self._samples else None,
            input_counts=concatenate_tables(self._input_counts) if self._input_counts else None,
            groups=self._groups,
        )

    def _keep(self, columns: dict[str, Array]) -> None:
        if "bins" in columns:
            self._kept_bins += columns["bins"].size
        if self._kept_bins > limits.KEPT_CURVE_SCORES:
            columns = {name: column for name, column in columns.items() if name != "bins"}
        self._samples.append(Samples.copied_from(columns))

    def _sort_waiting(self) -> None:
        batches, self._waiting, self._waiting_positions = self._waiting, [], 0
        if not batches:
            return
        spec = self._spec
        inputs = Inputs.join([batch.inputs for batch in batches])
        if spec.tags:
            cells, weights, _ = _end_to_end(batches, "matrix")
            self._entities.append(entities.from_tokens(spec, cells, weights, inputs))
        elif spec.per_input:
            each_its_own = np.arange(len(inputs))
            names = tables_by_input(spec)
            self._inputs.append(inputs)
            self._input_counts.append(self._by_owner(batches, each_its_own, len(inputs), names))
        else:
            self._add_to_groups(batches, inputs)
        self._input_count += len(inputs)

    def _add_to_groups(self, batches: Sequence[_Batch], inputs: Inputs) -> None:
        groups, group_of_input = number_groups(inputs.slices, *self._buckets(inputs))
        tables = self._by_owner(batches, group_of_input, len(groups), list(self._spec.shapes))
        groups = replace(groups, tables=tables)
        self._groups = groups if self._groups is None else Groups.join([self._groups, groups])
        # Joining again only when the cells could have doubled keeps the total time near linear.
        cells = sum(table.cell_count for table in self._groups.tables.values())
        self._most_waiting = max(self._most_waiting, cells)

    def _buckets(self, inputs: Inputs) -> tuple[Indices, UnitKind | None]:
        """Whatever is not independent goes into one bucket."""
        if inputs.clusters is not None:
            return hash_into_buckets(inputs.clusters), "cluster"
        if inputs.ids is not None:
            return hash_into_buckets(inputs.ids), "id"
        if self._spec.decisions > 1 or (inputs.sizes > 1).any():
            bucket_count = min(flat.affordable_copies(self._spec), BUCKETS)
            return (self._input_count + np.arange(len(inputs))) % bucket_count, "input"
        return np.zeros(len(inputs), np.int64), None

    def _by_owner(
        self, batches: Sequence[_Batch], owner_of_input: Indices, count: int, names: Sequence[str]
    ) -> Tables:
        tables = {}
        for name in names:
            lengths = joined([batch.lengths_in(name) for batch in batches])
            owners = np.repeat(owner_of_input, lengths)
            positions, amounts, squares = _end_to_end(batches, name)
            shape = (count, flat.flat_size(self._spec, name))
            owned = Table.gather(shape, (owners, positions), amounts, squares)
            tables[name] = flat.by_owner(self._spec, name, owned)
        return tables


def _end_to_end(
    batches: Sequence[_Batch], name: str
) -> tuple[Values, Values | None, Values | None]:
    """One table's positions, amounts and squared weights, from batches of any kind."""
    positions = joined([batch.additions[name][0] for batch in batches])
    if all(batch.additions[name][1] is None for batch in batches):
        return positions, None, None

    def amounts(batch: _Batch, table: str) -> Values:
        cells, given = batch.additions.get(table, batch.additions[name])  # 1 is its own square
        return np.ones(len(cells), np.int64) if given is None else given

    sums = joined([amounts(batch, name) for batch in batches])
    if sums.dtype.kind != "f":
        return positions, sums, None
    return positions, sums, joined([amounts(batch, name + flat.SQUARES) for batch in batches])
