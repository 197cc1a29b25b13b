"""The rules for what is read from the scores besides the answer: ranks, bins and confidence."""

from functools import cached_property

from cmdl.counting import probabilities
from cmdl.counting.decisions import DECISIONS
from cmdl.counting.layout import Layout
from cmdl.counting.ops import Array, Ops
from cmdl.counting.probabilities import BothScales
from cmdl.tables import score_bins
from cmdl.tables.spec import Spec


class ScoredBatch:
    """One batch's scores, beside the rows and columns that its samples were given."""

    def __init__(
        self, ops: Ops, spec: Spec, layout: Layout, rows: Array, columns: Array, pred: Array
    ) -> None:
        self._ops, self._spec, self._layout = ops, spec, layout
        self._rows, self._columns = rows, columns
        self._pred = pred
        self._unanswered = columns >= spec.answers  # or faulty, which the matrix will report

    def rank(self) -> Array:
        """A tie goes to the lowest class here too, so that top-1 accuracy is accuracy."""
        ops, scores = self._ops, self._scores
        of_truth = self._of_class(scores, self._rows)[:, None]
        higher = ops.count(scores > of_truth)
        tied_and_earlier = ops.count_before(scores == of_truth, self._rows)
        missed = max(self._spec.top_k)
        rank = ops.clip(higher + tied_and_earlier, 0, missed)
        return ops.mark(rank, self._unanswered, missed)

    def bins(self) -> Array:
        """The histogram bin of each score. Two classes need only the second one's."""
        scores, unanswered = self._both_scales, self._unanswered
        if self._layout.pred == "scores" and self._spec.binary:
            scores = BothScales(scores.probability[:, 1], scores.logit[:, 1])
        elif self._layout.pred == "scores":
            unanswered = unanswered[:, None]
        bins = probabilities.bins_of(self._ops, scores, self._spec.size)
        return self._ops.mark(bins, unanswered, score_bins.count(self._spec.size))

    def confidence(self) -> Array:
        """The score of the answer, as a probability where that is known. A label has none."""
        ops = self._ops
        if self._layout.pred == "score":
            of_yes = self._both_scales.probability
            confidence = ops.where(self._columns == 1, of_yes, 1 - of_yes)
        elif self._layout.pred == "scores":
            scores = self._both_scales.probability if self._spec.from_logits else self._scores
            confidence = self._of_class(scores, self._columns)
        else:
            confidence = self._scores * float("nan")
        return ops.where(self._unanswered, float("nan"), confidence)

    @cached_property
    def _scores(self) -> Array:
        """One entry, or one row, for each sample."""
        ops, scores = self._ops, self._pred
        if self._layout.pred == "scores":
            assert self._layout.axis is not None
            scores = ops.rows(scores, self._layout.axis, self._spec.size)
        else:
            scores = DECISIONS[self._spec.task].in_place(ops, scores)
        return ops.real(scores)

    @cached_property
    def _both_scales(self) -> BothScales:
        from_logits = bool(self._spec.from_logits)
        if self._layout.pred == "scores":
            return probabilities.of_rows(self._ops, self._scores, from_logits)
        return probabilities.of_single(self._ops, self._scores, from_logits)

    def _of_class(self, scores: Array, codes: Array) -> Array:
        return self._ops.pick(scores, self._ops.clip(codes, 0, self._spec.size - 1))
