"""Accumulating batches of torch tensors.

A small batch costs more in calls than in arithmetic, so it is only copied, and many are counted
together. On the CPU the counting runs in NumPy, on views of the tensors.
"""

import math
from collections.abc import Callable, Iterator
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from cmdl.counting.codes import Note
from cmdl.counting.counts import NOTHING, Counts
from cmdl.counting.intake.containers import id_array
from cmdl.counting.layout import Batch, Layout, read_layout
from cmdl.counting.ops import Ops
from cmdl.counting.rules import Addition, locate, prediction_codes
from cmdl.tables.spec import Spec
from cmdl.counting.tally import Tally, pieces
from cmdl.common.errors import CmdlError
from cmdl_torch.device_tables import DeviceTables
from cmdl_torch.ops import HOST, TORCH
from cmdl_torch.padding import Padding, Share
from cmdl_torch.queues import DeviceQueue, HostQueue

_MOST_QUEUED = 256
_MOST_ROUTES = 256
_WIDENED = (torch.float16, torch.bfloat16)  # NumPy is slow with one and lacks the other


class _Route(NamedTuple):
    """How batches of one shape, type and device are handled."""

    layout: Layout
    on_host: bool
    cost: int  # the room that one takes in the queue, or 0 if it is counted at once
    converters: list[Callable[[Tensor], Any]]  # what each part of it goes to the queue as
    queued_layout: Layout
    queue_key: Any  # equal for batches that can be joined


