"""Histograms of scores, from which the page counts at any threshold in thousandths."""

from collections.abc import Sequence

import numpy as np

from cmdl.rendering.page.grid import Grid
from cmdl.statistics.scores import Scores
from cmdl.tables import score_bins
from cmdl.tables.arrays import Indices, Values, factorize, sum_by
from cmdl.tables.result import Result
from cmdl.tables.spec import Spec

ALL_LABELS = -1

_FINE_STEPS = 256  # thousandths alone would flatten the ends of a confident model's curves


def steps_by_row(results: Sequence[Result], grid: Grid) -> Indices:
    """At most how many steps each row's histograms take on the page."""
    steps = np.zeros(grid.size, np.int64)
    for result in results:
        table = result.tables["curves"]
        cells = np.bincount(table.coordinates[0], minlength=table.shape[0])
        curves = _curves_of(grid, np.arange(grid.size))
        steps += np.minimum(cells[curves], score_bins.ROUND_STEPS + _FINE_STEPS)
    return steps


def rows_with_curves(results: Sequence[Result], grid: Grid, most_steps: int) -> Indices:
    """The rows of the grid whose histograms fit the budget, ascending. There is at least one."""
    if grid.spec.binary:
        return np.array([1])
    running_steps = steps_by_row(results, grid)[grid.ranked].cumsum()
    fitting = int(np.count_nonzero(running_steps <= most_steps))
    return np.sort(grid.ranked[: max(fitting, 1)])


def _curves_of(grid: Grid, rows: Indices) -> Indices:
    """Two classes share one curve."""
    if grid.spec.binary:
        return np.zeros_like(rows)
    return grid.held[rows]


def control(grid: Grid, rows: Indices) -> dict[str, object]:
    """What the threshold control offers."""
    spec = grid.spec
    kind, opening = "rest", int(grid.ranked[0])
    if spec.binary:
        kind, opening = "binary", 1
    elif grid.outcomes is not None:
        kind = "labels"
        if len(rows) == spec.size:
            opening = ALL_LABELS
    return {"kind": kind, "opening": opening, "classes": rows}


def counted_thresholds(results: Sequence[Result], grid: Grid) -> Values | None:
    """The lowest and the highest threshold that cut the runs' scores, or None if none was cut.

    In multilabel there is a pair for each label.
    """
    if not all(_cuts_scores(result.spec) for result in results):
        return None
    by_run = [
        np.broadcast_to(result.spec.threshold, grid.spec.size)[grid.held] for result in results
    ]
    return np.column_stack([np.min(by_run, axis=0), np.max(by_run, axis=0)])


def in_words(spec: Spec) -> str | None:
    if not _cuts_scores(spec):
        return None
    if isinstance(spec.threshold, tuple):
        return "a threshold for each label"
    return f"threshold {spec.threshold:g}"


def _cuts_scores(spec: Spec) -> bool:
    return spec.answers == 2 and spec.task.has_given_samples and spec.from_logits is not None


def costs(spec: Spec, grid: Grid) -> Values | None:
    """The costs of a yes-or-no decision: one table of four, or one for each label."""
    if spec.costs is None or spec.answers != 2:
        return None
    if spec.costs.ndim == 3:
        return spec.costs[grid.held]
    return spec.costs


def histograms(scores: Scores, grid: Grid, rows: Indices) -> dict[str, object]:
    """These rows' histograms end to end, and the curve of calibration."""
    spec, table = scores.spec, scores.result.tables["curves"]
    places = np.full(table.shape[0], -1)
    places[_curves_of(grid, rows)] = np.arange(len(rows))
    cells = table.where(places[table.coordinates[0]] >= 0)
    curves, truth, bins = cells.coordinates
    curves = places[curves]

    is_answered = bins < score_bins.count(spec.size)
    unanswered = sum_by(
        (2 * curves + truth)[~is_answered], cells.values[~is_answered], 2 * len(rows)
    )
    step_of_bin, thousandths = _steps(spec.size)
    keys = curves[is_answered] * len(thousandths) + step_of_bin[bins[is_answered]]
    occupied, slots = factorize(keys)
    length = len(occupied)
    counts = sum_by(truth[is_answered] * length + slots, cells.values[is_answered], 2 * length)
    curve_of_step, steps = np.divmod(occupied, len(thousandths))

    reliability = scores.histograms.reliability()
    return {
        "starts": curve_of_step.searchsorted(np.arange(len(rows) + 1)),
        "scores": thousandths[steps],
        "no": counts[:length],
        "yes": counts[length:],
        "unanswered": unanswered,
        "stated": reliability.confidence,
        "observed": reliability.frequency,
    }


def _steps(classes: int) -> tuple[Indices, Indices]:
    """The wider step that each bin goes into, and each step's scores rounded up to thousandths."""
    bins = np.arange(score_bins.count(classes))
    round_numbers = np.arange(score_bins.ROUND_STEPS) / score_bins.ROUND_STEPS
    round_ends = score_bins.edges(classes).searchsorted(round_numbers)
    fine_ends = bins[:: len(bins) // _FINE_STEPS]
    last_bins = np.union1d(round_ends, np.append(fine_ends, bins[-1]))
    return last_bins.searchsorted(bins), round_ends.searchsorted(last_bins)
