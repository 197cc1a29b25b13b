"""What an output's scores and labels mean, as the compiled model tells it."""

import re
from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple

import keras
from keras import layers

from cmdl.common.errors import CmdlError
from cmdl.common.names import several
from cmdl.tables.options import Options
from cmdl_keras.outputs import Output
from cmdl_keras.tap import Nest

# Layers and operations that only move their one input's numbers about, or drop some.
_PASSING = re.compile(
    "Cast|Cropping[123]D|Dropout|ExpandDims|Flatten|GetItem|Identity|Moveaxis|Permute|Ravel"
    "|Reshape|Squeeze|Swapaxes|Transpose|UpSampling[123]D"
)
_SQUASHING = ("sigmoid", "hard_sigmoid", "softmax", "sparsemax")


class Ending(Enum):
    """The last thing that is done to an output's numbers."""

    SQUASHED = auto()  # into probabilities
    SIGNED = auto()  # a layer's own sums, which can be negative
    UNKNOWN = auto()


class Meaning(NamedTuple):
    """How to read an output.

    Attributes:
        options: The user's options, with what they leave out filled in.
        has_signed_labels: Whether the label -1 stands for the first class, as in a hinge loss.
        may_be_squashed: Whether only the loss says that the scores are logits. Keras trains a
            sigmoid under such a loss without complaint, so the scores have to bear it out.
    """

    options: Options
    has_signed_labels: bool
    may_be_squashed: bool


def read_meaning(
    model: keras.Model, output: Output, given: Options, *, needs_scale: bool, is_activated: bool
) -> Meaning:
    """`is_activated` says that the output is known to come from a sigmoid or a softmax."""
    loss = _loss_of(model, output)
    name = _builtin_name(loss)
    settings = _settings(loss)
    is_entropy = "crossentropy" in name or name == "bce"
    is_hinge = name in ("hinge", "squaredhinge")

    options = given.copy()
    ignored = several(given.get("ignore_index"))
    if settings.get("ignore_class") is not None:
        options["ignore_index"] = [*ignored, settings["ignore_class"]]
    if is_hinge and -1 in ignored:
        raise CmdlError(
            "A hinge loss takes the label -1 for the negative class, so ignore_index=-1 would "
            "leave out every negative. Remove it: both classes are counted as they are."
        )
    if given.get("class_axis") is None and is_entropy and settings.get("axis", -1) != -1:
        options["class_axis"] = settings["axis"]

    may_be_squashed = False
    ending = Ending.SQUASHED if is_activated else _ending_of_graph(model, output.pick)
    if needs_scale and ending is Ending.SQUASHED:
        options["from_logits"] = False
    elif needs_scale and given.get("from_logits") is None:
        if is_entropy or "from_logits" in settings:
            options["from_logits"] = bool(settings.get("from_logits"))
        elif is_hinge and not given.get("curves"):  # a margin is cut at 0, but is no logit
            options["from_logits"] = True
        may_be_squashed = bool(options.get("from_logits")) and ending is Ending.UNKNOWN
    return Meaning(options, is_hinge, may_be_squashed)


def last_layer_squashes(layer: keras.Layer) -> bool:
    """Whether the layer that a model declares last, and so most likely calls last, squashes."""
    inner = layer._flatten_layers(include_self=False, recursive=False)
    working = [each for each in inner if not _passes_through(each)]
    if working:
        return last_layer_squashes(working[-1])
    return _activation(layer) in _SQUASHING


def _loss_of(model: keras.Model, output: Output) -> object:
    try:
        return output.pick(model.loss)
    except CmdlError:
        return None  # the output has no compiled loss


def _builtin_name(loss: object) -> str:
    """The name of one of Keras's own losses, without case or underscores."""
    if not isinstance(loss, str):
        if not getattr(loss, "__module__", "").startswith("keras."):
            return ""
        loss = getattr(loss, "__name__", type(loss).__name__)
    return str(loss).lower().replace("_", "")


def _settings(loss: object) -> dict[str, int]:
    """A built-in loss's `get_config()` would import TensorFlow, on any backend."""
    if hasattr(loss, "_fn_kwargs"):
        return dict(loss._fn_kwargs)
    if isinstance(loss, keras.losses.Loss):
        return loss.get_config()
    return {}


def _ending_of_graph(model: keras.Model, pick: Callable[[Nest], Nest]) -> Ending:
    """Only a functional or sequential model shows its graph."""
    functional = getattr(model, "_functional", model)
    outputs = getattr(functional, "_outputs_struct", None)
    if outputs is None:
        return Ending.UNKNOWN
    return _ending_of(pick(outputs))


def _ending_of(tensor: keras.KerasTensor) -> Ending:
    operation, node, position = tensor._keras_history
    if isinstance(operation, layers.TimeDistributed):
        operation = operation.layer
    elif _passes_through(operation):
        return _ending_of(operation._inbound_nodes[node].input_tensors[0])

    if isinstance(operation, keras.Model):
        return _ending_of_graph(operation, lambda outputs: keras.tree.flatten(outputs)[position])
    if not type(operation).__module__.startswith("keras."):
        return Ending.UNKNOWN
    activation = _activation(operation)
    if activation in _SQUASHING:
        return Ending.SQUASHED
    if activation in ("linear", "tanh"):
        return Ending.SIGNED
    return Ending.UNKNOWN


def _passes_through(operation: keras.Operation) -> bool:
    if isinstance(operation, layers.Activation):
        return _activation(operation) == "linear"
    return bool(_PASSING.fullmatch(type(operation).__name__))


def _activation(operation: keras.Operation) -> str:
    function = getattr(operation, "activation", type(operation))
    return getattr(function, "__name__", "").lower()
