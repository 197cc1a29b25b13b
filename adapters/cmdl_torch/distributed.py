"""Summing counts over ranks. Every rank must call, with or without samples."""

import math
from contextlib import nullcontext
from typing import Any

import numpy as np
import torch
import torch.distributed as dist
from numpy.typing import NDArray

from cmdl.counting.cells import Cells
from cmdl.counting.counts import Columns, Counts, join_columns, reorder
from cmdl.tables.spec import Spec
from cmdl.counting.tally import may_be_dense
from cmdl.common.errors import warn
from cmdl_torch.tally import TorchTally


def world_size(group: Any = None) -> int:
    return dist.get_world_size(group) if dist.is_available() and dist.is_initialized() else 1


def sum_over_ranks(tally: TorchTally, group: Any = None) -> Counts:
    """Dense tables go by all-reduce. Sparse ones and kept predictions are gathered."""
    own = tally.read()
    if world_size(group) == 1:
        return own
    on_gpu = tally.device is not None and tally.device.type == "cuda"
    # NCCL uses the current GPU, which a loop may not have set. gloo cannot write in inference mode.
    with torch.cuda.device(tally.device) if on_gpu else nullcontext(), torch.inference_mode(False):
        return _sum(tally.spec, own, tally.order, group)


def _sum(spec: Spec, own: Counts, order: NDArray[np.int64] | None, group: Any) -> Counts:
    # Ranks may differ in which tables they have and in whether those are weighted.
    kinds = [[len(own.table(name).keys) > 0, own.table(name).weighted] for name in spec.shapes]
    agreed = _all_reduce(np.array(kinds, np.int64), group)
    tables = {}
    for (name, shape), (filled, weighted) in zip(spec.shapes.items(), agreed, strict=True):
        if filled and may_be_dense(spec, name):
            table = own.table(name).dense(math.prod(shape))
            table = table.astype(np.float64 if weighted else np.int64, copy=False)
            tables[name] = Cells.from_dense(_all_reduce(table, group))
        elif filled:
            tables[name] = Cells.total(_gather(own.table(name), group))
    return Counts(tables, _gather_kept(own.kept, order, group) if spec.keep_predictions else {})


def _all_reduce(values: NDArray[Any], group: Any) -> NDArray[Any]:
    on_host = any(name in str(dist.get_backend(group)) for name in ("gloo", "mpi"))
    use_accelerator = not on_host and torch.accelerator.is_available()
    tensor = torch.from_numpy(values)
    tensor = tensor.to(torch.accelerator.current_accelerator()) if use_accelerator else tensor
    dist.all_reduce(tensor, group=group)
    return tensor.cpu().numpy()


def _gather(own: Any, group: Any) -> list[Any]:
    parts: list[Any] = [None] * world_size(group)
    dist.all_gather_object(parts, own, group)
    return parts


def _gather_kept(kept: Columns, order: NDArray[np.int64] | None, group: Any) -> Columns:
    """In data-set order. Without a known order, ranks take turns as in `DistributedSampler`."""
    count = len(kept["truth"]) if kept else 0
    if order is None or not len(order):
        order = np.arange(count) * world_size(group) + dist.get_rank(group)
    elif count > len(order):  # several samples for each input
        order = np.repeat(order, -(-count // len(order)))
    parts, places = zip(*_gather((kept, order[:count]), group), strict=True)
    return reorder(join_columns(parts), np.concatenate(places))


def warn_if_replicated(own: Counts, total: Counts, group: Any = None) -> None:
    """For loaders without a sampler, where only the counts can hint that no one split the data."""
    ranks, mine, everyone = world_size(group), own.table("matrix"), total.table("matrix")
    same = np.array_equal(mine.keys, everyone.keys) and np.allclose(
        mine.values * ranks, everyone.values
    )
    if ranks > 1 and len(mine.keys) and same:
        warn(
            f"All {ranks} ranks have the same counts. If each was given the whole data set, every "
            f"sample is counted {ranks} times: split it, as DistributedSampler does."
        )
