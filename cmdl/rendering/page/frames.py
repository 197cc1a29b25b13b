"""A frame is one model's counts at one epoch or in one slice, with its rates and its samples."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cmdl.rendering.document import plural
from cmdl.rendering.page import thresholds
from cmdl.rendering.page.content import Model
from cmdl.rendering.page.grid import Grid
from cmdl.rendering.page.previews import Previews
from cmdl.rendering.page.samples import SliceValue, samples_by_cell
from cmdl.statistics.scores import Scores
from cmdl.tables.arrays import Indices, Values, divide
from cmdl.tables.inputs import Inputs
from cmdl.tables.result import Result
from cmdl.tables.samples import Samples
from cmdl.tables.table import Table

_AREAS = ["roc_auc", "average_precision"]
_MOST_EPOCHS_NAMED = 5


@dataclass(frozen=True, eq=False)
class Framer:
    """Makes the frames of one split.

    Attributes:
        grid: The classes that the page holds.
        previews: Where pictures and texts are asked for.
        rates: The columns of the class table.
        curve_rows: The rows of the grid whose curves are held, or None for no curves.
        most_samples: How many samples a frame lists at most.
        urgency: How much its samples need their pictures, where the judged counts have 1.
    """

    grid: Grid
    previews: Previews
    rates: Sequence[str]
    curve_rows: Indices | None
    most_samples: int
    urgency: float = 1.0

    def frame(self, model: Model, results: Sequence[Result], title: str) -> dict[str, object]:
        """`results` has one for each of the model's runs."""
        samples = self._samples(model, results, None)
        return {"title": title, **self._counts(model, results), "samples": samples}

    def slice_frame(
        self, model: Model, parts: Sequence[Result], title: str, within: SliceValue
    ) -> dict[str, object]:
        """`parts` are the slice's share of the judged results, which alone can name its samples."""
        samples = self._samples(model, [track.judged for track in model.tracks], within)
        return {"title": title, **self._counts(model, parts), "samples": samples}

    def _counts(self, model: Model, results: Sequence[Result]) -> dict[str, object]:
        whole = Scores(combined(results, model.are_folds))
        cells = self.grid.cells_of(whole.result.matrix)
        parts = [whole]
        if len(results) > 1 and not model.are_folds:
            parts = [Scores(result) for result in results]

        names, curves = list(self.rates), None
        if self.curve_rows is not None and "curves" in whole.result.tables:
            names += _AREAS
            curves = thresholds.histograms(whole, self.grid, self.curve_rows)
        return {
            "rows": cells.coordinates[0],
            "columns": cells.coordinates[1],
            "counts": cells.values,
            "total": float(whole.total),
            "support": whole.outcomes.positives[self.grid.held],
            "rates": {name: self._mean_rate(parts, name) for name in names},
            "curves": curves,
            "thresholds": thresholds.counted_thresholds(results, self.grid),
        }

    def _mean_rate(self, parts: Sequence[Scores], name: str) -> Values:
        """Over the runs in which it is defined."""
        values = np.array([scores.per_class(name)[self.grid.held] for scores in parts])
        return divide(np.nansum(values, axis=0), np.count_nonzero(~np.isnan(values), axis=0))

    def _samples(
        self, model: Model, results: Sequence[Result], within: SliceValue | None
    ) -> dict[str, object] | str:
        """The samples by cell, or the reason that there are none."""
        result = with_samples_of(results, model.are_folds)
        if result.inputs is None:
            return "To list them, count with keep_predictions=True."
        held = samples_by_cell(
            result, self.grid, self.previews, self.most_samples, self.urgency, within
        )
        if len(results) > 1 and result is results[0]:
            held["source"] = f"the first {_run_word(model)}"
        return held


def combined(results: Sequence[Result], are_folds: bool) -> Result:
    """The mean of a model's seeds, or the sum of its folds."""
    if len(results) == 1:
        return results[0]
    tables = {}
    for name, table in results[0].tables.items():
        parts = [result.tables[name] for result in results if name in result.tables]
        if len(parts) == len(results) and all(part.shape == table.shape for part in parts):
            tables[name] = Table.total(parts)
    if not are_folds:
        for name, table in tables.items():
            tables[name] = table.with_values(table.values / len(results))
    return Result(results[0].spec, tables)


def with_samples_of(results: Sequence[Result], are_folds: bool) -> Result:
    """The result whose samples are listed: all folds together if that can be, or else the first."""
    inputs = [result.inputs for result in results if result.inputs is not None]
    samples = [result.samples for result in results if result.samples is not None]
    is_joinable = len(samples) == len(results) and len({each.column_names for each in inputs}) == 1
    if not are_folds or not is_joinable or results[0].spec.tags:
        return results[0]
    # A fold's places are in its own part of the data, so only ids can say which input is which.
    joined = replace(Inputs.join(inputs), places=None, is_shuffled=True)
    return replace(combined(results, are_folds), inputs=joined, samples=Samples.join(samples))


def frame_title(model: Model, epochs: Sequence[int | None]) -> str:
    """Such as "epoch 4", or "mean of 3 seeds, epochs 3, 4, 9"."""
    parts = []
    runs = f"{len(model.tracks)} {plural(_run_word(model))}"
    if len(model.tracks) > 1:
        parts.append(f"{runs} pooled" if model.are_folds else f"mean of {runs}")

    distinct = sorted({epoch for epoch in epochs if epoch is not None})
    if len(distinct) > _MOST_EPOCHS_NAMED:
        parts.append(f"epochs {distinct[0]} to {distinct[-1]}")
    elif len(distinct) > 1:
        parts.append(f"epochs {', '.join(map(str, distinct))}")
    elif distinct:
        parts.append(f"epoch {distinct[0]}")
    return ", ".join(parts)


def _run_word(model: Model) -> str:
    return "fold" if model.are_folds else "seed"
