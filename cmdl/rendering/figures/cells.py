"""The inside of a heatmap: its colours, its values, and the colour bars beside it."""

from itertools import compress

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.collections import PolyCollection
from matplotlib.transforms import (
    Affine2D,
    BboxTransformTo,
    ScaledTranslation,
    blended_transform_factory,
)

from cmdl.rendering.figures.canvas import POINTS_PER_INCH, figure_of
from cmdl.rendering.figures.lettering import Lettering, widest
from cmdl.rendering.heatmaps import CellTexts, Heatmap
from cmdl.rendering.style import FAINT, is_dark
from cmdl.tables.arrays import Values

SMALLEST_FONT = 5.0
_LARGEST_FONT = 13.0
_BAR_GAP, _BAR_WIDTH = 4.0, 6.0  # points
_BAR_STRIPES = 48
_SPACE_BETWEEN_BARS = 0.08  # of the axes' height


def paint(ax: Axes, colours: Values, rows: int, columns: int, block: int = 1) -> None:
    """Fill the axes with squares of `block` cells each way."""
    height, width, _ = colours.shape
    extent = -0.5, width * block - 0.5, height * block - 0.5, -0.5
    opaque = np.dstack([colours, np.full((height, width), 255, np.uint8)])
    ax.imshow(opaque, interpolation="nearest", extent=extent, origin="upper")
    ax.set_xlim(-0.5, columns - 0.5)
    ax.set_ylim(rows - 0.5, -0.5)
    for spine in ax.spines.values():
        spine.set_color(FAINT)


def fitting_size(ems: float, width: float, height: float) -> float:
    """The largest font in which a text of so many ems fits a cell of so many points."""
    return min(_LARGEST_FONT, 0.62 * height, 0.9 * width / max(ems, 1.6))


class CellValues(Lettering):
    """Sized when drawn, because a layout engine may have resized the cells by then."""

    ems = 1.0
    largest = _LARGEST_FONT

    def draw(self, renderer: RendererBase) -> None:
        assert self.figure is not None
        corners = self.get_transform().transform([(0, 0), (1, 1)])
        width, height = abs(corners[1] - corners[0]) * POINTS_PER_INCH / self.figure.dpi
        self.size = min(fitting_size(self.ems, width, height), self.largest)
        super().draw(renderer)


def write_values(ax: Axes, cells: CellTexts, colours: Values, largest: float) -> None:
    """White on the dark cells, and black on the others."""
    positions = np.column_stack([cells.columns, cells.rows])
    on_dark = is_dark(colours[cells.rows, cells.columns])
    ems = widest(cells.texts)
    for ink, chosen in ("white", on_dark), ("black", ~on_dark):
        texts = list(compress(cells.texts, chosen))
        values = CellValues(texts, positions[chosen], ax.transData, largest, colour=ink)
        values.ems, values.largest = ems, largest
        values.set_in_layout(False)
        ax.add_artist(values)


def bars_width(heatmap: Heatmap, size: float) -> float:
    """How many points the colour bars take, to the right of the axes."""
    return _title_offset(heatmap, size) + 0.6 * size


def _title_offset(heatmap: Heatmap, size: float) -> float:
    ticks = [text for layer in heatmap.layers for text in _tick_texts(heatmap, layer.ticks())]
    return _BAR_GAP + _BAR_WIDTH + 2 + (widest(ticks) + 0.8) * size


def _tick_texts(heatmap: Heatmap, ticks: list[float]) -> list[str]:
    if heatmap.unit.startswith("%"):
        return [f"{np.format_float_positional(100 * tick, 8, trim='-')}%" for tick in ticks]
    return [heatmap.spell(tick) for tick in ticks]


def draw_bars(ax: Axes, heatmap: Heatmap, size: float, height: float) -> None:
    """One bar for each layer, one above the other, beside axes of `height` points."""
    from_points = Affine2D().scale(1 / POINTS_PER_INCH) + figure_of(ax).dpi_scale_trans
    right_of_axes = from_points + ScaledTranslation(1, 0, BboxTransformTo(ax.bbox))
    place = blended_transform_factory(right_of_axes, ax.transAxes)
    count = len(heatmap.layers)
    length = (1 - _SPACE_BETWEEN_BARS * (count - 1)) / count

    stripes, colours, ticks, tick_heights, middles = [], [], [], [], []
    for position, layer in enumerate(reversed(heatmap.layers)):
        bottom = position * (length + _SPACE_BETWEEN_BARS)
        stripes.append(_stripes(bottom, bottom + length))
        colours.append(layer.ramp[np.linspace(0, 255, _BAR_STRIPES).astype(int)] / 255)
        values = layer.ticks(min(length * height / (2 * size), 5))
        ticks += _tick_texts(heatmap, values)
        tick_heights += [bottom + length * value / layer.top for value in values]
        middles.append(bottom + length / 2)

    bars = PolyCollection(
        np.concatenate(stripes),  # type: ignore[arg-type]
        facecolors=np.concatenate(colours),
        linewidths=0,
        antialiaseds=False,
        transform=place,
        clip_on=False,
        in_layout=False,
    )
    ax.add_collection(bars, autolim=False)
    tick_places = [(_BAR_GAP + _BAR_WIDTH + 2, each) for each in tick_heights]
    ax.add_artist(Lettering(ticks, tick_places, place, size, align="left"))
    titles = _bar_titles(heatmap, length * height / size)[::-1]
    title_places = [(_title_offset(heatmap, size), middle) for middle in middles]
    ax.add_artist(Lettering(titles, title_places, place, size, is_vertical=True))


def _stripes(bottom: float, top: float) -> Values:
    """Rectangles that each reach under the next, so that no seam shows between them."""
    left, right = _BAR_GAP, _BAR_GAP + _BAR_WIDTH
    corners = np.tile([(left, 0), (right, 0), (right, top), (left, top)], (_BAR_STRIPES, 1, 1))
    edges = np.linspace(bottom, top, _BAR_STRIPES + 1)[:, None]
    corners[:, :2, 1] = edges[:-1]
    corners[:-1, 2:, 1] = edges[2:]
    return corners


def _bar_titles(heatmap: Heatmap, ems: float) -> list[str]:
    if len(heatmap.layers) == 1:
        return [heatmap.unit.capitalize()]
    titles = [f"{layer.title} ({heatmap.unit})" for layer in heatmap.layers]
    if widest(titles) <= ems:
        return titles
    return [layer.title for layer in heatmap.layers]
