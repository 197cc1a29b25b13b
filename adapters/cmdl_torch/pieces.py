"""Cutting a batch on a device, so that counting it takes little memory beside it."""

import math
from collections.abc import Iterator, Sequence

from torch import Tensor

from cmdl.counting.layout import Batch, Layout, sample_shape
from cmdl.tables.spec import Spec

_LEAST_BUDGET = 2**27  # bytes; a larger batch may use half of its own size

# Upper bounds on the bytes that the rules hold at once.
_PER_SAMPLE = 64
_PER_WEIGHTED_SAMPLE = 128
_PER_CHECKED_SCORE = 24
_PER_ANALYSED_SCORE = 144


def cut(spec: Spec, layout: Layout, batch: Batch) -> tuple[Layout, list[list[Batch]]]:
    """Views of the batch in the order of its samples, and how to read them.

    Each list holds either one piece of whole inputs, or the pieces of one large input.
    """
    samples = sample_shape(layout, batch.pred.shape)
    most_samples = _most_samples(spec, layout, batch)
    if math.prod(samples) <= most_samples:
        return layout, [[batch]]

    batch = _aligned(layout, batch, samples)
    if layout.axis is not None:
        layout = layout._replace(axis=len(samples))
    last_axis = len(samples) - 1
    if layout.one_hot_axis is not None and spec.size == 2:  # its pairs are looked at together
        last_axis = layout.one_hot_axis - 1
    by_input = _cut_along(batch, samples, most_samples, 0, 0)
    groups = [list(_cut_along(rows, samples, most_samples, 0, last_axis)) for rows in by_input]
    return layout, groups


def _most_samples(spec: Spec, layout: Layout, batch: Batch) -> int:
    budget = max(_LEAST_BUDGET, (batch.pred.nbytes + batch.truth.nbytes) // 2)
    return max(budget // _bytes_per_sample(spec, layout, batch), 1)


def _bytes_per_sample(spec: Spec, layout: Layout, batch: Batch) -> int:
    spec = spec.for_batches
    is_plain = batch.weight is None and batch.mask is None
    per_sample = _PER_SAMPLE if is_plain else _PER_WEIGHTED_SAMPLE
    if layout.axis is None or layout.pred == "codes":
        return per_sample + _PER_ANALYSED_SCORE * spec.needs_scores
    if spec.needs_scores or not spec.task.is_square:
        return per_sample + _PER_ANALYSED_SCORE * spec.size
    is_only_compared = layout.truth == "labels" and layout.float_pred
    if is_only_compared and spec.from_logits is not False and spec.threshold == 0.5:
        return per_sample
    return per_sample + _PER_CHECKED_SCORE * spec.size


def _aligned(layout: Layout, batch: Batch, samples: Sequence[int]) -> Batch:
    """Views that all start with the axes of the samples, and end with the classes' if any."""

    def side(values: Tensor, has_class_axis: bool) -> Tensor:
        if layout.axis is not None and has_class_axis:
            return values.movedim(layout.axis, -1)
        return values.reshape(samples)

    def spread(values: Tensor | None) -> Tensor | None:
        if values is None:
            return None
        leading = list(samples)
        while math.prod(leading) > values.numel():
            leading.pop()
        return values.reshape(leading + [1] * (len(samples) - len(leading))).expand(samples)

    is_by_label = layout.pred_has_class_axis and layout.pred != "scores"
    truth = side(batch.truth, layout.truth == "rows" or is_by_label)
    pred = side(batch.pred, layout.pred_has_class_axis)
    return Batch(truth, pred, spread(batch.weight), spread(batch.mask))


def _cut_along(
    batch: Batch, samples: Sequence[int], most_samples: int, axis: int, last_axis: int
) -> Iterator[Batch]:
    samples_each = math.prod(samples[axis + 1 :])
    step = max(most_samples // samples_each, 1)
    for start in range(0, batch.pred.shape[axis], step):
        index = (*[slice(None)] * axis, slice(start, start + step))
        piece = Batch(*(None if part is None else part[index] for part in batch))
        if samples_each > most_samples and axis < last_axis:
            yield from _cut_along(piece, samples, most_samples, axis + 1, last_axis)
        else:
            yield piece
