"""The rules for what is counted beside the matrix: exact matches, ranks, curves, predictions."""

from functools import cached_property

from cmdl.counting import probabilities, score_bins
from cmdl.counting.layout import Layout
from cmdl.counting.ops import Array, Ops
from cmdl.tables.spec import Spec


def per_sample(ops: Ops, cells: Array, weight: Array | None) -> tuple[Array, Array | None]:
    """An addition of several cells for each sample, which all carry its weight."""
    cells = ops.flat(cells)
    return cells, None if weight is None else ops.spread(weight, cells)


def exact_matches(ops: Ops, rows: Array, columns: Array) -> Array:
    """1 where every label that counts is right, 0 where one is not, 2 where none counts."""
    counted = rows < 2
    all_right = ops.count(counted & (rows != columns)) == 0
    return ops.mark(ops.integer(all_right), ops.count(counted) == 0, 2)


class Samples:
    """One batch, with its truth and predictions already coded as rows and columns."""

    def __init__(
        self, ops: Ops, spec: Spec, layout: Layout, rows: Array, columns: Array, pred: Array
    ) -> None:
        self.ops, self.spec, self.layout = ops, spec, layout
        self.rows, self.columns = rows, columns
        if layout.pred == "scores":
            assert layout.axis is not None
            pred = ops.rows(pred, layout.axis, spec.size)
        elif not spec.multilabel:
            pred = ops.flat(pred)
        self.scores = ops.real(pred)
        self.left_out = rows >= spec.answers
        self.unanswered = columns >= spec.answers  # or faulty, which the matrix will report

    @cached_property
    def _probability_and_logit(self) -> tuple[Array, Array]:
        convert = probabilities.of_rows if self.layout.pred == "scores" else probabilities.of_single
        return convert(self.ops, self.scores, bool(self.spec.from_logits))

    def _at(self, values: Array, codes: Array) -> Array:
        return self.ops.pick(values, self.ops.clip(codes, 0, self.spec.size - 1))

    def rank_cells(self) -> Array:
        """A tie goes to the lowest class here too, so that top-1 accuracy is accuracy."""
        ops, scores, shape = self.ops, self.scores, self.spec.shapes["ranks"]
        own = self._at(scores, self.rows)[:, None]
        ahead = ops.count(scores > own) + ops.count_before(scores == own, self.rows)
        missed = shape[1] - 1
        rank = ops.mark(ops.clip(ahead, 0, missed), self.unanswered, missed)
        return ops.cell(ops.mark(self.rows, self.left_out, self.spec.size), rank, shape)

    def curve_cells(self) -> Array:
        ops, spec, rows = self.ops, self.spec, self.rows
        probability, logit = self._probability_and_logit
        if spec.binary and self.layout.pred == "scores":
            probability, logit = probability[:, 1], logit[:, 1]
        with ops.quiet():
            bins = score_bins.locate(ops, probability, logit, spec.size)
        unanswered, left_out = self.unanswered, self.left_out
        if spec.answers == 2:
            positive = rows == 1
        else:
            is_class = ops.positions(spec.size, rows) == rows[:, None]
            positive = ops.join(is_class, (rows == self.columns)[:, None])
            bins = ops.join(bins, self._at(bins, self.columns)[:, None])
            unanswered, left_out = unanswered[:, None], left_out[:, None]
        curves, _, width = shape = spec.shapes["curves"]
        spare = score_bins.count(spec.size)
        bins = ops.mark(bins, unanswered, spare + score_bins.UNANSWERED)
        bins = ops.mark(bins, left_out, spare + score_bins.LEFT_OUT)
        cells = ops.cell(ops.integer(positive), bins, shape)
        return cells if spec.binary else cells + ops.positions(curves, rows) * (2 * width)

    def kept(self, weight: Array | None) -> dict[str, Array]:
        """Truth and prediction, with -1 for left out and unanswered, and the confidence."""
        ops = self.ops
        if self.layout.pred == "labels":
            confidence = self.scores * float("nan")
        elif self.layout.pred == "score":
            positive = self._probability_and_logit[0]
            confidence = ops.where(self.columns == 1, positive, 1 - positive)
        else:
            scale = self._probability_and_logit[0] if self.spec.from_logits else self.scores
            confidence = self._at(scale, self.columns)
        columns = {
            "truth": ops.mark(self.rows, self.left_out, -1),
            "predicted": ops.mark(self.columns, self.unanswered, -1),
            "confidence": ops.where(self.unanswered, float("nan"), confidence),
        }
        return columns if weight is None else {**columns, "weight": weight}
