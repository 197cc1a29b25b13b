"""From a batch to what it adds to each flat table. Every backend counts through `locate`."""

from typing import NamedTuple

from cmdl.counting import flat
from cmdl.counting.answers import prediction_codes, truth_codes, weigh
from cmdl.counting.cells import Additions, Answers, additions_of
from cmdl.counting.decisions import DECISIONS
from cmdl.counting.layout import Batch, Layout
from cmdl.counting.notes import note_positions
from cmdl.counting.ops import Array, Ops
from cmdl.counting.scored_batch import ScoredBatch
from cmdl.tables.samples import LEFT_OUT, UNANSWERED
from cmdl.tables.spec import Spec


class Located(NamedTuple):
    """One batch, put through the rules.

    Attributes:
        additions: What to add where.
        kept: With `keep_predictions`, the columns of `Samples`.
        rows: Each sample's row of the padded matrix.
        columns: Its column.
    """

    additions: Additions
    kept: dict[str, Array] | None
    rows: Array
    columns: Array


def locate(ops: Ops, spec: Spec, layout: Layout, batch: Batch, first: Array = 0) -> Located:
    """Say what to add where, without reading the data.

    `first` is how many samples came before this batch, as an integer or a scalar on the device.
    """
    spec = spec.for_batches
    truth, pred, weight, mask = batch
    decisions = DECISIONS[spec.task]
    truth = decisions.from_batch(ops, spec, truth, layout.axis)
    pred = decisions.from_batch(ops, spec, pred, layout.axis)
    rows = truth_codes(ops, spec, layout, truth)
    columns = prediction_codes(ops, spec, layout, pred)
    if weight is not None or mask is not None:
        rows, weight = weigh(ops, spec, rows, weight, mask)

    answers = Answers(rows, columns, weight)
    kept = None
    if spec.needs_scores:
        scored = ScoredBatch(ops, spec, layout, rows, columns, pred)
        if spec.top_k:
            answers = answers._replace(rank=scored.rank())
        if spec.curves:
            answers = answers._replace(bins=scored.bins())
        if spec.keep_predictions:
            kept = _kept_columns(ops, spec, answers, scored.confidence())

    additions = additions_of(ops, spec, answers, first)
    notes = note_positions(ops, spec, layout, truth, pred, rows)
    if notes is not None:
        additions["notes"] = notes, None
    return Located(additions, kept, rows, columns)


def _kept_columns(ops: Ops, spec: Spec, answers: Answers, confidence: Array) -> dict[str, Array]:
    columns = {
        "truth": ops.mark(answers.rows, answers.rows >= spec.answers, LEFT_OUT),
        "predicted": ops.mark(answers.columns, answers.columns >= spec.answers, UNANSWERED),
        "confidence": confidence,
        "weight": answers.weight,
        "rank": answers.rank,
        "bins": answers.bins,
    }
    return {name: column for name, column in columns.items() if column is not None}


def sum_by_input(ops: Ops, spec: Spec, additions: Additions, input_count: int) -> Additions:
    """The same additions, with a whole table for each input wherever that is shorter.

    An image then leaves the device as a few hundred counts. Inputs must be of one size.
    """
    if spec.tags or not input_count:  # entities are found from the order of the tokens
        return additions
    shortened = dict(additions)
    for name, (positions, amounts) in additions.items():
        size = flat.flat_size(spec, name)
        length = size * input_count
        if name != "notes" and length < len(positions):
            table_starts = ops.positions(input_count, positions) * size
            by_input = ops.rows(positions[:, None], 1, len(positions) // input_count)
            in_own_table = by_input + table_starts[:, None]
            sums = ops.sum_at(ops.flat(in_own_table), amounts, length)
            shortened[name] = ops.positions(length, positions) % size, sums
    return shortened
