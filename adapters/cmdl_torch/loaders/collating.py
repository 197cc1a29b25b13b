"""Where a `collate_fn` puts each sample. It is asked, as it may sort or shuffle its batch."""

from collections import Counter
from collections.abc import Sequence
from copy import copy, deepcopy
from typing import Any, NamedTuple

import numpy as np
from torch.utils.data import ConcatDataset, Dataset, IterableDataset, Subset, default_collate

from cmdl.tables.arrays import Indices, Mask
from cmdl_torch.loaders.columns import (
    Column,
    Columns,
    carry_over,
    columns_of,
    is_rearranged,
    mark_last,
)
from cmdl_torch.loaders.randomness import random_state_kept

_TRIAL_SAMPLES = 16


class MarkedBatch(NamedTuple):
    """A batch's columns, and which of its rows are duplicates."""

    columns: Columns
    is_duplicate: Mask


class Collator:
    """Loads and collates samples as a loader does, and leaves no trace on random state."""

    def __init__(self, dataset: Any, collate: Any) -> None:
        self._dataset = dataset
        self._collate = collate
        self.is_default = collate is default_collate

    def keeps_order(self) -> bool:
        """Whether row i is sample i. If so, the rows follow when samples are reversed or added."""
        if self.is_default:
            return True
        if isinstance(self._dataset, IterableDataset) or not hasattr(self._dataset, "__len__"):
            return False
        spread = np.unique(np.linspace(0, len(self._dataset) - 1, _TRIAL_SAMPLES).astype(int))
        order = list(range(len(spread)))
        plain, backwards, longer = self._collated(spread, order, order[::-1], [*order, 0])
        # This leaves out what is random, and what only numbers the rows.
        paths = [path for path in plain if _only_repeats(plain[path], longer.get(path, ()))]
        follows_reversal = all(backwards.get(path) == plain[path][::-1] for path in paths)
        follows_addition = all(longer[path] == plain[path] + plain[path][:1] for path in paths)
        return bool(paths) and follows_reversal and follows_addition

    def columns(self, indices: Sequence[int] | Indices) -> Columns:
        """Of the batch that these samples would make."""
        return self._collated(indices, range(len(indices)))[0]

    def mark(
        self, indices: Sequence[int] | Indices, is_duplicate: Mask, batch: object
    ) -> MarkedBatch | None:
        """Find the rows that some of a batch's samples have become, or return None.

        Args:
            indices: The batch's samples, in the order in which they were loaded.
            is_duplicate: Which of them to find.
            batch: What the loader delivered, or None if that was not seen.
        """
        trial = self._mark_trial(indices, is_duplicate)
        if trial is None or batch is None:
            return trial
        delivered = columns_of(batch, len(indices))
        # Random augmentation, or a cast since, leaves only some of the columns as in the trial.
        unchanged = [
            path
            for path, column in trial.columns.items()
            if is_rearranged(column, delivered.get(path, ()))
        ]
        before = [trial.columns[path] for path in unchanged]
        after = [delivered[path] for path in unchanged]
        found: Mask | None = trial.is_duplicate
        if before != after:
            is_exact = len(unchanged) == len(trial.columns)
            found = carry_over(trial.is_duplicate, before, after, is_exact)
        elif not unchanged and not self.keeps_order():
            found = None
        if found is None:
            return None
        by_row = {path: column for path, column in delivered.items() if path in trial.columns}
        return MarkedBatch(by_row, found)

    def _mark_trial(
        self, indices: Sequence[int] | Indices, is_duplicate: Mask
    ) -> MarkedBatch | None:
        """Collate the batch with those samples once more: the rows that it gains are theirs."""
        every = list(range(len(indices)))
        extra = np.flatnonzero(is_duplicate).tolist()
        plain, longer = self._collated(indices, every, every + extra)
        paths = [path for path in plain if _only_repeats(plain[path], longer.get(path, ()))]
        rows = list(zip(*(plain[path] for path in paths), strict=True))
        gained = Counter(zip(*(longer[path] for path in paths), strict=True)) - Counter(rows)
        marked = mark_last(rows, gained)
        if not gained.total() == marked.sum() == len(extra):
            return None
        return MarkedBatch({path: plain[path] for path in paths}, marked)

    def _collated(self, indices: Sequence[int] | Indices, *orders: Sequence[int]) -> list[Columns]:
        """Load some samples once, and make a batch of them in each order."""
        try:
            with random_state_kept(self._dataset, self._collate):
                samples = _load(_stand_in(self._dataset), list(map(int, indices)))
                collate = copy(self._collate)
                # Some collators take their samples apart.
                batches = [collate([deepcopy(samples[at]) for at in order]) for order in orders]
        except Exception:  # it may work only in a worker, or only for batches of one size
            return [{} for _ in orders]
        return [columns_of(batch, len(order)) for batch, order in zip(batches, orders, strict=True)]


def _only_repeats(plain: Column, longer: Column) -> bool:
    return set(plain) == set(longer) and Counter(plain) < Counter(longer)


def _stand_in(dataset: Any) -> Any:
    """A shallow copy, so that a file that is opened on first use stays closed in the original."""
    if not isinstance(dataset, Dataset):
        return dataset
    stand_in = copy(dataset)
    if isinstance(stand_in, Subset):
        stand_in.dataset = _stand_in(stand_in.dataset)
    elif isinstance(stand_in, ConcatDataset):
        stand_in.datasets = [_stand_in(part) for part in stand_in.datasets]
    return stand_in


def _load(dataset: Any, indices: list[int]) -> list[object]:
    if getattr(dataset, "__getitems__", None):
        return list(dataset.__getitems__(indices))
    return [dataset[index] for index in indices]
