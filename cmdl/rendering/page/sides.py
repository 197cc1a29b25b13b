"""Each model's frames: the judged one, those of other epochs and those of slices."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

from cmdl.common.names import plain_name
from cmdl.counting.subsets import split_by
from cmdl.rendering.document import printable
from cmdl.rendering.page import budget, history, thresholds
from cmdl.rendering.page.content import Model, Split
from cmdl.rendering.page.frames import Framer, frame_title
from cmdl.rendering.page.grid import grid_of
from cmdl.rendering.page.previews import Previews
from cmdl.rendering.page.samples import SliceValue
from cmdl.rendering.page.telling import telling_of
from cmdl.statistics.slicing import Slicing
from cmdl.tables.arrays import Indices
from cmdl.tables.result import Result

_LATER = 1e-6  # the urgency of other epochs and slices, whose pictures come last
_CELLS_PER_CLASS = 6  # a class's rates take as much room as this many cells
_MOST_CURVE_CELLS_READ = 5_000_000  # of other epochs and slices, which bounds the time


class Sides:
    """Shares a split's budget among its frames, and makes them."""

    def __init__(self, split: Split, previews: Previews, allowance: budget.Budget) -> None:
        self._models = split.models
        self._intervals = split.class_intervals
        self._previews = previews
        self._allowance = allowance
        self._judged = [track.judged for model in split.models for track in model.tracks]
        self.grid = grid_of(self._judged)

        cells = sum(self._frame_size(model) for model in split.models)
        self._affordable = allowance.cells // cells
        self.stops = history.stops_of(split.models, min(self._affordable, budget.EPOCHS))

    def _frame_size(self, model: Model) -> int:
        first = model.tracks[0]
        results = [first.judged, *first.by_epoch.values()]
        mean_cells = sum(result.matrix.cell_count for result in results) // len(results)
        return len(model.tracks) * mean_cells + _CELLS_PER_CLASS * self.grid.size

    @cached_property
    def curve_rows(self) -> Indices | None:
        with_curves = [result for result in self._judged if result.spec.curves]
        if not with_curves:
            return None
        return thresholds.rows_with_curves(with_curves, self.grid, self._allowance.curve_steps)

    @cached_property
    def slices(self) -> dict[SliceValue, dict[Result, Result]]:
        """Each judged result's part in each slice, for the columns that fit the budget whole."""
        room = min(self._affordable, budget.SLICES)
        slices: dict[SliceValue, dict[Result, Result]] = {}
        for column in self._judged[0].slice_names:
            if not all(column in result.slice_names for result in self._judged):
                continue
            values = Slicing(self._judged[0], [column]).values
            if len(slices) + len(values) > room:
                continue
            parts = {result: split_by(result, [column]) for result in self._judged}
            for value in values:
                key = plain_name(value)
                if all(key in each for each in parts.values()):
                    slices[SliceValue(column, value)] = {
                        whole: parts[whole][key] for whole in parts
                    }
        return slices

    @property
    def frame_count(self) -> int:
        return len(self._models) * (len(self.stops.epochs) + len(self.slices))

    def data(self, advance: Callable[[int], object]) -> list[dict[str, object]]:
        """`advance` is called for each frame."""
        return [self._side(model, advance) for model in self._models]

    @cached_property
    def _judged_framer(self) -> Framer:
        rates = telling_of(self._judged[0]).rates
        most_samples = self._allowance.samples // len(self._models)
        return Framer(self.grid, self._previews, rates, self.curve_rows, most_samples)

    @cached_property
    def _other_framer(self) -> Framer:
        """Other epochs and slices have curves only if all of them can."""
        others = len(self.stops.epochs) + len(self.slices)
        with_curves = [result for result in self._judged if result.spec.curves]
        curve_rows = self.curve_rows
        if curve_rows is not None:
            cells = sum(result.tables["curves"].cell_count for result in with_curves)
            steps = thresholds.steps_by_row(with_curves, self.grid)[curve_rows].sum()
            is_too_slow = others * cells > _MOST_CURVE_CELLS_READ
            if is_too_slow or others * steps > self._allowance.curve_steps:
                curve_rows = None
        judged = self._judged_framer
        most_samples = judged.most_samples // (2 * others)
        return replace(judged, curve_rows=curve_rows, most_samples=most_samples, urgency=_LATER)

    def _side(self, model: Model, advance: Callable[[int], object]) -> dict[str, object]:
        judged_epochs = tuple(track.epoch for track in model.tracks)
        judged = [track.judged for track in model.tracks]
        title = frame_title(model, judged_epochs)
        frames = [self._judged_framer.frame(model, judged, title)]
        if self._intervals:
            frames[0]["intervals"] = {
                rate: [end[self.grid.held] for end in ends]
                for rate, ends in self._intervals.items()
            }

        # Once all of a model's runs have stopped, later stops share one frame.
        frame_by_epochs = {judged_epochs: 0}
        stops = []
        for epoch in self.stops.epochs:
            epochs = judged_epochs
            if epoch is not None:
                epochs = tuple(track.epoch_at(epoch) for track in model.tracks)
            if epoch is not None and epochs not in frame_by_epochs:
                frame_by_epochs[epochs] = len(frames)
                results = [track.result_at(epoch) for track in model.tracks]
                frames.append(self._other_framer.frame(model, results, frame_title(model, epochs)))
            stops.append(frame_by_epochs[epochs])
            advance(1)

        return {
            "name": printable(model.name),
            "frames": frames,
            "stops": stops,
            "slices": self._slice_frames(model, title, advance),
            "costs": thresholds.costs(judged[0].spec, self.grid),
        }

    def _slice_frames(
        self, model: Model, title: str, advance: Callable[[int], object]
    ) -> list[dict[str, object]]:
        frames = []
        for within, part_of in self.slices.items():
            parts = [part_of[track.judged] for track in model.tracks]
            full_title = ", ".join(filter(None, [within.title, title]))
            frames.append(self._other_framer.slice_frame(model, parts, full_title, within))
            advance(1)
        return frames
