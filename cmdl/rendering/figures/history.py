"""Scores by epoch."""

import math
from collections.abc import Mapping
from typing import TypeAlias

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from cmdl.common.errors import CmdlError
from cmdl.rendering.figures import canvas
from cmdl.rendering.style import Size

Lines: TypeAlias = Mapping[str, Mapping[int, float]]  # each line's name, and its values by epoch

_MARKERS = "osD^vPX*"
_MOST_MARKED_EPOCHS = 30
_PANELS_IN_A_ROW = 3


@canvas.names_as_text()
def plot_history(
    scores: Mapping[str, Lines], *, ax: Axes | None = None, figsize: Size | None = None
) -> Figure:
    """One panel for each score. A line has the same style in all of them."""
    figsize = canvas.checked_size(figsize, ax)
    if not scores or (ax is not None and len(scores) > 1):
        raise CmdlError("Name at least one score to plot, and only one for a given ax.")
    if ax is not None:
        axes = [ax]
    else:
        rows = math.ceil(len(scores) / _PANELS_IN_A_ROW)
        columns = math.ceil(len(scores) / rows)
        figure = canvas.new_figure(*(figsize or (4.6 * columns, 3.3 * rows)))
        axes = [figure.add_subplot(rows, columns, at + 1) for at in range(len(scores))]

    names = list(dict.fromkeys(name for lines in scores.values() for name in lines))
    for panel, (score, lines) in zip(axes, scores.items(), strict=True):
        draw_history(panel, {name: lines.get(name, {}) for name in names}, score)
    return canvas.figure_of(axes[0])


@canvas.names_as_text()
def draw_history(ax: Axes, lines: Lines, title: str) -> None:
    drawn = []
    names = canvas.labels(lines, 44)
    for position, (name, values) in enumerate(zip(names, lines.values(), strict=True)):
        if not values:
            continue
        marker = _MARKERS[position % len(_MARKERS)] if len(values) <= _MOST_MARKED_EPOCHS else ""
        epochs, scores = zip(*sorted(values.items()), strict=True)
        style = canvas.line_style(position)
        drawn += ax.plot(epochs, scores, marker=marker, markersize=4, label=name, **style)
    canvas.finish_chart(ax, canvas.label(title, 60), "Epoch")
    canvas.legend(ax, drawn)
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
    ax.ticklabel_format(axis="y", style="plain", useOffset=False)
    ax.grid(axis="y", color="#eeeeee")
