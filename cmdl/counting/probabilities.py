"""Scores as probabilities and as logits, without losing the tails to rounding."""

from cmdl.counting.ops import Array, Ops

_HUGE = 1e30  # stands in for an infinite logit, since infinity minus itself is NaN


def of_single(ops: Ops, scores: Array, from_logits: bool) -> tuple[Array, Array]:
    """(probability, logit) of scores that each stand alone."""
    with ops.quiet():
        if from_logits:
            return 1 / (1 + ops.exp(-scores)), scores
        probability = ops.clip(scores, 0, 1)
        return probability, ops.log(probability / (1 - probability))


def of_rows(ops: Ops, rows: Array, from_logits: bool) -> tuple[Array, Array]:
    """(probability, logit) of each class against the rest."""
    if not from_logits:
        return of_single(ops, rows, from_logits)
    with ops.quiet():
        rows = ops.clip(rows, -_HUGE, _HUGE)
        shifted = rows - ops.max(rows)[:, None]
        odds = ops.exp(shifted)
        # The winners' odds are 1. Summed apart from them, the others' survive however small.
        winners = 1 - ops.ceil(ops.clip(-shifted, 0, 1))
        others = ops.sum(odds - winners)[:, None]
        winner_count = ops.sum(winners)[:, None]
        rest = winner_count - odds + others
        return odds / (winner_count + others), shifted - ops.log(rest)
