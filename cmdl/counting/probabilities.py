"""Scores as probabilities and as logits, without losing the tails to rounding."""

from typing import NamedTuple

from cmdl.counting.ops import Array, Ops
from cmdl.tables import score_bins

_HUGE = 1e30  # stands in for an infinite logit, since infinity minus itself is NaN
_BEYOND_THE_LAST_EDGE = 1e6
# A shade under the number of steps, so that 0.07 is not above its own edge after rounding.
_ROUND_STEPS = score_bins.ROUND_STEPS - 1.3e-4


class BothScales(NamedTuple):
    probability: Array
    logit: Array


def of_single(ops: Ops, scores: Array, from_logits: bool) -> BothScales:
    """For scores that each stand alone."""
    with ops.quiet():
        if from_logits:
            return BothScales(1 / (1 + ops.exp(-scores)), scores)
        probability = ops.clip(scores, 0, 1)
        return BothScales(probability, ops.log(probability / (1 - probability)))


def of_rows(ops: Ops, rows: Array, from_logits: bool) -> BothScales:
    """For each class against the rest."""
    if not from_logits:
        return of_single(ops, rows, from_logits)
    with ops.quiet():
        rows = ops.clip(rows, -_HUGE, _HUGE)
        shifted = rows - ops.max(rows)[:, None]
        odds = ops.exp(shifted)
        # The winners' odds are 1. Summed apart from them, the others' survive however small.
        is_winner = 1 - ops.ceil(ops.clip(-shifted, 0, 1))
        of_losers = ops.sum(odds - is_winner)[:, None]
        of_winners = ops.sum(is_winner)[:, None]
        of_the_rest = of_winners - odds + of_losers
        return BothScales(odds / (of_winners + of_losers), shifted - ops.log(of_the_rest))


def bins_of(ops: Ops, scores: BothScales, classes: int) -> Array:
    """Each score's bin: the edges below it, which are counted by arithmetic and not by search."""
    steps = score_bins.logit_steps(classes)
    with ops.quiet():
        logit = ops.clip(scores.logit, -_BEYOND_THE_LAST_EDGE, _BEYOND_THE_LAST_EDGE)
        squashed = logit / (abs(logit) + score_bins.LOGIT_SCALE)
        logit_edges = ops.ceil(squashed * steps) + (steps - 1)
        round_edges = ops.ceil(scores.probability * _ROUND_STEPS)
        return ops.integer(logit_edges + round_edges)
