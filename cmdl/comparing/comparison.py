"""`compare`, and what it returns."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from cmdl.common.errors import CmdlError
from cmdl.comparing import findings, tabulation
from cmdl.comparing.alignment import why_incomparable
from cmdl.comparing.entries import as_frame
from cmdl.comparing.evidence import Evidence
from cmdl.comparing.lineup import Request
from cmdl.comparing.matching import Changes
from cmdl.comparing.sides import Side
from cmdl.comparing.slices import SliceDifference, compare_slices, slice_columns
from cmdl.comparing.sources import Group, Sources, open_group
from cmdl.comparing.standings import Standings
from cmdl.matrices.predictions import Predictions
from cmdl.rendering.document import Block, Bullets, Document, json_ready
from cmdl.rendering.style import HeatmapStyle
from cmdl.runs.history import Epoch
from cmdl.tables.arrays import Values

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

    from cmdl.rendering.matching import Lookup
    from cmdl.rendering.page import Page

_MOST_PRINTED_ROWS = 30
_RATES = ("precision", "recall", "f1")


def compare(
    a: Sources,
    b: Sources,
    *others: Sources,
    split: str | None = None,
    epoch: Epoch = "last",
    score: str | None = None,
    names: Sequence[str] | None = None,
    by: str | Sequence[str] | None = None,
    folds: bool | int | None = None,
    choose_on: str | None = None,
    seed: int = 0,
) -> "Comparison":
    """Say whether one model or recipe is really better than another, and where.

    The strongest test that holds is chosen from what the runs kept. It allows for seeds, folds,
    clusters and weights, and pairs the samples if it can. Classes are matched by name, and
    differences are `b` minus `a`.

    Args:
        a: A run, a run folder, a matrix or a predictions file. A list, a pattern or a folder of
            runs is several seeds of one recipe, or the folds of its cross-validation.
        b: The same, for the second side.
        *others: More sides. Each side is then tested against the best.
        split: The split to compare. By default validation, or else one that all runs have.
        epoch: A number, "last", "best" by `score`, or "best:" and another score's name.
        score: The score that the verdict is on. By default accuracy, or micro F1 for entities.
        names: What to call the sides. By default their paths, or the params that differ.
        by: The slice columns in which to compare two sides. By default, all that they share.
        folds: Whether a side's runs are folds, which their ids otherwise tell. Give the k of a
            repeated k-fold cross-validation, True for one round of it, or False for seeds.
        choose_on: The split on which the best epoch is chosen. By default it is the compared
            one, and the test is then made stricter to allow for the choice.
        seed: Seeds the dealing of samples into the groups of the jackknife.

    Returns:
        The comparison. Print it, or read its `winner` and `p`.

    Raises:
        CmdlError: If the sides have no split in common, other classes or no such score.

    Example:
        >>> import cmdl
        >>> old = cmdl.ConfusionMatrix.from_counts([[400, 100], [90, 410]])
        >>> new = cmdl.ConfusionMatrix.from_counts([[450, 50], [60, 440]])
        >>> cmdl.compare(old, new, names=["old", "new"]).verdict
        'new beats old on accuracy: 0.8900 against 0.8100, p = 6.7e-07.'
    """
    groups = [open_group(source) for source in (a, b, *others)]
    return Comparison(groups, Request(split, epoch, score, names, folds, choose_on, seed), by)


class Comparison(Standings):
    """Two or more sides, compared. `cmdl.compare` makes one.

    Print it, `plot()` it, save its `page()`, or convert it like a report.
    """

    def __init__(
        self, groups: Sequence[Group], request: Request, by: str | Sequence[str] | None = None
    ) -> None:
        super().__init__(groups, request)
        self._by = by
        self._slice_columns = slice_columns(self.sides, by)

    def on_split(self, split: str) -> "Comparison":
        """The same sides on another split.

        Raises:
            CmdlError: If a run lacks that split, or the epoch or score that was asked for.
        """
        return Comparison(self._groups, replace(self._request, split=split), self._by)

    @cached_property
    def evidence(self) -> Evidence:
        """The tests of the second side minus the first or, among more, of the best two."""
        if len(self.sides) > 2:
            return self.evidence_against_best[self.ranking[1]]
        first, second = self.sides
        return Evidence(first, second, self.score_names, self._request.seed)

    @cached_property
    def evidence_against_best(self) -> dict[Side, Evidence]:
        """For each other side, the uncorrected tests of its difference from the best."""
        if len(self.sides) > 2:
            return super().evidence_against_best
        return {self.ranking[1]: self.evidence}

    @property
    def findings(self) -> list[str]:
        """How the sides were tested, where they differ, and what would settle the rest."""
        found = super().findings
        if len(self.sides) == 2:
            first, second = self.sides
            found += findings.changed_samples(first, second, self.evidence)
            found += findings.class_claims(first, second, self.evidence)
            found += findings.slice_claims(self, self.slices)
        return found

    @property
    def paired(self) -> bool:
        """Whether these are two runs that were scored on the same inputs."""
        return len(self.sides) == 2 and self.evidence.design == "paired"

    @property
    def mcnemar_p(self) -> float | None:
        """McNemar's exact p for accuracy, for two runs on the same plain, independent samples."""
        return self.evidence.mcnemar_p if self.paired else None

    @property
    def changes(self) -> Changes | None:
        """The two runs sample by sample, if both kept the same samples."""
        return self.evidence.changes if self.paired else None

    @property
    def fixed(self) -> Predictions:
        """The samples that only the second side got right, with the first side's wrong answers.

        Raises:
            CmdlError: Unless these are two runs that kept the same samples.
        """
        changes = self._required_changes()
        predictions = Predictions.of(changes.first)
        return predictions[changes.fixed[predictions.rows]].mistakes()

    @property
    def broken(self) -> Predictions:
        """The samples that only the first side got right, with the second side's wrong answers.

        Raises:
            CmdlError: Unless these are two runs that kept the same samples.
        """
        changes = self._required_changes()
        predictions = Predictions.of(changes.second)
        return predictions[changes.broken[predictions.rows]].mistakes()

    def _required_changes(self) -> Changes:
        if self.changes is None:
            raise CmdlError(
                "That needs one run against one, with keep_predictions=True on the same samples. "
                + self.evidence.method
            )
        return self.changes

    @cached_property
    def slices(self) -> list[SliceDifference]:
        """Two sides' score in each slice, with a test of the difference."""
        if len(self.sides) > 2 or not self._slice_columns:
            return []
        first, second = self.sides
        return compare_slices(first, second, self._slice_columns, self.score, self._request.seed)

    def difference(self, score: str) -> float:
        """The last side's score minus the first's.

        Args:
            score: Any score's name.

        Raises:
            CmdlError: If a run lacks that score, or it means different things for them.
        """
        specs = [result.spec for side in self.sides for result in side.originals]
        if reason := why_incomparable(specs, score):
            raise CmdlError(reason)
        return self.sides[-1].value(score) - self.sides[0].value(score)

    def document(self) -> Document:
        """The verdict, the findings, and the tables by score, slice, class and epoch."""
        blocks: list[Block] = [self.verdict, Bullets(self.findings), tabulation.score_table(self)]
        blocks += tabulation.slice_table(self, _MOST_PRINTED_ROWS)
        blocks += tabulation.class_table(self, _MOST_PRINTED_ROWS)
        blocks += tabulation.epoch_table(self)
        return Document(blocks)

    def to_dict(self) -> dict[str, Any]:
        """Everything that is printed, as plain values, with None for what is undefined."""
        found = self._summary()
        found["design"] = self.evidence.design
        found["paired"] = self.paired
        found["runs"] = [self._describe(side) for side in self.sides]
        if len(self.sides) == 2:
            found["differences"] = {name: self.difference(name) for name in self.score_names}
            found["intervals"] = self.evidence.intervals
        if self.slices:
            found["slices"] = [each._asdict() for each in self.slices]
        if self.paired:
            found["mcnemar_p"] = self.mcnemar_p
        if self.changes is not None:
            found["fixed"] = int(self.changes.fixed.sum())
            found["broken"] = int(self.changes.broken.sum())
        found = json_ready(found)

        found["classes"] = self.classes
        if len(self.sides) == 2:
            found["class_p"] = _as_list(self.evidence.class_p)
        for side, described in zip(self.sides, found["runs"], strict=True):
            described["per_class"] = {rate: _as_list(side.class_values(rate)) for rate in _RATES}
        return found

    def _describe(self, side: Side) -> dict[str, Any]:
        return super()._describe(side) | {"history": list(side.history(self.score).items())}

    def to_frame(self) -> "DataFrame":
        """A pandas frame.

        Of two sides it has a row for each score: both values, their difference, and its interval
        as `low` and `high`. Of more it has a row for each side, as a ranking's does.
        """
        import pandas as pd

        if len(self.sides) > 2:
            return as_frame(self.entries, self.settings, self.score_names)
        rows = []
        for name in self.score_names:
            interval = self.evidence.intervals.get(name, (float("nan"),) * 2)
            values = [side.value(name) for side in self.sides]
            rows.append([*values, self.difference(name), *interval])
        columns = [*(side.name for side in self.sides), "difference", "low", "high"]
        return pd.DataFrame(rows, pd.Index(self.score_names, name="score"), columns)

    def plot(self, **style: Unpack[HeatmapStyle]) -> "Figure":
        """The sides' heatmaps on one colour scale, their difference, and the score by epoch.

        Args:
            **style: The colour map, size and switches of `cmdl.HeatmapStyle`.
        """
        from cmdl.comparing.plots import plot_comparison

        return plot_comparison(self, **style)

    def page(self, *, inputs: "Lookup | None" = None) -> "Page":
        """One self-contained HTML page, to `save()` or to show in a notebook.

        Args:
            inputs: The split's images, image paths or texts, in the data set's order.
        """
        from cmdl.comparing.pages import comparison_page

        return comparison_page(self, inputs)


def _as_list(values: Values) -> list[float | None]:
    """Like `json_ready`, and quick for a million classes."""
    items = values.astype(object)
    items[np.isnan(values)] = None
    return items.tolist()
