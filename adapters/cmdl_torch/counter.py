"""Counting batches of tensors, on the host or on their device.

A small batch costs more in calls than in arithmetic, so it is only copied, and many are counted
together. On the CPU the counting runs in NumPy, on views of the tensors.
"""

from collections.abc import Hashable, Mapping
from dataclasses import replace

import torch
from torch import Tensor

from cmdl.counting import host
from cmdl.counting.layout import Batch, Layout
from cmdl.counting.queue import BatchQueue
from cmdl.counting.tally import Tally
from cmdl.counting.trail import Trail
from cmdl.tables.inputs import Inputs
from cmdl.tables.result import Note, Result
from cmdl.tables.spec import Spec
from cmdl_torch.about import About, Described, Key, describe, filled_in, join_columns
from cmdl_torch.batch_counts import BatchCounts
from cmdl_torch.device_tables import DeviceTables
from cmdl_torch.dropping import real_rows
from cmdl_torch.loaders.step import Rows
from cmdl_torch.ops import moved
from cmdl_torch.routes import (
    WIDENED,
    Route,
    form_of,
    forms_of,
    host_view,
    plan_route,
    refuse_capture,
)

_MOST_ROUTES = 256


class Counter:
    """Batches in, a result out. It knows nothing of loaders, ranks or threads."""

    # What was worked out for the latest batch, if `_repeated_form` is set.
    _repeated: Route
    _repeated_inputs: Described | None

    def __init__(self, spec: Spec, default_axis: int) -> None:
        self._spec = spec
        self._default_axis = default_axis
        self._routes: dict[Hashable, Route] = {}
        self.device: torch.device | None = None  # that of the latest batch
        self.reset()

    def reset(self) -> None:
        self._tally = Tally(self._spec)
        self.trail = Trail()
        self.rows_counted = 0  # it is up to date after `read`
        self._on_device: DeviceTables | None = None
        self._queue = BatchQueue()
        self._queued_columns: list[Mapping[Key, Tensor]] = []
        self._queue_key: Hashable = None
        self._queued_route: Route | None = None
        self._repeated_form: Hashable = None  # a bare batch of this form needs no more checks

    def add_bare(
        self,
        truth: Tensor,
        pred: Tensor,
        weight: Tensor | None,
        mask: Tensor | None,
        own: BatchCounts | None,
    ) -> None:
        """`add` for a batch of which nothing else is said, in as few steps as can be."""
        weight_form = None if weight is None else form_of(weight)
        mask_form = None if mask is None else form_of(mask)
        if (form_of(truth), form_of(pred), weight_form, mask_form) != self._repeated_form:
            self.add(Batch(truth, pred, weight, mask), own=own)
            return
        queueing = self._repeated.queueing
        if queueing is None or own is not None:
            batch = Batch(truth, pred, weight, mask)
            self._count_now(self._repeated, batch, self._repeated_inputs, own)
        elif self._queue.put(queueing.copy(truth, pred, weight, mask), queueing.values):
            self._flush()

    def add(
        self,
        batch: Batch,
        about: About | None = None,
        rows: Rows | None = None,
        own: BatchCounts | None = None,
    ) -> None:
        """Count a batch, or refuse all of it.

        Args:
            batch: Tensors, of which nothing is kept.
            about: What the user says of its inputs.
            rows: What its loader says of them.
            own: Gets the batch's own counts too.
        """
        form = forms_of(batch)
        is_bare = about is None and (rows is None or rows.is_real is None)
        self._repeated_form = None
        route = self._route(form, batch)
        if route is None:
            self.add(_dense(batch), about, rows, own)
            return
        if route.device.type == "cuda":
            refuse_capture()
        described = self._described(route, batch, about, rows)
        if rows is not None and rows.is_real is not None:
            batch, described = real_rows(batch, described, rows.is_real, route.device)
            route = self._route(forms_of(batch), batch) or route
        self.device = route.device
        if not batch.pred.numel():
            return

        self._tally.admit(None if described is None else described.inputs)
        if route.queueing is None or own is not None:
            self._count_now(route, batch, described, own)
        else:
            self._enqueue(route, batch, described)
        if is_bare and (described is None or self._can_be_reused(route, described)):
            self._open_queue(route, {})
            self._repeated_form, self._repeated, self._repeated_inputs = form, route, described

    def _can_be_reused(self, route: Route, described: Described) -> bool:
        """Once the order is lost, batches of one form have the same description."""
        is_large = route.queueing is None
        is_order_lost = described.inputs.is_order_unconfirmed
        return is_large and is_order_lost and not self._spec.keep_predictions

    def _route(self, form: Hashable, batch: Batch) -> Route | None:
        """None for a sparse batch."""
        route = self._routes.get(form)
        if route is None:
            if any(part is not None and part.layout != torch.strided for part in batch):
                return None
            if len(self._routes) >= _MOST_ROUTES:
                self._routes.clear()
            route = self._routes[form] = plan_route(self._spec, batch, self._default_axis)
        return route

    def _described(
        self, route: Route, batch: Batch, about: About | None, rows: Rows | None
    ) -> Described | None:
        if about is None and not self._spec.follows_inputs:
            return None
        if about is None:
            inputs, columns = Described(Inputs.plain(route.input_count, route.samples_each), {})
        else:
            inputs, columns = describe(about, route.input_count, route.samples_each)
        if rows is not None and self._spec.follows_inputs:
            has_places = rows.places is not None and len(rows.places) == len(inputs)
            places = rows.places if has_places else inputs.places
            inputs = replace(inputs, places=places, is_shuffled=rows.is_shuffled)
            self.trail.mark_broken()
        elif self._spec.follows_inputs and self.trail.continues_with(batch.truth):
            self.trail.follow(batch.truth)
        elif self._spec.follows_inputs:
            inputs = replace(inputs, is_order_unconfirmed=inputs.places is None)
            self.trail.mark_broken()
        if not (self._spec.follows_inputs or inputs.column_names):
            return None
        return Described(inputs, columns)

    def _open_queue(self, route: Route, columns: Mapping[Key, Tensor]) -> None:
        """Have a queue that this route's batches can join, if they are small."""
        queueing = route.queueing
        if queueing is None:
            return
        key = queueing.key, frozenset((name, column.dtype) for name, column in columns.items())
        if key != self._queue_key:
            self._flush()
            self._queue = BatchQueue(queueing.joins, queueing.capacity)
            self._queue_key, self._queued_route = key, route

    def _enqueue(self, route: Route, batch: Batch, described: Described | None) -> None:
        queueing = route.queueing
        assert queueing is not None
        columns = {} if described is None else described.on_device
        self._open_queue(route, columns)
        if columns:
            self._queued_columns.append(columns)
        inputs = None if described is None else described.inputs
        if self._queue.put(queueing.copy(*batch), queueing.values, inputs):
            self._flush()

    def _count_now(
        self, route: Route, batch: Batch, described: Described | None, own: BatchCounts | None
    ) -> None:
        if not route.on_host and route.device.type == "cuda":
            refuse_capture()
        self._flush()
        self._count(route, route.layout, batch, described, own)

    def _flush(self) -> None:
        if not self._queue:
            return
        route = self._queued_route
        assert route is not None and route.queueing is not None
        batch, inputs = self._queue.take()
        columns, self._queued_columns = join_columns(self._queued_columns), []
        described = None if inputs is None else Described(inputs, columns)
        self._count(route, route.queueing.layout, batch, described)

    def _count(
        self,
        route: Route,
        layout: Layout,
        batch: Batch,
        described: Described | None = None,
        own: BatchCounts | None = None,
    ) -> None:
        self.rows_counted += batch.truth.shape[0]
        if route.on_host:
            self._count_on_host(layout, batch, described, own)
            return
        if layout.grouped:  # known without a kernel
            self._tally.note(Note.GROUPED)
            layout = layout._replace(grouped=False)
        if self._on_device is None:
            self._on_device = DeviceTables(self._tally)
        together = Batch(*(None if part is None else moved(part, route.device) for part in batch))
        self._on_device.count(layout, together, described, own)

    def _count_on_host(
        self, layout: Layout, batch: Batch, described: Described | None, own: BatchCounts | None
    ) -> None:
        inputs = None
        if described is not None:
            self._drain()  # inputs keep their order
            inputs = _with_fetched_columns(described) if described.on_device else described.inputs

        observe = None if own is None else own.add
        is_half = type(batch.pred) is Tensor and batch.pred.dtype in WIDENED
        if not is_half or (inputs is not None and len(inputs) != len(batch.pred)):
            host.count_on_host(self._tally, layout, _views(batch), inputs, observe=observe)
            return
        first = 0
        for piece in host.pieces(self._spec, layout, batch):  # so as to widen one at a time
            rows = slice(first, first + len(piece.pred))
            of_piece = None if inputs is None else inputs.take(rows)
            host.count_on_host(self._tally, layout, _views(piece), of_piece, observe=observe)
            first = rows.stop

    def _drain(self) -> None:
        if self._on_device is not None:
            self._on_device.drain()

    def forget_device(self) -> None:
        self.device = self._repeated_form = None

    def absorb(self, result: Result) -> None:
        """Add what was counted elsewhere, after all that came before it."""
        self._flush()
        self._drain()
        self._repeated_form = None
        if self.trail.has_begun and result.inputs is not None:
            result = replace(result, inputs=replace(result.inputs, is_order_unconfirmed=True))
        if result.has_samples:
            self.trail.mark_broken()
        self._tally.absorb(result)

    def read(self) -> Result:
        self._flush()
        self._drain()
        return self._tally.read()


def _dense(batch: Batch) -> Batch:
    return Batch(*(None if part is None else part.to_dense() for part in batch))


def _with_fetched_columns(described: Described) -> Inputs:
    fetched = {key: host_view(column.cpu()) for key, column in described.on_device.items()}
    return filled_in(described.inputs, fetched)


def _views(batch: Batch) -> Batch:
    """A batch that comes from the queue is in NumPy already."""
    truth, pred, weight, mask = batch
    if type(pred) is not Tensor:
        return batch
    weight = None if weight is None else host_view(weight)
    mask = None if mask is None else host_view(mask)
    return Batch(host_view(truth), host_view(pred), weight, mask)
