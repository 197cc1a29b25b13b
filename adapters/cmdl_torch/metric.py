"""The torchmetrics metric."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, ClassVar, TypeVar, Unpack

import numpy as np
import torch
from torch import Tensor
from torch.compiler import is_compiling
from torchmetrics import Metric

from cmdl.common.names import ClassSpec
from cmdl.counting.counts import Counts
from cmdl.counting.rules import Addition
from cmdl.tables.spec import Options, make_spec
from cmdl.common.errors import CmdlError
from cmdl.runs.recorder import checked_matrix
from cmdl_torch import compiled, lightning_step, state
from cmdl_torch.batch_counts import batch_counts
from cmdl_torch.distributed import sum_over_ranks
from cmdl_torch.ops import TORCH, has_float64
from cmdl_torch.padding import Share
from cmdl_torch.score import ScoreMetric
from cmdl_torch.tally import TorchTally

Item = TypeVar("Item")

CLASS_AXIS = 1


class ConfusionMatrixMetric(Metric):
    """Rows are true classes and columns are predictions. The counts follow the inputs' device.

    `classes` is a count or the names, and labels are positions among them. See `cmdl.Options` for
    the keywords. `name` tells several metrics apart in Lightning's logs.

        metric = ConfusionMatrixMetric(["cat", "dog"])
        metric.update(logits, target)
        print(metric.matrix().report())
    """

    is_differentiable = False
    higher_is_better = None
    full_state_update = None  # makes wrappers that shuffle states, such as Running, refuse it
    __jit_unused_properties__: ClassVar = [*Metric.__jit_unused_properties__, "device"]

    def __init__(
        self,
        classes: ClassSpec,
        *,
        multilabel: bool = False,
        name: str | None = None,
        process_group: Any = None,
        sync_on_compute: bool = True,
        **options: Unpack[Options],
    ) -> None:
        # No add_state: states are copied on each forward, gathered whole, cast with the model's
        # precision, and shared between equal-looking members of a MetricCollection.
        super().__init__(process_group=process_group, sync_on_compute=sync_on_compute)
        self.spec = make_spec(classes, options, multilabel=multilabel)
        self.name = name
        self.tally = self.new_tally()
        self.managed = False  # a Lightning callback is in charge of the tally
        self.spent = False  # it left these counts to be read, but not to be added to
        self._scores = torch.nn.ModuleDict()
        self._handle = compiled.new_handle(self)
        self.follower = lightning_step.Follower()
        self._in_lightning = False
        self._saves_counts = False

    def new_tally(self) -> TorchTally:
        return TorchTally(self.spec, CLASS_AXIS)

    def _wrap_update(self, update: Callable[..., Any]) -> Callable[..., Any]:
        return update  # the inherited wrapper costs more than the update does

    def _wrap_compute(self, compute: Callable[..., Any]) -> Callable[..., Any]:
        return compute

    def update(
        self, preds: Tensor, target: Tensor, sample_weight: Tensor | None = None, *, ids: Any = None
    ) -> None:
        """Count a batch without waiting for the device. A bad label raises when counts are read."""
        if is_compiling():
            self._compiled(preds, target, sample_weight, ids, [])
            return
        tally = self.tally
        if not (type(preds) is type(target) is Tensor and target.ndim):
            preds, target = _tensor(preds), _tensor(target)
        if sample_weight is not None:
            sample_weight = _tensor(sample_weight)
        if not self.managed and (self._in_lightning or self.spent or not tally.updates):
            self._prepare_unmanaged()
        tally.update(target, preds, sample_weight, None, ids)

    @torch.jit.unused
    def forward(
        self, preds: Tensor, target: Tensor, sample_weight: Tensor | None = None, ids: Any = None
    ) -> Tensor:
        """Count a batch, and return that batch's own counts."""
        self.spec.require_dense("Call update() instead of the metric itself.")
        size = len(self.spec.classes)
        shape = [size, 2, 2] if self.spec.multilabel else [size, size]
        if is_compiling():
            return self._compiled(preds, target, sample_weight, ids, shape)
        additions: list[Addition] = []
        self.tally.witness = additions
        try:
            self.update(preds, target, sample_weight, ids=ids)
        finally:
            self.tally.witness = None
        if additions:
            return batch_counts(self.spec, additions)
        zeros = torch.zeros(shape, dtype=torch.int64, device=self.device)
        return zeros if sample_weight is None else TORCH.weights(zeros)

    def _compiled(
        self, preds: Tensor, target: Tensor, weight: Any, ids: Any, shape: list[int]
    ) -> Tensor:
        weight = None if weight is None else weight.detach()
        return compiled.update(self._handle, preds.detach(), target.detach(), weight, ids, shape)

    def _prepare_unmanaged(self) -> None:
        if self.spent:
            self.reset()
        self._in_lightning = self.follower.follow(self.tally)

    def unpadded(self, loader: Iterable[Item]) -> Iterator[Item]:
        """Iterate a loader so that the duplicates of its `DistributedSampler` are not counted.

        The ranks are summed when it ends, so afterwards one rank alone can read the result.
        """
        share, tally = Share(loader), self.tally
        if self.spent:
            self.reset()
        tally.synced = None
        try:
            for index, batch in enumerate(loader):
                tally.enter(share, index)
                yield batch
        finally:
            tally.padding = None
        tally.synced = self.summed()

    def summed(self) -> Counts:
        tally = self.tally
        if tally.synced is not None:
            return tally.synced
        if not self.sync_on_compute:
            return tally.read()
        return sum_over_ranks(tally, self.process_group)

    @torch.compiler.disable
    def matrix(self) -> Any:
        """A core matrix of the counts, summed over ranks. Every rank must call it."""
        return checked_matrix(self.spec, self.summed())

    @torch.compiler.disable
    def compute(self) -> Tensor:
        """The counts as a tensor, summed over ranks. Every rank must call it."""
        counts = torch.from_numpy(self.matrix().counts)
        narrow = counts.is_floating_point() and not has_float64(self.device)
        return (counts.float() if narrow else counts).to(self.device)

    def score(self, name: str) -> ScoreMetric:
        """A one-number metric over these counts, for `self.log(key, metric.score("macro_f1"))`."""
        key = name.replace(".", ",")
        if key not in self._scores:
            self._scores[key] = ScoreMetric(self, name)
            lightning_step.forget_known_metrics()
        found = self._scores[key]
        assert isinstance(found, ScoreMetric)
        return found

    def plot(self, **options: Any) -> Any:
        """The heatmap, as `matrix().plot()` draws it."""
        return self.matrix().plot(**options)

    def reset(self) -> None:
        self.tally.reset()
        self.tally.padding = None
        self.spent = self.follower.mixed = False

    def merge_state(self, incoming_state: Any) -> None:
        if not isinstance(incoming_state, ConfusionMatrixMetric) or (
            (incoming_state.spec.classes, incoming_state.spec.shapes)
            != (self.spec.classes, self.spec.shapes)
        ):
            raise CmdlError(
                "Only a ConfusionMatrixMetric with the same classes and options merges."
            )
        self.tally.absorb(incoming_state.tally.read())

    @property
    def device(self) -> torch.device:
        return self.tally.device or self._device

    @property
    @torch.jit.unused
    def update_count(self) -> int:
        return self.tally.updates

    @property
    @torch.jit.unused
    def update_called(self) -> bool:
        return self.tally.updates > 0

    def _apply(self, fn: Callable[..., Any], exclude_state: Any = "") -> Any:
        self._device = self.device
        self.tally.forget_device()
        return super()._apply(fn, exclude_state)

    def persistent(self, mode: bool = False) -> None:
        """With True, `state_dict()` holds this rank's counts. By default it holds nothing."""
        self._saves_counts = mode

    def _save_to_state_dict(self, destination: Any, prefix: str, keep_vars: bool) -> None:
        if self._saves_counts:
            destination[f"{prefix}counts"] = state.pack(self.tally.read())

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *rest: Any) -> None:
        if f"{prefix}counts" in state_dict:
            self.tally.reset(state.unpack(state_dict.pop(f"{prefix}counts")))
        super()._load_from_state_dict(state_dict, prefix, *rest)

    def __getstate__(self) -> dict[str, Any]:
        return {
            **super().__getstate__(),
            "_handle": None,
            "follower": lightning_step.Follower(),
            "managed": False,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._handle = compiled.new_handle(self)


def _tensor(values: Any) -> Tensor:
    tensor = values if isinstance(values, Tensor) else torch.as_tensor(np.array(values))
    return tensor if tensor.ndim else tensor[None]
