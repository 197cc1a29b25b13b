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


def is_reordered(batch: object, truth: Tensor) -> bool:
    """Whether the truth is a part of the batch with its rows in another order."""
    parts = [part for part in tensors_of(batch) if part.numel() == truth.numel() and part.ndim]
    if any(part is truth for part in parts):
        return False
    values = truth.flatten()
    candidates = [part.flatten().to(values) for part in parts]
    if any(torch.equal(candidate, values) for candidate in candidates):
        return False
    in_order = values.sort().values
    return any(torch.equal(candidate.sort().values, in_order) for candidate in candidates)
