"""What Lightning is doing, for a metric that has no callback to tell it.

Without this such a metric would count a sampler's duplicates, or mix two loaders' scores. A metric
has no link to its trainer, so the loop is looked up on the call stack.
"""

import inspect
from collections.abc import Iterator
from types import FrameType
from typing import Any, NamedTuple


class Step(NamedTuple):
    stream: tuple[str, int]  # the stage, and the loader's number in it
    loader: Any
    batch_index: int
    resumed: bool


def _callers() -> Iterator[FrameType]:
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        yield frame


def current_step() -> Step | None:
    for frame in _callers():
        in_loop = frame.f_code.co_name in ("_evaluation_step", "advance")
        if in_loop and "lightning" in frame.f_globals["__name__"] and "batch_idx" in frame.f_locals:
            trainer, number = frame.f_locals["self"].trainer, frame.f_locals.get("dataloader_idx")
            number = 0 if trainer.training else number or 0
            stream = str(trainer.state.stage.value), number
            loader, resumed = stage_loaders(trainer)[number][1], bool(trainer.ckpt_path)
            return Step(stream, loader, frame.f_locals["batch_idx"], resumed and trainer.training)
    return None


def forget_known_metrics() -> None:
    """`self.log` lists a module's metrics only once, and would refuse one that is made later."""
    for frame in _callers():
        if "_metric_attributes" in getattr(frame.f_locals.get("self"), "__dict__", ()):
            frame.f_locals["self"]._metric_attributes = None


def stage_loaders(trainer: Any) -> list[tuple[str, Any]]:
    """The running stage's loaders, each with its key or its number."""
    if trainer.training:
        loaders = trainer.train_dataloader
    else:
        loaders = trainer.test_dataloaders if trainer.testing else trainer.val_dataloaders
    return _flattened(loaders, ())


def _flattened(loaders: Any, path: tuple[str, ...]) -> list[tuple[str, Any]]:
    if not isinstance(loaders, dict | list | tuple):
        return [("_".join(path), loaders)]
    named = loaders.items() if isinstance(loaders, dict) else enumerate(loaders)
    return [found for key, inner in named for found in _flattened(inner, (*path, str(key)))]
