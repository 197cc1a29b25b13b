"""What a batch means, from its shapes, its dtypes and the options. Never from its values."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias

from cmdl.common.errors import CmdlError
from cmdl.counting.ops import Array, Ops, Shape
from cmdl.tables.spec import Spec

TruthKind: TypeAlias = Literal["labels", "rows"]
PredictionKind: TypeAlias = Literal["labels", "score", "scores", "codes"]

_LARGEST_EXACT_LABEL = {"bfloat16": 256, "float16": 2048}


class Batch(NamedTuple):
    truth: Array
    pred: Array
    weight: Array | None = None
    mask: Array | None = None  # zero leaves a sample out


class Layout(NamedTuple):
    """How to read every batch of one form.

    Attributes:
        truth: A label for each sample, or a one-hot or soft row.
        pred: A label, one score, a score for each class, or codes that the rules made earlier.
        axis: The class axis, if either side has one.
        float_truth: Whether the truth has a floating-point type.
        float_pred: Whether the predictions have.
        grouped: Whether an input holds several samples.
        one_hot_axis: Where both sides are labels, an axis along which they might be one-hot rows.
    """

    truth: TruthKind
    pred: PredictionKind
    axis: int | None
    float_truth: bool
    float_pred: bool
    grouped: bool
    one_hot_axis: int | None

    @property
    def pred_has_class_axis(self) -> bool:
        """If there is a class axis, only predicted labels beside one-hot truth lack it."""
        if self.axis is None or self.pred == "codes":
            return False
        return self.pred == "scores" or self.truth == "labels"


class _Reading(NamedTuple):
    truth: TruthKind
    pred: PredictionKind
    axis: int | None
    samples: Shape


def read_layout(ops: Ops, spec: Spec, batch: Batch, default_axis: int = -1) -> Layout:
    """Raises `CmdlError` if the batch fits no reading, or does not suit the options."""
    spec = spec.for_batches
    truth_shape, pred_shape = ops.shape(batch.truth), ops.shape(batch.pred)
    truth_type, pred_type = ops.dtype(batch.truth), ops.dtype(batch.pred)
    float_truth = _is_float(truth_type, "truth")
    float_pred = _is_float(pred_type, "predictions")

    # Integers of one shape are labels, unless the class axis was named or they cannot be labels.
    cannot_be_labels = float_pred or (pred_type == "bool" and spec.size > 2)
    prefers_rows = cannot_be_labels or spec.class_axis is not None
    wanted_axis = default_axis if spec.class_axis is None else spec.class_axis
    reading = _read_shapes(spec, truth_shape, pred_shape, wanted_axis, prefers_rows)
    if reading is None:
        raise CmdlError(_mismatch(spec, truth_shape, pred_shape, wanted_axis))

    pred_kind = reading.pred
    if pred_kind == "labels" and float_pred and spec.answers == 2 and spec.from_logits is not None:
        pred_kind = "score"
    _check_options(spec, pred_kind)
    if reading.truth == "labels":
        _check_holds_labels(spec, truth_type)
    if pred_kind == "labels":
        _check_holds_labels(spec, pred_type)
    for name, extra in ("sample_weight", batch.weight), ("The mask", batch.mask):
        if extra is not None:
            _check_leading(name, ops.shape(extra), reading.samples)

    one_hot_axis = None
    if reading.axis is None and _same(truth_shape, pred_shape):
        one_hot_axis = _axis_as_long_as_the_classes(spec, pred_shape, wanted_axis)
    grouped = any(length != 1 for length in reading.samples[1:])
    return Layout(
        reading.truth, pred_kind, reading.axis, float_truth, float_pred, grouped, one_hot_axis
    )


def sample_shape(layout: Layout, pred_shape: Sequence[int]) -> list[int]:
    """The shape of the predictions without their class axis."""
    shape = list(pred_shape)
    if layout.axis is not None and layout.pred_has_class_axis:
        del shape[layout.axis]
    return shape


def count_inputs(spec: Spec, layout: Layout, pred_shape: Sequence[int]) -> tuple[int, int]:
    """How many inputs a batch holds, and how many samples each of them has."""
    samples = sample_shape(layout, pred_shape)
    if spec.tags and len(samples) == 1:  # one sentence
        return 1, samples[0]
    return samples[0], math.prod(samples[1:])


def _read_shapes(
    spec: Spec, truth: Shape, pred: Shape, wanted_axis: int, prefers_rows: bool
) -> _Reading | None:
    ndim = max(len(truth), len(pred))
    axis = None
    if ndim > 1 and -ndim <= wanted_axis < ndim:
        axis = wanted_axis % ndim

    def without_class_axis(shape: Shape) -> Shape | None:
        if axis is None or len(shape) != ndim or shape[axis] not in (spec.size, None):
            return None
        return shape[:axis] + shape[axis + 1 :]

    def fits(labels: Shape, samples: Shape) -> bool:
        return any(_same(shape, samples) for shape in _squeezed(labels, axis))

    truth_rows = without_class_axis(truth)
    pred_rows = without_class_axis(pred)
    both_in_rows = False
    if axis is not None and _same(truth, pred):
        both_in_rows = spec.size in (truth[axis], pred[axis])

    if not spec.task.is_square:
        if both_in_rows and pred_rows is not None:
            return _Reading("labels", "labels", axis, pred_rows)
        return None
    if both_in_rows and pred_rows is not None and prefers_rows and spec.size > 1:
        return _Reading("rows", "scores", axis, pred_rows)
    if fits(truth, pred) or fits(pred, truth):
        return _Reading("labels", "labels", None, min(truth, pred, key=len))
    if pred_rows is not None and fits(truth, pred_rows):
        return _Reading("labels", "scores", axis, pred_rows)
    if truth_rows is not None and fits(pred, truth_rows):
        return _Reading("rows", "labels", axis, truth_rows)
    return None


def _axis_as_long_as_the_classes(spec: Spec, shape: Shape, wanted_axis: int) -> int | None:
    if len(shape) < 2 or spec.size < 2 or spec.class_axis is not None:
        return None
    for axis in wanted_axis, 1, -1:
        if shape[axis] == spec.size:
            return axis % len(shape)
    return None


def _is_float(dtype: str, side: str) -> bool:
    if not dtype.startswith(("bool", "int", "uint", "float", "bfloat")):
        raise CmdlError(f"The {side} must hold real numbers, not {dtype}.")
    return "float" in dtype


def _same(first: Shape, second: Shape) -> bool:
    """Equal, as far as known: a traced TensorFlow function has dimensions of None."""
    if len(first) != len(second):
        return False
    return all(a == b or None in (a, b) for a, b in zip(first, second, strict=True))


def _squeezed(shape: Shape, class_axis: int | None) -> list[Shape]:
    """The shape, and what is left of it without a last axis or a class axis of length 1."""
    shapes = [shape]
    for axis in len(shape) - 1, class_axis:
        if axis and axis < len(shape) and shape[axis] == 1:
            shapes.append(shape[:axis] + shape[axis + 1 :])
    return shapes


def _check_options(spec: Spec, pred_kind: PredictionKind) -> None:
    if spec.top_k and pred_kind != "scores":
        raise CmdlError("top_k needs a score for each class, but these predictions have none.")
    if spec.curves and pred_kind == "labels":
        raise CmdlError("Curves need floating-point scores, but these predictions are labels.")
    if pred_kind == "scores" and spec.threshold != 0.5 and spec.from_logits is None:
        raise CmdlError("A threshold needs to know what the scores are: pass from_logits=.")


def _check_holds_labels(spec: Spec, dtype: str) -> None:
    if spec.answers - 1 > _LARGEST_EXACT_LABEL.get(dtype, math.inf):
        raise CmdlError(f"{dtype} cannot hold {spec.size} labels exactly. Use integer labels.")


def _check_leading(name: str, shape: Shape, samples: Shape) -> None:
    """Weights and masks run along the first axes of the samples. Axes of length 1 do no harm."""
    if len(shape) > len(samples) and shape[1] == 1:
        shape = shape[:1] + shape[2:]
    while len(shape) > 1 and shape[-1] == 1:
        shape = shape[:-1]
    if not shape or not _same(shape, samples[: len(shape)]):
        raise CmdlError(
            f"{name} has shape {shape}, but the samples have shape {samples}. Give one value "
            "per sample, or one per input."
        )


def _mismatch(spec: Spec, truth: Shape, pred: Shape, axis: int) -> str:
    got = f"The truth has shape {truth} and the predictions have shape {pred}"
    if not spec.task.is_square:
        return (
            f"{got}. Multilabel needs one shape for both, with {spec.size} entries on axis "
            f"{axis}. Check the labels, or pass class_axis=."
        )
    return (
        f"{got}, which do not fit {spec.size} classes. Predictions are labels in the shape of "
        f"the truth, or scores with {spec.size} entries on axis {axis}. Check the number of "
        "samples, classes= and class_axis=, and that the arguments are not swapped."
    )
