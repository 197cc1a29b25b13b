"""Named values with their intervals, one to a row: a ranking of runs, or a matrix's slices."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from cmdl.rendering.figures import canvas
from cmdl.rendering.style import Size

MOST_ROWS = 40


class Mark(NamedTuple):
    """A kind of row. Kinds differ in shape as well as in colour."""

    meaning: str
    colour: str
    marker: str


class Dot(NamedTuple):
    name: str
    value: float
    low: float  # NaN without an interval
    high: float
    mark: Mark
    singles: Sequence[float] = ()  # such as each seed's value


@canvas.names_as_text()
def plot_dots(
    dots: Sequence[Dot],
    score: str,
    title: str,
    *,
    reference: tuple[str, float] | None = None,
    ax: Axes | None = None,
    figsize: Size | None = None,
) -> Figure:
    """The first dot is at the top. `reference` names a value to draw a line at."""
    is_own_figure = ax is None
    ax = canvas.new_axes(ax, figsize, (7.5, 1.6 + 0.26 * len(dots)))
    width, height = canvas.size_in_points(ax)
    size = canvas.font_size(width)

    keys = {}
    for row, dot in enumerate(dots):
        colour = dot.mark.colour
        ax.plot([dot.low, dot.high], [row, row], color=colour, linewidth=1.5)
        if len(dot.singles) > 1:
            (keys["single"],) = ax.plot(
                dot.singles, [row] * len(dot.singles), "|", color="#555555", label="each run"
            )
        (keys[dot.mark.meaning],) = ax.plot(
            dot.value, row, dot.mark.marker, color=colour, markersize=5, label=dot.mark.meaning
        )
    if reference is not None:
        name, value = reference
        keys[name] = ax.axvline(value, color="#777777", linestyle=":", linewidth=1, label=name)

    xlabel = canvas.label(score, 40)
    if any(not math.isnan(dot.low) for dot in dots):
        xlabel += ", with 95% intervals"
    canvas.finish_chart(ax, canvas.label(title, int(width / 5)), xlabel)
    names = canvas.labels([dot.name for dot in dots], int(min(max(width / 9, 14), 48)))
    ax.set_yticks(range(len(dots)), names, size=min(size, max(height / max(len(dots), 1), 5)))
    ax.set_ylim(len(dots) - 0.4, -0.6)
    ax.xaxis.set_major_locator(MaxNLocator(max(int(width / 70), 3)))
    ax.ticklabel_format(axis="x", style="plain", useOffset=False)
    ax.grid(axis="y", color="#eeeeee")
    _legend(ax, [line for meaning, line in keys.items() if meaning], size, is_own_figure)
    return canvas.figure_of(ax)


def _legend(ax: Axes, keys: list[Line2D], size: float, is_own_figure: bool) -> None:
    if not keys:
        return
    if not is_own_figure:
        canvas.legend(ax, keys)
        return
    figure = canvas.figure_of(ax)
    columns = 2 if figure.get_figwidth() < 6 else len(keys)
    figure.legend(
        handles=keys,
        loc="outside lower center",
        ncols=columns,
        fontsize=min(size, 8),
        frameon=False,
    )
