"""Leaving a loader's duplicates out of a batch."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from cmdl.counting.layout import Batch
from cmdl.tables.arrays import Mask
from cmdl_torch.about import Described
from cmdl_torch.ops import moved


def real_rows(
    batch: Batch, described: Described | None, is_real: Mask, device: torch.device
) -> tuple[Batch, Described | None]:
    """A batch and its inputs, with only the rows that the mask holds for."""
    rows = np.flatnonzero(is_real)
    on_host = torch.from_numpy(rows)
    on_device = moved(on_host, device)

    def taken(part: Tensor | None) -> Tensor | None:
        if part is None:
            return None
        if is_real[: len(rows)].all():  # a view takes no memory
            return part[: len(rows)]
        return part[on_host if part.is_cpu else on_device]

    if described is not None and len(described.inputs) == len(is_real):
        columns = {
            key: each[moved(on_host, each.device)] for key, each in described.on_device.items()
        }
        described = Described(described.inputs.take(rows), columns)
    elif described is not None:  # flattened tags, which count as one sentence
        described = described._replace(
            inputs=replace(described.inputs, sizes=np.array([len(rows)]))
        )
    return Batch(*map(taken, batch)), described
