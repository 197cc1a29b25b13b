"""What the picture of a multilabel matrix shows. Figures and snapshots both draw from this."""

from typing import NamedTuple

import numpy as np

from cmdl.common.names import Name
from cmdl.rendering.document import amount, percent
from cmdl.rendering.heatmaps import CellTexts
from cmdl.rendering.style import RIGHT, WRONG
from cmdl.statistics.scores import Scores
from cmdl.tables.arrays import Indices, Values, divide
from cmdl.tables.result import Result

OUTCOMES = ("true positive", "false negative", "false positive", "true negative")
_MOST_LABELS = 40


class LabelGrid(NamedTuple):
    """A multilabel matrix, ready to draw: a row for each label and a column for each outcome."""

    labels: list[Name]
    counts: Values
    shares: Values  # of the label's true yes, or true no
    caption: str

    def error_tops(self) -> Values:
        return self.shares[:, 1:3].max(axis=0)

    def colours(self, error_tops: Values | None = None, ramp: Values | None = None) -> Values:
        """By default each kind of error gets a whole scale, however rare it is."""
        shades = (255 * self.shares).astype(np.intp)
        if ramp is not None:
            return ramp[shades]
        tops = self.error_tops() if error_tops is None else error_tops
        error_shades = 255 * np.nan_to_num(divide(self.shares[:, 1:3], tops))
        image = RIGHT[shades]
        image[:, 1:3] = WRONG[error_shades.astype(np.intp)]
        image[self.counts == 0] = 255
        return image

    def texts(self) -> CellTexts:
        rows, columns = np.indices(self.counts.shape).reshape(2, -1)
        pairs = zip(self.counts.ravel().tolist(), self.shares.ravel().tolist(), strict=True)
        texts = [f"{amount(count)} ({percent(share)})" for count, share in pairs]
        return CellTexts(rows, columns, texts)


def of_labels(result: Result, shown: Indices | None = None) -> LabelGrid:
    """Each label's outcomes, in the order of `OUTCOMES`. Of many labels, only the weakest."""
    outcomes = result.spec.task.summarise(result.tables).outcomes
    if shown is None:
        shown = shown_labels(result)
    counts = np.column_stack([outcomes.tp, outcomes.fn, outcomes.fp, outcomes.tn])[shown]
    totals = np.column_stack([outcomes.positives, outcomes.negatives])[shown].repeat(2, axis=1)
    caption = "Labels"
    if len(shown) < result.spec.size:
        caption = f"The {len(shown)} weakest of {result.spec.size:,} labels"
    labels = [result.spec.classes[position] for position in shown]
    return LabelGrid(labels, counts, np.nan_to_num(divide(counts, totals)), caption)


def shown_labels(result: Result) -> Indices:
    if result.spec.size <= _MOST_LABELS:
        return np.arange(result.spec.size)
    return np.argsort(Scores(result).per_class("f1"), kind="stable")[:_MOST_LABELS]
