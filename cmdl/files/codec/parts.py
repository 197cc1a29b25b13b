"""Reading tables and kept samples, which both formats store alike."""

import math
from collections.abc import Mapping

import numpy as np

from cmdl.common import limits
from cmdl.files.codec.archive import Archive
from cmdl.files.codec.fields import require
from cmdl.tables import score_bins
from cmdl.tables.arrays import Shape, Values
from cmdl.tables.samples import COLUMN_TYPES, LEFT_OUT, UNANSWERED, Samples
from cmdl.tables.spec import Spec
from cmdl.tables.table import Table, Tables

# Past these totals, sums would overflow.
_LARGEST_COUNT = 2.0**60
_LARGEST_WEIGHT = 1e150

_CHECKED_AT_ONCE = 2**20  # cells


def read_table(archive: Archive, name: str, shape: Shape) -> Table:
    """The table of `<name>_at`, `<name>_count` and, with weights, `<name>_squares`."""
    cell_count = math.prod(archive.shape(f"{name}_count"))
    require(cell_count <= math.prod(shape), f"the {name} table has too many cells")
    stored = archive.array(f"{name}_at", "iu", (len(shape), cell_count))
    for start in range(0, cell_count, _CHECKED_AT_ONCE):  # before they take eight bytes each
        _check_cells(name, stored[:, start : start + _CHECKED_AT_ONCE + 1], shape)
    coordinates = tuple(stored.astype(np.int64))

    values = read_amounts(archive, f"{name}_count", cell_count)
    if f"{name}_squares" not in archive:
        return Table(shape, coordinates, values)
    squares = read_amounts(archive, f"{name}_squares", cell_count, _LARGEST_WEIGHT**2)
    return Table(shape, coordinates, values, squares.astype(np.float64, copy=False))


def read_tables(archive: Archive, prefix: str, shapes: Mapping[str, Shape]) -> Tables:
    tables = {name: read_table(archive, prefix + name, shape) for name, shape in shapes.items()}
    filled = [table for table in tables.values() if table.cell_count]
    lack_squares = {table.squared_weights is None for table in filled}
    require(len(lack_squares) <= 1, "only some tables have squared weights")
    return tables


def _check_cells(name: str, stored: Values, shape: Shape) -> None:
    coordinates = tuple(stored.astype(np.int64))
    for axis, length in zip(coordinates, shape, strict=True):
        require(((axis >= 0) & (axis < length)).all(), f"a cell lies outside the {name} table")
    positions = np.ravel_multi_index(coordinates, shape)
    require((np.diff(positions) > 0).all(), f"the cells of {name} are out of order")


def read_amounts(
    archive: Archive, name: str, length: int, largest: float = _LARGEST_WEIGHT
) -> Values:
    """Counts as int64, or weights as float64."""
    amounts = archive.array(name, "iuf", (length,))
    with np.errstate(over="ignore", invalid="ignore"):
        total = amounts.sum(dtype=np.float64)
    require((amounts >= 0).all(), f"{name} does not hold counts")
    if amounts.dtype.kind == "f":
        require(total <= largest, f"{name} is too large")
        return amounts.astype(np.float64, copy=False)
    require(total <= _LARGEST_COUNT, f"{name} is too large")
    return amounts.astype(np.int64, copy=False)


def read_samples(archive: Archive, spec: Spec, prefix: str = "sample_") -> Samples:
    if f"{prefix}truth" not in archive:
        return Samples.empty(spec)
    any_length = (None, *spec.task.sample_shape(spec.size))
    last = spec.answers - 1
    limits.check_kept(math.prod(archive.shape(f"{prefix}truth")))
    truth = archive.integers(f"{prefix}truth", any_length, LEFT_OUT, last)
    count = len(truth)
    columns = {
        "truth": truth,
        "predicted": archive.integers(f"{prefix}predicted", truth.shape, UNANSWERED, last),
        "confidence": archive.array(f"{prefix}confidence", "f", truth.shape),
    }
    if f"{prefix}weight" in archive:
        columns["weight"] = read_amounts(archive, f"{prefix}weight", count)
    if f"{prefix}rank" in archive:
        columns["rank"] = archive.integers(f"{prefix}rank", (count,), -1, max(spec.top_k))
    if f"{prefix}bins" in archive:
        shape = (count,) if spec.binary else (count, spec.size)
        columns["bins"] = archive.integers(
            f"{prefix}bins", shape, -1, score_bins.count(spec.size) + 1
        )
    with np.errstate(over="ignore"):
        typed = {name: np.asarray(each, COLUMN_TYPES[name]) for name, each in columns.items()}
    return Samples(**typed)
