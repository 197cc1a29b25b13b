"""One batch's own counts, which calling a torchmetrics metric returns."""

import math

import numpy as np
import torch
from torch import Tensor

from cmdl.counting.rules import Addition
from cmdl.tables.spec import Spec


def batch_counts(spec: Spec, additions: list[Addition]) -> Tensor:
    """From the batch's additions to the matrix: several on the host, or one on a device."""
    shape, (cells, amounts) = spec.shapes["matrix"], additions[0]
    if isinstance(cells, Tensor):
        amounts = torch.ones_like(cells) if amounts is None else amounts
        table = amounts.new_zeros(math.prod(shape)).index_add_(0, cells, amounts)
        return table.view(shape)[..., : spec.answers, : spec.answers]
    # NumPy gets its zeros from the system untouched, so a large table costs only its cells.
    array = np.zeros(shape, np.int64 if amounts is None else np.float64)
    for cells, amounts in additions:
        np.add.at(array.reshape(-1), cells, 1 if amounts is None else amounts)
    return torch.from_numpy(array[..., : spec.answers, : spec.answers])
