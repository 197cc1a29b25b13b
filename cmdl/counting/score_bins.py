"""Where a score falls in a histogram that is fine enough to stand in for the scores.

The bin edges are the union of two sets. Every multiple of 0.001 is an edge, so round thresholds
are exact. The others are spaced by the logit, to tell apart the scores of a confident model.
Counting the edges of each set below a score takes arithmetic only, and no search.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from cmdl.counting.ops import Array, Ops

UNANSWERED, LEFT_OUT, SPARE = 0, 1, 2  # bins that follow the real ones

_ROUND_STEPS = 1000
_LOGIT_SCALE = 8.0  # half of the logit edges lie within this distance of zero
_LOGIT_LIMIT = 1e6  # beyond the outermost edge


def _logit_steps(classes: int) -> int:
    """Edges on each side of one half. Many classes get fewer, which bounds the memory."""
    return min(max(2**18 >> (classes - 1).bit_length(), 2**10), 2**15)


def count(classes: int) -> int:
    return 2 * _logit_steps(classes) + _ROUND_STEPS


@cache
def edges(classes: int) -> NDArray[np.float64]:
    """Ascending probabilities. Bin i holds the scores above edge i - 1, up to edge i."""
    steps = _logit_steps(classes)
    squashed = np.arange(1 - steps, steps) / steps
    logits = _LOGIT_SCALE * squashed / (1 - abs(squashed))
    by_logit = np.exp(-np.logaddexp(0, -logits))
    return np.sort(np.concatenate([by_logit, np.arange(_ROUND_STEPS) / _ROUND_STEPS]))


def locate(ops: Ops, probability: Array, logit: Array, classes: int) -> Array:
    steps = _logit_steps(classes)
    logit = ops.clip(logit, -_LOGIT_LIMIT, _LOGIT_LIMIT)
    by_logit = ops.ceil(logit / (abs(logit) + _LOGIT_SCALE) * steps)
    # A shade under the step count, so that 0.07 is not above its own edge after rounding.
    by_round = ops.ceil(probability * (_ROUND_STEPS - 1.3e-4))
    return ops.integer(by_logit + by_round + (steps - 1))
