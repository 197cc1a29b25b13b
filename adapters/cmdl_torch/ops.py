"""The counting operations on torch tensors. None of them waits for the device."""

import torch
from torch import Tensor

from cmdl.counting.ops import Ops
from cmdl.tables.arrays import Values

# A GPU adds to one cell at a time, and most samples fall on the diagonal. So neighbouring samples
# go to different copies of a small table.
_COPIES = 32
_FEWEST_FOR_COPIES = 2**16
_LARGEST_COPIED_TABLE = 2**14


class TorchOps(Ops):
    xp = torch

    def dtype(self, x: Tensor) -> str:
        return str(x.dtype).removeprefix("torch.")

    def integer(self, x: Tensor) -> Tensor:
        return x.long()

    def real(self, x: Tensor) -> Tensor:
        return x if x.dtype == torch.float64 else x.float()

    def weights(self, x: Tensor) -> Tensor:
        return x.to(weight_type(x.device))

    def constant(self, values: Values, like: Tensor) -> Tensor:
        return moved(torch.tensor(values, dtype=like.dtype, device="cpu"), like.device)

    def pick(self, rows: Tensor, columns: Tensor) -> Tensor:
        return rows.gather(1, columns[:, None])[:, 0]

    def positions(self, count: int, like: Tensor) -> Tensor:
        return torch.arange(count, device=like.device)

    def count(self, mask: Tensor) -> Tensor:
        return mask.sum(-1)

    def mark(self, codes: Tensor, mask: Tensor | None, code: int) -> Tensor:
        return codes if mask is None else torch.where(mask, code, codes)

    def top(self, scores: Tensor, axis: int, classes: int) -> Tensor:
        if not scores.is_floating_point():
            scores = scores.float()
        highest, winners = scores.max(axis)
        return winners.masked_fill_(highest.isnan(), classes).reshape(-1)

    def bound(self, labels: Tensor, classes: int, code: int) -> Tensor:
        if code == classes:  # -1 wraps round to the same code, which saves a kernel
            return labels.clamp(-1, classes).remainder_(classes + 1)
        inside = labels.clamp(0, classes - 1)
        return inside.masked_fill_(inside != labels, code)

    def cell(self, row: Tensor, column: Tensor, shape: tuple[int, ...]) -> Tensor:
        return torch.add(column, row, alpha=shape[-1])

    def sum_at(self, positions: Tensor, amounts: Tensor | None, size: int) -> Tensor:
        if amounts is None:
            count_type = torch.int64 if has_64_bits(positions.device) else torch.int32
            amounts = positions.new_ones(1, dtype=count_type).expand(len(positions))
        table = amounts.new_zeros(table_shape(size, len(positions)))
        add_at(table, positions, amounts)
        if table.ndim > 1:
            return table.sum(1)
        return table if table.is_floating_point() else table.long()


def table_shape(size: int, entries: int) -> tuple[int, ...]:
    """The shape of a flat table for so many entries. Many get a second axis, for copies."""
    is_contended = entries >= _FEWEST_FOR_COPIES and size <= _LARGEST_COPIED_TABLE
    if is_contended and not torch.are_deterministic_algorithms_enabled():
        return size, _COPIES
    return (size,)


def add_at(table: Tensor, positions: Tensor, amounts: Tensor) -> None:
    """Add amounts to a table of `table_shape`."""
    if table.ndim == 1:
        table.index_add_(0, positions, amounts)
        return
    whole = len(positions) - len(positions) % _COPIES
    table.scatter_add_(0, positions[:whole].view(-1, _COPIES), amounts[:whole].view(-1, _COPIES))
    if whole < len(positions):
        table.scatter_add_(0, positions[None, whole:], amounts[None, whole:])


def has_64_bits(device: torch.device) -> bool:
    """Apple's GPUs have no float64, and cannot add at positions in int64 before torch 2.9."""
    return device.type != "mps"


def weight_type(device: torch.device) -> torch.dtype:
    return torch.float64 if has_64_bits(device) else torch.float32


def moved(tensor: Tensor, device: torch.device, *, copy: bool = False) -> Tensor:
    """The tensor on a device, after which the caller may write over the one on the host."""
    tensor = tensor.detach()
    if tensor.dtype == torch.float64:
        tensor = tensor.to(weight_type(device))
    if tensor.is_cpu and device.type == "cuda":
        # The copy runs later, so it reads a buffer of ours. Only CUDA keeps that alive for it.
        staged = torch.empty_like(tensor, pin_memory=True).copy_(tensor)
        return staged.to(device, non_blocking=True)
    return tensor.to(device, copy=copy)


TORCH = TorchOps()
