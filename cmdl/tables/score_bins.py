"""The bins of a histogram that is fine enough to stand in for the scores.

The edges are the union of two sets. Every multiple of 0.001 is an edge, so round thresholds are
exact. The others are spaced by the logit, to tell apart the scores of a confident model.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

ROUND_STEPS = 1000
LOGIT_SCALE = 8.0  # half of the logit edges lie within this distance of zero


def logit_steps(classes: int) -> int:
    """Edges on each side of one half. Many classes get fewer, which bounds the memory."""
    rounded_up = 2 ** (classes - 1).bit_length()
    return min(max(2**18 // rounded_up, 2**10), 2**15)


def count(classes: int) -> int:
    """How many bins hold scores. The bin of this number holds the unanswered samples."""
    return 2 * logit_steps(classes) + ROUND_STEPS


@cache
def edges(classes: int) -> NDArray[np.float64]:
    """Ascending probabilities. Bin i holds the scores above edge i - 1, up to edge i."""
    steps = logit_steps(classes)
    squashed = np.arange(1 - steps, steps) / steps
    logits = LOGIT_SCALE * squashed / (1 - abs(squashed))
    by_logit = np.exp(-np.logaddexp(0, -logits))
    round_numbers = np.arange(ROUND_STEPS) / ROUND_STEPS
    return np.sort(np.concatenate([by_logit, round_numbers]))
