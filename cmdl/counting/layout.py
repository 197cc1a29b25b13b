"""What a batch means, from its shapes, its dtypes and the options. Never from its values."""

from typing import Literal, NamedTuple

from cmdl.counting.ops import Array, Ops, Shape
from cmdl.tables.spec import Spec
from cmdl.common.errors import CmdlError

_LARGEST_EXACT_LABEL = {"bfloat16": 256, "float16": 2048}


class Batch(NamedTuple):
    truth: Array
    pred: Array
    weight: Array | None = None
    mask: Array | None = None  # zero leaves a sample out


class Layout(NamedTuple):
    truth: Literal["labels", "rows"]
    pred: Literal["labels", "score", "scores", "codes"]  # the last: already put through the rules
    axis: int | None  # the class axis, if either side has one
    float_truth: bool
    float_pred: bool
    grouped: bool  # several samples per input
    maybe_rows: bool  # integer labels on both sides, though shaped like one-hot rows


def read_layout(ops: Ops, spec: Spec, batch: Batch, default_axis: int = -1) -> Layout:
    truth, pred = ops.shape(batch.truth), ops.shape(batch.pred)
    truth_type, pred_type = ops.dtype(batch.truth), ops.dtype(batch.pred)
    float_truth, float_pred = _is_float(truth_type, "truth"), _is_float(pred_type, "predictions")
    ndim = max(len(truth), len(pred))
    wanted = default_axis if spec.class_axis is None else spec.class_axis
    axis = wanted % ndim if ndim > 1 and -ndim <= wanted < ndim else None

    def samples_in_rows(shape: Shape) -> Shape | None:
        """The shape without its class axis, if it has one."""
        if axis is None or len(shape) != ndim or shape[axis] not in (spec.size, None):
            return None
        return shape[:axis] + shape[axis + 1 :]

    def fits(labels: Shape, samples: Shape | None) -> bool:
        return samples is not None and any(_same(s, samples) for s in _squeezed(labels, axis))

    truth_rows, pred_rows = samples_in_rows(truth), samples_in_rows(pred)
    both_in_rows = (
        axis is not None and _same(truth, pred) and spec.size in (truth[axis], pred[axis])
    )
    # Integers of one shape are labels, unless the class axis was named or they cannot be labels.
    declared = float_pred or spec.class_axis is not None or (pred_type == "bool" and spec.size > 2)
    truth_kind: Literal["labels", "rows"] = "labels"
    pred_kind: Literal["labels", "score", "scores"] = "labels"
    samples: Shape | None
    if spec.multilabel:
        samples = pred_rows if both_in_rows else None
    elif both_in_rows and declared and spec.size > 1:
        truth_kind, pred_kind, samples = "rows", "scores", pred_rows
    elif fits(truth, pred) or fits(pred, truth):
        samples, axis = min(truth, pred, key=len), None
    elif fits(truth, pred_rows):
        pred_kind, samples = "scores", pred_rows
    else:
        truth_kind, samples = "rows", truth_rows if fits(pred, truth_rows) else None
    if samples is None:
        raise CmdlError(_mismatch(spec, truth, pred, wanted))

    if pred_kind == "labels" and float_pred and spec.answers == 2 and spec.from_logits is not None:
        pred_kind = "score"
    _check_options(spec, pred_kind)
    for kind, dtype in (truth_kind, truth_type), (pred_kind, pred_type):
        if kind == "labels" and spec.answers - 1 > _LARGEST_EXACT_LABEL.get(dtype, spec.answers):
            raise CmdlError(f"{dtype} cannot hold {spec.size} labels exactly. Use integer labels.")
    for name, extra in ("sample_weight", batch.weight), ("The mask", batch.mask):
        if extra is not None:
            _check_leading(name, ops.shape(extra), samples)
    return Layout(
        truth_kind,
        pred_kind,
        axis,
        float_truth,
        float_pred,
        grouped=any(length != 1 for length in samples[1:]),
        maybe_rows=both_in_rows and axis is None and ndim == 2 and spec.size > 1,
    )


def _is_float(dtype: str, side: str) -> bool:
    if not dtype.startswith(("bool", "int", "uint", "float", "bfloat")):
        raise CmdlError(f"The {side} must hold real numbers, not {dtype}.")
    return "float" in dtype


def _same(a: Shape, b: Shape) -> bool:
    """Equal, as far as known: a traced TensorFlow function has dimensions of None."""
    return len(a) == len(b) and all(m == n or None in (m, n) for m, n in zip(a, b, strict=True))


def _squeezed(shape: Shape, axis: int | None) -> list[Shape]:
    """The shape, and what is left of it without a last or class axis of length 1."""
    spare = {at for at in (len(shape) - 1, axis) if at and at < len(shape) and shape[at] == 1}
    return [shape, *(shape[:at] + shape[at + 1 :] for at in spare)]


def _check_options(spec: Spec, pred_kind: str) -> None:
    if spec.top_k and pred_kind != "scores":
        raise CmdlError("top_k needs a score for each class, but these predictions have none.")
    if spec.curves and pred_kind == "labels":
        raise CmdlError("Curves need floating-point scores, but these predictions are labels.")
    if pred_kind == "scores" and spec.threshold != 0.5 and spec.from_logits is None:
        raise CmdlError("A threshold needs to know what the scores are: pass from_logits=.")


def _check_leading(name: str, shape: Shape, samples: Shape) -> None:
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
    if spec.multilabel:
        return (
            f"{got}. Multilabel needs one shape for both, with {spec.size} entries on axis "
            f"{axis}. Check the labels, or pass class_axis=."
        )
    return (
        f"{got}, which do not fit {spec.size} classes. Predictions are labels in the shape of "
        f"the truth, or scores with {spec.size} entries on axis {axis}. Check the number of "
        "samples, classes= and class_axis=, and that the arguments are not swapped."
    )
