"""Where a `collate_fn` puts each sample. It is asked, as it may sort or shuffle its batch."""

from collections import Counter
from collections.abc import Sequence
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np
from torch.utils.data import IterableDataset, default_collate

from cmdl.tables.arrays import Mask
from cmdl_torch.loaders.columns import (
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
        """Whether row i of a batch is its i-th sample. If so, reversing them reverses the rows."""
        if self.is_default:
            return True
        if isinstance(self._dataset, IterableDataset) or not hasattr(self._dataset, "__len__"):
            return False
        spread = np.linspace(0, len(self._dataset) - 1, _TRIAL_SAMPLES).astype(int)
        with random_state_kept(self._dataset, self._collate):
            samples = self._load(np.unique(spread).tolist())
            forwards = self._columns(samples)
            backwards = self._columns(samples[::-1])
        shared = [
            path for path in forwards if is_rearranged(forwards[path], backwards.get(path, ()))
        ]
        return bool(shared) and all(forwards[path] == backwards[path][::-1] for path in shared)

    def columns(self, indices: Sequence[int]) -> Columns:
        """Of the batch that these samples would make."""
        with random_state_kept(self._dataset, self._collate):
            return self._columns(self._load(indices))

    def mark(self, indices: Sequence[int], is_duplicate: Mask, batch: object) -> MarkedBatch | None:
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

    def _mark_trial(self, indices: Sequence[int], is_duplicate: Mask) -> MarkedBatch | None:
        """Collate the batch with those samples once more: the rows that it gains are theirs."""
        with random_state_kept(self._dataset, self._collate):
            samples = self._load(indices)
            extra = [samples[position] for position in np.flatnonzero(is_duplicate)]
            plain = self._columns(samples)
            longer = self._columns(samples + extra)
        paths = [path for path in plain if Counter(plain[path]) < Counter(longer.get(path, ()))]
        rows = list(zip(*(plain[path] for path in paths), strict=True))
        gained = Counter(zip(*(longer[path] for path in paths), strict=True)) - Counter(rows)
        if gained.total() != len(extra):
            return None
        return MarkedBatch({path: plain[path] for path in paths}, mark_last(rows, gained))

    def _load(self, indices: Sequence[int]) -> list[object]:
        if getattr(self._dataset, "__getitems__", None):
            return list(self._dataset.__getitems__(list(indices)))
        return [self._dataset[index] for index in indices]

    def _columns(self, samples: list[object]) -> Columns:
        copies = [deepcopy(sample) for sample in samples]  # some collators take samples apart
        return columns_of(self._collate(copies), len(samples))
