"""Picking the output to count, and learning what it means from the compiled model."""

from typing import Any, NamedTuple

import keras

from cmdl.common.names import listing
from cmdl.counting.layout import Batch
from cmdl.tables.spec import Options, Spec, several
from cmdl.common.errors import CmdlError
from cmdl_keras.internals import LossCall, last_activation, logits_behind, loss_settings

_NESTED = (dict, list, tuple)


class Output(NamedTuple):
    """One of a model's outputs, by the name or position that the user gave."""

    wanted: str | int | None
    names: tuple[str, ...]
    weighted: bool

    def key_in(self, nest: Any) -> Any:
        keys = list(nest) if isinstance(nest, dict) else range(len(nest))
        if self.wanted is None and len(keys) == 1:
            return keys[0]
        if self.wanted in keys:
            return self.wanted
        for at, name in enumerate(self.names):
            if self.wanted in (at, name) and (name in keys or keys == range(len(self.names))):
                return name if name in keys else at
        choices = listing(list(keys if isinstance(nest, dict) else self.names or keys))
        raise CmdlError(f"Pass output= to say which of the model's outputs to count: {choices}.")

    def pick(self, nest: Any) -> Any:
        return nest[self.key_in(nest)] if isinstance(nest, _NESTED) else nest

    def batch(self, call: LossCall, spec: Spec) -> Batch:
        truth, pred, weight, mask = map(self.pick, call)
        if truth is None or pred is None:
            raise CmdlError("compute_loss got no labels for this output. Give the data a y.")
        if spec.from_logits:  # a subclassed model may apply an activation all the same
            pred = logits_behind(pred)
        if weight is None or self.weighted:
            return Batch(truth, pred, weight, mask)
        return Batch(truth, pred, None, weight if mask is None else _both(weight, mask))


def _both(first: Any, second: Any) -> Any:
    first, second = sorted((keras.ops.cast(x, "bool") for x in (first, second)), key=keras.ops.ndim)
    return first[(..., *[None] * (len(second.shape) - len(first.shape)))] & second


def with_loss_options(model: Any, output: Output, options: Options, needs_scale: bool) -> Options:
    """The options, with what the user left out filled in from the loss."""
    loss = model.loss
    try:
        loss = output.pick(loss)
    except CmdlError:
        loss = None  # the step itself will say what is wrong with output=, if anything is
    config = loss_settings(loss)
    filled = options.copy()
    if config.get("ignore_class") is not None:
        filled["ignore_index"] = [*several(options.get("ignore_index")), config["ignore_class"]]
    if options.get("class_axis") is None and config.get("axis", -1) != -1 and _is_entropy(loss):
        filled["class_axis"] = config["axis"]
    if options.get("from_logits") is None and needs_scale:
        if last_activation(model, output.pick) in ("sigmoid", "softmax"):
            filled["from_logits"] = False  # even under a loss that was told otherwise
        elif "from_logits" in config or _is_entropy(loss):
            filled["from_logits"] = bool(config.get("from_logits"))
    return filled


def _is_entropy(loss: Any) -> bool:
    name = loss if isinstance(loss, str) else getattr(loss, "__name__", type(loss).__name__)
    is_builtin = isinstance(loss, str) or getattr(loss, "__module__", "").startswith("keras.")
    return is_builtin and ("crossentropy" in name.lower() or name.lower() == "bce")
