"""Small batches of scores that the core counts together, as calls cost more than the counting."""

import math

import numpy as np

from cmdl.counting.codes import Row
from cmdl.counting.layout import Batch, Layout
from cmdl.counting.numpy_ops import NUMPY
from cmdl.counting.ops import Array
from cmdl.counting.rules import truth_codes
from cmdl.tables.spec import Spec

_LARGEST_BATCH, _FULL, _MOST_BATCHES = 2**14, 2**17, 64  # the first two in scores


class Backlog:
    """Copies of batches of one form. Any that might need an error or a warning is turned away."""

    def __init__(self, spec: Spec, layout: Layout, example: Batch) -> None:
        scores = example.pred
        plain = layout[:3] == ("labels", "scores", 1) and not layout.grouped
        small = scores.size <= _LARGEST_BATCH and scores.itemsize > 2  # NumPy scans halves slowly
        suits = plain and small and example.weight is None and not spec.keep_predictions
        self._capacity = min(_FULL // scores.size, _MOST_BATCHES) if suits else 0
        self._spec, self._layout = spec, layout
        self._range = (0, 1) if spec.from_logits is False else (-math.inf, math.inf)
        self.batches: list[tuple[Array, Array]] = []

    def accept(self, truth: Array, scores: Array) -> bool:
        accepted = (
            len(self.batches) < self._capacity
            and self._is_sound(truth)
            and NUMPY.outside(scores, *self._range) is None
        )
        if accepted:
            self.batches.append((truth.copy(), scores.copy()))
        return accepted

    def _is_sound(self, truth: Array) -> bool:
        """Whether each label is a class or is left out."""
        codes = truth_codes(NUMPY, self._spec, self._layout, truth)
        if codes is truth:
            return True
        spare = np.count_nonzero(codes >= self._spec.answers)
        return bool(spare == np.count_nonzero(codes == self._spec.answers + Row.LEFT_OUT))

    def take(self) -> Batch:
        batches, self.batches = self.batches, []
        return Batch(*map(np.concatenate, zip(*batches, strict=True)))
