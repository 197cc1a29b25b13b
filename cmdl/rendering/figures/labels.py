"""The picture of a multilabel matrix."""

from typing import Unpack

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cmdl.rendering import label_grids
from cmdl.rendering.document import percent
from cmdl.rendering.figures import canvas, cells
from cmdl.rendering.figures.lettering import widest
from cmdl.rendering.figures.ticks import Ticks, set_ticks
from cmdl.rendering.label_grids import OUTCOMES, LabelGrid
from cmdl.rendering.style import HeatmapStyle, check_style
from cmdl.tables.arrays import Values
from cmdl.tables.result import Result


def plot_labels(
    result: Result,
    *,
    ax: Axes | None = None,
    title: str | None = None,
    **style: Unpack[HeatmapStyle],
) -> Figure:
    check_style(style)
    return draw_labels(label_grids.of_labels(result), ax, title, style)


@canvas.names_as_text()
def draw_labels(
    grid: LabelGrid,
    ax: Axes | None,
    title: str | None,
    style: HeatmapStyle,
    error_tops: Values | None = None,
) -> Figure:
    """There is no colour bar: each cell states the share that colours it."""
    count = len(grid.labels)
    cmap = style.get("cmap")
    colours = grid.colours(error_tops, None if cmap is None else canvas.ramp_of(cmap))
    ax = canvas.new_axes(ax, style.get("figsize"), (7.5, 1.4 + 0.28 * count))
    cells.paint(ax, colours, count, len(OUTCOMES))
    ax.set_aspect("auto")

    width, height = canvas.size_in_points(ax)
    size = canvas.font_size(width)
    names = canvas.plain_labels(grid.labels, int(min(max(width / 14, 10), 28)))
    rows = Ticks(range(count), names, min(size, max(0.8 * height / count, cells.SMALLEST_FONT)))
    outcomes = [outcome.replace(" ", "\n") for outcome in OUTCOMES]
    set_ticks(ax, Ticks(range(len(OUTCOMES)), outcomes, size - 1), rows)
    ax.set_xlabel("% of the label's true yes, or true no", size=size)
    ax.set_ylabel(grid.caption, size=size)
    ax.set_title(canvas.label(title or "", 90), size=size + 1)

    if style.get("values") is not False:
        values = grid.texts()
        cell_width = (width - widest(names) * size / 2) / len(OUTCOMES)
        if cells.fitting_size(widest(values.texts), cell_width, height) < 6:
            values = values._replace(texts=list(map(percent, grid.shares.ravel().tolist())))
        cells.write_values(ax, values, colours, largest=size - 1)
    return canvas.figure_of(ax)
