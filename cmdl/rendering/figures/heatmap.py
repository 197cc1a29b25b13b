"""The heatmap of a matrix, or of the difference between two. Lengths are in points."""

import math
import textwrap
from typing import NamedTuple, Unpack

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cmdl.common import limits
from cmdl.rendering import heatmaps
from cmdl.rendering.document import percent
from cmdl.rendering.figures import canvas, cells
from cmdl.rendering.figures.canvas import POINTS_PER_INCH
from cmdl.rendering.figures.cells import SMALLEST_FONT
from cmdl.rendering.figures.lettering import widest
from cmdl.rendering.figures.ticks import LINE_HEIGHT, PAD, Ticks, letter_ticks, set_ticks
from cmdl.rendering.heatmaps import MOST_CLASSES_WITH_VALUES, MOST_SQUARES, CellTexts, Heatmap
from cmdl.rendering.style import HeatmapStyle, Normalize, Size, check_style
from cmdl.tables.result import Result

_COMFORTABLE_FONT = 7.0
_SLOT = 1.28  # a subplot with its usual margins, over the axes alone
_EDGE = 4.0  # blank, around a figure of our own


class Text(NamedTuple):
    """Everything that is written around the cells, for a given size of cell."""

    columns: Ticks
    rows: Ticks
    title: str
    xlabel: str
    size: float  # of the axis labels
    cell: float

    @property
    def bar_size(self) -> float:
        return max(self.size - 2, 6)


def plot_matrix(
    result: Result,
    *,
    normalize: Normalize = None,
    ax: Axes | None = None,
    title: str | None = None,
    **style: Unpack[HeatmapStyle],
) -> Figure:
    check_style(style)
    heatmap = heatmaps.of_matrix(result, normalize)
    return draw_heatmap(in_colours(heatmap, style), ax, title, style)


def in_colours(heatmap: Heatmap, style: HeatmapStyle) -> Heatmap:
    cmap = style.get("cmap")
    if cmap is None:
        return heatmap
    return heatmap.recoloured(canvas.ramp_of(cmap))


@canvas.names_as_text()
def draw_heatmap(
    heatmap: Heatmap, ax: Axes | None, title: str | None, style: HeatmapStyle
) -> Figure:
    figsize = canvas.checked_size(style.get("figsize"), ax)
    has_bars = style.get("colorbar", True)
    if style.get("values"):
        fix = "Leave values= out, or select() some classes first."
        limits.refuse_above(MOST_SQUARES, heatmap.height, "classes with values in their cells", fix)

    if ax is None:
        ax, text = _own_axes(heatmap, title, figsize, has_bars)
    else:
        # A layout engine will later fit both the axes and their text into about this much.
        width, height = (_SLOT * side for side in canvas.size_in_points(ax))
        text = _fitted_text(heatmap, title, width, height, has_bars)
    cell = min(text.cell, _cell_in(heatmap, *canvas.size_in_points(ax)))

    cells.paint(ax, heatmap.colours, heatmap.height, heatmap.width, heatmap.block)
    set_ticks(ax, text.columns, text.rows)
    ax.set_xlabel(text.xlabel, size=text.size)
    ax.set_ylabel("True class", size=text.size)
    if text.title:
        ax.set_title(text.title, size=text.size + 1, y=1)
    if values := _legible_values(heatmap, cell, style.get("values")):
        cells.write_values(ax, values, heatmap.colours, largest=text.size + 3)
    if has_bars:
        cells.draw_bars(ax, heatmap, text.bar_size, cell * heatmap.height)
    letter_ticks(ax, text.columns, text.rows)
    return canvas.figure_of(ax)


def _cell_in(heatmap: Heatmap, width: float, height: float) -> float:
    return min(width / heatmap.width, height / heatmap.height)


def _legible_values(heatmap: Heatmap, cell: float, wanted: bool | None) -> CellTexts | None:
    """All of the values or none, because a cell without one reads as zero."""
    if wanted is False or (not wanted and heatmap.height > MOST_CLASSES_WITH_VALUES):
        return None
    full = heatmap.texts()
    if cells.fitting_size(widest(full.texts), cell, cell) >= _COMFORTABLE_FONT:
        return full
    compact = heatmap.texts(compact=True)
    if wanted or cells.fitting_size(widest(compact.texts), cell, cell) >= SMALLEST_FONT:
        return compact
    return None


