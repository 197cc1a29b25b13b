"""The epochs that a page holds, and its charts by epoch."""

from collections.abc import Mapping, Sequence
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from cmdl.rendering.page import budget
from cmdl.rendering.page.content import Chart, Line, Model
from cmdl.rendering.page.grid import Grid
from cmdl.tables.arrays import Indices, Values
from cmdl.tables.result import Result

_MOST_LINES = 6


class Stops(NamedTuple):
    """The epoch slider's positions. Where runs were judged at different epochs, one is None."""

    epochs: list[int | None]
    judged: int


def every_epoch(models: Sequence[Model]) -> list[int]:
    return sorted({epoch for model in models for track in model.tracks for epoch in track.epochs})


def stops_of(models: Sequence[Model], most: int) -> Stops:
    """At most `most` evenly spread epochs, and a stop with just the counts that were judged."""
    epochs = every_epoch(models)
    tracks = [track for model in models for track in model.tracks]
    judged = max((track.epoch for track in tracks if track.epoch is not None), default=None)
    if len(epochs) > most:
        picks = np.linspace(len(epochs) - 1, 0, most).round().astype(int)
        epochs = sorted(epochs[pick] for pick in picks)

    if judged is None or any(track.result_at(judged) is not track.judged for track in tracks):
        return Stops([*epochs, None], len(epochs))
    with_judged = sorted({*epochs, judged})
    return Stops(list(with_judged), with_judged.index(judged))


def mean_by_epoch(histories: Sequence[Mapping[int, float]]) -> dict[int, float]:
    """The mean over runs. One that has stopped keeps its last value, so the mean is of all."""
    latest: dict[int, float] = {}
    means = {}
    for epoch in sorted({epoch for history in histories for epoch in history}):
        for run, history in enumerate(histories):
            if epoch in history:
                latest[run] = history[epoch]
        if len(latest) == len(histories):
            means[epoch] = sum(latest.values()) / len(latest)
    return means


def confusion_charts(models: Sequence[Model], grid: Grid, unit: str) -> list[Chart]:
    """The errors that are largest when judged, and those that were largest in any epoch.

    Models that are on the screen together chart the same errors.
    """
    if all(len(every_epoch([model])) < 2 for model in models):
        return []
    shared = _main_errors(models, grid) if len(models) <= budget.MODELS_SHOWN else None
    charts = []
    for side, model in enumerate(models):
        keys = _main_errors([model], grid) if shared is None else shared
        lines = _error_lines(model, grid, keys)
        title = "Main errors" if len(models) == 1 else f"Main errors of {model.name}"
        if lines and len(lines[0].values) > 1:
            charts.append(Chart(title, lines, side, unit))
    return charts


def _error_lines(model: Model, grid: Grid, keys: Indices) -> list[Line]:
    counts = [
        {epoch: _counts_at(result, grid, keys) for epoch, result in track.by_epoch.items()}
        for track in model.tracks
    ]
    scale = len(model.tracks) if model.are_folds else 1  # folds are summed
    lines = []
    for index, name in enumerate(grid.cell_names(keys)):
        histories = [{epoch: scale * run[epoch][index] for epoch in run} for run in counts]
        lines.append(Line(name, mean_by_epoch(histories), colour=index))
    return lines


def _main_errors(models: Sequence[Model], grid: Grid) -> Indices:
    """The models take turns to name one, so that the worst of them does not choose all."""
    when_judged, at_any_epoch = [], []
    for model in models:
        every_result = [result for track in model.tracks for result in track.by_epoch.values()]
        when_judged.append(_largest_errors([track.judged for track in model.tracks], grid))
        at_any_epoch.append(_largest_errors(every_result, grid))
    now, ever = _in_turns(when_judged), _in_turns(at_any_epoch)
    keys = dict.fromkeys([*now[: _MOST_LINES // 2], *ever, *now])
    return np.array(list(keys)[:_MOST_LINES], np.int64)


def _in_turns(rankings: Sequence[list[int]]) -> list[int]:
    keys = [key for turn in zip_longest(*rankings) for key in turn if key is not None]
    return list(dict.fromkeys(keys))


def _largest_errors(results: Sequence[Result], grid: Grid) -> list[int]:
    """The cells with the largest count in any one result."""
    peaks: dict[int, float] = {}
    for result in results:
        keys, counts = _cells(result, grid)
        errors = np.flatnonzero(grid.is_held(keys) & ~grid.is_right(keys))
        largest = errors[np.argsort(-counts[errors], kind="stable")[:_MOST_LINES]]
        for key, count in zip(keys[largest].tolist(), counts[largest].tolist(), strict=True):
            peaks[key] = max(count, peaks.get(key, 0))
    return sorted(peaks, key=peaks.__getitem__, reverse=True)[:_MOST_LINES]


def _cells(result: Result, grid: Grid) -> tuple[Indices, Values]:
    cells = grid.cells_of(result.matrix)
    rows, columns = cells.coordinates
    return rows * grid.width + columns, cells.values


def _counts_at(result: Result, grid: Grid, wanted: Indices) -> list[float]:
    keys, counts = _cells(result, grid)
    return [float(counts[keys == key].sum()) for key in wanted]
