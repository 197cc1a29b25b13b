"""One score of a `ConfusionMatrixMetric`, as a metric of its own."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor
from torch.compiler import is_compiling

from cmdl.statistics.registry import find_score
from cmdl.statistics.scores import Scores
from cmdl_torch import compiled
from cmdl_torch.base import Column, CountingMetric, read_arguments
from cmdl_torch.loops import lightning
from cmdl_torch.ops import moved
from cmdl_torch.shared import SharedCounts

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class ScoreMetric(CountingMetric):
    """One number from a `ConfusionMatrixMetric`'s counts. Get one from its `score` or `scores`.

    It has no counts of its own. Updating it updates those, and a batch that several scores of one
    metric are given in turn, as in a `MetricCollection`, is counted once.
    """

    def __init__(self, shared_counts: SharedCounts, name: str) -> None:
        super().__init__(shared_counts)
        self.score_name = name
        shared_counts.share_with_scores()

    @torch.jit.unused
    def forward(
        self,
        preds: Tensor,
        target: Tensor,
        sample_weight: Column | None = None,
        ids: Column | None = None,
        clusters: Column | None = None,
        slices: Mapping[str, Column] | None = None,
    ) -> Tensor:
        """Count a batch as `update` does, and return that batch's own score on this rank.

        Unlike `update`, it waits for the device.

        Args:
            preds: Predicted labels, or scores with the classes on axis 1.
            target: True labels.
            sample_weight: A weight for each sample or each input.
            ids: What each input is called.
            clusters: For each input, a value that it shares with those that depend on it.
            slices: Named columns that put each input in a subgroup.

        Returns:
            A float32 scalar on the batch's device.
        """
        if is_compiling():
            given = preds, target, sample_weight, ids, clusters, slices
            return compiled.call(self._handle, *given, ([], torch.float32))
        batch, about = read_arguments(preds, target, sample_weight, ids, clusters, slices)
        self.shared_counts.update(id(self), batch, about)
        scores = self.shared_counts.latest_scores((batch, about))
        assert scores is not None
        return self._value(scores)

    @property  # type: ignore[override]
    def _forward_cache(self) -> Tensor | None:
        """What `self.log` takes as the value of this step."""
        settings = lightning.log_settings()
        if settings is None or not settings.on_step:
            return None
        scores = self.shared_counts.latest_scores()
        return None if scores is None else self._value(scores)

    @_forward_cache.setter
    def _forward_cache(self, value: None) -> None:
        """torchmetrics clears it, but it is never stored."""

    def compute(self) -> Tensor:
        """The score of all batches since the last reset, over all ranks. Every rank must call it.

        Returns:
            A float32 scalar on the metric's device. It is NaN where the score is undefined.
        """
        return self._total()

    @torch.compiler.disable
    def _total(self) -> Tensor:
        return self._value(self.shared_counts.total_scores(self.device))

    def _value(self, scores: Scores) -> Tensor:
        value = float(scores.value(self.score_name))
        return moved(torch.tensor(value, dtype=torch.float32, device="cpu"), self.device)

    def reset(self) -> None:
        """Forget the counts, for the metric and all of its scores."""
        self.shared_counts.reset_for(id(self))

    def plot(
        self, val: Tensor | Sequence[Tensor] | None = None, ax: "Axes | None" = None
    ) -> "tuple[Figure, Axes]":
        """Plot one value or a series of them, as torchmetrics' own scores do.

        Args:
            val: What `compute` or a call returned, or a list of those. By default, `compute()`.
            ax: Where to draw. By default, in a new figure.

        Returns:
            The figure and the axes.
        """
        return self._plot(val, ax)  # type: ignore[return-value]

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        traits = type(self).__name__, self.higher_is_better
        return _blank_score, traits, self.__getstate__()


def new_score(counts: SharedCounts, name: str) -> ScoreMetric:
    """Raises `CmdlError` for a name that is no score of these counts."""
    score = find_score(counts.spec, name)
    return _class_named(module_key(score.log_key), score.higher_is_better)(counts, name)


def module_key(name: str) -> str:
    """A module's name cannot hold a dot."""
    return name.replace(".", "_")


@cache
def _class_named(name: str, higher_is_better: bool | None) -> type[ScoreMetric]:
    """A collection that is made from a list names its members after their classes."""
    traits = {"higher_is_better": higher_is_better, "__module__": __name__}
    return type(name, (ScoreMetric,), {**traits, "__doc__": ScoreMetric.__doc__})


def _blank_score(name: str, higher_is_better: bool | None) -> ScoreMetric:
    kind = _class_named(name, higher_is_better)
    return kind.__new__(kind)
