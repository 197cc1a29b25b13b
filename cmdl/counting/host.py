"""Counting a batch of NumPy arrays, in pieces whose working arrays stay in the cache."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import tee

from cmdl.counting.cells import Additions
from cmdl.counting.joining import join_additions, join_kept
from cmdl.counting.layout import Batch, Layout, count_inputs
from cmdl.counting.numpy_ops import NUMPY
from cmdl.counting.pairs import FEWEST_LABELS
from cmdl.counting.rules import Located, locate, sum_by_input
from cmdl.counting.tally import Tally
from cmdl.tables.inputs import Inputs
from cmdl.tables.spec import Spec

_PIECE_SAMPLES = 2**16
_PIECE_SCORES = 2**20
_MOST_PIECES_AT_ONCE = 128

Observer = Callable[[Iterable[Located]], None]


def count_on_host(
    tally: Tally,
    layout: Layout,
    batch: Batch,
    inputs: Inputs | None = None,
    check: Observer | None = None,
    *,
    observe: Observer | None = None,
) -> None:
    """Add a batch to a tally.

    Args:
        tally: Where to add it.
        layout: What `read_layout` made of the batch.
        batch: NumPy arrays, of which nothing is kept.
        inputs: Needed if the spec follows inputs, or if they have ids, clusters or slices.
        check: Sees the located pieces before any is added, and may raise. It is not called for a
            batch that is already known to hold nothing but classes and ignored labels.
        observe: Sees the located pieces of every batch.
    """
    may_take_pairs = observe is None and batch.pred.size >= FEWEST_LABELS
    if may_take_pairs and tally.add_pairs(layout, batch, inputs):
        return
    spec = tally.spec
    parts = pieces(spec, layout, batch)
    most_at_once = 1 if check is None and inputs is None else _MOST_PIECES_AT_ONCE
    if len(parts) <= most_at_once or observe is not None or spec.tags:
        located = _locate_each(tally, layout, parts, check)
        if observe is not None:
            observe(located)
        _add(tally, layout, batch, located, inputs)
        return

    # Holding every piece's positions would take many times the batch's memory.
    if check is not None:
        check(locate(NUMPY, spec, layout, part) for part in parts)
    done = 0
    for part in parts:
        rows = slice(done, done + len(part.pred))
        own_inputs = None if inputs is None else inputs.take(rows)
        _add(tally, layout, part, _locate_each(tally, layout, [part]), own_inputs)
        done = rows.stop


def _locate_each(
    tally: Tally, layout: Layout, parts: Sequence[Batch], check: Observer | None = None
) -> list[Located]:
    located: Iterator[Located] = _one_by_one(tally, layout, parts)
    if check is not None:
        located, to_check = tee(located)  # so that each piece is checked while it is in the cache
        check(to_check)
    return list(located)


def _one_by_one(tally: Tally, layout: Layout, parts: Sequence[Batch]) -> Iterator[Located]:
    first = tally.next_sample
    for part in parts:
        piece = locate(NUMPY, tally.spec, layout, part, first)
        first += len(piece.rows)
        yield piece


def _add(
    tally: Tally, layout: Layout, batch: Batch, located: Sequence[Located], inputs: Inputs | None
) -> None:
    for each in located:
        tally.next_sample += len(each.rows)
        if inputs is None:
            tally.add(each.additions)
    if inputs is not None:
        additions = [_shortened(tally.spec, layout, batch, each) for each in located]
        kept = [each.kept for each in located]
        tally.add_inputs(join_additions(additions), join_kept(kept), inputs)


def pieces(spec: Spec, layout: Layout, batch: Batch) -> list[Batch]:
    """The batch, cut along its first axis."""
    values = math.prod(batch.pred.shape)
    if values <= _PIECE_SAMPLES or layout.axis == 0:
        return [batch]
    most_values = _PIECE_SAMPLES
    if layout.pred == "scores" and not spec.curves:  # a row of scores soon becomes one code
        most_values = min(_PIECE_SAMPLES * spec.for_batches.size, _PIECE_SCORES)
    if values <= most_values:
        return [batch]
    length = batch.pred.shape[0]
    step = max(length * most_values // values, 1)
    return [_rows_of(batch, slice(start, start + step)) for start in range(0, length, step)]


def _rows_of(batch: Batch, rows: slice) -> Batch:
    return Batch(*(None if part is None else part[rows] for part in batch))


def _shortened(spec: Spec, layout: Layout, batch: Batch, piece: Located) -> Additions:
    if not layout.grouped:
        return piece.additions
    _, samples_each = count_inputs(spec, layout, batch.pred.shape)
    return sum_by_input(NUMPY, spec, piece.additions, len(piece.rows) // samples_each)
