"""Accumulating on the host."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cmdl import limits
from cmdl.counting.cells import EMPTY, Cells
from cmdl.counting.counts import (
    NOTHING,
    Columns,
    Counts,
    check_ids,
    compact_columns,
    join_columns,
    merge,
)
from cmdl.counting.inputs import id_array
from cmdl.counting.layout import Batch, Layout
from cmdl.counting.rules import Located
from cmdl.counting.spec import Spec
from cmdl.errors import CmdlError

_LARGEST_DENSE_TABLE = 2100**2  # 35 MB
_PIECE_SAMPLES = 2**15
_PIECE_SCORES = 2**20


def may_be_dense(spec: Spec, table: str) -> bool:
    """Whether a table may be held in full. Curves fill most of theirs in any case."""
    return table == "curves" or math.prod(spec.shapes[table]) <= _LARGEST_DENSE_TABLE


def pieces(spec: Spec, layout: Layout, batch: Batch) -> Iterator[Batch]:
    """The batch in slices whose working arrays stay in the cache."""
    inputs, values = batch.pred.shape[0], math.prod(batch.pred.shape)
    in_rows = layout.pred == "scores" and not spec.curves
    most = min(_PIECE_SAMPLES * spec.size, _PIECE_SCORES) if in_rows else _PIECE_SAMPLES
    if values <= most or layout.axis == 0:
        yield batch
        return
    step = max(inputs * most // values, 1)
    for start in range(0, inputs, step):
        yield Batch(*(None if part is None else part[start : start + step] for part in batch))


class _Table:
    """One table's running sums: a list of positions at first, and dense once that pays."""

    def __init__(self, size: int, weighted: bool, dense_allowed: bool) -> None:
        self._size, self._dense_allowed = size, dense_allowed
        self._dtype = np.float64 if weighted else np.int64
        self._dense: NDArray[Any] | None = None
        self._cells = EMPTY
        self._waiting: list[tuple[NDArray[Any], NDArray[Any] | None]] = []
        self._waiting_count = 0

    def add(self, positions: NDArray[Any], weights: NDArray[Any] | None) -> None:
        if self._dense is None:
            # A list entry costs about as much memory as 32 positions do.
            self._waiting_count += len(positions) + 32
            if not (self._dense_allowed and self._waiting_count > self._size // 16):
                self._waiting.append((positions, None if weights is None else weights.copy()))
                if self._waiting_count > max(2**16, len(self._cells.keys)):
                    self._fold()
                return
            self._dense = np.zeros(self._size, self._dtype)
        np.add.at(self._dense, positions, 1 if weights is None else weights)

    def _fold(self) -> None:
        if self._waiting:
            positions, weights = zip(*self._waiting, strict=True)
            joined = None if weights[0] is None else np.concatenate(weights, dtype=np.float64)
            self._cells = Cells.total(
                [self._cells, Cells.gather(np.concatenate(positions), joined)]
            )
            self._waiting, self._waiting_count = [], 0

    def read(self) -> Cells:
        self._fold()
        if self._dense is None:
            return self._cells
        self._dense[self._cells.keys] += self._cells.values
        self._cells = EMPTY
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

    def add(self, located: Located) -> None:
        if located.kept is not None:
            self.keep(located.kept)
        for name, positions, weights in located.additions:
            key = name, weights is not None
            if key not in self._tables:
                size = math.prod(self.spec.shapes[name])
                self._tables[key] = _Table(size, key[1], may_be_dense(self.spec, name))
            self._tables[key].add(positions, weights)

    def admit(self, layout: Layout, shape: tuple[int, ...], ids: Any) -> None:
        """Take a batch's ids, or refuse to keep its predictions before any of it is counted."""
        if not self.spec.keep_predictions:
            raise CmdlError("ids are stored beside the predictions: pass keep_predictions=True.")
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

    def keep(self, columns: Columns) -> None:
        self._kept.append(compact_columns(columns))

    def absorb(self, counts: Counts) -> None:
        self._absorbed.append(counts)

    def read(self) -> Counts:
        """The totals so far. The working tables are freed, and come back with the next batch."""
        if self._tables or self._kept or self._absorbed:
            kept = join_columns(self._kept)
            if self._ids:  # the samples of one input share its id
                kept["id"] = np.concatenate([np.repeat(id_array(i), n) for i, n in self._ids])
            parts = [Counts({name: table.read()}, {}) for (name, _), table in self._tables.items()]
            self._settled = merge([self._settled, *self._absorbed, *parts, Counts({}, kept)])
            self._tables, self._kept, self._ids, self._absorbed = {}, [], [], []
        return self._settled
