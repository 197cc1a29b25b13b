"""Matching two runs sample by sample, and resampling the matches."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cmdl.counting.cells import Cells, sum_by
from cmdl.counting.counts import Counts
from cmdl.counting.spec import Spec
from cmdl.predictions import Predictions
from cmdl.scoring.intervals import RESAMPLES, in_rounds, redraw
from cmdl.scoring.single_label import ClassScores


class Pairs(NamedTuple):
    """The same samples in the same order, under two models."""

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
    return Pairs(a, b, matched_by)


def resampled_differences(
    pairs: Pairs, specs: Sequence[Spec], names: Sequence[str], seed: int
) -> NDArray[np.float64]:
    """B's scores minus A's, in resamples of the joint (truth, A, B) counts.

    Multilabel samples are reduced to right and wrong, which is all that exact match needs.
    """
    answers: list[NDArray[Any]]
    truth, answers = pairs.a.truth.astype(np.int64), [pairs.a.predicted, pairs.b.predicted]
    if truth.ndim > 1:
        truth, answers = np.zeros(len(truth), np.int64), [pairs.a.wrong, pairs.b.wrong]
        specs = [Spec((0, 1))] * 2
    size = specs[0].size
    a, b = (np.where(each < 0, size, each) for each in answers)
    joint = Cells.gather(np.ravel_multi_index((truth, a, b), (size + 1,) * 3))
    rows, *columns = np.unravel_index(joint.keys, (size + 1,) * 3)
    width = specs[0].shapes["matrix"][1]
    margins = [np.unique(rows * width + each, return_inverse=True) for each in columns]
    rng, differences = np.random.default_rng(seed), []
    for times in in_rounds(RESAMPLES, len(joint.keys) + 8 * size):
        drawn = redraw(joint.values, times, rng)
        before, after = (
            ClassScores(spec, Counts({"matrix": Cells(keys, sum_by(slots, drawn, len(keys)))}, {}))
            for spec, (keys, slots) in zip(specs, margins, strict=True)
        )
        differences.append(np.stack([after.value(n) - before.value(n) for n in names], -1))
    return np.concatenate(differences)
