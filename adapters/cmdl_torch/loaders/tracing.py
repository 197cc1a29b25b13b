"""From the rows of a loader's batch to those of an update, which the step may have rearranged."""

import numpy as np
import torch
from torch import Tensor

from cmdl.tables.arrays import Mask
from cmdl_torch.loaders.collating import MarkedBatch
from cmdl_torch.loaders.columns import carry_over, column_of, is_rearranged, tensors_of


def trace_duplicates(
    loaded: MarkedBatch, truth: Tensor, pred: Tensor, ids: object, needs_proof: bool
) -> Mask | None:
    """Which rows of an update are the duplicates, or None if that cannot be told.

    Args:
        loaded: The loader's batch.
        truth: The update's truth.
        pred: The update's predictions.
        ids: The update's ids, if it has any.
        needs_proof: Whether the update may be of another batch, unless its content says otherwise.
    """
    size = len(loaded.is_duplicate)
    known = list(loaded.columns.values())
    if len(truth) != len(pred) or not len(truth) or len(truth) % size:
        return None
    if len(truth) > size:
        if column_of(truth.reshape(size, -1)) in known:  # the step has flattened its inputs
            return np.repeat(loaded.is_duplicate, len(truth) // size)
        return None

    given = [column_of(truth), column_of(pred)]
    if isinstance(ids, Tensor | np.ndarray | list | tuple):
        given.append(column_of(ids))
    has_time_first = truth.ndim > 1 and column_of(truth.transpose(0, 1)) in known
    if has_time_first and given[0] not in known:
        return None

    before, after = [], []
    for column in given:
        sources = [column] if column in known else [c for c in known if is_rearranged(c, column)]
        if sources:
            before.append(sources[0])
            after.append(column)
    if before != after:
        return carry_over(loaded.is_duplicate, before, after, exact=False)
    if needs_proof and not before:
        return None
    return loaded.is_duplicate


def is_part_of(batch: object, values: Tensor) -> bool:
    """Whether a tensor is one of the batch's, perhaps moved, cast or reshaped."""
    if any(part is values for part in tensors_of(batch)):
        return True
    return any(torch.equal(part, values.flatten()) for part in _parts_like(batch, values))


def is_reordered(batch: object, values: Tensor) -> bool:
    """Whether a tensor is a part of the batch with its rows in another order."""
    if is_part_of(batch, values):
        return False
    in_order = values.flatten().sort().values
    return any(torch.equal(part.sort().values, in_order) for part in _parts_like(batch, values))


def _parts_like(batch: object, values: Tensor) -> list[Tensor]:
    parts = [part for part in tensors_of(batch) if part.numel() == values.numel()]
    return [part.to_dense().flatten().to(values) for part in parts]
