"""Large batches of labels, as their distinct pairs and how often each occurs.

The rules then run on a few pairs, and not on millions of pixels.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from cmdl.counting import fast, flat
from cmdl.counting.layout import Batch, Layout
from cmdl.counting.pair_adding import add_pairs
from cmdl.tables.arrays import Indices, Values
from cmdl.tables.inputs import Inputs
from cmdl.tables.spec import Spec
from cmdl.tables.table import Table

PairAdder: TypeAlias = Callable[[Indices, Values, Values, int, int], int]

FEWEST_LABELS = 2**11
_FEWEST_IN_NUMPY = 2**14
_MOST_WAITING_CELLS = 2**20


class Pairs(NamedTuple):
    """Distinct pairs of labels. Where inputs are told apart, `lengths` has each one's number."""

    batch: Batch
    counts: Indices
    inputs: Inputs | None
    lengths: Indices | None


class PairCounter:
    """Tables of raw pairs, with one more row and column for labels that are no class."""

    def __init__(self, spec: Spec) -> None:
        self._shape = (spec.size + 1, spec.size + 1)
        # The last row may hold one ignored label. If there is none, 0 lets no label stand there.
        self._extra = next((label for label in spec.ignore if not 0 <= label < spec.size), 0)
        self._is_useful = spec.task.is_square and not (spec.needs_scores or spec.tags)
        self._is_useful &= flat.may_be_dense(spec, "matrix")
        self._tables: list[Indices] = []  # one in all, or one for each input
        self._inputs: list[Inputs] = []

    @property
    def is_empty(self) -> bool:
        return not self._tables

    @property
    def is_full(self) -> bool:
        return bool(self._inputs) and len(self._tables) * self._tables[0].size > _MOST_WAITING_CELLS

    def add(self, layout: Layout, batch: Batch, inputs: Inputs | None) -> bool:
        """Count the batch, or say that it needs the rules sample by sample."""
        if not (self._is_useful and _is_plain_labels(layout, batch)):
            return False
        count = 1 if inputs is None else len(inputs)
        truths = batch.truth.reshape(count, -1)
        preds = batch.pred.reshape(count, -1)
        if inputs is not None and truths.shape[1] < max(FEWEST_LABELS, self._shape[0] ** 2):
            return False
        adder = _adder_for(truths.size, self._shape[0] ** 2)
        if adder is None:
            return False

        is_running_table = inputs is None and not self.is_empty
        tables = self._tables if is_running_table else list(np.zeros((count, *self._shape), int))
        if self._add_each(adder, tables, truths, preds, 1):
            self._add_each(adder, tables, truths, preds, -1)
            self._is_useful = False  # where there is one stray label, more will come
            return False
        if not is_running_table:
            self._tables += tables
        if inputs is not None:
            self._inputs.append(inputs)
        return True

    def _add_each(
        self, adder: PairAdder, tables: list[Indices], truths: Values, preds: Values, step: int
    ) -> int:
        parts = zip(tables, truths, preds, strict=True)
        return sum(adder(table, truth, pred, self._extra, step) for table, truth, pred in parts)

    def take(self) -> Pairs:
        tables, inputs = self._tables, self._inputs
        self._tables, self._inputs = [], []
        cells = Table.from_dense(np.stack(tables) if inputs else tables[0][None])
        owners, truth, pred = cells.coordinates
        truth = np.where(truth == self._shape[0] - 1, self._extra, truth)
        if not inputs:
            return Pairs(Batch(truth, pred), cells.values, None, None)
        lengths = np.bincount(owners, minlength=len(tables))
        return Pairs(Batch(truth, pred), cells.values, Inputs.join(inputs), lengths)


def _is_plain_labels(layout: Layout, batch: Batch) -> bool:
    are_labels = layout.truth == "labels" and layout.pred in ("labels", "codes")
    has_no_extras = batch.weight is None and batch.mask is None and layout.one_hot_axis is None
    if not (are_labels and has_no_extras):
        return False
    return all(side.dtype.kind in "iub" and side.dtype.isnative for side in batch[:2])


def _adder_for(label_count: int, table_size: int) -> PairAdder | None:
    loops = fast.loops_for(label_count)
    if loops is not None:
        return loops.add_pairs
    return add_pairs if label_count >= max(_FEWEST_IN_NUMPY, table_size // 16) else None
