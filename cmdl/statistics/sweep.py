"""A two-class matrix at every threshold of a curve."""

from dataclasses import replace

import numpy as np

from cmdl.common.errors import CmdlError
from cmdl.statistics.histograms import Histograms
from cmdl.statistics.scores import Scores
from cmdl.statistics.slicing import are_splittable, tables_by_owner
from cmdl.statistics.units import units_of
from cmdl.tables import score_bins
from cmdl.tables.arrays import Indices, Values
from cmdl.tables.groups import BUCKETS, UnitKind, number_groups
from cmdl.tables.result import Note, Result
from cmdl.tables.spec import Spec
from cmdl.tables.table import Table, unravel

_SHAPE = (2, 3)


class Sweep:
    """One class against the rest, at any threshold. A cut is the last bin that counts as no.

    Attributes:
        spec: That of the two-class matrices.
        edges: The threshold of each cut.
    """

    def __init__(self, result: Result, position: int) -> None:
        own = result.spec
        if own.binary:  # a threshold is for the second class, whichever is positive
            self.spec = Spec(own.classes, ignore=own.ignore, positive=position, costs=own.costs)
            self._curve, position = 0, 1
        else:
            name = own.classes[position]
            self.spec = Spec((f"not {name}", str(name)))
            self._curve = position
        self._result = result
        self._histogram = Histograms(own, result.tables["curves"]).of_class(position)
        self.edges = np.append(score_bins.edges(own.size), 1)

    def cut_at(self, threshold: float) -> int:
        if not 0 <= threshold <= 1:
            raise CmdlError(
                f"threshold is a probability from 0 to 1, even for logits: {threshold}."
            )
        if threshold == 1:
            return len(self.edges) - 1
        return int(abs(self.edges - threshold).argmin())

    def every_cut(self) -> Indices:
        """One for each way to split the samples, midway between the two sides."""
        bins = self._histogram.bins
        midway = (bins[:-1] + bins[1:] - 1) // 2
        # Edges that round to one probability cannot be told apart, so the first stands for all.
        cuts = np.unique(self.edges.searchsorted(self.edges[np.append(0, midway)]))
        return np.append(cuts[self.edges[cuts] < 1], len(self.edges) - 1)

    def scores(self, cuts: Indices) -> Scores:
        """Of a stack of matrices, one for each cut."""
        bins, counts, unanswered = self._histogram
        running = np.pad(counts.cumsum(1), ((0, 0), (1, 0)))
        below = running[:, bins.searchsorted(cuts, "right")].T
        above = running[:, -1] - below
        values = np.stack([below, above, np.broadcast_to(unanswered, below.shape)], -1)
        matrix = Table(_SHAPE, unravel(np.arange(6), _SHAPE), values.reshape(len(cuts), 6))
        return Scores(Result(self.spec, {"matrix": matrix}))

    def curve(self, first: str, second: str) -> tuple[Values, Values, Values]:
        """Two rates and their thresholds, from the strictest threshold on."""
        cuts = self.every_cut()
        thresholds = self.edges[cuts]
        if 0 in self._histogram.bins[:1]:
            # No threshold is below a score of exactly 0, but the curve must reach its end.
            cuts, thresholds = np.append(-1, cuts), np.append(-np.inf, thresholds)
        if self.spec.positive == 1:
            cuts, thresholds = cuts[::-1], thresholds[::-1]
        scores = self.scores(cuts)
        across, up = (scores.per_class(rate)[:, self.spec.positive] for rate in (first, second))
        return across, up, thresholds

    def result_at(self, cut: int) -> Result:
        """The result at one cut, with its slices and clusters if the curves were kept by those."""
        whole = self._result
        spec = replace(self.spec, threshold=float(self.edges[cut]))
        spec = replace(spec, from_logits=whole.spec.from_logits)
        tables = {"matrix": self._matrix_at(whole.tables["curves"], cut)}
        notes = whole.notes & {Note.GROUPED}
        units = units_of(whole)
        if units is not None and units.are_samples:
            units = None
        rows = whole.groups if whole.inputs is None else whole.inputs
        if rows is None or (units is None and not rows.slices):
            return Result(spec, tables, notes=notes)
        if not are_splittable(whole, ["curves"]):
            return Result(spec, tables, notes=notes if units is None else frozenset({Note.GROUPED}))

        buckets = np.zeros(len(rows), np.int64) if units is None else units.at_most(BUCKETS).owners
        kind: UnitKind | None = None if units is None else "cluster"
        groups, owners = number_groups(rows.slices, buckets, kind)
        curves = tables_by_owner(whole, owners, len(groups), ["curves"])["curves"]
        groups = replace(groups, tables={"matrix": self._matrix_at(curves, cut)})
        return Result(spec, tables, groups=groups, notes=notes)

    def _matrix_at(self, curves: Table, cut: int) -> Table:
        """The table of curves may have an axis of groups in front."""
        cells = curves.where(curves.coordinates[-3] == self._curve)
        *groups, _, truth, bins = cells.coordinates
        answers = np.where(bins == curves.shape[-1] - 1, 2, bins > cut)
        shape = (*curves.shape[:-3], *_SHAPE)
        return Table.gather(shape, (*groups, truth, answers), cells.values, cells.squares)