def _text_for(heatmap: Heatmap, title: str | None, cell: float, room: float) -> Text:
    """`room` is the width of the whole picture, of which the names may take a third."""
    size = canvas.font_size(room)
    rows = _row_ticks(heatmap, cell, size, room)
    places, names = heatmap.column_ticks(rows.places, rows.names, rows.size / cell)
    spacing = cell * min(np.diff(places), default=1)
    is_vertical = (widest(names) + 0.4) * rows.size > spacing
    columns = Ticks(places, names, rows.size, is_vertical)

    side = cell * heatmap.width
    xlabel = "Predicted class"
    lines = [xlabel]
    if heatmap.spell is percent:
        unit = f"(cells: {heatmap.unit})"
        fits = widest([f"{xlabel} {unit}"]) * size <= side + 2 * size
        lines = [f"{xlabel} {unit}"] if fits else [xlabel, unit]
    lines += _wrapped(heatmap.block_note, side, size)
    title_lines = _wrapped(canvas.plain_labels([title or ""], 90)[0], side, size + 1)
    return Text(columns, rows, canvas.escaped("\n".join(title_lines)), "\n".join(lines), size, cell)


def _wrapped(text: str, width: float, size: float) -> list[str]:
    if not text:
        return []
    fitting = len(text) * (width + 2 * size) / (widest([text]) * size or 1)
    return textwrap.wrap(text, max(int(fitting), 12))


def _row_ticks(heatmap: Heatmap, cell: float, size: float, room: float) -> Ticks:
    """Every name if they fit, and otherwise evenly spaced ones."""
    count = heatmap.height
    if heatmap.has_numbered_axes(cell, _COMFORTABLE_FONT + 2):
        step = heatmaps.round_step(max(3.5 * size / cell, count / 10))
    else:
        size = min(max(0.8 * cell, SMALLEST_FONT), size)
        step = math.ceil(1.1 * size / cell)

    places = range(0, count, step)
    most = int(min(max(room / 3 / (0.6 * size), 8), 28))
    names = canvas.plain_labels([heatmap.classes[place] for place in places], most)
    return Ticks(places, names, size)


def _own_axes(
    heatmap: Heatmap, title: str | None, figsize: Size | None, has_bars: bool
) -> tuple[Axes, Text]:
    """Margins by arithmetic, as a layout engine would draw everything twice."""
    if figsize is None:
        side = _natural_side(heatmap)
        text = _text_for(heatmap, title, side / heatmap.width, max(2 * side, 520))
    else:
        width, height = (side * POINTS_PER_INCH for side in figsize)
        text = _fitted_text(heatmap, title, width, height, has_bars)

    left, bottom, right, top = _margins(heatmap, text, has_bars)
    inner_width, inner_height = text.cell * heatmap.width, text.cell * heatmap.height
    if figsize is None:
        width, height = left + inner_width + right, bottom + inner_height + top
    x = left + (width - left - right - inner_width) / 2
    y = bottom + (height - bottom - top - inner_height) / 2
    inches = figsize or (width / POINTS_PER_INCH, height / POINTS_PER_INCH)
    figure = canvas.new_figure(*inches, laid_out=False, dpi=_dpi(heatmap, figsize))
    box = x / width, y / height, inner_width / width, inner_height / height
    return figure.add_axes(box), text


def _fitted_text(
    heatmap: Heatmap, title: str | None, width: float, height: float, has_bars: bool
) -> Text:
    """The text sets the margins, which set the size of the cells, which sets the text."""
    cell = _cell_in(heatmap, width, height) / 2
    for _ in range(3):
        text = _text_for(heatmap, title, cell, 0.8 * min(width, 1.2 * height))
        left, bottom, right, top = _margins(heatmap, text, has_bars)
        cell = _cell_in(heatmap, max(width - left - right, 9), max(height - bottom - top, 9))
    return text._replace(cell=cell)


def _natural_side(heatmap: Heatmap) -> float:
    if heatmap.height > MOST_SQUARES:
        return 500.0
    return min(max(24.0 * heatmap.width, 220.0), 680.0)


def _dpi(heatmap: Heatmap, figsize: Size | None) -> int | None:
    """Large cells are sharp at matplotlib's usual resolution, which is quicker to save."""
    if figsize is None and heatmap.height <= 24:
        return 100
    return None


def _margins(heatmap: Heatmap, text: Text, has_bars: bool) -> tuple[float, float, float, float]:
    """Left, bottom, right and top."""
    line = LINE_HEIGHT * text.size
    left = _EDGE + line + 2 * PAD + text.rows.width
    xlabel = line * len(text.xlabel.splitlines())
    bottom = _EDGE + xlabel + 2 * PAD + text.columns.height
    right = _EDGE + (cells.bars_width(heatmap, text.bar_size) if has_bars else 2 * text.size)
    top = _EDGE + text.size / 2 + (line + 2) * len(text.title.splitlines())
    return left, bottom, right, top
