"""The rules that place each sample in the flat tables, once its answer is known."""

import math
from typing import NamedTuple, TypeAlias

from cmdl.counting import flat
from cmdl.counting.ops import Array, Ops
from cmdl.tables.arrays import Shape
from cmdl.tables.spec import Spec

# Flat positions, and how much to add at each: weights, whole counts, or None for 1.
Addition: TypeAlias = tuple[Array, Array | None]
Additions: TypeAlias = dict[str, Addition]  # by table


class Answers(NamedTuple):
    """All that the tables need to know of each sample. See `Samples` for the last three."""

    rows: Array
    columns: Array
    weight: Array | None = None
    rank: Array | None = None
    bins: Array | None = None


def additions_of(ops: Ops, spec: Spec, answers: Answers, first: Array = 0) -> Additions:
    """What the samples add to each table. `first` is the running number of the first of them."""
    shapes = flat.padded_shapes(spec)
    positions = {"matrix": ops.cell(answers.rows, answers.columns, shapes["matrix"])}
    if not spec.task.is_square:
        positions = _by_label(ops, spec, answers, positions["matrix"], first)
    if answers.rank is not None:
        positions["ranks"] = _rank_cells(ops, spec, answers, shapes["ranks"])
    if answers.bins is not None:
        positions["curves"] = ops.flat(_curve_cells(ops, spec, answers, shapes["curves"]))

    if answers.weight is None:
        return {name: (cells, None) for name, cells in positions.items()}
    additions: Additions = {}
    for name, cells in positions.items():
        weight = ops.spread(answers.weight, cells)
        additions[name] = cells, weight
        additions[name + flat.SQUARES] = cells, weight * weight
    return additions


def _by_label(
    ops: Ops, spec: Spec, answers: Answers, cells: Array, first: Array
) -> dict[str, Array]:
    """Move each cell to its label's part of the matrix, in its sample's copy."""
    shapes = flat.padded_shapes(spec)
    copies, labels, *one_label = shapes["matrix"]
    label_size = math.prod(one_label)
    cells = cells + ops.positions(labels, cells) * label_size
    exact = _exact_matches(ops, answers)
    if copies > 1:
        copy = (ops.row_numbers(exact) + first) % copies
        cells = cells + copy[:, None] * (labels * label_size)
        exact = exact + copy * shapes["exact"][1]
    return {"matrix": ops.flat(cells), "exact": exact}


def _exact_matches(ops: Ops, answers: Answers) -> Array:
    """1 where every label that counts is right, 0 where one is not, 2 where none counts."""
    is_counted = answers.rows < 2
    mistakes = ops.count(is_counted & (answers.rows != answers.columns))
    return ops.mark(ops.integer(mistakes == 0), ops.count(is_counted) == 0, 2)


def _rank_cells(ops: Ops, spec: Spec, answers: Answers, shape: Shape) -> Array:
    rows = ops.mark(answers.rows, answers.rows >= spec.size, spec.size)
    return ops.cell(rows, answers.rank, shape)


def _curve_cells(ops: Ops, spec: Spec, answers: Answers, shape: Shape) -> Array:
    rows, bins = answers.rows, answers.bins
    curves, _, width = shape
    left_out = rows >= spec.answers
    if spec.answers == 2:
        is_positive = rows == 1
    else:
        # One curve for each class against the rest, and a last one for the winning score.
        is_class = ops.positions(spec.size, rows) == rows[:, None]
        is_right = rows == answers.columns
        winning_bin = ops.pick(bins, ops.clip(answers.columns, 0, spec.size - 1))
        is_positive = ops.join(is_class, is_right[:, None])
        bins = ops.join(bins, winning_bin[:, None])
        left_out = left_out[:, None]

    bins = ops.mark(bins, left_out, width - 1)
    cells = ops.cell(ops.integer(is_positive), bins, shape)
    if spec.binary:
        return cells
    return cells + ops.positions(curves, rows) * (2 * width)
