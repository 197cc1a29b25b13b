"""Counts as one tensor of bytes, which any checkpoint can hold and `weights_only` can load."""

import io

import numpy as np
import torch
from torch import Tensor

from cmdl.counting.cells import Cells
from cmdl.counting.counts import Counts


def pack(counts: Counts) -> Tensor:
    arrays = {f"kept/{name}": column for name, column in counts.kept.items()}
    for name, cells in counts.tables.items():
        arrays |= {f"keys/{name}": cells.keys, f"values/{name}": cells.values}
    buffer = io.BytesIO()
    np.savez(buffer, **arrays)  # type: ignore[arg-type]
    return torch.frombuffer(bytearray(buffer.getvalue()), dtype=torch.uint8)


def unpack(packed: Tensor) -> Counts:
    with np.load(io.BytesIO(packed.cpu().numpy().tobytes()), allow_pickle=False) as arrays:
        parts = [key.split("/") for key in arrays]
        return Counts(
            {n: Cells(arrays[f"keys/{n}"], arrays[f"values/{n}"]) for k, n in parts if k == "keys"},
            {name: arrays[f"kept/{name}"] for kind, name in parts if kind == "kept"},
        )
