"""The array operations that the counting rules are written against."""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager, nullcontext
from typing import Any, TypeAlias

from cmdl.tables.arrays import Values

Array: TypeAlias = Any  # of NumPy, torch, JAX or TensorFlow
Shape: TypeAlias = tuple[int | None, ...]


class Ops(ABC):
    """One framework's operations. The defaults suit any NumPy-like namespace `xp`.

    Only a backend whose arrays are already on the host may look at their values.
    """

    xp: Any

    @abstractmethod
    def integer(self, x: Array) -> Array:
        """`x` in the integer type that indexes a table."""

    @abstractmethod
    def real(self, x: Array) -> Array:
        """`x` as float32, or float64 if it is that already."""

    @abstractmethod
    def constant(self, values: Values, like: Array) -> Array:
        """A NumPy array with the type and the device of `like`."""

    @abstractmethod
    def pick(self, rows: Array, columns: Array) -> Array:
        """`rows[i, columns[i]]` for each i."""

    @abstractmethod
    def top(self, scores: Array, axis: int, classes: int) -> Array:
        """Each sample's first highest class, flat, or `classes` where it has a NaN."""

    def shape(self, x: Array) -> Shape:
        return tuple(x.shape)

    def dtype(self, x: Array) -> str:
        return x.dtype.name

    def weights(self, x: Array) -> Array:
        """`x` in a floating-point type that loses none of it."""
        return self.real(x)

    def quiet(self) -> AbstractContextManager[object]:
        """A block in which NaN and infinity raise no warning."""
        return nullcontext()

    def flat(self, x: Array) -> Array:
        return x.reshape(-1)

    def rows(self, x: Array, axis: int, width: int) -> Array:
        """`x` as one row per sample."""
        return self.xp.moveaxis(x, axis, -1).reshape(-1, width)

    def spread(self, x: Array, like: Array) -> Array:
        """Each entry of flat `x` repeated until there are as many as in flat `like`."""
        if len(x) == len(like):
            return x
        return self.xp.broadcast_to(x[:, None], (len(x), len(like) // max(len(x), 1))).reshape(-1)

    def positions(self, count: int, like: Array) -> Array:
        return self.xp.arange(count)

    def row_numbers(self, x: Array) -> Array:
        """0, 1, 2 and so on, one for each entry of the first axis."""
        return self.positions(len(x), x)

    def sum_at(self, positions: Array, amounts: Array | None, size: int) -> Array:
        """A flat table with the amounts, or 1, added at the positions. `sum_by_input` uses it."""
        return self.xp.bincount(positions, amounts, minlength=size)

    def is_nan(self, x: Array) -> Array:
        return self.xp.isnan(x)

    def join(self, left: Array, right: Array) -> Array:
        return self.xp.concatenate([left, right], -1)

    def where(self, mask: Array, yes: Array, no: Array) -> Array:
        return self.xp.where(mask, yes, no)

    def clip(self, x: Array, low: float, high: float) -> Array:
        return self.xp.clip(x, low, high)

    def exp(self, x: Array) -> Array:
        return self.xp.exp(x)

    def log(self, x: Array) -> Array:
        return self.xp.log(x)

    def ceil(self, x: Array) -> Array:
        return self.xp.ceil(x)

    def max(self, x: Array) -> Array:
        """Along the last axis, like `sum` and `count`."""
        return self.xp.amax(x, -1)

    def sum(self, x: Array) -> Array:
        return x.sum(-1)

    def count(self, mask: Array) -> Array:
        return self.sum(self.integer(mask))

    # The rest are compositions. A backend replaces one where it has a faster way.

    def mark(self, codes: Array, mask: Array | None, code: int) -> Array:
        """`codes`, with `code` wherever the mask holds. A mask of None holds nowhere."""
        return codes if mask is None else self.where(mask, code, codes)

    def is_known_within(self, x: Array, low: float, high: float) -> bool:
        """Whether all of `x` is known to lie in this range, so that a rule has nothing to do."""
        return False

    def outside(self, x: Array, low: float, high: float) -> Array | None:
        """Where `x` is below `low` or above `high`; None if that is known to be nowhere."""
        if self.is_known_within(x, low, high):
            return None
        return (x < low) | (x > high)

    def bound(self, labels: Array, classes: int, code: int) -> Array:
        """Integer `labels`, with `code` for each that is not a class."""
        return self.mark(labels, self.outside(labels, 0, classes - 1), code)

    def count_before(self, mask: Array, ends: Array) -> Array:
        """How many entries hold in `mask[i, : ends[i]]`, for each i."""
        return self.count(mask & (self.positions(mask.shape[1], ends) < ends[:, None]))

    def cell(self, row: Array, column: Array, shape: tuple[int, ...]) -> Array:
        """Flat positions in the last two axes of a table."""
        return row * shape[-1] + column

    def take_turns(self, cells: Array, first: Array, copies: int, size: int) -> Array:
        """Give each column of `cells` a table of this size, and the rows its copies in turn.

        Row i goes to copy `(first + i) % copies`.
        """
        width = cells.shape[1]
        cells = cells + self.positions(width, cells) * size
        if copies == 1:
            return cells
        copy = (self.row_numbers(cells) + first) % copies
        return cells + copy[:, None] * (width * size)
