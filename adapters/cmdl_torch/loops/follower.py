"""Which batch of which loader an update is of, for a metric that no callback manages."""

import sys
from collections.abc import Callable
from typing import Any

from torch import Tensor

from cmdl.common.errors import CmdlError
from cmdl_torch.loaders import Share, Step
from cmdl_torch.loaders.accelerate import active_loader
from cmdl_torch.loaders.share import UNKNOWN_BATCH
from cmdl_torch.loaders.step import Doubt, Rows
from cmdl_torch.loops import lightning
from cmdl_torch.loops.iterators import IteratorFollower
from cmdl_torch.loops.unpadded import running_loop
from cmdl_torch.tally import world_size


class _HiddenLoader(Step):
    """`unpadded` was given batches that cannot be traced to a loader."""

    def rows(self, truth: Tensor, pred: Tensor, ids: object, wants_places: bool) -> Rows:
        return Rows(doubt=Doubt.CERTAIN)


class Follower:
    """Looks for `unpadded`, then Lightning, and then a plain loop or Accelerate's.

    Args:
        wants_order: Whether the order of the inputs matters, even on a single rank.
        on_failure: What Lightning is to call if it raises, as a callback's `on_exception`.

    Attributes:
        is_mixed: Whether the counts are of several of Lightning's loaders or phases.
    """

    def __init__(self, wants_order: bool, on_failure: Callable[..., None]) -> None:
        self._wants_order = wants_order
        self._on_failure = on_failure
        self.is_mixed = False
        self.is_in_lightning = False
        self._stream: tuple[str, int] | None = None  # the stage, and the loader's number in it
        self._batch_index = 0
        self._loader: object = None
        self._share = Share(None)
        self._iterators = IteratorFollower()

    @property
    def is_needed(self) -> bool:
        """Whether later updates could need a step, although the latest had none."""
        return self._iterators.has_passes or world_size() > 1

    def step(self, truth: Tensor, is_first_update: bool) -> Step | None:
        loop = running_loop()
        if loop is not None and loop.step is not None:
            return loop.step
        step = None
        if is_first_update or self.is_in_lightning:
            step = self._lightning_step(truth, is_first_update)
            self.is_in_lightning = step is not None
        if step is None:
            step = self._loader_step(truth, is_first_update)
        if step is None and loop is not None and world_size() > 1:
            return _HiddenLoader(is_routine=False)
        return step

    def _lightning_step(self, truth: Tensor, is_first_update: bool) -> Step | None:
        running = lightning.running_step()
        if running is None:
            return None
        trainer, position = running
        if lightning.fetches_for_itself(trainer):
            previous_loader = self._stream[1] if self._stream else 0
            position = lightning.fetched_position(trainer, previous_loader, truth)

        stream = str(trainer.state.stage.value), position.loader_number
        has_switched = self._stream not in (None, stream)
        self.is_mixed = not is_first_update and (self.is_mixed or has_switched)
        index = position.batch_index
        if stream != self._stream or index == 0 or index < self._batch_index:
            self._begin_pass(trainer, position)
        self._stream, self._batch_index = stream, index
        return self._share.step(index, position.batch, is_sure=position.is_sure)

    def _begin_pass(self, trainer: Any, position: lightning.Position) -> None:
        lightning.check_ranks_can_be_summed(trainer)
        _, self._share = lightning.stage_shares(trainer)[position.loader_number]
        if self._stream is None and trainer.training and trainer.ckpt_path:
            self._share.resume_at(position.batch_index)

        # Lightning resets a metric when an epoch ends, but not when it raises.
        hooks = [getattr(callback, "on_exception", None) for callback in trainer.callbacks]
        if self._on_failure not in hooks:
            package = type(trainer._active_loop).__module__.partition(".loops")[0]
            callbacks = sys.modules[f"{package}.callbacks"]
            trainer.callbacks.append(callbacks.LambdaCallback(on_exception=self._on_failure))

    def _loader_step(self, truth: Tensor, is_first_update: bool) -> Step | None:
        """A plain loop may run inside one of Accelerate's, as an evaluation during training."""
        loader = active_loader()
        step = None
        if self._wants_order or world_size() > 1:
            step = self._iterators.step(truth, is_first_update, apart_from=loader)
        if loader is None or (step is not None and self._iterators.is_sure):
            return step
        if is_first_update or loader is not self._loader:
            _check_accelerate_ranks()
            self._loader, self._share = loader, Share(loader)
        return self._share.step(UNKNOWN_BATCH)


def _check_accelerate_ranks() -> None:
    ranks = sys.modules["accelerate.state"].PartialState._shared_state.get("num_processes", 1)
    if ranks > 1 and world_size() == 1:
        raise CmdlError(
            f"Accelerate runs {ranks} ranks without torch.distributed, so cmdl cannot sum their "
            "counts. Gather the batches with gather_for_metrics into a cmdl.ConfusionMatrix."
        )
