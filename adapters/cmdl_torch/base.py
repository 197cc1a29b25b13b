"""What the metric and its scores have in common: torchmetrics' interface over shared counts."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar, TypeAlias

import torch
from numpy.typing import ArrayLike
from torch import Tensor
from torch.compiler import is_compiling
from torchmetrics import Metric

from cmdl.common.errors import CmdlError
from cmdl.counting.intake import to_numpy
from cmdl.counting.layout import Batch
from cmdl_torch import compiled, state
from cmdl_torch.about import About
from cmdl_torch.shared import SharedCounts

Column: TypeAlias = Tensor | ArrayLike


class CountingMetric(Metric):
    """It calls no `add_state`.

    States are copied on each forward, gathered whole, cast with the model's precision, and shared
    between equal-looking members of a `MetricCollection`.
    """

    is_differentiable = False
    full_state_update = None  # makes wrappers that shuffle states, such as Running, refuse it
    __jit_unused_properties__: ClassVar = [
        *Metric.__jit_unused_properties__,
        "device",
        "_forward_cache",
    ]
    __jit_ignored_attributes__: ClassVar = [*Metric.__jit_ignored_attributes__, "shared_counts"]

    def __init__(self, shared_counts: SharedCounts) -> None:
        super().__init__()
        self.shared_counts = shared_counts
        self._handle = compiled.new_handle(self)
        self._saves_counts = False

    def _wrap_update(self, update: Callable[..., Any]) -> Callable[..., Any]:
        return update  # the inherited wrapper costs more than the update does

    def _wrap_compute(self, compute: Callable[..., Any]) -> Callable[..., Any]:
        return compute

    def update(
        self,
        preds: Tensor,
        target: Tensor,
        sample_weight: Column | None = None,
        *,
        ids: Column | None = None,
        clusters: Column | None = None,
        slices: Mapping[str, Column] | None = None,
    ) -> None:
        """Count a batch on its own device, without waiting for it.

        Args:
            preds: Predicted labels, or scores with the classes on axis 1. They come first, as in
                torchmetrics, and unlike in `cmdl.ConfusionMatrix.update`.
            target: True labels, as positions among the classes, or one-hot rows.
            sample_weight: A weight for each sample or each input. Zero leaves it out.
            ids: What each input is called. Inputs with the same id form a cluster.
            clusters: For each input, a value that it shares with those that are not independent
                of it, such as its patient.
            slices: Named columns that put each input in a subgroup, for `matrix().by(name)`.

        Raises:
            CmdlError: If the shapes or types do not fit. A bad label raises only when the counts
                are read.
        """
        if is_compiling():
            compiled.call(self._handle, preds, target, sample_weight, ids, clusters, slices)
            return
        counts = self.shared_counts
        is_bare = ids is None and clusters is None and slices is None
        are_tensors = type(preds) is type(target) is Tensor and target.ndim
        if sample_weight is not None:
            sample_weight = _tensor(sample_weight)
        if is_bare and are_tensors and counts.enter_directly():
            counts.tally.update(target, preds, sample_weight)
            return
        batch, about = read_arguments(preds, target, sample_weight, ids, clusters, slices)
        counts.update(id(self), batch, about)

    def merge_state(self, incoming_state: dict[str, Any] | Metric) -> None:
        """Add another metric's counts on this rank to this one's.

        Args:
            incoming_state: A metric with the same classes and options.

        Raises:
            CmdlError: If it was counted in another way.
        """
        if not isinstance(incoming_state, CountingMetric):
            raise CmdlError(
                "Only a ConfusionMatrixMetric with the same classes and options merges."
            )
        self.shared_counts.tally.absorb(incoming_state.shared_counts.tally.read())

    @property
    def device(self) -> torch.device:
        """The device of the latest batch, or else the one that the metric was moved to."""
        return self.shared_counts.tally.device or self._device

    @property
    @torch.jit.unused
    def update_count(self) -> int:
        """How many batches have been counted since the last reset."""
        return self.shared_counts.tally.updates

    @property
    @torch.jit.unused
    def update_called(self) -> bool:
        """Whether any batch has been counted since the last reset."""
        return self.update_count > 0

    def _apply(self, fn: Callable[..., Any], exclude_state: Any = "") -> Any:
        self._device = self.device
        self.shared_counts.tally.forget_device()
        return super()._apply(fn, exclude_state)

    def persistent(self, mode: bool = False) -> None:
        """Choose whether `state_dict()` holds this rank's counts.

        Args:
            mode: With True it does, along with their classes and options. By default the metric
                adds nothing, so a checkpoint loads with or without it.
        """
        self._saves_counts = mode
        if mode:  # torch's distributed helpers look each key of a state dict up as an attribute
            self.counts = None

    def _save_to_state_dict(self, destination: Any, prefix: str, keep_vars: bool) -> None:
        if self._saves_counts:
            destination[f"{prefix}counts"] = state.pack_one_rank(self.shared_counts.tally.read())

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *rest: Any) -> None:
        packed = state_dict.pop(f"{prefix}counts", None)
        if packed is not None:
            self.shared_counts.reset(state.unpack(packed, self.shared_counts.spec))
        super()._load_from_state_dict(state_dict, prefix, *rest)

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_handle": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._handle = compiled.new_handle(self)


def read_arguments(
    preds: object, target: object, weight: object, ids: object, clusters: object, slices: object
) -> tuple[Batch, About | None]:
    batch = Batch(_tensor(target), _tensor(preds), None if weight is None else _tensor(weight))
    if ids is None and clusters is None and slices is None:
        return batch, None
    return batch, About(ids, clusters, slices)


def _tensor(values: object) -> Tensor:
    if not isinstance(values, Tensor):
        array = to_numpy(values)
        if array.dtype.kind not in "biuf":
            raise CmdlError(
                "The torch metric takes numbers, with labels as positions among the classes. For "
                "labels that are names, use cmdl.ConfusionMatrix."
            )
        return torch.from_numpy(array.reshape(array.shape or 1).copy())
    return values if values.ndim else values[None]
