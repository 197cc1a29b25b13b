"""One batch's own counts, which calling a torchmetrics metric returns."""

import math

import numpy as np
import torch
from torch import Tensor

from cmdl.counting.layout import Batch
from cmdl.counting.rules import locate
from cmdl_torch.ops import HOST, TORCH
from cmdl_torch.tally import TorchTally, host_view, on_device_of_pred


def batch_counts(tally: TorchTally, truth: Tensor, pred: Tensor, weight: Tensor | None) -> Tensor:
    """For the batch that the tally has just taken."""
    spec, (layout, on_host) = tally.spec, tally.latest
    shape, batch = spec.shapes["matrix"], Batch(truth, pred, weight)
    if on_host:
        _, cells, amounts = locate(HOST, spec, layout, Batch(*map(host_view, batch))).additions[0]
        # NumPy gets its zeros from the system untouched, so a large table costs only its cells.
        array = np.zeros(shape, np.int64 if amounts is None else np.float64)
        np.add.at(array.reshape(-1), cells, 1 if amounts is None else amounts)
        return torch.from_numpy(array[..., : spec.answers, : spec.answers])
    _, cells, amounts = locate(TORCH, spec, layout, on_device_of_pred(batch)).additions[0]
    amounts = torch.ones_like(cells) if amounts is None else amounts
    table = amounts.new_zeros(math.prod(shape)).index_add_(0, cells, amounts)
    return table.view(shape)[..., : spec.answers, : spec.answers]
