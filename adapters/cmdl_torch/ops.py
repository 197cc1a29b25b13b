"""The counting operations on torch tensors. None of them waits for the device."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from cmdl.counting.numpy_ops import NumpyOps
from cmdl.counting.ops import Array, Ops

_WORTH_THREADS = 2**17  # values; torch shares out fewer too, but at a loss


class TorchOps(Ops):
    xp = torch

    def dtype(self, x: Tensor) -> str:
        return str(x.dtype).removeprefix("torch.")

    def integer(self, x: Tensor) -> Tensor:
        return x.long()

    def real(self, x: Tensor) -> Tensor:
        return x if x.dtype == torch.float64 else x.float()

    def weights(self, x: Tensor) -> Tensor:
        return x.double() if has_float64(x.device) else x.float()

    def constant(self, values: Any, like: Tensor) -> Tensor:
        return torch.tensor(values, dtype=like.dtype).to(like.device, non_blocking=True)

    def pick(self, rows: Tensor, columns: Tensor) -> Tensor:
        return rows.gather(1, columns[:, None])[:, 0]

    def positions(self, count: int, like: Tensor) -> Tensor:
        return torch.arange(count, device=like.device)

    def count(self, mask: Tensor) -> Tensor:
        return mask.sum(-1)

    def mark(self, codes: Tensor, mask: Tensor | None, code: int) -> Tensor:
        return codes if mask is None else torch.where(mask, code, codes)

    def top(self, scores: Tensor, axis: int, classes: int) -> Tensor:
        best, where = (scores if scores.is_floating_point() else scores.float()).max(axis)
        return where.masked_fill_(best.isnan(), classes).reshape(-1)

    def bound(self, labels: Tensor, classes: int, code: int) -> Tensor:
        if code == classes:  # -1 wraps round to the same code, which saves a kernel
            return labels.clamp(-1, classes).remainder_(classes + 1)
        inside = labels.clamp(0, classes - 1)
        return inside.masked_fill_(inside != labels, code)

    def cell(self, row: Tensor, column: Tensor, shape: tuple[int, ...]) -> Tensor:
        return torch.add(column, row, alpha=shape[-1])


class HostOps(NumpyOps):
    """For NumPy views of CPU tensors, with two passes in which torch's kernels are faster."""

    def extremes(self, rows: Array, *, highest: bool) -> Array:
        if rows.size < _WORTH_THREADS:
            return super().extremes(rows, highest=highest)
        return (torch.amax if highest else torch.amin)(torch.from_numpy(rows), 1).numpy()

    def below(self, rows: Array, limits: Array) -> Array:
        if rows.size < _WORTH_THREADS:
            return super().below(rows, limits)
        result = np.empty_like(rows)
        scores, column, out = map(torch.from_numpy, (rows, limits[:, None], result))
        torch.lt(scores, column, out=out)
        return result


def has_float64(device: torch.device) -> bool:
    return device.type != "mps"


TORCH = TorchOps()
HOST = HostOps()
