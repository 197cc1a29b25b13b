"""The strongest test that two sides allow."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from cmdl.comparing import significance
from cmdl.comparing.pairing import Pairs, pair, resampled_differences
from cmdl.comparing.sides import Side
from cmdl.scoring import intervals
from cmdl.scoring.intervals import Interval
from cmdl.scoring.scores import needs_option, split_name


@dataclass(frozen=True)
class Evidence:
    design: Literal["seeds", "paired", "unpaired", "none"]
    method: str  # a sentence for the reader
    class_p: NDArray[np.float64]  # for each class's recall, corrected for their number
    p: float = np.nan  # for the verdict's score
    intervals: dict[str, Interval] = field(default_factory=dict)  # of B's scores minus A's
    pairs: Pairs | None = None
    mcnemar_p: float | None = None


def weigh(a: Side, b: Side, score: str, others: Sequence[str], seed: int) -> Evidence:
    names = list(dict.fromkeys([score, *intervals.affordable(a.pooled.spec, others)]))
    if len(a.runs) > 1 or len(b.runs) > 1:
        return _between_seeds(a, b, names)
    if reason := intervals.obstacle(a.pooled.counted) or intervals.obstacle(b.pooled.counted):
        return Evidence(
            "none", f"No test applies, because {reason}.", np.full(a.pooled.spec.size, np.nan)
        )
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
    return Evidence("seeds", method, significance.holm(by_class), float(tests[names[0]][0]), ranges)


def _paired(a: Side, b: Side, names: list[str], seed: int, pairs: Pairs) -> Evidence:
    multilabel, specs = a.pooled.spec.multilabel, [a.pooled.spec, b.pooled.spec]
    joint = [n for n in names if (_is_accuracy(n) if multilabel else not needs_option(n))] or [
        "accuracy"
    ]
    draws = resampled_differences(pairs, specs, joint, seed)
    ends = np.quantile(np.nan_to_num(draws), [0.025, 0.975], axis=0).T.tolist()
    ranges = {name: Interval(*each) for name, each in zip(joint, ends, strict=True)}
    unpaired = [name for name in names if name not in ranges]
    ranges |= _independent_intervals(a, b, unpaired, seed)
    mcnemar_p = float(significance.mcnemar(pairs.fixed.sum(), pairs.broken.sum()))
    by_class = significance.mcnemar(*pairs.changes_by_class())
    method = f"Paired by {pairs.matched_by} on {len(pairs.a):,} samples, with "
    method += "McNemar's exact test." if _is_accuracy(names[0]) else "a bootstrap."
    if unpaired:
        method += f" The intervals of {', '.join(unpaired)} are unpaired, and so on the wide side."
    p = mcnemar_p if _is_accuracy(names[0]) else _p_from(a, b, names[0], ranges)
    return Evidence("paired", method, _corrected(by_class, a, b), p, ranges, pairs, mcnemar_p)


def _unpaired(a: Side, b: Side, names: list[str], seed: int, reason: str) -> Evidence:
    ranges = _independent_intervals(a, b, names, seed)
    first, second = a.pooled.scoring, b.pooled.scoring
    if _is_accuracy(names[0]):
        p = significance.fisher(
            *first.proportion("accuracy"), *second.proportion("accuracy")
        ).item()
    else:
        p = _p_from(a, b, names[0], ranges)
    by_class = significance.fisher(
        *first.class_fraction("recall"), *second.class_fraction("recall")
    )
    method = f"Unpaired, because {reason}. On the same samples, a paired test would be sharper."
    return Evidence("unpaired", method, _corrected(by_class, a, b), p, ranges)


def _independent_intervals(a: Side, b: Side, names: list[str], seed: int) -> dict[str, Interval]:
    def own_intervals(side: Side) -> dict[str, Interval]:
        plain = [name for name in names if not needs_option(name)]
        found = intervals.of_scores(side.pooled.scoring, plain, seed=seed)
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


def _p_from(a: Side, b: Side, name: str, ranges: dict[str, Interval]) -> float:
    return significance.p_from_interval((b.values(name) - a.values(name)).item(), ranges[name])


def _corrected(p: NDArray[np.float64], a: Side, b: Side) -> NDArray[np.float64]:
    return significance.holm(np.where((a.pooled.support > 0) & (b.pooled.support > 0), p, np.nan))


def _is_accuracy(name: str) -> bool:
    return split_name(name) in ((None, "accuracy"), (None, "error_rate"))
