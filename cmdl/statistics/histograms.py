"""Areas under curves and calibration, from histograms of scores."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cmdl.tables import score_bins
from cmdl.counting.cells import Cells, sum_by
from cmdl.tables.spec import Spec
from cmdl.statistics.rates import Values, divide

CALIBRATION_BINS = 15


class Histogram(NamedTuple):
    """One yes-or-no question. The first axis of `counts` and `unanswered` is its truth."""

    bins: Values  # the occupied ones, ascending
    counts: Values
    unanswered: Values

    def ranked(self) -> Values:
        """Counts from the lowest score up, with each unanswered sample at its wrong end."""
        lost_no, lost_yes = self.unanswered
        return np.column_stack([[0, lost_yes], self.counts, [lost_no, 0]])


class Reliability(NamedTuple):
    """For each bin of stated probability: its mean, how often the event came, and the count."""

    confidence: Values
    frequency: Values
    count: Values  # type: ignore[assignment]


def roc_auc(no: Values, yes: Values) -> Values:
    beaten = no.cumsum(-1) - no / 2  # a tie is half a win
    return divide((yes * beaten).sum(-1), yes.sum(-1) * 1.0 * no.sum(-1))


def average_precision(no: Values, yes: Values) -> Values:
    no, yes = no[..., ::-1], yes[..., ::-1]
    precision = np.fmax(divide(yes.cumsum(-1), (yes + no).cumsum(-1)), 0)
    return divide((yes * precision).sum(-1), yes.sum(-1))


AREAS: dict[str, Callable[[Values, Values], Values]] = {
    "roc_auc": roc_auc,
    "average_precision": average_precision,
}


def calibration_error(confidence: Values, no: Values, yes: Values) -> Values:
    return divide(abs(np.fmax(confidence, 0) * (no + yes) - yes).sum(-1), (no + yes).sum(-1))


class Histograms:
    def __init__(self, spec: Spec, cells: Cells) -> None:
        self._spec, self._cells = spec, cells
        self._bin_count = score_bins.count(spec.size)

    def pooled(self, first: int, last: int) -> Histogram:
        """Rows `first` to `last` of the table, summed."""
        span = 2 * self._spec.shapes["curves"][2]
        start, end = self._cells.keys.searchsorted([first * span, (last + 1) * span])
        keys, values = self._cells.keys[start:end], self._cells.values[start:end]
        table = sum_by(keys % span, values, span).reshape(2, -1)
        bins = np.flatnonzero(table[:, : self._bin_count].any(0))
        return Histogram(bins, table[:, bins], table[:, self._bin_count + score_bins.UNANSWERED])

    def of_class(self, at: int) -> Histogram:
        if not self._spec.binary:
            return self.pooled(at, at)
        bins, counts, unanswered = second = self.pooled(0, 0)
        mirrored = Histogram(self._bin_count - bins[::-1], counts[::-1, ::-1], unanswered[::-1])
        return second if at == 1 else mirrored

    @cached_property
    def _summary(self) -> tuple[dict[str, Values], Values]:
        rows = []
        for at in range(self._spec.size):
            no, yes = self.of_class(at).ranked()
            rows.append([yes.sum(), *(area(no, yes) for area in AREAS.values())])
        positives, *areas = np.array(rows, np.float64).T
        return dict(zip(AREAS, areas, strict=True)), positives

    @property
    def areas(self) -> dict[str, Values]:
        return self._summary[0]

    def parts(
        self, name: str, average: str | None, positive: int
    ) -> list[tuple[float, int | None]]:
        """The weight of each class in an average. A class of None is all of them, pooled."""
        if average is None or average == "micro":
            return [(1.0, None if average else positive)]
        defined = np.flatnonzero(~np.isnan(self.areas[name]))
        weights = self._summary[1][defined] if average == "weighted" else np.ones(len(defined))
        return list(zip((weights / weights.sum()).tolist(), defined.tolist(), strict=True))

    def ranked(self, at: int | None) -> Values:
        if at is not None:
            return self.of_class(at).ranked()
        if not self._spec.binary:
            return self.pooled(0, self._spec.size - 1).ranked()
        first, second = self.of_class(0), self.of_class(1)
        bins, slots = np.unique(np.concatenate([first.bins, second.bins]), return_inverse=True)
        counts = sum_by(slots, np.hstack([first.counts, second.counts]), len(bins))
        return Histogram(bins, counts, first.unanswered + second.unanswered).ranked()

    def average(self, name: str, average: str | None, positive: int) -> Values:
        """Over the classes whose area is defined."""
        terms = [
            weight * (AREAS[name](*self.ranked(None)) if at is None else self.areas[name][at])
            for weight, at in self.parts(name, average, positive)
        ]
        return np.array(sum(terms) if terms else np.nan)

    def calibration_table(self, bins: int) -> tuple[Values, Values, Values]:
        """Mean confidence, misses and hits in each bin. Two last bins hold the unanswered."""
        spec = self._spec
        winner = spec.shapes["curves"][0] - 1
        histogram = self.pooled(0 if spec.multilabel else winner, winner)
        edges = np.concatenate([[0], score_bins.edges(spec.size), [1]])
        stated = (edges[histogram.bins] + edges[histogram.bins + 1]) / 2
        slots = np.minimum(stated * bins, bins - 1).astype(np.int64)
        no, yes = (sum_by(slots, counts, bins) for counts in histogram.counts)
        confidence = divide(sum_by(slots, stated * histogram.counts.sum(0), bins), no + yes)
        lost_no, lost_yes = histogram.unanswered  # each as sure of the wrong answer as can be
        return np.r_[confidence, 1, 0], np.r_[no, lost_no, 0], np.r_[yes, 0, lost_yes]

    def reliability(self, bins: int = CALIBRATION_BINS) -> Reliability:
        confidence, no, yes = (column[:bins] for column in self.calibration_table(bins))
        return Reliability(confidence, divide(yes, no + yes), no + yes)

    def calibration_error(self, bins: int = CALIBRATION_BINS) -> Values:
        return calibration_error(*self.calibration_table(bins))
