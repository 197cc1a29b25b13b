"""A table held as its non-zero cells, so that memory follows the cells that occur."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from types import EllipsisType
from typing import TypeAlias

import numpy as np

from cmdl.tables.arrays import Indices, Mask, Shape, Values, is_worth_a_dense_table, sum_by


@dataclass(frozen=True, eq=False)
class Table:
    """Never changed once made, so matrices, runs and reports can share one.

    Attributes:
        shape: The size of the full table.
        coordinates: One array for each axis. The cells are in ascending order.
        values: int64 counts or float64 sums of weights, one for each cell. A stack of tables
            with the same cells, such as resamples, has one more axis in front.
        squares: Each cell's sum of squared weights, where there are weights and it is known.
    """

    shape: Shape
    coordinates: tuple[Indices, ...]
    values: Values
    squares: Values | None = None

    @staticmethod
    def empty(shape: Shape) -> "Table":
        nothing = np.zeros(0, np.int64)
        return Table(shape, (nothing,) * len(shape), nothing)

    @staticmethod
    def from_dense(table: Values) -> "Table":
        flat = table.reshape(-1)
        positions = (flat != 0).nonzero()[0]
        return Table(table.shape, unravel(positions, table.shape), _widened(flat[positions]))

    @staticmethod
    def gather(
        shape: Shape,
        coordinates: Sequence[Values],
        values: Values | None = None,
        squares: Values | None = None,
    ) -> "Table":
        """Sum the entries that share a cell. Without values, each entry counts once."""
        positions = _ravel(coordinates, shape)
        size = math.prod(shape)
        if is_worth_a_dense_table(size, len(positions)):
            occupied, slots = np.arange(size), positions
        elif values is None:
            occupied, counts = np.unique(positions, return_counts=True)
            return Table(shape, unravel(occupied, shape), _widened(counts))
        else:
            occupied, slots = np.unique(positions, return_inverse=True)

        if values is None:
            sums = np.bincount(slots, minlength=size)
        else:
            sums = sum_by(slots, _widened(values), len(occupied))
        filled = (sums != 0).nonzero()[0]
        if squares is not None:
            squares = sum_by(slots, _widened(squares), len(occupied))[filled]
        return Table(shape, unravel(occupied[filled], shape), sums[filled], squares)

    @staticmethod
    def total(parts: Sequence["Table"]) -> "Table":
        """The sum of one or more tables of one shape."""
        filled = [part for part in parts if part.cell_count] or [parts[0]]
        if len(filled) == 1:
            return filled[0]
        cells = _end_to_end(filled[0].shape, filled)
        return Table.gather(cells.shape, cells.coordinates, cells.values, cells.squares)

    @staticmethod
    def concatenate(parts: Sequence["Table"]) -> "Table":
        """The tables one after another, along their first axis."""
        if len(parts) == 1:
            return parts[0]
        moved = []
        length = 0
        for part in parts:
            first, *rest = part.coordinates
            moved.append(Table(part.shape, (first + length, *rest), part.values, part.squares))
            length += part.shape[0]
        return _end_to_end((length, *parts[0].shape[1:]), moved)

    @property
    def cell_count(self) -> int:
        return len(self.coordinates[0])

    @property
    def is_weighted(self) -> bool:
        return self.values.dtype.kind == "f"

    @property
    def squared_weights(self) -> Values | None:
        """`squares`, also for plain counts, in which every weight is 1."""
        if self.is_weighted:
            return self.squares
        return self.values

    def dense(self) -> Values:
        stack = self.values.shape[:-1]
        table = np.zeros((*stack, *self.shape), self.values.dtype)
        cells: tuple[EllipsisType | Indices, ...] = (..., *self.coordinates)
        table[cells] = self.values
        return table

    def where(self, chosen: Mask | Indices | slice) -> "Table":
        """Only some of the cells."""
        coordinates = tuple(axis[chosen] for axis in self.coordinates)
        squares = None if self.squares is None else self.squares[chosen]
        return Table(self.shape, coordinates, self.values[..., chosen], squares)

    def with_values(self, values: Values) -> "Table":
        """The same cells with other values, or with a stack of them."""
        return Table(self.shape, self.coordinates, values)

    def part(self, index: int) -> "Table":
        """`table[index]`: one entry of the first axis."""
        start, end = self.coordinates[0].searchsorted([index, index + 1])
        cells = self.where(slice(start, end))
        return Table(self.shape[1:], cells.coordinates[1:], cells.values, cells.squares)

    def summed(self, axis: int = 0) -> "Table":
        """The sum along one axis."""
        shape = self.shape[:axis] + self.shape[axis + 1 :]
        coordinates = self.coordinates[:axis] + self.coordinates[axis + 1 :]
        return Table.gather(shape, coordinates, self.values, self.squares)

    def moved(self, targets: Values, length: int, axis: int = 0) -> "Table":
        """Move entry i of an axis to `targets[i]` among `length`, or drop it if that is -1."""
        cells = self.where(targets[self.coordinates[axis]] >= 0)
        shape = list(self.shape)
        shape[axis] = length
        coordinates = list(cells.coordinates)
        coordinates[axis] = targets[coordinates[axis]]
        return Table.gather(tuple(shape), coordinates, cells.values, cells.squares)


Tables: TypeAlias = Mapping[str, Table]


def unravel(positions: Values, shape: Shape) -> tuple[Indices, ...]:
    """Like `np.unravel_index`, in about half the time."""
    coordinates = []
    rest = positions.astype(np.int64, copy=False)
    for length in reversed(shape[1:]):
        quotient = rest // length
        coordinates.append(rest - quotient * length)
        rest = quotient
    return (rest, *reversed(coordinates))


def _ravel(coordinates: Sequence[Values], shape: Shape) -> Values:
    if len(shape) == 1:
        return coordinates[0]
    if not len(coordinates[0]):
        return np.zeros(0, np.int64)
    return np.ravel_multi_index(tuple(coordinates), shape)


def _end_to_end(shape: Shape, parts: Sequence[Table]) -> Table:
    axes = zip(*(part.coordinates for part in parts), strict=True)
    coordinates = tuple(np.concatenate(axis) for axis in axes)
    values = np.concatenate([part.values for part in parts])
    known = [part.squared_weights for part in parts if part.squared_weights is not None]
    if values.dtype.kind != "f" or len(known) < len(parts):
        return Table(shape, coordinates, values)
    return Table(shape, coordinates, values, np.concatenate(known, dtype=np.float64))


def _widened(values: Values) -> Values:
    if values.dtype.kind == "f":
        return values.astype(np.float64, copy=False)
    return values.astype(np.int64, copy=False)
