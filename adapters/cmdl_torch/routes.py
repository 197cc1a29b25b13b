"""How batches of one shape, type and device are handled. It is worked out once for each."""

from collections.abc import Callable, Hashable
from functools import partial
from operator import attrgetter
from typing import NamedTuple, TypeAlias

import torch
from torch import Tensor

from cmdl.common.errors import CmdlError
from cmdl.counting.answers import prediction_codes
from cmdl.counting.layout import Batch, Layout, count_inputs, read_layout
from cmdl.counting.numpy_ops import NUMPY
from cmdl.counting.ops import Array
from cmdl.tables.arrays import Values
from cmdl.tables.spec import Spec
from cmdl_torch.ops import TORCH, moved

Copier: TypeAlias = Callable[[Tensor], Array]
PairCopier: TypeAlias = Callable[[Tensor, Tensor], tuple[Array, Array, None, None]]

WIDENED = (torch.float16, torch.bfloat16)  # NumPy is slow with one and lacks the other

# In values. A larger batch takes longer to copy than to count.
_LARGEST_QUEUED_ON_HOST = 2**14
_LARGEST_QUEUED_ON_DEVICE = 2**18
_HOST_CAPACITY = 2**16  # with more, the allocator gives the memory back, and must fault it in again
_DEVICE_CAPACITY = 2**22

form_of = attrgetter("shape", "dtype", "device", "requires_grad", "layout", "__class__")


class Queueing(NamedTuple):
    """How a small batch waits to be counted with others.

    Attributes:
        copiers: What makes the queue's copy of each part of the batch.
        copy_pair: Copies a batch of two parts. At a few microseconds a batch, each call shows.
        values: The size of those copies.
        layout: How to read them.
        capacity: How many values the queue may hold.
        key: Equal for batches that can be joined.
    """

    copiers: tuple[Copier, ...]
    copy_pair: PairCopier
    values: int
    layout: Layout
    capacity: int
    key: Hashable

    def copy(self, batch: Batch) -> list[Array | None]:
        pairs = zip(self.copiers, batch, strict=True)
        return [None if part is None else copier(part) for copier, part in pairs]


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
        largest, capacity = _LARGEST_QUEUED_ON_HOST, _HOST_CAPACITY
        copiers = [_host_copier(part) for part in batch]
    else:
        largest, capacity = _LARGEST_QUEUED_ON_DEVICE, _DEVICE_CAPACITY
        copiers = [partial(moved, device=route.device, copy=True)] * len(batch)
    if route.device.type == "cuda":
        copiers[0] = partial(_copy_outside_capture, route.device)

    values = batch.pred.numel() + batch.truth.numel()
    needs_only_winners = layout[:2] == ("labels", "scores") and not spec.needs_scores
    few_winners = 2 * batch.truth.numel() <= largest
    # Checking that scores are probabilities takes memory, and a large batch is then cut up first.
    is_checked_on_device = spec.from_logits is False and not route.on_host and values > capacity
    if values > largest and needs_only_winners and few_winners and not is_checked_on_device:
        copiers[1] = partial(_winners, spec, route, batch.truth.shape)
        layout, values = layout._replace(pred="codes"), 2 * batch.truth.numel()
    if not 0 < values <= largest or layout.axis == 0:
        return None
    forms = tuple(None if part is None else (part.shape[1:], part.dtype) for part in batch)
    key = layout, route.on_host, route.device, forms
    return Queueing(tuple(copiers), _pair_copier(*copiers[:2]), values, layout, capacity, key)


def _winners(spec: Spec, route: Route, shape: torch.Size, scores: Tensor) -> Array:
    if route.on_host:
        codes = prediction_codes(NUMPY, spec, route.layout, host_view(scores))
    else:
        codes = prediction_codes(TORCH, spec, route.layout, moved(scores, route.device))
    return codes.reshape(shape) if route.layout.grouped else codes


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
        return lambda tensor: host_view(tensor).copy()
    return _plain_copy


def _plain_copy(tensor: Tensor) -> Values:
    return tensor.numpy().copy()


def _pair_copier(copy_truth: Copier, copy_pred: Copier) -> PairCopier:
    if copy_truth is copy_pred is _plain_copy:
        return lambda truth, pred: (truth.numpy().copy(), pred.numpy().copy(), None, None)
    return lambda truth, pred: (copy_truth(truth), copy_pred(pred), None, None)
