"""Summing counts over the ranks that hold different data. Every rank must call, even if empty."""

import math
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from typing import NamedTuple, TypeVar, cast

import numpy as np
import torch
import torch.distributed as dist

from cmdl.counting.subsets import in_data_order
from cmdl.tables.arrays import Values
from cmdl.tables.merging import merge
from cmdl.tables.result import Result
from cmdl.tables.spec import Spec
from cmdl.tables.table import Table
from cmdl_torch.origin import Claim, digest, ranks_to_sum
from cmdl_torch.tally import TorchTally, world_size

__all__ = ["gather", "read_alone", "sum_over_ranks", "world_size"]

Item = TypeVar("Item")

_FEWEST_REDUCED_CELLS = 2**16


class _Offer(NamedTuple):
    claim: Claim
    start: bytes | None  # a digest of the counts that the rank started from
    curve_cells: int
    is_weighted: bool


def sum_over_ranks(
    tally: TorchTally, group: dist.ProcessGroup | None = None, device: torch.device | None = None
) -> Result:
    """The counts of all ranks, with inputs in the data set's order where that is known.

    Args:
        tally: This rank's counts.
        group: The ranks to sum over. By default, all.
        device: This rank's device, in case it has had no batch.

    Raises:
        CmdlError: On every rank, if it cannot be told which samples were counted twice.
    """
    if tally.total is not None:
        return tally.total
    if world_size(group) == 1:
        return read_alone(tally)
    with _communicating(group, tally.device or device):
        return _sum(tally, group)


def read_alone(tally: TorchTally) -> Result:
    """This rank's counts, as `sum_over_ranks` gives them where there is no other rank."""
    tally.origin.check_alone()
    return in_data_order(tally.read())


def gather(
    own: Item, group: dist.ProcessGroup | None = None, device: torch.device | None = None
) -> list[Item]:
    """Every rank's object."""
    if world_size(group) == 1:
        return [own]
    with _communicating(group, device):
        return _gather(own, group)


def _sum(tally: TorchTally, group: dist.ProcessGroup | None) -> Result:
    own = tally.read_updates()
    curve_cells = own.tables["curves"].cell_count if own.spec.curves else 0
    offer = _Offer(tally.claim(own), _digest(tally.start), curve_cells, own.matrix.is_weighted)
    offers = _gather(offer, group)
    rank = dist.get_rank(group)
    chosen = ranks_to_sum([each.claim for each in offers])
    if rank not in chosen:
        own = Result.empty(own.spec)
    # Ranks that loaded one checkpoint have the same start, which counts once.
    is_first_with_start = [each.start for each in offers].index(offer.start) == rank
    start = tally.start if is_first_with_start else None

    reduced = {}
    if _are_curves_full(own.spec, offers):
        curves = own.tables["curves"]
        reduced["curves"] = _reduce(curves, offers, group)
        own = replace(own, tables={**own.tables, "curves": Table.empty(curves.shape)})
    starts, parts = zip(*_gather((start, own), group), strict=True)

    total = merge(parts)
    total = replace(total, tables={**total.tables, **reduced})
    if len(chosen) > 1 and total.inputs is not None:
        total = replace(total, inputs=replace(total.inputs, is_shuffled=True))
    earlier = [each for each in starts if each is not None]
    return in_data_order(merge([*earlier, total]))


def _are_curves_full(spec: Spec, offers: Sequence[_Offer]) -> bool:
    """Whether all ranks' cells together would take more room than one dense table."""
    if not spec.curves:
        return False
    cells = sum(offer.curve_cells for offer in offers)
    return cells > max(math.prod(spec.shapes["curves"]), _FEWEST_REDUCED_CELLS)


def _reduce(table: Table, offers: Sequence[_Offer], group: dist.ProcessGroup | None) -> Table:
    if not any(offer.is_weighted for offer in offers):
        return Table.from_dense(_all_reduce(table.dense(), group))
    squares = table.values if table.squared_weights is None else table.squared_weights
    both = table.with_values(np.stack([table.values, squares]).astype(np.float64))
    sums, sums_of_squares = _all_reduce(both.dense(), group)
    total = Table.from_dense(sums)
    return replace(total, squares=sums_of_squares[total.coordinates])


def _digest(result: Result | None) -> bytes | None:
    if result is None:
        return None
    return digest([*result.matrix.coordinates, result.matrix.values])


@contextmanager
def _communicating(group: dist.ProcessGroup | None, device: torch.device | None) -> Iterator[None]:
    """NCCL uses the current GPU, which a loop may not have set. gloo cannot write in inference."""
    on_gpu = "nccl" in str(dist.get_backend(group)) and torch.cuda.is_available()
    guard = torch.cuda.device(_own_gpu(group, device)) if on_gpu else nullcontext()
    with guard, torch.inference_mode(False):
        yield


def _own_gpu(group: dist.ProcessGroup | None, device: torch.device | None) -> torch.device | int:
    bound = getattr(group or dist.group.WORLD, "bound_device_id", None)
    for known in bound, device:
        if known is not None and known.type == "cuda":
            return known
    local_rank = int(os.environ.get("LOCAL_RANK", 0))
    return torch.cuda.current_device() or local_rank % torch.cuda.device_count()


def _all_reduce(values: Values, group: dist.ProcessGroup | None) -> Values:
    tensor = torch.from_numpy(values)
    on_host = any(name in str(dist.get_backend(group)) for name in ("gloo", "mpi"))
    if not on_host and torch.accelerator.is_available():
        tensor = tensor.to(torch.accelerator.current_accelerator())
    dist.all_reduce(tensor, group=group)
    return tensor.cpu().numpy()


def _gather(own: Item, group: dist.ProcessGroup | None) -> list[Item]:
    parts = [None] * world_size(group)
    dist.all_gather_object(parts, own, group)
    return cast(list[Item], parts)
