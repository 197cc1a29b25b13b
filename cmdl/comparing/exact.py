"""Exact tests, for the scores that are shares of independent, unweighted samples."""

from collections.abc import Sequence

import numpy as np

from cmdl.comparing.evaluations import Evaluations
from cmdl.comparing.matching import Changes, in_order_of
from cmdl.statistics import paired
from cmdl.statistics.catalogue import WHOLE_SCORES, Score
from cmdl.statistics.paired import Estimate
from cmdl.statistics.rates import RECALL
from cmdl.statistics.registry import find_score
from cmdl.statistics.scores import Scores
from cmdl.statistics.units import units_of
from cmdl.tables.arrays import Values
from cmdl.tables.result import Result


def are_plain_counts(result: Result) -> bool:
    """Whether each sample counts once, and says nothing about another."""
    units = units_of(result)
    return not result.matrix.is_weighted and (units is None or units.are_samples)


def paired_shares(
    first: Evaluations, second: Evaluations, changes: Changes, names: Sequence[str]
) -> dict[str, Estimate]:
    """McNemar's test, for those of the scores that are accuracy, error rate, top-k or a recall."""
    totals = first.scores[0]
    found = {}
    for name in names:
        score = find_score(first.all_scored_by(name)[0].spec, name)
        if _is(score, "accuracy"):
            found[name] = paired.mcnemar(changes.fixed.sum(), changes.broken.sum(), totals.total)
        elif _is(score, "error_rate"):
            found[name] = paired.mcnemar(changes.broken.sum(), changes.fixed.sum(), totals.total)
        elif score.rate is RECALL and score.proportion is not None:
            by_class = (*changes.by_class(), totals.outcomes.positives)
            found[name] = paired.mcnemar(*(counts[score.position] for counts in by_class))
        elif k := _top_k_of(first.originals[0], name):
            found |= _paired_top_k(first.originals[0], second.originals[0], name, k)
    return found


def _is(score: Score, name: str) -> bool:
    return score.formula is WHOLE_SCORES[name].formula


def _top_k_of(result: Result, name: str) -> int | None:
    ks = range(1, max(result.spec.top_k, default=0) + 1)
    return next((k for k in ks if name == f"top_{k}_accuracy"), None)


def _paired_top_k(first: Result, second: Result, name: str, k: int) -> dict[str, Estimate]:
    reordered = in_order_of(first, second)
    assert first.samples is not None and reordered is not None and reordered.samples is not None
    if first.samples.rank is None or reordered.samples.rank is None:
        return {}
    is_counted = first.samples.truth >= 0
    was_in = first.samples.rank[is_counted] < k
    is_in = reordered.samples.rank[is_counted] < k
    return {
        name: paired.mcnemar((is_in & ~was_in).sum(), (was_in & ~is_in).sum(), is_counted.sum())
    }


def unpaired_shares(
    first: Evaluations, second: Evaluations, names: Sequence[str]
) -> dict[str, Values]:
    """Fisher's p, for those of the scores that are shares."""
    found = {}
    for name in names:
        shares = []
        for side in (first, second):
            result = side.all_scored_by(name)[0]
            proportion = find_score(result.spec, name).proportion
            if proportion is not None:
                totals = side.scores[0] if result is side.results[0] else Scores(result)
                hits, trials = proportion(totals)
                shares.append((np.atleast_1d(hits), np.atleast_1d(trials)))
        if shares:
            found[name] = paired.fisher(*shares)[0]
    return found


def unpaired_recalls(first: Evaluations, second: Evaluations) -> Values:
    """Fisher's p for each class."""
    outcomes = [side.scores[0].outcomes for side in (first, second)]
    return paired.fisher(*((each.tp, each.positives) for each in outcomes))
