"""Where a Lightning trainer is. Its package is not imported, as it has two names."""

import inspect
from collections.abc import Iterator
from itertools import islice
from types import FrameType
from typing import Any, NamedTuple

from torch import Tensor

from cmdl.common.errors import CmdlError
from cmdl_torch.loaders import Share
from cmdl_torch.loaders.tracing import is_part_of
from cmdl_torch.tally import world_size

_LOG_DEPTH = 6  # frames between a metric and the entry that `self.log` keeps for it


class Position(NamedTuple):
    """A batch of the running stage. It is not sure if the step fetches batches for itself."""

    loader_number: int
    batch_index: int
    batch: object
    is_sure: bool = True


def stage_shares(trainer: Any) -> list[tuple[str, Share]]:
    """The running stage's loaders, each with its key or number. Combined ones count as one."""
    if trainer.training:
        loaders = trainer.train_dataloader
    elif trainer.testing:
        loaders = trainer.test_dataloaders
    else:
        loaders = trainer.val_dataloaders
    named = _flattened(loaders, ())
    if _takes_turns(trainer):
        return [(name, Share(loader)) for name, loader in named]
    return [("", Share(*(loader for _, loader in named)))]


def fetches_for_itself(trainer: Any) -> bool:
    """Whether the step takes `dataloader_iter`. Hooks are then told of the previous batch."""
    return hasattr(trainer._active_loop._data_fetcher, "_batch_idx")


def fetched_position(trainer: Any, previous_loader: int, truth: Tensor) -> Position:
    """The batch that a step with `dataloader_iter` has fetched last."""
    fetcher = trainer._active_loop._data_fetcher
    number = fetcher._dataloader_idx if _takes_turns(trainer) else 0
    if number not in (0, previous_loader) and not is_part_of(fetcher._batch, truth):
        raise CmdlError(
            "The step has fetched from the next loader, and cmdl cannot tell which loader this "
            "update is of. Update the metric with each batch's own labels, before the next fetch."
        )
    return Position(number, fetcher._batch_idx, fetcher._batch, is_sure=False)


def check_ranks_can_be_summed(trainer: Any) -> None:
    if trainer.world_size > 1 and world_size() == 1:
        raise CmdlError(
            f"{type(trainer.strategy).__name__} runs {trainer.world_size} ranks without "
            "torch.distributed, so cmdl cannot sum their counts. Start a gloo process group in "
            "the module's setup(), or evaluate on one device."
        )


def running_step() -> tuple[Any, Position] | None:
    """The trainer whose step is running, found on the call stack: a metric has no link to it."""
    for frame in _callers():
        in_loop = frame.f_code.co_name in ("_evaluation_step", "advance")
        if in_loop and "lightning" in frame.f_globals["__name__"]:
            names = frame.f_locals
            if "batch_idx" in names:
                trainer = names["self"].trainer
                number = names.get("dataloader_idx") or 0
                if number and not _takes_turns(trainer):
                    number = 0
                return trainer, Position(number, names["batch_idx"], names.get("batch"))
    return None


def log_settings() -> Any:
    """If `self.log` is reading a metric's value for this step, the settings that it was given."""
    for frame in islice(_callers(), _LOG_DEPTH):
        if frame.f_code.co_name == "update" and "lightning" in frame.f_globals["__name__"]:
            return getattr(frame.f_locals.get("self"), "meta", None)
    return None


def forget_known_metrics() -> None:
    """`self.log` lists a module's metrics only once, and would refuse one that is made later."""
    for frame in _callers():
        caller = frame.f_locals.get("self")
        if caller is not None and "_metric_attributes" in getattr(caller, "__dict__", ()):
            caller._metric_attributes = None


def _callers() -> Iterator[FrameType]:
    frame = inspect.currentframe()
    while frame is not None:
        yield frame
        frame = frame.f_back


def _takes_turns(trainer: Any) -> bool:
    return not trainer.training and trainer._active_loop._is_sequential


def _flattened(loaders: Any, path: tuple[str, ...]) -> list[tuple[str, Any]]:
    if not isinstance(loaders, dict | list | tuple):
        return [("_".join(path), loaders)]
    named = loaders.items() if isinstance(loaders, dict) else enumerate(loaders)
    return [found for key, inner in named for found in _flattened(inner, (*path, str(key)))]
