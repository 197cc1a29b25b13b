"""One flat table's running sums on the host."""

import math

import numpy as np

from cmdl.tables.arrays import Indices, Values, joined
from cmdl.tables.table import Table

_FEWEST_ADDED = 2**12  # positions for which a call to add them is worth its fixed cost
_FEWEST_SORTED = 2**16
_FEWEST_IN_TWOS = 2**18  # positions that repay a table for pairs of them
_LIST_ENTRY = 32  # takes the memory of this many positions


class RunningTable:
    """Additions wait in a list. The sums are sparse at first, and a dense table once that pays.

    The positions of a small table may come as bytes. Two neighbours are then counted as one
    16-bit position, which halves the additions, and `finish` splits them again.

    Either all of its additions have amounts, which are of one kind, or none has.
    """

    def __init__(self, size: int, may_be_dense: bool) -> None:
        self._size = size
        self._sparse = Table.empty((size,))
        self._dense: Values | None = None
        self._twos: Indices | None = None
        self._bytes_seen = 0
        self._dense_from = size // 16 if may_be_dense else math.inf
        self._positions: list[Values] = []
        self._amounts: list[Values] = []
        self._waiting = 0
        self._most_waiting = max(size // 16, _FEWEST_ADDED) if may_be_dense else _FEWEST_SORTED

    def add(self, positions: Values, amounts: Values | None) -> None:
        self._positions.append(positions)
        self._waiting += len(positions) + _LIST_ENTRY
        will_wait = self._waiting <= self._most_waiting
        if amounts is not None:
            widest = np.float64 if amounts.dtype.kind == "f" else np.int64
            self._amounts.append(amounts.astype(widest, copy=will_wait))  # they may be the caller's
        if not will_wait:
            self._add_waiting()

    def finish(self) -> Table:
        if self._waiting:
            self._add_waiting()
        if self._dense is None:
            return self._sparse
        if self._twos is None:
            return Table.from_dense(self._dense)
        twos = self._twos.reshape(self._size, 256)[:, : self._size]
        return Table.from_dense(self._dense + twos.sum(0) + twos.sum(1))

    def _add_waiting(self) -> None:
        positions = joined(self._positions)
        amounts = joined(self._amounts) if self._amounts else None
        if self._dense is None and self._waiting > self._dense_from:
            self._dense = np.zeros(self._size, np.int64 if amounts is None else amounts.dtype)
            self._most_waiting = _FEWEST_ADDED
        self._positions, self._amounts, self._waiting = [], [], 0

        if self._dense is not None:
            if amounts is None and positions.dtype == np.uint8:
                positions = self._add_most_in_twos(positions)
            np.add.at(self._dense, positions, 1 if amounts is None else amounts)
            return
        added = Table.gather((self._size,), [positions], amounts)
        self._sparse = Table.total([self._sparse, added])
        # Sorting again only when the cells have doubled keeps the total time near linear.
        self._most_waiting = max(self._most_waiting, self._sparse.cell_count)

    def _add_most_in_twos(self, positions: Values) -> Values:
        """Returns those that are still to be added."""
        self._bytes_seen += len(positions)
        if self._bytes_seen < _FEWEST_IN_TWOS:
            return positions
        if self._twos is None:
            self._twos = np.zeros(self._size * 256, np.int64)
        even = len(positions) // 2 * 2
        np.add.at(self._twos, positions[:even].view(np.uint16).astype(np.intp), 1)
        return positions[even:]
