"""How a task's decisions are arranged: one for each sample, or a row with one for each label."""

import math
from abc import ABC, abstractmethod

from cmdl.counting import flat
from cmdl.counting.ops import Array, Ops
from cmdl.tables.spec import Spec
from cmdl.tables.tasks import MULTILABEL, SINGLE_LABEL, Task


class Decisions(ABC):
    """The part of the counting rules that differs between tasks."""

    @abstractmethod
    def from_batch(self, ops: Ops, spec: Spec, side: Array, class_axis: int | None) -> Array:
        """The truth or the predictions, as the rules take them."""

    @abstractmethod
    def in_place(self, ops: Ops, values: Array) -> Array:
        """A side with one value for each decision, in the shape that its codes will have."""

    @abstractmethod
    def from_flat(self, ops: Ops, spec: Spec, codes: Array) -> Array:
        """Flattened codes, back in their shape."""

    @abstractmethod
    def first_of_each_sample(self, codes: Array) -> Array: ...

    @abstractmethod
    def cells(
        self, ops: Ops, spec: Spec, rows: Array, columns: Array, first: Array
    ) -> dict[str, Array]:
        """Flat positions in the tables that the task always has."""


class OnePerSample(Decisions):
    def from_batch(self, ops: Ops, spec: Spec, side: Array, class_axis: int | None) -> Array:
        return side

    def in_place(self, ops: Ops, values: Array) -> Array:
        return ops.flat(values)

    def from_flat(self, ops: Ops, spec: Spec, codes: Array) -> Array:
        return codes

    def first_of_each_sample(self, codes: Array) -> Array:
        return codes

    def cells(
        self, ops: Ops, spec: Spec, rows: Array, columns: Array, first: Array
    ) -> dict[str, Array]:
        return {"matrix": ops.cell(rows, columns, flat.padded_answers(spec.answers))}


class OnePerLabel(Decisions):
    def from_batch(self, ops: Ops, spec: Spec, side: Array, class_axis: int | None) -> Array:
        assert class_axis is not None
        return ops.rows(side, class_axis, spec.size)

    def in_place(self, ops: Ops, values: Array) -> Array:
        return values

    def from_flat(self, ops: Ops, spec: Spec, codes: Array) -> Array:
        return ops.rows(codes[:, None], 1, spec.size)

    def first_of_each_sample(self, codes: Array) -> Array:
        return codes[:, 0]

    def cells(
        self, ops: Ops, spec: Spec, rows: Array, columns: Array, first: Array
    ) -> dict[str, Array]:
        """Each label has its own part of the matrix, in the sample's copy of it."""
        shapes = flat.padded_shapes(spec)
        copies, _, *one_label = shapes["matrix"]
        label_size = math.prod(one_label)
        cells = ops.cell(rows, columns, shapes["matrix"])
        cells = ops.take_turns(cells, first, copies, label_size)
        exact = _exact_matches(ops, rows, columns)
        if copies > 1:
            exact = ops.take_turns(exact[:, None], first, copies, shapes["exact"][1])
        return {"matrix": ops.flat(cells), "exact": ops.flat(exact)}


def _exact_matches(ops: Ops, rows: Array, columns: Array) -> Array:
    """1 where every label that counts is right, 0 where one is not, 2 where none counts."""
    is_counted = rows < 2
    mistakes = ops.count(is_counted & (rows != columns))
    return ops.mark(ops.integer(mistakes == 0), ops.count(is_counted) == 0, 2)


# Entities have no entry: their tokens are counted as single labels first.
DECISIONS: dict[Task, Decisions] = {SINGLE_LABEL: OnePerSample(), MULTILABEL: OnePerLabel()}
