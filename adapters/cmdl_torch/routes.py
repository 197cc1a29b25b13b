"""How batches of one shape, type and device are handled. It is worked out once for each."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from operator import attrgetter
from typing import NamedTuple, TypeAlias

import numpy as np
import torch
from torch import Tensor

from cmdl.common.errors import CmdlError
from cmdl.counting.answers import prediction_codes
from cmdl.counting.layout import Batch, Layout, count_inputs, read_layout
from cmdl.counting.numpy_ops import NUMPY
from cmdl.counting.ops import Array
from cmdl.counting.queue import HOST_CAPACITY, Join, join_of_bytes
from cmdl.tables.arrays import Values
from cmdl.tables.spec import Spec
from cmdl_torch.ops import TORCH, moved

Copier: TypeAlias = Callable[[Tensor], Array]
BatchCopier: TypeAlias = Callable[[Tensor, Tensor, Tensor | None, Tensor | None], Sequence[Array]]

WIDENED = (torch.float16, torch.bfloat16)  # NumPy is slow with one and lacks the other

# In values. A larger batch takes longer to copy than to count.
_LARGEST_QUEUED_ON_HOST = 2**14
_LARGEST_QUEUED_ON_DEVICE = 2**18
_DEVICE_CAPACITY = 2**22

form_of = attrgetter("shape", "dtype", "device", "requires_grad", "layout", "__class__")


class Queueing(NamedTuple):
    """How a small batch waits to be counted with others.

    Attributes:
        copy: Makes the queue's copies of a batch's parts.
        joins: Put those copies end to end.
        values: Their size.
        layout: How to read them.
        capacity: How many values the queue may hold.
        key: Equal for batches that can be joined.
    """

    copy: BatchCopier
    joins: Sequence[Join]
    values: int
    layout: Layout
    capacity: int
    key: Hashable


class Route(NamedTuple):
    """Plain CPU tensors are counted by NumPy, on the host. All others are counted by torch."""

    layout: Layout
    device: torch.device
    on_host: bool
    input_count: int
    samples_each: int
    queueing: Queueing | None


def forms_of(batch: Batch) -> Hashable:
    return tuple([None if part is None else form_of(part) for part in batch])


def plan_route(spec: Spec, batch: Batch, default_axis: int) -> Route:
    """Raises `CmdlError` if the batch's shapes or types do not suit the spec."""
    layout = read_layout(TORCH, spec, batch, default_axis)
    parts = [part for part in (batch.pred, *batch) if part is not None]
    device = next((part.device for part in parts if not part.is_cpu), batch.pred.device)
    on_host = all(type(part) is Tensor and part.is_cpu for part in parts)
    input_count, samples_each = count_inputs(spec, layout, batch.pred.shape)
    route = Route(layout, device, on_host, input_count, samples_each, None)
    return route._replace(queueing=_plan_queueing(spec.for_batches, route, batch))


def _plan_queueing(spec: Spec, route: Route, batch: Batch) -> Queueing | None:
    layout = route.layout
    if route.on_host:
        largest, capacity = _LARGEST_QUEUED_ON_HOST, HOST_CAPACITY
        copiers = [_host_copier(part) for part in batch]
        joins = [_host_join(part) for part in batch]
    else:
        largest, capacity = _LARGEST_QUEUED_ON_DEVICE, _DEVICE_CAPACITY
        copiers = [partial(moved, device=route.device, copy=True)] * len(batch)
        joins = [_join_on_device] * len(batch)
    if route.device.type == "cuda":
        copiers[0] = partial(_copy_outside_capture, route.device)

    values = batch.pred.numel() + batch.truth.numel()
    needs_only_winners = layout[:2] == ("labels", "scores") and not spec.needs_scores
    few_winners = 2 * batch.truth.numel() <= largest
    # Checking that scores are probabilities takes memory, and a large batch is then cut up first.
    is_checked_on_device = spec.from_logits is False and not route.on_host and values > capacity
    if values > largest and needs_only_winners and few_winners and not is_checked_on_device:
        row_shape = batch.truth.shape[1:] if layout.grouped else ()
        if route.on_host:
            copiers[1] = partial(_winners_on_host, spec, layout)
            joins[1] = join_of_bytes(np.dtype(np.int64), row_shape)
        else:
            copiers[1] = partial(_winners_on_device, spec, route, row_shape)
        layout, values = layout._replace(pred="codes"), 2 * batch.truth.numel()
    if not 0 < values <= largest or layout.axis == 0:
        return None
    forms = tuple(None if part is None else (part.shape[1:], part.dtype) for part in batch)
    key = layout, route.on_host, route.device, forms
    return Queueing(_batch_copier(*copiers), joins, values, layout, capacity, key)


def _batch_copier(
    of_truth: Copier, of_pred: Copier, of_weight: Copier, of_mask: Copier
) -> BatchCopier:
    """It has no loop, since at a few microseconds a batch each step shows."""
    return lambda truth, pred, weight, mask: (
        of_truth(truth),
        of_pred(pred),
        None if weight is None else of_weight(weight),
        None if mask is None else of_mask(mask),
    )


def _winners_on_host(spec: Spec, layout: Layout, scores: Tensor) -> bytes:
    return prediction_codes(NUMPY, spec, layout, host_view(scores)).tobytes()


def _winners_on_device(
    spec: Spec, route: Route, row_shape: Sequence[int], scores: Tensor
) -> Tensor:
    codes = prediction_codes(TORCH, spec, route.layout, moved(scores, route.device))
    return codes.reshape(-1, *row_shape) if row_shape else codes


def _join_on_device(copies: Sequence[Tensor]) -> Tensor:
    return copies[0] if len(copies) == 1 else torch.cat(tuple(copies))


def refuse_capture() -> None:
    if torch.cuda.is_current_stream_capturing():
        raise CmdlError("A CUDA graph cannot replay an update. Call it outside the capture.")


def _copy_outside_capture(device: torch.device, tensor: Tensor) -> Tensor:
    refuse_capture()
    return moved(tensor, device, copy=True)


def host_view(tensor: Tensor) -> Values:
    if tensor.requires_grad:
        tensor = tensor.detach()
    if tensor.dtype in WIDENED:
        tensor = tensor.float()
    return tensor.numpy()


def _host_copier(example: Tensor | None) -> Copier:
    if example is None or example.dtype in WIDENED or example.requires_grad:
        return lambda tensor: host_view(tensor).tobytes()
    return lambda tensor: tensor.numpy().tobytes()


def _host_join(example: Tensor | None) -> Join:
    if example is None:
        return np.concatenate
    return join_of_bytes(host_view(example[:0]).dtype, example.shape[1:])
