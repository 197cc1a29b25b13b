"""What Lightning is doing, for a metric that has no callback to tell it.

Without this such a metric would count a sampler's duplicates, or mix two loaders' scores. A metric
has no link to its trainer, so the loop is looked up on the call stack.
"""

import inspect
from typing import Any, NamedTuple


class Step(NamedTuple):
    stream: tuple[str, int]  # the stage, and the loader's number in it
    loader: Any
    batch_index: int


def current_step() -> Step | None:
    frame = inspect.currentframe()
    while frame is not None:
        in_loop = frame.f_code.co_name in ("_evaluation_step", "advance")
        if in_loop and "lightning" in frame.f_globals["__name__"] and "batch_idx" in frame.f_locals:
            trainer, number = frame.f_locals["self"].trainer, frame.f_locals.get("dataloader_idx")
            loaders = stage_loaders(trainer)
            number = 0 if trainer.training else number or 0
            stream = str(trainer.state.stage.value), number
            return Step(stream, loaders[number][1], frame.f_locals["batch_idx"])
        frame = frame.f_back
    return None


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
