"""The pictures of a comparison and of a ranking."""

import math
import textwrap
from collections.abc import Sequence
from functools import partial
from typing import Unpack

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cmdl.comparing.sides import Side
from cmdl.comparing.standings import Standings
from cmdl.rendering import heatmaps, label_grids
from cmdl.rendering.figures import canvas
from cmdl.rendering.figures.dots import MOST_ROWS, Dot, Mark, plot_dots
from cmdl.rendering.figures.heatmap import draw_heatmap, in_colours
from cmdl.rendering.figures.history import draw_history
from cmdl.rendering.figures.labels import draw_labels
from cmdl.rendering.style import LINES, HeatmapStyle, Size, check_style

_MOST_HEATMAPS = 4
_PANEL = (6.0, 5.2)  # inches
_SMALLEST_PANEL = 2.2
_MARKS = {
    "best": Mark("highest ranked", LINES[0], "D"),
    "tied": Mark("cannot be told from it", LINES[4], "o"),
    "behind": Mark("behind it", LINES[1], "s"),
    "untested": Mark("not tested against it", LINES[7], "X"),
}


def plot_ranking(
    standings: Standings, *, ax: Axes | None = None, figsize: Size | None = None
) -> Figure:
    """Each side's score with its own interval, best first."""
    entries = standings.entries
    dots = []
    for entry in entries[:MOST_ROWS]:
        singles = list(entry.values) if entry.side.kind == "seeds" else []
        mark = _MARKS[entry.standing]
        dots.append(Dot(entry.side.title, entry.value, entry.low, entry.high, mark, singles))
    title = "Ranking"
    if len(dots) < len(entries):
        title = f"The {len(dots)} best of {len(entries):,}"
    return plot_dots(dots, standings.score, title, ax=ax, figsize=figsize)


@canvas.names_as_text()
def plot_comparison(comparison: Standings, **style: Unpack[HeatmapStyle]) -> Figure:
    """The sides' heatmaps on one scale, and then as many more panels as there is room for.

    Many sides get a ranking instead.
    """
    check_style(style)
    figsize = canvas.checked_size(style.pop("figsize", None))
    sides = comparison.sides
    if len(sides) > _MOST_HEATMAPS:
        return plot_ranking(comparison, figsize=figsize)

    draw_sides, extras = _draw_labels, [_draw_score]
    if comparison.spec.task.is_square:
        draw_sides = _draw_matrices
        if len(sides) == 2:
            extras.insert(0, _draw_difference)
    figure, axes = _panels(len(sides), len(extras), figsize)
    _heading(figure, comparison.verdict)
    draw_sides(sides, axes, style)
    for draw, ax in zip(extras, axes[len(sides) :], strict=False):
        draw(comparison, ax, style)
    return figure


def _panels(needed: int, extra: int, figsize: Size | None) -> tuple[Figure, list[Axes]]:
    """Axes in the grid that makes them largest. Extra ones must not make them too small."""
    count = needed + extra
    columns = 3 if count in (3, 5) else 2
    width, height = figsize or (_PANEL[0] * columns, _PANEL[1] * math.ceil(count / columns))

    def side(count: int, columns: int) -> float:
        return min(width / columns, height / math.ceil(count / columns))

    for count in range(needed + extra, needed - 1, -1):
        columns = max(range(1, count + 1), key=partial(side, count))
        if side(count, columns) >= _SMALLEST_PANEL:
            break
    figure = canvas.new_figure(width, height)
    rows = math.ceil(count / columns)
    return figure, [figure.add_subplot(rows, columns, at + 1) for at in range(count)]


def _draw_difference(comparison: Standings, ax: Axes, style: HeatmapStyle) -> None:
    """Its colours mean better and worse, so the user's colour map does not apply."""
    first, second = comparison.sides
    difference = heatmaps.of_difference(first.total, second.total)
    before, after = canvas.plain_labels([first.name, second.name], 40)
    draw_heatmap(difference, ax, f"{after} minus {before}", style)


def _draw_score(comparison: Standings, ax: Axes, style: HeatmapStyle) -> None:
    histories = {side.name: side.history(comparison.score) for side in comparison.sides}
    if any(len(history) > 1 for history in histories.values()):
        draw_history(ax, histories, f"{comparison.score} by epoch")
    else:
        plot_ranking(comparison, ax=ax)


def _heading(figure: Figure, verdict: str) -> None:
    width = figure.get_figwidth() * canvas.POINTS_PER_INCH
    size = canvas.font_size(width / 2) + 1
    lines = textwrap.wrap(canvas.plain_labels([verdict], 600)[0], int(width / (0.6 * size)))
    figure.suptitle(canvas.escaped("\n".join(lines)), size=size)


def _titles(sides: Sequence[Side]) -> list[str]:
    names = canvas.plain_labels([side.name for side in sides], 50)
    titles = []
    for name, side in zip(names, sides, strict=True):
        if len(side.results) > 1:
            name += f" ({len(side.results)} {side.kind}, pooled)"
        titles.append(name)
    return titles


def _draw_matrices(sides: Sequence[Side], axes: list[Axes], style: HeatmapStyle) -> None:
    """Shares of the true class, which compare whatever the number of samples or seeds."""
    maps = [in_colours(heatmaps.of_matrix(side.total, "row"), style) for side in sides]
    maps = heatmaps.on_one_scale(maps)
    for heatmap, title, ax in zip(maps, _titles(sides), axes, strict=False):
        has_bars = heatmap is maps[-1] and style.get("colorbar", True)  # one scale, drawn once
        draw_heatmap(heatmap, ax, title, {**style, "colorbar": has_bars})


def _draw_labels(sides: Sequence[Side], axes: list[Axes], style: HeatmapStyle) -> None:
    """The same labels on every side: of many, the first side's weakest."""
    shown = label_grids.shown_labels(sides[0].total)
    grids = [label_grids.of_labels(side.total, shown) for side in sides]
    error_tops = np.max([grid.error_tops() for grid in grids], axis=0)
    for grid, title, ax in zip(grids, _titles(sides), axes, strict=False):
        draw_labels(grid, ax, title, style, error_tops)
