"""Each epoch's heatmap."""

import math

import numpy as np

from cmdl.rendering import heatmaps, label_grids
from cmdl.rendering.fonts import drawable
from cmdl.rendering.heatmaps import MOST_CLASSES_WITH_VALUES, CellTexts, Heatmap
from cmdl.rendering.label_grids import OUTCOMES, LabelGrid
from cmdl.rendering.snapshots.raster import Raster, lettered, text_width
from cmdl.rendering.style import FAINT, is_dark
from cmdl.tables.arrays import Values
from cmdl.tables.result import Result

# Sizes and lengths are in pixels.
_FONT, _SMALL_FONT, _SMALLEST_FONT = 13, 11, 8
_TITLE_HEIGHT = 34
_AXIS_LABEL = 28
_RIGHT_OF, _LEFT_OF, _BELOW = (0, 0.5), (1, 0.5), (0.5, 0)


def heatmap_png(result: Result, title: str = "") -> bytes:
    """The heatmap of counts or, in multilabel, each label's outcomes."""
    title = drawable([title], 60)[0]
    if result.spec.task.is_square:
        return _matrix(heatmaps.of_matrix(result), title).png()
    return _labels(label_grids.of_labels(result), title).png()


def _matrix(heatmap: Heatmap, title: str) -> Raster:
    rows, columns, _ = heatmap.colours.shape
    square = max(min(max(320 // rows, 36), 880 // rows if rows <= 40 else 640 // rows), 3)
    width, height = columns * square, rows * square
    cell = square / heatmap.block

    size = min(max(square - 2, _SMALLEST_FONT + 1), _FONT - 1)
    if heatmap.has_numbered_axes(cell, _FONT):
        size = _SMALL_FONT
        step = heatmaps.round_step(max(60 / cell, heatmap.height / 10))
    else:
        step = math.ceil(size / cell)
    places = list(range(0, heatmap.height, step))
    names = drawable([heatmap.classes[place] for place in places], 24)
    column_places, column_names = heatmap.column_ticks(places, names, size / cell)
    column_depth = text_width(column_names, size)
    is_vertical = column_depth + 4 > step * cell

    left = _AXIS_LABEL + text_width(names, size) + 6
    bottom = _TITLE_HEIGHT + height
    below = 6 + (column_depth if is_vertical else size + 4)
    tick_width = text_width([heatmap.spell(layer.top) for layer in heatmap.layers], _SMALL_FONT)
    raster = Raster(left + width + 60 + tick_width, bottom + below + _AXIS_LABEL)
    _frame(raster, heatmap.colours, left, width, height, title)
    for place, name in zip(places, names, strict=True):
        raster.write(name, left - 5, _TITLE_HEIGHT + (place + 0.5) * cell, size, anchor=_LEFT_OF)
    for place, name in zip(column_places, column_names, strict=True):
        x = left + (place + 0.5) * cell
        raster.write(name, x, bottom + 5, size, anchor=_BELOW, is_vertical=is_vertical)

    xlabel = ". ".join(filter(None, ["Predicted class", heatmap.block_note]))
    raster.write(xlabel, left + width / 2, bottom + below + _AXIS_LABEL / 2, _FONT)
    raster.write("True class", _AXIS_LABEL / 2, _TITLE_HEIGHT + height / 2, _FONT, is_vertical=True)
    if heatmap.height <= MOST_CLASSES_WITH_VALUES:
        _values(raster, heatmap.texts(compact=square < 60), heatmap.colours, left, square, square)
    _colour_bars(raster, heatmap, left + width + 12, height)
    return raster


def _frame(raster: Raster, colours: Values, left: int, width: int, height: int, title: str) -> None:
    raster.paint(colours, left, _TITLE_HEIGHT, width, height)
    border = left - 1, _TITLE_HEIGHT - 1, left + width, _TITLE_HEIGHT + height
    raster.pen.rectangle(border, outline=FAINT)
    raster.write(title, raster.image.width / 2, _TITLE_HEIGHT / 2, _FONT + 1)


def _values(
    raster: Raster, cells: CellTexts, colours: Values, left: int, width: int, height: int
) -> None:
    """All of the values or none, because a cell without one reads as zero."""
    longest = max(cells.texts, key=len, default="")
    sizes = range(min(height // 2, 16), _SMALLEST_FONT - 1, -1)
    size = next((each for each in sizes if lettered(longest, each).width <= 0.95 * width), None)
    if size is None:
        return
    xs = (left + (cells.columns + 0.5) * width).tolist()
    ys = (_TITLE_HEIGHT + (cells.rows + 0.5) * height).tolist()
    on_dark = is_dark(colours[cells.rows, cells.columns]).tolist()
    for text, x, y, is_white in zip(cells.texts, xs, ys, on_dark, strict=True):
        raster.write(text, x, y, size, is_white=is_white)


def _colour_bars(raster: Raster, heatmap: Heatmap, left: int, height: int) -> None:
    length = round(0.46 * height)
    for layer, top in zip(heatmap.layers, (0, height - length), strict=True):
        top += _TITLE_HEIGHT
        raster.paint(np.ascontiguousarray(layer.ramp[::-1, None]), left, top, 10, length)
        for tick in layer.ticks():
            y = top + length * (1 - tick / layer.top)
            raster.write(heatmap.spell(tick), left + 14, y, _SMALL_FONT, anchor=_RIGHT_OF)
        title = f"{layer.title} ({heatmap.unit})"
        x = raster.image.width - 16
        raster.write(title, x, top + length / 2, _SMALL_FONT, is_vertical=True)


def _labels(grid: LabelGrid, title: str) -> Raster:
    names = drawable(grid.labels, 28)
    cell_width, cell_height = 130, 22
    width, height = cell_width * len(OUTCOMES), cell_height * len(names)
    left = 12 + text_width(names, _FONT - 1)
    bottom = _TITLE_HEIGHT + height
    raster = Raster(left + width + 12, bottom + 2 * _AXIS_LABEL)

    colours = grid.colours()
    _frame(raster, colours, left, width, height, title)
    _values(raster, grid.texts(), colours, left, cell_width, cell_height)
    for row, name in enumerate(names):
        y = _TITLE_HEIGHT + (row + 0.5) * cell_height
        raster.write(name, left - 5, y, _FONT - 1, anchor=_LEFT_OF)
    for column, outcome in enumerate(OUTCOMES):
        raster.write(outcome, left + (column + 0.5) * cell_width, bottom + 5, _FONT, anchor=_BELOW)
    caption = f"{grid.caption} in rows. Shares are of the label's true yes, or true no"
    raster.write(caption, left + width / 2, bottom + 1.4 * _AXIS_LABEL, _SMALL_FONT)
    return raster
