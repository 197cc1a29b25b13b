"""Loops over `metric.unpadded(loader)`. Every metric that is updated inside one follows it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from threading import get_ident
from typing import TypeVar

from cmdl_torch.loaders import Share, Step

Item = TypeVar("Item")


@dataclass(eq=False)
class Loop:
    """A loop that is running. It has no step if its batches do not come straight from a loader."""

    thread: int
    step: Step | None = None


RUNNING: list[Loop] = []  # the innermost last


def running_loop() -> Loop | None:
    thread = get_ident()
    return next((loop for loop in reversed(RUNNING) if loop.thread == thread), None)


def iterate(batches: Iterable[Item]) -> Iterator[Item]:
    loader = getattr(batches, "iterable", batches)  # inside a progress bar
    is_loader = hasattr(loader, "batch_sampler") and hasattr(loader, "dataset")
    share = Share(loader) if is_loader else None
    loop = Loop(get_ident())
    for index, batch in enumerate(batches):
        if share is not None:
            loop.step = share.step(index, batch)
        RUNNING.append(loop)
        try:
            yield batch
        finally:
            RUNNING.remove(loop)
