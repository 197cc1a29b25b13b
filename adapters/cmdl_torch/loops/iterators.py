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

from torch import Tensor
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


class _Pass:
    """One pass of an iterator, which may or may not be what the metric is updated from."""

    def __init__(self, iterator: Any) -> None:
        self._iterator = weakref.ref(iterator)
        self.share = Share(_as_loader(iterator))
        self.yielded: int = iterator._num_yielded
        self.is_sure = self.yielded == 1  # or something may be fetching ahead

    def progress(self) -> int:
        """Batches since the last call. It is negative if the pass has ended."""
        iterator = self._iterator()
        if iterator is None or iterator._num_yielded < self.yielded:  # persistent workers restart
            return -1
        before, self.yielded = self.yielded, iterator._num_yielded
        return self.yielded - before


class IteratorFollower:
    """Guesses the pass at the first update, and from then on follows the one that moves."""

    def __init__(self) -> None:
        self._passes: list[_Pass] = []
        self._followed: _Pass | None = None
        self._is_guess = False

    @property
    def has_passes(self) -> bool:
        return bool(self._passes)

    @property
    def is_sure(self) -> bool:
        """Whether the latest step is known to be the very batch that the update is of."""
        return self._followed is not None and self._followed.is_sure and not self._is_guess

    def step(self, truth: Tensor, is_first_update: bool, apart_from: object) -> Step | None:
        """The batch at hand, of any loader but the one that is followed in another way."""
        progress = {each: each.progress() for each in self._passes}
        moving = [each for each in self._passes if progress[each] > 0]
        has_ended = self._followed is not None and progress[self._followed] < 0
        if self._followed in moving:
            self._is_guess = False
        elif is_first_update or has_ended:
            self._search(truth, getattr(apart_from, "_index_sampler", None))
        elif moving:
            self._followed, self._is_guess = moving[0], False
        followed = self._followed
        if followed is None:
            return None

        step = followed.share.step(followed.yielded - 1, is_sure=self.is_sure)
        if self.is_sure:
            return step
        return replace(step, shard=None, is_shuffled=True)

    def _search(self, truth: Tensor, other_sampler: object) -> None:
        """The innermost loop is the one that has come least far."""
        started = [each for each in _CENSUS.iterators() if getattr(each, "_num_yielded", 0)]
        passes = [_Pass(each) for each in started if each._index_sampler is not other_sampler]
        self._passes = sorted(passes, key=lambda each: each.yielded)
        fresh = [each for each in self._passes if each.yielded == 1]
        fitting = fresh
        if len(fresh) > 1:
            fitting = [each for each in fresh if each.share.starts_with(truth)]
        self._is_guess = not fitting
        self._followed = next(iter(fitting or self._passes), None)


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
