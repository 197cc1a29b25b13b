"""What Lightning is doing, for a metric that has no callback to tell it.

Without this such a metric would count a sampler's duplicates, or mix two loaders' scores. A metric
has no link to its trainer, so the loop is looked up on the call stack.
"""

import inspect
from collections.abc import Iterator
from itertools import islice
from types import FrameType
from typing import Any

from cmdl_torch.padding import Share
from cmdl_torch.tally import TorchTally


class Follower:
    """Tells a tally which batch it is counting, and notes when loaders or phases get mixed."""

    def __init__(self) -> None:
        self.mixed = False
        self._stream: tuple[str, int] | None = None  # the stage, and the loader's number in it
        self._share = Share(None)

    def follow(self, tally: TorchTally) -> bool:
        """False if no Lightning step is running."""
        step = _running_step()
        if step is None:
            return False
        trainer, number, batch_index = step
        stream = str(trainer.state.stage.value), number
        self.mixed = tally.updates > 0 and (self.mixed or self._stream not in (None, stream))
        if stream != self._stream or batch_index == 0:
            self._share = stage_shares(trainer)[number][1]
            if self._stream is None and trainer.training and trainer.ckpt_path:
                self._share.resume_at(batch_index)
            self._stream = stream
        tally.enter(self._share, batch_index)
        return True


def _callers() -> Iterator[FrameType]:
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        yield frame


def _running_step() -> tuple[Any, int, int] | None:
    """The trainer, the loader's number and the batch's."""
    for frame in _callers():
        in_loop = frame.f_code.co_name in ("_evaluation_step", "advance")
        names = frame.f_locals if in_loop and "lightning" in frame.f_globals["__name__"] else {}
        if "batch_idx" in names:
            trainer = names["self"].trainer
            number = names.get("dataloader_idx")
            return trainer, number if number and _takes_turns(trainer) else 0, names["batch_idx"]
    return None


def is_logged_per_step_only() -> bool:
    """Whether the caller is `self.log`, about to find that a score has no value for one step."""
    settings = (
        getattr(frame.f_locals.get("self"), "meta", None) for frame in islice(_callers(), 6)
    )
    return any(getattr(each, "on_epoch", None) is False for each in settings)


def forget_known_metrics() -> None:
    """`self.log` lists a module's metrics only once, and would refuse one that is made later."""
    for frame in _callers():
        if "_metric_attributes" in getattr(frame.f_locals.get("self"), "__dict__", ()):
            frame.f_locals["self"]._metric_attributes = None


def stage_shares(trainer: Any) -> list[tuple[str, Share]]:
    """The running stage's loaders, each with its key or number. Combined ones count as one."""
    if trainer.training:
        loaders = trainer.train_dataloader
    else:
        loaders = trainer.test_dataloaders if trainer.testing else trainer.val_dataloaders
    named = _flattened(loaders, ())
    if _takes_turns(trainer):
        return [(name, Share(loader)) for name, loader in named]
    return [("", Share(*(loader for _, loader in named)))]


def _takes_turns(trainer: Any) -> bool:
    return not trainer.training and trainer._active_loop._is_sequential


def _flattened(loaders: Any, path: tuple[str, ...]) -> list[tuple[str, Any]]:
    if not isinstance(loaders, dict | list | tuple):
        return [("_".join(path), loaders)]
    named = loaders.items() if isinstance(loaders, dict) else enumerate(loaders)
    return [found for key, inner in named for found in _flattened(inner, (*path, str(key)))]
