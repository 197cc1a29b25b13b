"""Matching two runs sample by sample, and resampling the matches."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cmdl.counting.cells import Cells, sum_by
from cmdl.counting.counts import Counts
from cmdl.tables.spec import Spec
from cmdl.matrices.predictions import Predictions
from cmdl.statistics.intervals import in_rounds, redraw, resamples_for
from cmdl.statistics.single_label import ClassScores


class Pairs(NamedTuple):
    """The same samples in the same order, under two models. Both have A's `index`."""

    a: Predictions
    b: Predictions
    matched_by: str

    @property
    def fixed(self) -> NDArray[np.bool_]:
        return self.a.wrong & ~self.b.wrong

    @property
    def broken(self) -> NDArray[np.bool_]:
        return ~self.a.wrong & self.b.wrong

    def changes_by_class(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """How many of each class's own samples were fixed, and how many broken."""
        truth = self.a.truth
        was, now = self.a.predicted == truth, self.b.predicted == truth
        fixed, broken = (
            (change & (truth == 1)).sum(0)
            if truth.ndim > 1
            else np.bincount(truth[change], None, len(self.a.classes))
            for change in (now & ~was, was & ~now)
        )
        return fixed, broken


def pair(first: Any, second: Any) -> Pairs | str:
    """The matched samples of two matrices, or the reason that they do not match."""
    if not (first.counted.kept and second.counted.kept):
        return "a run was counted without keep_predictions=True"
    a, b = first.predictions, second.predictions
    if len(a) != len(b):
        return f"one has {len(a):,} samples and the other {len(b):,}"
    matched_by = "position"
    if a.ids is not None and b.ids is not None:
        as_text = "U" in (a.ids.dtype.kind, b.ids.dtype.kind)
        a_ids, b_ids = (ids.astype(str) if as_text else ids for ids in (a.ids, b.ids))
        if not np.array_equal(a_ids, b_ids):
            a_order, b_order = a_ids.argsort(kind="stable"), b_ids.argsort(kind="stable")
            in_order = a_ids[a_order]
            if not np.array_equal(in_order, b_ids[b_order]):
                return "their ids differ"
            if (in_order[1:] == in_order[:-1]).any():
                return "their ids repeat, and in different orders"
            b = b[b_order[a_order.argsort()]]
        matched_by = "id"
    if not np.array_equal(a.truth, b.truth):
        return f"their true labels differ when matched by {matched_by}"
    return Pairs(a, replace(b, index=a.index), matched_by)


class JointCounts:
    """How often each (truth, A's answer, B's answer) occurs, which is all that resampling needs.

    Multilabel samples are reduced to right and wrong, which serves for exact match only.
    """

    def __init__(self, pairs: Pairs, specs: Sequence[Spec]) -> None:
        answers: list[NDArray[Any]] = [pairs.a.predicted, pairs.b.predicted]
        truth = pairs.a.truth.astype(np.int64)
        if truth.ndim > 1:
            truth, answers = np.zeros(len(truth), np.int64), [pairs.a.wrong, pairs.b.wrong]
            specs = [Spec((0, 1))] * 2
        self._specs, size = specs, specs[0].size
        a, b = (np.where(each < 0, size, each) for each in answers)
        keys, self._counts = Cells.gather(np.ravel_multi_index((truth, a, b), (size + 1,) * 3))
        rows, *columns = np.unravel_index(keys, (size + 1,) * 3)
        cells = rows * specs[0].shapes["matrix"][1] + np.array(columns)
        self._keys, slots = np.unique(cells, return_inverse=True)
        self._slots = slots.reshape(2, -1)  # each joint cell's place in A's matrix and in B's

    def bootstrap(self, names: Sequence[str], seed: int) -> NDArray[np.float64]:
        """B's scores minus A's, in resamples of the samples."""
        rng = np.random.default_rng(seed)
        drawn = (redraw(self._counts, times, rng) for times in self._rounds())
        return np.concatenate([self._differences(names, *self._tables(each)) for each in drawn])

    def swapped(self, name: str, seed: int) -> NDArray[np.float64]:
        """The same if the models were alike: each sample's two answers trade places at random."""
        rng, found = np.random.default_rng(seed), []
        before, after = self._tables(self._counts)
        for times in self._rounds():
            from_a, from_b = self._tables(
                rng.binomial(self._counts, 0.5, (times, len(self._counts)))
            )
            traded = from_b - from_a
            found.append(self._differences([name], before + traded, after - traded)[:, 0])
        return np.concatenate(found)

    def _rounds(self) -> Iterator[int]:
        cells = len(self._counts)
        return in_rounds(resamples_for(cells), cells + 8 * self._specs[0].size)

    def _tables(self, counts: NDArray[Any]) -> list[NDArray[Any]]:
        return [sum_by(slots, counts, len(self._keys)) for slots in self._slots]

    def _differences(self, names: Sequence[str], *tables: NDArray[Any]) -> NDArray[np.float64]:
        before, after = (
            ClassScores(spec, Counts({"matrix": Cells(self._keys, values)}, {}))
            for spec, values in zip(self._specs, tables, strict=True)
        )
        return np.stack([after.value(name) - before.value(name) for name in names], -1)
