"""The heatmap of a matrix, and of the difference between two."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colors, ticker
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Colormap
from matplotlib.figure import Figure
from numpy.typing import NDArray

from cmdl.common.errors import CmdlError
from cmdl.matrices.matrix import ConfusionMatrix, Normalize
from cmdl.rendering.figures.canvas import RIGHT, WRONG, figure_of, ink_on, label, names_as_text, new_figure
from cmdl.rendering.document import amount
from cmdl.statistics.rates import divide

_MOST_SQUARES = 200  # past this, classes share a square, so that no cell is under a pixel
_MOST_NUMBERED = 30
_SMALLEST_FONT = 4.5
_RATE_TITLES = {"row": "true class", "column": "predicted class", "total": "all samples"}


class Layer(NamedTuple):
    """Cells that share a colour scale."""

    title: str
    colours: Colormap
    rows: NDArray[Any]
    columns: NDArray[Any]
    values: NDArray[Any]


def plot_matrix(
    matrix: ConfusionMatrix, normalize: Normalize, ax: Axes | None, title: str | None
) -> Figure:
    scores = matrix.scoring
    rows, columns, values = scores.rows, scores.columns, scores.values
    by = {"true": "row", "pred": "column", "all": "total"}.get(str(normalize), normalize)
    if by is not None:
        if by not in _RATE_TITLES:
            raise CmdlError(f'normalize is "row", "column", "total" or None, not {normalize!r}.')
        groups = {"row": rows, "column": columns, "total": 0 * rows}[by]
        values = divide(values, np.bincount(groups, values)[groups])
    unit = "samples" if by is None else f"share of {_RATE_TITLES[by]}"
    right = rows == columns
    layers = [
        Layer(f"{name} ({unit})", colours, rows[part], columns[part], values[part])
        for name, colours, part in [("Correct", RIGHT, right), ("Errors", WRONG, ~right)]
    ]
    return draw(matrix.spec.classes, layers, amount if by is None else percent, ax, title)


def plot_difference(
    classes: Sequence[Any], change: tuple[NDArray[Any], ...], ax: Axes | None, title: str
) -> Figure:
    """`change` lists the row, the column and the change in the share of the true class."""
    rows, columns, values = change
    better = (rows == columns) == (values > 0)
    layers = [
        Layer(f"{name} (share of true class)", colours, rows[part], columns[part], values[part])
        for name, colours, part in [("Better", RIGHT, better), ("Worse", WRONG, ~better)]
    ]
    return draw(classes, layers, percent, ax, title, signed=True)


def percent(share: float) -> str:
    return "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}".replace("100.0", "100")


@names_as_text()
def draw(
    classes: Sequence[Any],
    layers: list[Layer],
    spell: Callable[[float], str],
    ax: Axes | None,
    title: str | None,
    *,
    signed: bool = False,
) -> Figure:
    size = len(classes)
    names = [label(name) for name in classes] if size <= _MOST_SQUARES else None
    width = size + any((layer.columns == size).any() for layer in layers)
    if ax is None:
        longest = max(map(len, names)) if names else len(str(size))
        ax = _own_axes(size, max(longest, len("unanswered") * (width > size)))
    points = min(ax.bbox.width / width, ax.bbox.height / size) * 72 / figure_of(ax).dpi

    block = -(-size // _MOST_SQUARES)
    image = np.ones((-(-size // block), -(-width // block), 4))
    for at, layer in enumerate(layers):
        scale = ScalarMappable(
            colors.Normalize(0, abs(layer.values).max(initial=0) or 1), layer.colours
        )
        largest = np.zeros(image.shape[:2])
        np.maximum.at(largest, (layer.rows // block, layer.columns // block), abs(layer.values))
        image[largest > 0] = scale.to_rgba(largest[largest > 0])
        _colour_bar(ax, scale, layer, spell, bottom=0.54 * (1 - at))
    extent = (-0.5, image.shape[1] * block - 0.5, len(image) * block - 0.5, -0.5)
    ax.imshow(image, interpolation="nearest", extent=extent)
    ax.set(xlim=(-0.5, width - 0.5), ylim=(size - 0.5, -0.5))

    if size <= _MOST_NUMBERED:
        _numbers(ax, layers, image, spell, points, signed)
    _ticks(ax, names, size, width, points)
    shared = (
        f" (a square shows the largest error among {block} × {block} cells)" if block > 1 else ""
    )
    ax.set(xlabel=f"Predicted class{shared}", ylabel="True class")
    ax.spines[:].set_color("#bbbbbb")
    if title:
        ax.set_title(label(title, 90))
    return figure_of(ax)


def _own_axes(size: int, longest_name: int) -> Axes:
    """Margins by arithmetic: a layout engine would measure every label twice."""
    side = min(max(0.42 * size, 3.2), 8.0) if size <= _MOST_SQUARES else 7.0
    font = min(max(side * 72 / size * 0.8, 6.0), 10.0) if size <= _MOST_SQUARES else 10.0
    names = longest_name * font * 0.68 / 72
    upright = longest_name * font * 0.62 < side * 72 / size or size > _MOST_SQUARES
    left, bottom, right, top = 0.6 + names, 0.7 + (0.1 if upright else names), 1.5, 0.45
    total_width, total_height = left + side + right, bottom + side + top
    figure = new_figure(total_width, total_height, laid_out=False)
    box = left / total_width, bottom / total_height, side / total_width, side / total_height
    return figure.add_axes(box)


def _colour_bar(
    ax: Axes, scale: ScalarMappable, layer: Layer, spell: Callable[[float], str], bottom: float
) -> None:
    whole = layer.values.dtype.kind == "i"
    bar = figure_of(ax).colorbar(
        scale,
        cax=ax.inset_axes((1.03, bottom, 0.03, 0.46)),
        ticks=ticker.MaxNLocator(4, integer=whole, steps=[1, 2, 5, 10]),
        format=ticker.FuncFormatter(lambda value, _: spell(value)),
    )
    bar.ax.tick_params(labelsize=7, length=2)
    bar.set_label(layer.title.replace(" (", "\n("), fontsize=8)
    bar.ax.spines[:].set_visible(False)


def _numbers(
    ax: Axes,
    layers: list[Layer],
    image: NDArray[Any],
    spell: Callable[[float], str],
    points: float,
    signed: bool,
) -> None:
    texts = {
        (row, column): ("+" if value > 0 else "−") * signed + spell(abs(value))
        for layer in layers
        for row, column, value in zip(*(part.tolist() for part in layer[2:]), strict=True)
    }
    if len(image) <= 4:
        texts = dict.fromkeys(np.ndindex(image.shape[:2]), "0") | texts
    font = min(13.0, points * 0.42, points * 1.35 / max(map(len, texts.values()), default=1))
    if font < _SMALLEST_FONT:
        return
    for (row, column), text in texts.items():
        colour = ink_on(image[row, column])
        ax.text(
            column, row, text, color=colour, size=font, ha="center", va="center", in_layout=False
        )


def _ticks(ax: Axes, names: list[str] | None, size: int, width: int, points: float) -> None:
    if names is None:
        ax.ticklabel_format(style="plain")
        return
    font = min(max(points * 0.8, _SMALLEST_FONT), 10.0)
    numbered = names == [str(at) for at in range(size)] and size > _MOST_NUMBERED
    step = 10 if numbered else int(np.ceil(font * 1.05 / points))
    font = 9.0 if numbered else font
    places = list(range(0, size, step))
    shown = [names[at] for at in places]
    ax.set_yticks(places, shown, size=font)
    if width > size:
        places, shown = [*places, size], [*shown, "unanswered"]
    upright = max(map(len, shown)) * font * 0.62 < points * step
    ax.set_xticks(places, shown, size=font, rotation=0 if upright else 90)
    ax.tick_params(length=2, color="#bbbbbb")
