"""From counted tokens to counted entities.

Two entities meet in a cell only if they cover the same tokens. Any other is paired with
"nothing", and the table "boundaries" says how many of those overlapped one of the other side's.
"""

from dataclasses import replace

import numpy as np

from cmdl.counting import flat
from cmdl.counting.spans import Spans, find_spans
from cmdl.tables.arrays import Indices, Mask, Values
from cmdl.tables.inputs import Inputs
from cmdl.tables.result import Result
from cmdl.tables.samples import UNANSWERED, Samples
from cmdl.tables.schemes import OUTSIDE
from cmdl.tables.spec import Spec
from cmdl.tables.table import Table, unravel
from cmdl.tables.tasks import PREDICTED_ENTITY, TRUE_ENTITY


def from_tokens(spec: Spec, cells: Values, weights: Values | None, inputs: Inputs) -> Result:
    """The entities of whole sequences, from each token's flat position in a matrix of tags.

    Tokens that are left out, such as padding and word pieces, do not part an entity. An entity
    has the weight of its first token.
    """
    tag_count = len(spec.tags)
    tokens, sequences, starts_sequence = _tagged_tokens(spec, cells, inputs)
    true_tags, predicted_tags = unravel(cells[tokens], flat.padded_shapes(spec)["matrix"])
    predicted_tags = np.minimum(predicted_tags, tag_count)
    true = find_spans(spec, true_tags, starts_sequence)
    predicted = find_spans(spec, predicted_tags, starts_sequence)

    found, finding = _same_tokens(true, predicted)
    is_missed = _all_but(found, len(true.first))
    is_spurious = _all_but(finding, len(predicted.first))
    nothing = spec.size - 1
    answers = np.full(len(true.first), nothing)
    answers[found] = predicted.types[finding]
    answers[_holds_any(true, predicted_tags == tag_count)] = spec.size

    # One entry for each true entity, and then one for each spurious prediction.
    first_tokens = np.concatenate([true.first, predicted.first[is_spurious]])
    rows = np.concatenate([true.types, np.full(is_spurious.sum(), nothing)])
    columns = np.concatenate([answers, predicted.types[is_spurious]])
    owners = sequences[first_tokens]
    amounts = None if weights is None else weights[tokens[first_tokens]]

    is_near_miss = np.concatenate(
        [is_missed & _overlaps(true, predicted), _overlaps(predicted, true)[is_spurious]]
    )
    sides = np.where(rows == nothing, PREDICTED_ENTITY, TRUE_ENTITY)
    own_types = np.where(rows == nothing, columns, rows)

    def by_input(name: str, coordinates: list[Values], chosen: Mask | slice) -> Table:
        shape = (len(inputs), *spec.shapes[name])
        axes = [axis[chosen] for axis in (owners, *coordinates)]
        if amounts is None:
            return Table.gather(shape, axes)
        return Table.gather(shape, axes, amounts[chosen], amounts[chosen] ** 2)

    input_counts = {
        "matrix": by_input("matrix", [rows, columns], slice(None)),
        "boundaries": by_input("boundaries", [sides, own_types], is_near_miss),
    }
    samples = None
    if spec.keep_predictions:
        samples = _as_samples(spec, rows, columns, amounts).take(np.argsort(first_tokens))
    entity_counts = np.bincount(owners, minlength=len(inputs)).astype(np.int32)
    tables = {name: table.summed() for name, table in input_counts.items()}
    return Result(spec, tables, replace(inputs, sizes=entity_counts), samples, input_counts)


def _tagged_tokens(spec: Spec, cells: Values, inputs: Inputs) -> tuple[Indices, Indices, Mask]:
    """The tokens that either side has tagged, their sequences, and which start a new stretch.

    Most tokens are outside on both sides. They part entities just as the end of a sequence does.
    """
    _, width = flat.padded_shapes(spec)["matrix"]
    outside_on_both = spec.tags.index(OUTSIDE) * (width + 1) if OUTSIDE in spec.tags else -1
    counted = np.flatnonzero(cells < len(spec.tags) * width)
    among_counted = np.flatnonzero((cells != outside_on_both)[counted])
    tokens = counted[among_counted]

    up_to_each_end = tokens.searchsorted(np.cumsum(inputs.sizes))
    sequences = np.repeat(np.arange(len(inputs)), np.diff(up_to_each_end, prepend=0))
    follows_gap = np.diff(among_counted, prepend=-2) > 1
    return tokens, sequences, follows_gap | (np.diff(sequences, prepend=-1) != 0)


def _same_tokens(true: Spans, predicted: Spans) -> tuple[Indices, Indices]:
    """The positions, on each side, of the entities that start and end together."""
    _, in_true, in_predicted = np.intersect1d(
        true.first, predicted.first, assume_unique=True, return_indices=True
    )
    ends_together = true.last[in_true] == predicted.last[in_predicted]
    return in_true[ends_together], in_predicted[ends_together]


def _all_but(positions: Indices, length: int) -> Mask:
    mask = np.ones(length, bool)
    mask[positions] = False
    return mask


def _overlaps(spans: Spans, others: Spans) -> Mask:
    started_by_its_end = others.first.searchsorted(spans.last, "right")
    ended_before_its_start = others.last.searchsorted(spans.first, "left")
    return started_by_its_end > ended_before_its_start


def _holds_any(spans: Spans, is_marked: Mask) -> Mask:
    marked = np.flatnonzero(is_marked)
    return _overlaps(spans, Spans(marked, marked, marked))


def _as_samples(spec: Spec, rows: Values, columns: Values, weights: Values | None) -> Samples:
    kept = {
        "truth": rows,
        "predicted": np.where(columns == spec.size, UNANSWERED, columns),
        "confidence": np.full(len(rows), np.nan),
    }
    if weights is not None:
        kept["weight"] = weights
    return Samples.copied_from(kept)
