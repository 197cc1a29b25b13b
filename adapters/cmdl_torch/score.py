"""One score of a `ConfusionMatrixMetric`, as a metric that Lightning can log."""

from collections.abc import Callable
from typing import Any, ClassVar

import torch
from torchmetrics import Metric

from cmdl.counting.counts import NOTHING
from cmdl.common.errors import CmdlError
from cmdl.matrices.multilabel import as_matrix
from cmdl_torch import lightning_step


class ScoreMetric(Metric):
    """It has no counts of its own: it reads its parent's, and resets them."""

    is_differentiable = False
    full_state_update = False
    __jit_unused_properties__: ClassVar = [*Metric.__jit_unused_properties__, "_forward_cache"]
    __jit_ignored_attributes__: ClassVar = [*Metric.__jit_ignored_attributes__, "parent"]
    parent: Any

    def __init__(self, parent: Any, name: str) -> None:
        super().__init__()
        as_matrix(parent.spec, NOTHING).score(name)  # a mistyped name fails here
        self.score_name = name
        self.__dict__["parent"] = parent  # not a submodule, which would make a cycle of them

    def _wrap_compute(self, compute: Callable[..., Any]) -> Callable[..., Any]:
        return compute

    @property
    def _forward_cache(self) -> None:
        if lightning_step.is_logged_per_step_only():
            raise CmdlError("A score exists per epoch. Log it with on_step=False, on_epoch=True.")

    @_forward_cache.setter
    def _forward_cache(self, value: None) -> None:
        pass

    def update(self, *args: Any, **kwargs: Any) -> None:
        raise CmdlError("Update the ConfusionMatrixMetric itself. Its scores only read from it.")

    def compute(self) -> torch.Tensor:
        if self.parent.follower.mixed:
            raise CmdlError(
                "One metric has counted two loaders or phases, whose scores would mix. Add "
                "cmdl.lightning.ConfusionMatrixCallback, or give each a metric of its own."
            )
        value = self.parent.matrix().score(self.score_name)
        return torch.tensor(value, dtype=torch.float32, device=self.parent.device)

    def reset(self) -> None:
        if not self.parent.managed:
            self.parent.reset()
