"""A grid of samples."""

import math
import textwrap
from collections.abc import Sequence
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL.Image import Image

from cmdl.common.errors import CmdlError
from cmdl.rendering.figures import canvas
from cmdl.rendering.style import Size

_TEXT_COLUMNS = 3  # a text needs more room than a picture
_TEXT_LINES = 7


class Tile(NamedTuple):
    content: Image | str
    true: str
    predicted: str
    confidence: float


@canvas.names_as_text()
def plot_samples(tiles: Sequence[Tile], total: int, columns: int, figsize: Size | None) -> Figure:
    """The tiles are the first of `total` samples."""
    figsize = canvas.checked_size(figsize)
    if columns < 1:
        raise CmdlError(f"columns must be at least 1, not {columns}.")
    inches = 1.3
    if any(isinstance(tile.content, str) for tile in tiles):
        columns, inches = min(columns, _TEXT_COLUMNS), 3.2
    columns = max(min(columns, len(tiles)), 1)
    rows = max(math.ceil(len(tiles) / columns), 1)
    width, height = figsize or (max(inches * columns, 3.3), 1.55 * rows + 0.3)
    figure = canvas.new_figure(width, height)

    tile_width = width / columns * canvas.POINTS_PER_INCH
    size = min(max(tile_width / 9, 6), 8)
    characters = max(int(tile_width / (0.62 * size)), 6)
    figure.suptitle(_heading(len(tiles), total), size=size + 1)
    names = list(dict.fromkeys(name for tile in tiles for name in (tile.true, tile.predicted)))
    short = dict(zip(names, canvas.labels(names, max(characters - 2, 6)), strict=True))
    for position, tile in enumerate(tiles):
        ax = figure.add_subplot(rows, columns, position + 1)
        caption = _caption(short[tile.true], short[tile.predicted], tile.confidence, characters)
        ax.set_title(caption, size=size, pad=3)
        _show(ax, tile.content, size, characters)
    return figure


def _heading(shown: int, total: int) -> str:
    if not total:
        return "No samples"
    if shown == total:
        return "true → predicted (confidence)"
    return f"{shown} of {total:,}: true → predicted (confidence)"


def _caption(true: str, predicted: str, confidence: float, characters: int) -> str:
    parts = [f"→ {predicted}"]
    if not math.isnan(confidence):
        parts.append(f"({confidence:.2f})")
    lines = [true]
    for part in parts:
        if len(lines[-1]) + len(part) < characters:
            lines[-1] += f" {part}"
        else:
            lines.append(part)
    return "\n".join(lines)


def _show(ax: Axes, content: Image | str, size: float, characters: int) -> None:
    ax.set_axis_off()
    if not isinstance(content, str):
        ax.imshow(content, cmap="gray", vmin=0, vmax=255)
        return
    most = 2 * characters * _TEXT_LINES
    words = " ".join(content[:most].split())
    drawable = canvas.plain_labels([words], 20 * most)[0]
    lines = textwrap.wrap(drawable, characters, max_lines=_TEXT_LINES, placeholder=" …")
    text = canvas.escaped("\n".join(lines))
    ax.text(0, 1, text, size=size, color="#444444", va="top", in_layout=False)
