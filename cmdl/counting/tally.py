"""Accumulating on the host."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cmdl.common import limits
from cmdl.counting.cells import EMPTY, Cells, joined
from cmdl.counting.counts import (
    NOTHING,
    Columns,
    Counts,
    check_ids,
    compact_columns,
    join_columns,
    merge,
)
from cmdl.counting.intake.containers import id_array
from cmdl.counting.layout import Batch, Layout
from cmdl.counting.rules import Additions
from cmdl.tables.spec import Spec
from cmdl.common.errors import CmdlError

_LARGEST_DENSE_TABLE = 2100**2  # 35 MB
_FEWEST_ADDED, _FEWEST_SORTED = 2**12, 2**16
_PIECE_SAMPLES = 2**16
_PIECE_SCORES = 2**20


def may_be_dense(spec: Spec, table: str) -> bool:
    """Whether a table may be held in full. Curves fill most of theirs in any case."""
    return table == "curves" or math.prod(spec.shapes[table]) <= _LARGEST_DENSE_TABLE


def pieces(spec: Spec, layout: Layout, batch: Batch) -> list[Batch]:
    """The batch in slices whose working arrays stay in the cache."""
    values = math.prod(batch.pred.shape)
    if values <= _PIECE_SAMPLES or layout.axis == 0:
        return [batch]
    inputs = batch.pred.shape[0]
    in_rows = layout.pred == "scores" and not spec.curves
    most = min(_PIECE_SAMPLES * spec.size, _PIECE_SCORES) if in_rows else _PIECE_SAMPLES
    if values <= most:
        return [batch]
    step = max(inputs * most // values, 1)
    return [
        Batch(*(None if part is None else part[start : start + step] for part in batch))
        for start in range(0, inputs, step)
    ]


class _Table:
    """One table's running sums. Positions wait in a list until adding them is worth a call.

    The sums are cells at first, and a dense table once that pays.
    """

    def __init__(self, size: int, weighted: bool, dense_allowed: bool) -> None:
        self._size = size
        self._dense_from = size // 16 if dense_allowed else math.inf
        self._patience = max(size // 16, _FEWEST_ADDED) if dense_allowed else _FEWEST_SORTED
        self._dtype = np.float64 if weighted else np.int64
        self._dense: NDArray[Any] | None = None
        self._pairs: NDArray[np.int64] | None = None
        self._cells = EMPTY
        self._positions: list[NDArray[Any]] = []
        self._weights: list[NDArray[Any]] = []
        self._waiting = 0

    def add(self, positions: NDArray[Any], weights: NDArray[Any] | None) -> None:
        self._positions.append(positions)
        if weights is not None:
            self._weights.append(weights.astype(np.float64))  # a copy: they may be the caller's
        self._waiting += len(positions) + 32  # a list entry takes the memory of 32 positions
        if self._waiting > self._patience:
            self._fold()

    def _fold(self) -> None:
        positions = joined(self._positions)
        weights = joined(self._weights) if self._weights else None
        if self._dense is None and self._waiting > self._dense_from:
            self._dense, self._patience = np.zeros(self._size, self._dtype), _FEWEST_ADDED
        self._positions, self._weights, self._waiting = [], [], 0
        if self._dense is None:
            self._cells = Cells.total([self._cells, Cells.gather(positions, weights)])
            self._patience = max(self._patience, len(self._cells.keys))
            return
        if weights is None and positions.itemsize == 1:
            positions = self._add_in_pairs(positions)
        np.add.at(self._dense, positions, 1 if weights is None else weights)

    def _add_in_pairs(self, positions: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """Two bytes make one position in a table of pairs. Returns the odd one out."""
        if self._pairs is None:
            self._pairs = np.zeros(256 * self._size, np.int64)
        even = len(positions) & ~1
        np.add.at(self._pairs, positions[:even].view(np.uint16).astype(np.intp), 1)
        return positions[even:]

    def finish(self) -> Cells:
        if self._waiting:
            self._fold()
        if self._dense is None:
            return self._cells
        if self._pairs is not None:
            pairs = self._pairs.reshape(-1, 256)[:, : self._size]
            self._dense += pairs.sum(0) + pairs.sum(1)
        return Cells.from_dense(self._dense)


class Tally:
    """Adds located batches up. Integer counts and weighted sums are held apart until read."""

    def __init__(self, spec: Spec, start: Counts = NOTHING) -> None:
        self.spec = spec
        self._settled = start
        self._tables: dict[tuple[str, bool], _Table] = {}
        self._kept: list[Columns] = []
        self._ids: list[tuple[Any, int]] = []
        self._absorbed: list[Counts] = []
        self._kept_count = start.kept["truth"].size if start.kept else 0
        self._has_ids = {"id" in start.kept} if start.kept else set()

    def add(self, additions: Additions, kept: Columns | None = None) -> None:
        if kept is not None:
            self._kept.append(compact_columns(kept))
        for name, (positions, weights) in additions.items():
            key = name, weights is not None
            table = self._tables.get(key)
            if table is None:
                size = math.prod(self.spec.shapes[name])
                table = self._tables[key] = _Table(size, key[1], may_be_dense(self.spec, name))
            table.add(positions, weights)

    def admit(self, layout: Layout, shape: tuple[int, ...], ids: Any) -> None:
        """Take a batch's ids, or refuse to keep its predictions before any of it is counted."""
        self.spec.check_ids_are_kept()
        in_rows = layout.pred == "scores" or self.spec.multilabel
        samples = math.prod(shape) // (self.spec.size if in_rows else 1)
        total = self._kept_count + samples * (self.spec.size if self.spec.multilabel else 1)
        limits.check_kept(total)
        check_ids(self._has_ids | {ids is not None})
        if ids is not None:
            inputs = samples if layout.axis == 0 else shape[0]
            if len(ids) != inputs:
                raise CmdlError(f"There are {len(ids):,} ids for {inputs:,} inputs. Give one each.")
            self._ids.append((ids, samples // max(inputs, 1)))
        self._kept_count, self._has_ids = total, {ids is not None}

    def absorb(self, counts: Counts) -> None:
        self._absorbed.append(counts)

    def read(self) -> Counts:
        """The totals so far. The working tables are freed, and come back with the next batch."""
        if self._tables or self._kept or self._absorbed:
            kept = join_columns(self._kept)
            if self._ids:  # the samples of one input share its id
                kept["id"] = np.concatenate([np.repeat(id_array(i), n) for i, n in self._ids])
            parts = [
                Counts({name: table.finish()}, {}) for (name, _), table in self._tables.items()
            ]
            self._settled = merge([self._settled, *self._absorbed, *parts, Counts({}, kept)])
            self._tables, self._kept, self._ids, self._absorbed = {}, [], [], []
        return self._settled
