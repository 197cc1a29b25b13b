"""The strongest test that two sides allow."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from cmdl.comparing import significance
from cmdl.comparing.pairing import JointCounts, Pairs, pair
from cmdl.comparing.sides import Side
from cmdl.statistics import intervals
from cmdl.statistics.intervals import Interval
from cmdl.statistics.scores import needs_option, split_name


@dataclass(frozen=True)
class Evidence:
    """The details can be slow, and a verdict needs none of them, so they are made on demand."""

    design: Literal["seeds", "paired", "unpaired", "none"]
    method: str  # a sentence for the reader
    p: float  # for the verdict's score
    _find_intervals: Callable[[], dict[str, Interval]]
    _test_classes: Callable[[], NDArray[np.float64]]
    pairs: Pairs | None = None
    mcnemar_p: float | None = None

    @cached_property
    def intervals(self) -> dict[str, Interval]:
        """Of B's scores minus A's."""
        return self._find_intervals()

    @cached_property
    def class_p(self) -> NDArray[np.float64]:
        """For each class's recall, corrected for their number."""
        return significance.holm(self._test_classes())


def weigh(a: Side, b: Side, score: str, others: Sequence[str], seed: int) -> Evidence:
    names = list(dict.fromkeys([score, *intervals.affordable(a.pooled.spec, others)]))
    if len(a.runs) > 1 or len(b.runs) > 1:
        return _between_seeds(a, b, names)
    if reason := intervals.obstacle(a.pooled.scoring) or intervals.obstacle(b.pooled.scoring):
        untested = np.full(a.pooled.spec.size, np.nan)
        return Evidence("none", f"No test applies, because {reason}.", np.nan, dict, untested.copy)
    pairs = pair(a.pooled, b.pooled)
    if isinstance(pairs, str):
        return _unpaired(a, b, names, seed, pairs)
    return _paired(a, b, names, seed, pairs)


def _between_seeds(a: Side, b: Side, names: list[str]) -> Evidence:
    tests = {name: significance.between_seeds(a.values(name), b.values(name)) for name in names}
    by_class, _ = significance.between_seeds(a.per_class("recall"), b.per_class("recall"))
    method = f"This rests on the spread between seeds, {len(a.runs)} against {len(b.runs)}"
    lone = min(len(a.runs), len(b.runs)) == 1
    method += ", and takes the lone run to vary as the others do." if lone else " (Welch's t-test)."
    ranges = {name: Interval(*map(float, found)) for name, (_, found) in tests.items()}
    return Evidence("seeds", method, float(tests[names[0]][0]), ranges.copy, by_class.copy)


def _paired(a: Side, b: Side, names: list[str], seed: int, pairs: Pairs) -> Evidence:
    score, specs = names[0], [a.pooled.spec, b.pooled.spec]
    joint = [n for n in names if (_is_accuracy(n) if specs[0].multilabel else not needs_option(n))]
    unpaired = [name for name in names if name not in joint]

    def find_intervals() -> dict[str, Interval]:
        found = _independent_intervals(a, b, unpaired, seed)
        if joint:
            draws = np.nan_to_num(JointCounts(pairs, specs).bootstrap(joint, seed))
            found |= zip(
                joint, map(Interval, *np.quantile(draws, [0.025, 0.975], 0).tolist()), strict=True
            )
        return found

    def test_classes() -> NDArray[np.float64]:
        return _where_present(significance.mcnemar(*pairs.changes_by_class()), a, b)

    mcnemar_p = float(significance.mcnemar(pairs.fixed.sum(), pairs.broken.sum()))
    method = f"Paired by {pairs.matched_by} on {len(pairs.a):,} samples"
    if _is_accuracy(score):
        p, method = mcnemar_p, f"{method}, with McNemar's exact test."
    elif score in joint:
        by_chance = JointCounts(pairs, specs).swapped(score, seed)
        p = significance.p_from_swaps(_difference(a, b, score), by_chance)
        method += ", with a permutation test."
    else:
        p, method = _unpaired_p(a, b, score, seed), f"{method}, but the test of {score} is not."
    if unpaired:
        method += f" The intervals of {', '.join(unpaired)} are unpaired, and so on the wide side."
    return Evidence("paired", method, p, find_intervals, test_classes, pairs, mcnemar_p)


def _unpaired(a: Side, b: Side, names: list[str], seed: int, reason: str) -> Evidence:
    def test_classes() -> NDArray[np.float64]:
        recalls = (part for side in (a, b) for part in side.pooled.scoring.class_fraction("recall"))
        return _where_present(significance.fisher(*recalls), a, b)

    method = f"Unpaired, because {reason}. On the same samples, a paired test would be sharper."
    find_intervals = partial(_independent_intervals, a, b, names, seed)
    return Evidence(
        "unpaired", method, _unpaired_p(a, b, names[0], seed), find_intervals, test_classes
    )


def _unpaired_p(a: Side, b: Side, score: str, seed: int) -> float:
    if _is_accuracy(score):
        counts = (part for side in (a, b) for part in side.pooled.scoring.proportion("accuracy"))
        return significance.fisher(*counts).item()
    interval = _independent_intervals(a, b, [score], seed)[score]
    return significance.p_from_interval(_difference(a, b, score), interval)


def _independent_intervals(a: Side, b: Side, names: list[str], seed: int) -> dict[str, Interval]:
    def own_intervals(side: Side) -> dict[str, Interval]:
        plain = [name for name in names if not needs_option(name)]
        found = intervals.unasked(side.pooled.scoring, plain, seed)
        for name in filter(needs_option, names):
            found[name] = side.scored_by(name, side.records[0].matrix).interval(name, seed=seed)
        return found

    of_a, of_b = own_intervals(a), own_intervals(b)
    return {
        name: significance.combine(
            a.values(name).item(), of_a[name], b.values(name).item(), of_b[name]
        )
        for name in names
    }


def _difference(a: Side, b: Side, name: str) -> float:
    return (b.values(name) - a.values(name)).item()


def _where_present(p: NDArray[np.float64], a: Side, b: Side) -> NDArray[np.float64]:
    return np.where((a.pooled.support > 0) & (b.pooled.support > 0), p, np.nan)


def _is_accuracy(name: str) -> bool:
    return split_name(name) in ((None, "accuracy"), (None, "error_rate"))
