"""Large batches of labels, as their distinct pairs and how often each occurs.

The rules then run on a few pairs, and not on millions of pixels.
"""

from collections.abc import Callable
from types import ModuleType
from typing import NamedTuple, TypeAlias

import numpy as np

from cmdl.counting import fast, flat, pair_adding
from cmdl.counting.layout import Batch, Layout
from cmdl.tables.arrays import Indices, Values, joined
from cmdl.tables.inputs import Inputs
from cmdl.tables.spec import Spec
from cmdl.tables.table import Table

# Takes a table, both sides, the extra label and the step. See `pair_adding.add_each`.
PairAdder: TypeAlias = Callable[[Indices, Values, Values, int, int], int]

FEWEST_LABELS = 2**11
_FEWEST_IN_NUMPY = 2**14
_MOST_WAITING_CELLS = 2**20


class Pairs(NamedTuple):
    """Distinct pairs of labels. Where inputs are told apart, `lengths` has each one's number."""

    batch: Batch
    counts: Indices
    inputs: Inputs | None = None
    lengths: Indices | None = None


class PairCounter:
    """Tables of raw pairs, with one more row and column for labels that are no class.

    The last row can stand for one ignored label. A batch with any other stray label is declined,
    as only the rules can say what that label means.
    """

    def __init__(self, spec: Spec) -> None:
        self._shape = (spec.size + 1, spec.size + 1)
        self._size = (spec.size + 1) ** 2
        # If no label is ignored, 0 lets none stand in the last row.
        self._extra = next((label for label in spec.ignore if not 0 <= label < spec.size), 0)
        needs_only_labels = spec.task.is_square and not (spec.needs_scores or spec.tags)
        self._is_useful = needs_only_labels and self._size <= flat.LARGEST_DENSE_TABLE
        self._total: Indices | None = None
        self._by_input: list[Indices] = []  # a stack of tables for each batch
        self._waiting_cells = 0
        self._loops: ModuleType | None = None
        self._inputs: list[Inputs] = []

    @property
    def is_full(self) -> bool:
        return self._waiting_cells > _MOST_WAITING_CELLS

    def suits(self, layout: Layout, batch: Batch) -> bool:
        """Whether a batch is nothing but integer labels, and nothing else is wanted of it."""
        truth, pred, weight, mask = batch
        are_labels = layout.truth == "labels" and layout.pred in ("labels", "codes")
        has_no_extras = weight is None and mask is None and layout.one_hot_axis is None
        if not (self._is_useful and are_labels and has_no_extras):
            return False
        return _is_native_integer(truth.dtype) and _is_native_integer(pred.dtype)

    def add_to_total(self, truth: Values, pred: Values) -> bool:
        """Count a batch that suits, or decline it."""
        truth, pred = truth.ravel(), pred.ravel()
        add = self._adder_for(truth, pred, otherwise=None)  # the rules are as quick as `add_each`
        if add is None:
            return False
        if self._total is None:
            self._total = np.zeros(self._shape, np.int64)
        has_strays = add(self._total, truth, pred, self._extra, 1)
        if has_strays:
            add(self._total, truth, pred, self._extra, -1)  # take the batch back out
            self._is_useful = False  # where there is one stray label, more will come
        return not has_strays

    def add_by_input(self, truth: Values, pred: Values, inputs: Inputs) -> bool:
        """Count each input of a batch that suits into a table of its own, or decline them all."""
        samples_each = truth.size // len(inputs)
        if samples_each < max(FEWEST_LABELS, self._size):
            return False
        truth, pred = truth.ravel(), pred.ravel()
        add = self._adder_for(truth, pred, otherwise=pair_adding.add_each)
        if add is None:
            return False
        tables = np.zeros((len(inputs), *self._shape), np.int64)
        for number in range(len(tables)):
            own = slice(number * samples_each, (number + 1) * samples_each)
            has_strays = add(tables[number], truth[own], pred[own], self._extra, 1)
            if has_strays:
                self._is_useful = False
                return False
        self._by_input.append(tables)
        self._waiting_cells += tables.size
        self._inputs.append(inputs)
        return True

    def _adder_for(
        self, truth: Values, pred: Values, otherwise: PairAdder | None
    ) -> PairAdder | None:
        """The quickest way. `otherwise` is for many scattered labels without the `fast` extra."""
        if self._loops is None:
            self._loops = fast.loops_for(len(truth))
        if self._loops is not None:
            return self._loops.add_pairs
        if len(truth) < max(_FEWEST_IN_NUMPY, self._size // 16):
            return None
        if pair_adding.has_long_runs(truth, pred):
            return pair_adding.add_runs
        return otherwise

    def take(self) -> Pairs | None:
        """All that has been counted since the last call, if anything."""
        if self._total is not None:
            cells, self._total = Table.from_dense(self._total), None
            return Pairs(self._labels(*cells.coordinates), cells.values)
        if not self._inputs:
            return None
        cells, inputs = Table.from_dense(joined(self._by_input)), Inputs.join(self._inputs)
        self._by_input, self._inputs, self._waiting_cells = [], [], 0
        owners, rows, columns = cells.coordinates
        lengths = np.bincount(owners, minlength=len(inputs))
        return Pairs(self._labels(rows, columns), cells.values, inputs, lengths)

    def _labels(self, rows: Indices, columns: Indices) -> Batch:
        is_last_row = rows == self._shape[0] - 1
        return Batch(np.where(is_last_row, self._extra, rows), columns)


def _is_native_integer(dtype: np.dtype) -> bool:
    return dtype.kind in "iub" and dtype.isnative
