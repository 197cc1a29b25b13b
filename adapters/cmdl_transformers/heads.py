"""What a model's outputs mean, as its configuration tells."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import Module
from transformers import PreTrainedModel
from transformers.modeling_utils import unwrap_model

from cmdl.common.errors import CmdlError
from cmdl.common.names import Name, several
from cmdl.tables.options import Options, make_spec
from cmdl.tables.spec import Spec

PADDING_LABEL = -100

_IMAGE_AXES = 4  # batch, class, height and width


@dataclass(frozen=True)
class Head:
    """What the user has said of the model. Its configuration fills in the rest."""

    classes: tuple[Name, ...] | None
    multilabel: bool | None
    output: int | None
    options: Options

    def possible_specs(self, model: Module) -> list[Spec]:
        """A model may settle its `problem_type` only in its first step."""
        if self.multilabel is not None or _setting(model, "problem_type") is not None:
            return [self.spec(model)]
        specs = []
        if _setting(model, "num_labels") != 1:  # or else it will settle on regression
            with suppress(CmdlError):
                specs.append(self._spec(model, multilabel=True))
        try:
            return [self.spec(model), *specs]
        except CmdlError:
            if not specs:
                raise
            return specs

    def spec(self, model: Module) -> Spec:
        multilabel = self.multilabel
        if multilabel is None:
            multilabel = _setting(model, "problem_type") == "multi_label_classification"
        return self._spec(model, multilabel=multilabel)

    def _spec(self, model: Module, *, multilabel: bool) -> Spec:
        _check_is_classifier(model)
        classes = self.classes or _classes_of(model, multilabel)
        options = self.options.copy()
        options.setdefault("from_logits", True)
        ignored: list[Name] = [PADDING_LABEL, *several(options.get("ignore_index"))]
        void = _setting(model, "semantic_loss_ignore_index")
        if isinstance(void, int) and "Segmentation" in type(_unwrapped(model)).__name__:
            ignored.append(void)
        options["ignore_index"] = ignored
        return make_spec(classes, options, multilabel=multilabel)

    def logits(self, outputs: object) -> Tensor:
        """The tensor to count, among what a prediction step returns."""
        tensors = list(outputs) if isinstance(outputs, tuple | list) else [outputs]
        position = self.output or 0
        chosen = tensors[position] if -len(tensors) <= position < len(tensors) else None
        if not isinstance(chosen, Tensor):
            raise CmdlError(
                f"Of the model's {len(tensors)} outputs after the loss, number {position} is no "
                "tensor. Pass the position of the logits as output=."
            )
        return chosen


def class_axis(logits: Tensor, labels: Tensor, spec: Spec) -> int:
    """Vision models put the classes before the pixels, and all others put them last."""
    is_image = logits.ndim >= _IMAGE_AXES and labels.ndim >= _IMAGE_AXES - 1
    if is_image and logits.shape[1] == spec.for_batches.size:
        return 1
    return -1


def at_size_of(labels: Tensor, logits: Tensor) -> Tensor:
    """SegFormer and its like give smaller logits than masks, and enlarge them so for their loss."""
    is_mask = logits.ndim == _IMAGE_AXES and labels.ndim == _IMAGE_AXES - 1
    if not is_mask or labels.shape[1:] in (logits.shape[2:], logits.shape[1:3]):
        return logits
    size = labels.shape[1:]
    return torch.nn.functional.interpolate(logits, size, mode="bilinear", align_corners=False)


def _unwrapped(model: Module) -> Module:
    model = unwrap_model(model)
    model = getattr(model, "_orig_mod", model)  # inside torch.compile
    inside_peft = getattr(model, "get_base_model", None)
    return model if inside_peft is None else inside_peft()


def _setting(model: Module, name: str) -> object:
    return getattr(getattr(_unwrapped(model), "config", None), name, None)


def _check_is_classifier(model: Module) -> None:
    """A model that generates compares each logit with the label after it, or has none to count."""
    inner = _unwrapped(model)
    if isinstance(inner, PreTrainedModel) and inner.can_generate():
        raise CmdlError(
            f"{type(inner).__name__} generates text, so its logits are no classes. Count its "
            'answers with cmdl.ConfusionMatrix(classes, unknown="unanswered").'
        )


def _classes_of(model: Module, multilabel: bool) -> list[Name]:
    names = _setting(model, "id2label")
    if not isinstance(names, dict) or sorted(map(int, names)) != list(range(len(names))):
        raise CmdlError("The model's config has no id2label from 0 upwards. Pass classes=.")
    is_regression = _setting(model, "problem_type") == "regression"
    if is_regression or (len(names) == 1 and not multilabel):
        raise CmdlError(
            "The model is a regressor, which has no classes. If its one output is the logit of "
            "the second of two classes, pass classes=."
        )
    in_order = [str(names[label]) for label in sorted(names, key=int)]
    # ImageNet has two classes called "crane".
    uses = Counter(in_order)
    return [f"{name} ({at})" if uses[name] > 1 else name for at, name in enumerate(in_order)]