class TorchTally:
    def __init__(self, spec: Spec, default_axis: int, start: Counts = NOTHING) -> None:
        self.spec, self._default_axis = spec, default_axis
        self.device: torch.device | None = None  # that of the latest batch
        self.padding: Padding | None = None  # set while the batch at hand ends in a duplicate
        self.witness: list[Addition] | None = None  # while set, it gets the matrix's additions
        self._routes: dict[Any, _Route] = {}
        self.reset(start)

    def reset(self, start: Counts = NOTHING) -> None:
        self.updates = 0
        self.synced: Counts | None = None  # the sum over ranks, while it is known to be current
        self.order: np.ndarray[Any, Any] | None = None  # each input's place in the data set
        self._host = Tally(self.spec, start)
        self._on_device = DeviceTables(self._host)
        self._form: Any = None
        self._route: Any = None
        self._queue: HostQueue | DeviceQueue = HostQueue()
        self._room = 0

    def update(
        self,
        truth: Tensor,
        pred: Tensor,
        weight: Tensor | None = None,
        mask: Tensor | None = None,
        ids: Any = None,
    ) -> None:
        if self.padding is not None:
            (truth, pred, weight, mask), ids = self._unpadded(Batch(truth, pred, weight, mask), ids)
        plain = weight is None and mask is None
        form = (
            _form(pred),
            _form(truth),
            plain or (weight is None or _form(weight), mask is None or _form(mask)),
        )
        if form != self._form:
            self._change_route(form, Batch(truth, pred, weight, mask))
        layout, on_host, cost, converters, _, _ = self._route
        if ids is not None or self.spec.keep_predictions:
            self._host.admit(layout, pred.shape, _own_copy(ids))
        if not on_host and torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing():
            raise CmdlError("A CUDA graph cannot replay an update. Call it outside the capture.")
        self.updates += 1
        self.synced = None
        if not cost or self.witness is not None:
            self._flush()
            self._count(layout, on_host, Batch(truth, pred, weight, mask), self.witness)
            return
        if plain:
            self._queue.put((converters[0](truth), converters[1](pred)))
        else:
            given = truth, pred, weight, mask
            self._queue.put(
                [x if x is None else c(x) for c, x in zip(converters, given, strict=True)]
            )
        self._room -= cost
        if self._room <= 0:
            self._flush()

    def enter(self, share: Share, batch_index: int) -> None:
        """The updates that follow are of this batch of a loader."""
        self.padding = share.padding(batch_index)
        if self.spec.keep_predictions and self.order is None and not self.updates:
            self.order = share.order()

    def _change_route(self, form: Any, batch: Batch) -> None:
        route = self._routes.get(form)
        if route is None:
            if len(self._routes) >= _MOST_ROUTES:
                self._routes.clear()
            route = self._routes[form] = self._plan(batch)
        previous = self._route
        if previous is None or not route.cost or route.queue_key != previous.queue_key:
            self._flush()
            self._queue = HostQueue() if route.on_host else DeviceQueue()
            self._room = self._queue.FULL
        self._form, self._route, self.device = form, route, batch.pred.device

    def _plan(self, batch: Batch) -> _Route:
        spec, device = self.spec, batch.pred.device
        layout = queued = read_layout(TORCH, spec, batch, self._default_axis)
        on_host = all(type(x) is Tensor and x.is_cpu for x in batch if x is not None)
        queue = HostQueue if on_host else DeviceQueue
        small = queue.LARGEST_BATCH
        converters = [_host_viewer(x) if on_host else partial(_moved, device, True) for x in batch]
        values = batch.pred.numel() + batch.truth.numel()
        if values > small and layout[:2] == ("labels", "scores") and not spec.needs_scores:
            # Too many scores to copy, but perhaps few enough winners.
            ops, view = (HOST, _host_view) if on_host else (TORCH, Tensor.detach)
            shape = tuple(batch.truth.shape) if layout.grouped else None
            converters[1] = partial(_winners, ops, spec, layout, view, shape)
            queued, values = layout._replace(pred="codes"), 2 * batch.truth.numel()
        fits = 0 < values <= small and layout.axis != 0
        cost = max(values, queue.FULL // _MOST_QUEUED) if fits else 0
        joinable = [x if x is None else (x.shape[1:], x.dtype) for x in batch]
        return _Route(
            layout, on_host, cost, converters, queued, (queued, on_host, device, joinable)
        )

    def _flush(self) -> None:
        self._room = self._queue.FULL
        if self._queue.length:
            self._count(self._route.queued_layout, self._route.on_host, self._queue.take())

    def _count(
        self, layout: Layout, on_host: bool, batch: Batch, witness: list[Addition] | None = None
    ) -> None:
        if not math.prod(batch.pred.shape):
            return
        if layout.grouped:  # known without a kernel
            self._note(Note.GROUPED)
            layout = layout._replace(grouped=False)
        for piece in _host_pieces(self.spec, layout, batch) if on_host else [batch]:
            if on_host:
                located = locate(HOST, self.spec, layout, piece)
                self._host.add(located.additions, located.kept)
            else:
                located = locate(TORCH, self.spec, layout, _on_device_of_pred(piece))
                self._on_device.add(located)
            if witness is not None:
                witness.append(located.additions["matrix"])

    def _note(self, note: int) -> None:
        self._host.add({"notes": (np.array([note]), None)})

    def _unpadded(self, batch: Batch, ids: Any) -> tuple[Batch, Any]:
        assert self.padding is not None
        real, loaded = self.padding
        if batch.pred.shape[0] != loaded or batch.truth.shape[0] != loaded:
            self._note(Note.UNEVEN_PADDING)  # raised on every rank, when read
            return batch, ids
        trimmed = Batch(*(x if x is None else x[:real] for x in batch))
        return trimmed, None if ids is None else ids[:real]

    def forget_device(self) -> None:
        self.device = self._form = None

    def read(self) -> Counts:
        """This rank's counts."""
        self._flush()
        self._on_device.drain()
        return self._host.read()

    def absorb(self, counts: Counts) -> None:
        self._host.absorb(counts)
        self.synced = None

    def __getstate__(self) -> Any:
        return self.spec, self._default_axis, self.read(), self.updates

    def __setstate__(self, state: Any) -> None:
        TorchTally.__init__(self, *state[:3])
        self.updates = state[3]


_form = attrgetter("shape", "dtype", "device", "requires_grad", "__class__")


def _winners(ops: Ops, spec: Spec, layout: Layout, view: Any, shape: Any, scores: Tensor) -> Any:
    codes = prediction_codes(ops, spec, layout, view(scores))
    return codes if shape is None else codes.reshape(shape)


def _moved(device: torch.device, copy: bool, x: Tensor) -> Tensor:
    return x.detach().to(device, non_blocking=x.is_cpu, copy=copy)


def _on_device_of_pred(batch: Batch) -> Batch:
    return Batch(*(x if x is None else _moved(batch.pred.device, False, x) for x in batch))


def _host_view(x: Any) -> Any:
    if type(x) is not Tensor:
        return x
    if x.requires_grad:
        x = x.detach()
    return (x.float() if x.dtype in _WIDENED else x).numpy()


def _host_pieces(spec: Spec, layout: Layout, batch: Batch) -> Iterator[Batch]:
    """Half precision is widened a piece at a time. Everything else is only a view."""
    views = Batch(*(x if x is None or x.dtype in _WIDENED else _host_view(x) for x in batch))
    return (Batch(*map(_host_view, piece)) for piece in pieces(spec, layout, views))


def _host_viewer(x: Tensor | None) -> Callable[[Tensor], Any]:
    """The quickest way to `_host_view` for tensors like this one."""
    return _host_view if x is None or x.dtype in _WIDENED or x.requires_grad else Tensor.numpy


def _own_copy(ids: Any) -> Any:
    if ids is None:
        return None
    return ids.detach().reshape(-1).clone() if isinstance(ids, Tensor) else id_array(ids)
