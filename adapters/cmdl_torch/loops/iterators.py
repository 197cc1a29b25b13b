"""A plain `for batch in loader`, of which the metric has not been told.

Nothing leads from an update to that loop, so the garbage collector is asked for the iterators of
data loaders that are alive. Without this, a sampler's duplicates would be counted, and shuffled
samples would be shown with other samples' pictures.
"""

import gc
import sys
import weakref
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

from torch.utils.data.dataloader import _MultiProcessingDataLoaderIter, _SingleProcessDataLoaderIter

from cmdl_torch.loaders import Share, Step

_KINDS = (_SingleProcessDataLoaderIter, _MultiProcessingDataLoaderIter)


class _Census:
    """Each iterator refers to its class, so the class's reference count says when there is none."""

    def __init__(self) -> None:
        self._references_without_any: int | None = None

    def iterators(self) -> list[Any]:
        if self._references() == self._references_without_any:
            return []
        found = [each for each in gc.get_referrers(*_KINDS) if type(each) in _KINDS]
        self._references_without_any = self._references() - len(found)
        return found

    def _references(self) -> int:
        return sum(map(sys.getrefcount, _KINDS))


_CENSUS = _Census()


class IteratorFollower:
    """Follows one iterator for as long as it moves on."""

    def __init__(self) -> None:
        self._iterator: weakref.ref[Any] | None = None
        self._share = Share(None)
        self._yielded = 0
        self._is_sure = False

    def step(self, is_first_update: bool) -> Step | None:
        iterator = None if self._iterator is None else self._iterator()
        if iterator is None:
            is_lost = is_first_update or self._iterator is not None
        else:  # with persistent workers, an iterator starts again instead of ending
            progress = iterator._num_yielded - self._yielded
            is_lost = progress < 0 or (progress == 0 and is_first_update)
        if is_lost:
            iterator = self._search(iterator)
        if iterator is None:
            return None

        self._yielded = iterator._num_yielded
        step = self._share.step(self._yielded - 1, is_sure=self._is_sure)
        if self._is_sure:
            return step
        return replace(step, shard=None, is_shuffled=True)

    def _search(self, followed: Any) -> Any:
        """The innermost loop's iterator, which is the one that has come least far."""
        started = [each for each in _CENSUS.iterators() if getattr(each, "_num_yielded", 0)]
        if not started:
            self._iterator = None
            return None
        iterator = min(started, key=lambda each: each._num_yielded)
        is_same_pass = iterator is followed and 1 < iterator._num_yielded == self._yielded
        if not is_same_pass:
            self._iterator = weakref.ref(iterator)
            self._share = Share(_as_loader(iterator))
            self._is_sure = iterator._num_yielded == 1  # or something may be fetching ahead
        return iterator


def _as_loader(iterator: Any) -> SimpleNamespace:
    has_batches = iterator._auto_collation
    return SimpleNamespace(
        dataset=iterator._dataset,
        collate_fn=iterator._collate_fn,
        batch_sampler=iterator._index_sampler if has_batches else None,
        sampler=None if has_batches else iterator._index_sampler,
        num_workers=iterator._num_workers,
        in_order=getattr(iterator, "_in_order", True),
    )
