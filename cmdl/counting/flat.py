"""The flat tables that backends add into, and the one place that turns them into a result.

A flat table is a table of the result with spare cells after its last row and column, unrolled.
Multilabel tables also come in several copies, which take the samples in turn. The labels of one
sample are not independent, but the copies are, and intervals are made from how they differ.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import lru_cache, reduce

import numpy as np

from cmdl.counting import faults
from cmdl.counting.codes import Column, Row
from cmdl.counting.ops import Array
from cmdl.tables.arrays import Shape, Values
from cmdl.tables.groups import Groups
from cmdl.tables.result import Note, Result
from cmdl.tables.spec import Spec
from cmdl.tables.table import Table, unravel

NOTES = tuple(Note)  # the order of the flat table "notes"
SQUARES = "_squares"  # ends the name of a table of squared weights

LARGEST_DENSE_TABLE = 2100**2  # 35 MB
_MOST_COPIES = 32
_MOST_LABELS_IN_ALL_COPIES = 2**16


def copies(spec: Spec) -> int:
    """How many copies of the matrix are counted into. A table of inputs makes them needless."""
    if spec.task.is_square or spec.follows_inputs:
        return 1
    return min(affordable_copies(spec), _MOST_COPIES)


def affordable_copies(spec: Spec) -> int:
    """Each sample fills a cell of every label, so many labels allow for few copies."""
    return max(_MOST_LABELS_IN_ALL_COPIES // spec.decisions, 1)


def padded_answers(answers: int) -> Shape:
    """The last two axes of the flat matrix."""
    return answers + Row.SPARE, answers + Column.SPARE


def padded_shapes(spec: Spec) -> Mapping[str, Shape]:
    """The shape that each flat table is unrolled from."""
    spec = spec.for_batches
    shapes = spec.shapes
    return _padded_shapes(shapes["matrix"], shapes.get("ranks"), shapes.get("curves"), copies(spec))


@lru_cache
def _padded_shapes(
    matrix: Shape, ranks: Shape | None, curves: Shape | None, copy_count: int
) -> Mapping[str, Shape]:
    *labels, answers, _ = matrix
    padded = padded_answers(answers)
    shapes: dict[str, Shape] = {"matrix": padded, "notes": (len(NOTES),)}
    # In each of the other tables, the one spare entry is for samples that are left out.
    if labels:
        shapes["matrix"] = (copy_count, *labels, *padded)
        shapes["exact"] = (copy_count, 3)
    if ranks is not None:
        shapes["ranks"] = (ranks[0] + 1, ranks[1])
    if curves is not None:
        shapes["curves"] = (*curves[:-1], curves[-1] + 1)
    return shapes


def flat_sizes(spec: Spec, weighted: bool = False) -> dict[str, int]:
    """The length of each table that `rules.locate` can add to."""
    sizes = {name: math.prod(shape) for name, shape in padded_shapes(spec).items()}
    if weighted:
        sizes |= {name + SQUARES: size for name, size in sizes.items() if name != "notes"}
    return sizes


def flat_size(spec: Spec, name: str) -> int:
    return math.prod(padded_shapes(spec)[name.removesuffix(SQUARES)])


def may_be_dense(spec: Spec, name: str) -> bool:
    """Whether a table may be held in full. Curves fill most of theirs in any case."""
    return name.startswith("curves") or flat_size(spec, name) <= LARGEST_DENSE_TABLE


def batch_matrix(spec: Spec, flat_matrix: Array) -> Array:
    """The answered cells of one copy of the flat matrix, in NumPy or in torch."""
    spec = spec.for_batches
    table = flat_matrix.reshape(*spec.shapes["matrix"][:-2], *padded_answers(spec.answers))
    return table[..., : spec.answers, : spec.answers]


def to_result(spec: Spec, flat: Mapping[str, Table | Values], notes: Iterable[Note] = ()) -> Result:
    """The result that flat tables stand for. What lies in spare cells becomes its faults.

    Integer tables are counts, and floating-point ones are sums of weights. Tags are counted as
    plain classes here: it takes their order, which only a `Tally` has, to make entities.
    """
    spec = spec.for_batches
    sparse = {name: _sparse(table) for name, table in flat.items()}
    found_notes = set(notes)
    if "notes" in sparse:
        found_notes.update(NOTES[position] for position in sparse["notes"].coordinates[0].tolist())

    tables = {}
    found_faults: frozenset[str] = frozenset()
    for name in spec.shapes:
        cells = sparse.get(name, _NO_CELLS)
        padded = _unrolled(spec, name, _with_squares(cells, sparse.get(name + SQUARES)))
        tables[name] = _without_spare_cells(padded, spec.shapes[name])
        if name == "matrix" and tables[name].cell_count < padded.cell_count:
            found_faults = faults.messages(spec, *padded.coordinates[-2:])

    groups = None
    if not spec.task.is_square:
        by_copy = {name: tables[name] for name in ("matrix", "exact")}
        tables |= {name: table.summed() for name, table in by_copy.items()}
        if copies(spec) > 1:
            groups = Groups({}, np.arange(copies(spec)), "input", by_copy)
    result = Result(spec, tables, groups=groups, notes=frozenset(found_notes), faults=found_faults)
    return without_dependent_copies(result)


def without_dependent_copies(result: Result) -> Result:
    """The pixels of one image go to every copy, which then say nothing of how images differ."""
    groups = result.groups
    are_copies = groups is not None and groups.unit == "input" and not groups.slices
    if are_copies and Note.GROUPED in result.notes:
        return replace(result, groups=None)
    return result


def by_owner(spec: Spec, name: str, owned: Table) -> Table:
    """From a table of owners by flat position, one with the result's axes after the owners'."""
    owners, positions = owned.coordinates
    padded_shape = padded_shapes(spec)[name]
    shape = (owned.shape[0], *padded_shape)
    coordinates = (owners, *unravel(positions, padded_shape))
    padded = Table(shape, coordinates, owned.values, owned.squares)
    table = _without_spare_cells(padded, spec.shapes[name])
    has_copies = len(padded_shape) > len(spec.shapes[name])
    return table.summed(axis=1) if has_copies else table


_NO_CELLS = Table.empty((0,))


def _sparse(table: Table | Values) -> Table:
    if isinstance(table, Table):
        return table
    return Table.from_dense(table.reshape(-1))


def _with_squares(cells: Table, squares: Table | None) -> Table:
    """The square of a tiny weight can round to zero, so `squares` may lack some of the cells."""
    if squares is None or not cells.is_weighted:
        return cells
    _, in_cells, in_squares = np.intersect1d(
        cells.coordinates[0], squares.coordinates[0], assume_unique=True, return_indices=True
    )
    aligned = np.zeros(cells.cell_count)
    aligned[in_cells] = squares.values[in_squares]
    return replace(cells, squares=aligned)


def _unrolled(spec: Spec, name: str, cells: Table) -> Table:
    shape = padded_shapes(spec)[name]
    return Table(shape, unravel(cells.coordinates[0], shape), cells.values, cells.squares)


def _without_spare_cells(padded: Table, shape: Shape) -> Table:
    """Cut the last axes down to `shape`."""
    leading = padded.shape[: -len(shape)]
    axes = zip(padded.coordinates[len(leading) :], shape, strict=True)
    inside = reduce(np.logical_and, [axis < length for axis, length in axes])
    cells = padded if np.count_nonzero(inside) == len(inside) else padded.where(inside)
    return Table((*leading, *shape), cells.coordinates, cells.values, cells.squares)
