"""Tables by slice, input or unit as stacks, which every score can be worked out for at once."""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from cmdl.common.progress import progress
from cmdl.tables.arrays import Indices, Values, factorize
from cmdl.tables.spec import Spec
from cmdl.tables.table import Table, Tables, unravel

_VALUES_AT_ONCE = 2**20


def rounds(count: int, values_each: int) -> Iterator[slice]:
    """Split `count` tables into stacks that are small enough to hold, with a bar if it is slow."""
    step = max(_VALUES_AT_ONCE // max(values_each, 1), 1)
    with progress("Scoring", count, quiet=count < 4 * step) as advance:
        for start in range(0, count, step):
            yield slice(start, min(start + step, count))
            advance(step)


def stacked(table: Table, rows: slice) -> Table:
    """Some entries of a table's first axis, as a stack of tables with the same cells."""
    start, end = table.coordinates[0].searchsorted([rows.start, rows.stop])
    cells = table.where(slice(start, end))
    owners, *coordinates = cells.coordinates
    shape = table.shape[1:]
    distinct, columns = factorize(np.ravel_multi_index(tuple(coordinates), shape))
    values = np.zeros((rows.stop - rows.start, len(distinct)), cells.values.dtype)
    values[owners - rows.start, columns] = cells.values
    return Table(shape, unravel(distinct, shape), values)


def for_each(spec: Spec, tables: Tables, measure: Callable[[Tables], Values]) -> Values:
    """What `measure` gives for each entry of the tables' first axis."""
    count = tables["matrix"].shape[0]
    cells = sum(min(math.prod(table.shape[1:]), table.cell_count) for table in tables.values())
    stacks = rounds(count, cells + 4 * spec.size) if count else [slice(0, 0)]
    parts = [measure({name: stacked(tables[name], rows) for name in tables}) for rows in stacks]
    return np.concatenate(parts)


def cells_among(table: Table, coordinates: Sequence[Indices]) -> Indices:
    """The position among a table's cells of each of some cells that it has."""
    own = np.ravel_multi_index(table.coordinates, table.shape)
    wanted = np.ravel_multi_index(tuple(coordinates), table.shape)
    return np.minimum(own.searchsorted(wanted), len(own) - 1)


def less(whole: Table, parts: Table, rows: slice) -> Table:
    """A stack of the whole less each of some of its parts, which run along the first axis."""
    start, end = parts.coordinates[0].searchsorted([rows.start, rows.stop])
    cells = parts.where(slice(start, end))
    columns = cells_among(whole, cells.coordinates[1:])
    values = np.tile(whole.values.astype(cells.values.dtype), (rows.stop - rows.start, 1))
    left = whole.values[columns] - cells.values
    # Weights that were summed in another order leave a trace of a true zero.
    values[cells.coordinates[0] - rows.start, columns] = left * (left > 1e-6 * cells.values)
    return whole.with_values(values)
