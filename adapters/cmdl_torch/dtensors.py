"""Distributed tensors, as plain ones of which it is known which other ranks hold the same."""

import sys
from typing import Any

from torch import Tensor

from cmdl.counting.layout import Batch


def to_local(batch: Batch) -> tuple[Batch, int | None]:
    """The batch with whole rows, and the lowest rank with those rows if it was distributed.

    It communicates if a tensor is split along another axis than its first, as logits often are.
    """
    module: Any = sys.modules.get("torch.distributed.tensor")
    spread = [part for part in batch if module and isinstance(part, module.DTensor)]
    if not spread:
        return batch, None
    first = spread[0]
    plain = [part for part in batch if part is not None and not isinstance(part, module.DTensor)]
    stays_split = not any(len(part) == len(first) for part in plain)
    placements = [
        placement if stays_split and placement.is_shard(0) else module.Replicate()
        for placement in first.placements
    ]

    def local(part: Any) -> Tensor | None:
        if not isinstance(part, module.DTensor):
            return part
        return part.detach().redistribute(first.device_mesh, placements).to_local()

    own = zip(first.device_mesh.get_coordinate(), placements, strict=True)
    lowest = tuple(coordinate if placement.is_shard() else 0 for coordinate, placement in own)
    return Batch(*map(local, batch)), int(first.device_mesh.mesh[lowest])
