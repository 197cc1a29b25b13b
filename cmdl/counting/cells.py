"""The rules that place each sample in the flat tables, once its answer is known."""

from typing import NamedTuple, TypeAlias

from cmdl.counting import flat
from cmdl.counting.decisions import DECISIONS
from cmdl.counting.ops import Array, Ops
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
    positions = DECISIONS[spec.task].cells(ops, spec, answers.rows, answers.columns, first)
    if answers.rank is not None:
        positions["ranks"] = _rank_cells(ops, spec, answers)
    if answers.bins is not None:
        positions["curves"] = ops.flat(_curve_cells(ops, spec, answers))

    if answers.weight is None:
        return {name: (cells, None) for name, cells in positions.items()}
    additions: Additions = {}
    for name, cells in positions.items():
        weight = ops.spread(answers.weight, cells)
        additions[name] = cells, weight
        additions[name + flat.SQUARES] = cells, weight * weight
    return additions


def _rank_cells(ops: Ops, spec: Spec, answers: Answers) -> Array:
    rows = ops.mark(answers.rows, answers.rows >= spec.size, spec.size)
    return ops.cell(rows, answers.rank, flat.padded_shapes(spec)["ranks"])


def _curve_cells(ops: Ops, spec: Spec, answers: Answers) -> Array:
    rows, bins = answers.rows, answers.bins
    shape = flat.padded_shapes(spec)["curves"]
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
