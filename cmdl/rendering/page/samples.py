"""Which samples a page lists for each cell, and for each named list."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cmdl.counting.recounting import tables_by
from cmdl.rendering.document import printable
from cmdl.rendering.page import budget
from cmdl.rendering.page.content import Listing
from cmdl.rendering.page.grid import Grid
from cmdl.rendering.page.previews import Previews, clipped
from cmdl.tables.arrays import Indices, Values
from cmdl.tables.inputs import Inputs
from cmdl.tables.result import Result
from cmdl.tables.table import Table

_FEWEST_PER_CELL = 24
_MOST_PER_CELL = 200
_SHARED_BY_FEW_CELLS = 2400

# How much more a sample is needed than one of an error outside the opening view.
_IN_OPENING_VIEW = 1000.0
_IN_NAMED_LIST = 3000.0
_IF_RIGHT = 0.05


class SliceValue(NamedTuple):
    column: str
    value: object

    @property
    def title(self) -> str:
        return printable(f"{self.column} = {self.value}")


class _Entries(NamedTuple):
    """Samples with their confidence or, for images and sentences, inputs with their counts."""

    input_rows: Indices
    keys: Indices  # of the grid's cells
    values: Values


def is_grouped(result: Result) -> bool:
    """Whether the page lists whole inputs, because each has several samples."""
    inputs = result.inputs
    return inputs is not None and (result.samples is None or bool((inputs.sizes != 1).any()))


def samples_by_cell(
    result: Result,
    grid: Grid,
    previews: Previews,
    most: int,
    urgency: float,
    within: SliceValue | None,
) -> dict[str, object]:
    """The first samples of each cell, at most `most` in all. Large confusions get more."""
    result = previews.as_listed(result)
    assert result.inputs is not None
    grouped = is_grouped(result)
    entries = _by_input(result, grid) if grouped else _by_sample(result, grid)
    if within is not None:
        is_inside = result.inputs.slices[within.column] == within.value
        entries = _Entries(*(column[is_inside[entries.input_rows]] for column in entries))

    order = _by_cell_then_value(entries.keys, entries.values)
    starts = np.flatnonzero(np.diff(entries.keys[order], prepend=-1))
    cells = entries.keys[order[starts]]
    totals = np.diff(starts, append=len(order))
    cell_of_entry = np.repeat(np.arange(len(cells)), totals)
    ranks = np.arange(len(order)) - starts[cell_of_entry]

    # As in sharing out seats by votes, a cell's need is divided among its places.
    needs = urgency * _need_of_cells(grid, cells, totals)[cell_of_entry] / (ranks + 1)
    per_cell = np.clip(_SHARED_BY_FEW_CELLS // max(len(cells), 1), _FEWEST_PER_CELL, _MOST_PER_CELL)
    chosen = np.flatnonzero((ranks < per_cell) & (needs > 0))
    if len(chosen) > most:
        chosen = np.sort(chosen[np.argpartition(-needs[chosen], most)[:most]])

    listed_cells, listed_starts = np.unique(cell_of_entry[chosen], return_index=True)
    rows = entries.input_rows[order[chosen]]
    return {
        "grouped": grouped,
        "cells": cells[listed_cells],
        "totals": totals[listed_cells],
        "starts": np.append(listed_starts, len(chosen)),
        "names": _names(result.inputs, rows, previews),
        "values": entries.values[order[chosen]],
        "inputs": previews.request(result, rows, needs[chosen]),
    }


def listed(listing: Listing, previews: Previews, is_gallery: bool) -> dict[str, object]:
    assert listing.result.inputs is not None
    rows = listing.input_rows
    needs = _IN_NAMED_LIST / np.sqrt(np.arange(len(rows)) + 1)
    return {
        "title": listing.title,
        "note": listing.note,
        "call": listing.call,
        "total": listing.total,
        "names": _names(listing.result.inputs, rows, previews),
        "captions": listing.captions,
        "inputs": previews.request(listing.result, rows, needs, large=is_gallery),
    }


def _by_cell_then_value(keys: Indices, values: Values) -> Indices:
    by_value = np.argsort(-values, kind="stable")
    return by_value[np.argsort(keys[by_value], kind="stable")]


def _need_of_cells(grid: Grid, cells: Indices, totals: Indices) -> Values:
    needs = np.where(grid.is_right(cells), _IF_RIGHT, totals)
    is_in_view = grid.is_in_opening_view(cells)
    needs[is_in_view] = _IN_OPENING_VIEW * np.maximum(needs[is_in_view], 1)
    needs[~grid.is_held(cells)] = 0
    return needs


def _by_sample(result: Result, grid: Grid) -> _Entries:
    samples = result.samples
    assert samples is not None
    is_listed = grid.answers_to_list(samples)
    if samples.weight is not None:  # a sample without weight is in no cell
        is_listed[samples.weight == 0] = False
    rows, *labels = is_listed.nonzero()
    keys = grid.keys_of([*labels, samples.truth[is_listed], samples.predicted[is_listed]])
    return _Entries(rows, keys, samples.confidence[is_listed])


def _by_input(result: Result, grid: Grid) -> _Entries:
    assert result.inputs is not None
    count = len(result.inputs)
    matrix = tables_by(result, np.arange(count), count, ["matrix"])["matrix"]
    rows, *cell = matrix.coordinates
    shape = (count, (grid.size + 2) * grid.width)
    by_cell = Table.gather(shape, (rows, grid.keys_of(cell)), matrix.values)
    return _Entries(by_cell.coordinates[0], by_cell.coordinates[1], by_cell.values)


def _names(inputs: Inputs, rows: Indices, previews: Previews) -> Sequence[str] | Indices:
    """Ids, or else places in the data set. Inputs whose place is not known have no name."""
    if inputs.ids is not None:
        return [clipped(str(each), budget.NAME_LENGTH) for each in inputs.ids[rows].tolist()]
    if inputs.is_order_unconfirmed and not previews.is_matched:
        return [""] * len(rows)
    if inputs.places is not None:
        return inputs.places[rows]
    if inputs.is_shuffled:
        return [""] * len(rows)
    return rows
