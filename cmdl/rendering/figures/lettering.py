"""Many short texts as one artist.

Matplotlib lays out and renders each `Text` by itself, which is most of a heatmap's time. For
pixels, the glyphs' outlines are reused instead. Vector formats still get real text.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.backend_bases import RendererBase
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.colors import to_rgba
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.textpath import text_to_path
from matplotlib.transforms import Bbox, IdentityTransform, Transform
from numpy.typing import ArrayLike

from cmdl.rendering.figures.canvas import POINTS_PER_INCH
from cmdl.tables.arrays import Values

_HALF_HEIGHT = 0.36  # of a digit, in ems
_SHARE_BEFORE_ANCHOR = {"left": 0.0, "center": 0.5, "right": 1.0}
_QUARTER_TURN = np.array([[0.0, 1.0], [-1.0, 0.0]])


class Outline(NamedTuple):
    """A text's shape in ems, starting at the origin on its baseline."""

    vertices: Values
    codes: Values
    width: float


@lru_cache(maxsize=4096)
def _glyph(character: str, file: str) -> Outline:
    font = FontProperties(fname=file, size=text_to_path.FONT_SCALE)
    vertices, codes = text_to_path.get_text_path(font, character)
    face = get_font(file)
    face.set_size(text_to_path.FONT_SCALE, text_to_path.DPI)
    width = face.load_char(ord(character)).linearHoriAdvance / 2**16  # it is in fixed point
    points = np.reshape(vertices, (-1, 2)) / text_to_path.FONT_SCALE
    return Outline(points, np.array(codes, np.uint8), width / text_to_path.FONT_SCALE)


@lru_cache(maxsize=8192)
def _outline(text: str, file: str) -> Outline:
    glyphs = [_glyph(character, file) for character in text or " "]
    shifted = []
    width = 0.0
    for glyph in glyphs:
        shifted.append(glyph.vertices + np.array([width, 0]))
        width += glyph.width
    return Outline(np.concatenate(shifted), np.concatenate([each.codes for each in glyphs]), width)


def widest(texts: Sequence[str]) -> float:
    """The width of the longest text, in ems of the current font."""
    file = str(findfont(FontProperties()))
    return max((_width(text, file) for text in set(texts)), default=0.0)


def _width(text: str, file: str) -> float:
    if is_simple(text):
        return sum(_glyph(character, file).width for character in text)
    font = FontProperties(size=text_to_path.FONT_SCALE)
    width, _, _ = text_to_path.get_text_width_height_descent(text, font, ismath=False)
    return width / text_to_path.FONT_SCALE


def is_simple(text: str) -> bool:
    """Whether every font has these characters, and they keep their shapes side by side."""
    return text.isascii() or all(each.isascii() or each in "−…×" for each in text)


class Lettering(Artist):
    """Simple texts of one size and colour, each centred in height on its position."""

    zorder = 3

    def __init__(
        self,
        texts: Sequence[str],
        positions: ArrayLike,
        transform: Transform,
        size: float,
        *,
        colour: str | None = None,
        align: Literal["left", "center", "right"] = "center",
        is_vertical: bool = False,
    ) -> None:
        super().__init__()
        self.texts = texts
        self.positions = np.reshape(positions, (-1, 2))
        self.size = size
        self.colour = colour or matplotlib.rcParams["text.color"]
        self._align = align
        self._is_vertical = is_vertical
        self._font = FontProperties()
        self._file = str(findfont(self._font))
        self.set_transform(transform)
        self.set_clip_on(False)

    def draw(self, renderer: RendererBase) -> None:
        if not (self.get_visible() and self.texts):
            return
        if isinstance(renderer, RendererAgg):
            self._draw_outlines(renderer)
        else:
            self._draw_text(renderer)

    def _draw_outlines(self, renderer: RendererBase) -> None:
        outlines = [_outline(text, self._file) for text in self.texts]
        em = self._pixels_per_em()
        vertices = np.concatenate([outline.vertices for outline in outlines]) * em
        if self._is_vertical:
            vertices = vertices @ _QUARTER_TURN
        lengths = [len(outline.codes) for outline in outlines]
        vertices += np.repeat(self._origins().round(), lengths, axis=0)  # whole pixels are sharper
        path = Path(vertices, np.concatenate([outline.codes for outline in outlines]))

        context = renderer.new_gc()
        context.set_linewidth(0)
        context.set_snap(False)
        renderer.draw_path(context, path, IdentityTransform(), to_rgba(self.colour))
        context.restore()

    def _draw_text(self, renderer: RendererBase) -> None:
        stamp = Text(fontproperties=self._font, color=self.colour, usetex=False, parse_math=False)
        stamp.set(size=self.size, rotation=90 * self._is_vertical, rotation_mode="anchor")
        assert self.figure is not None
        stamp.set_figure(self.figure)
        for text, origin in zip(self.texts, self._origins().tolist(), strict=True):
            stamp.set_text(text)
            stamp.set_position(origin)
            stamp.draw(renderer)

    def _pixels_per_em(self) -> float:
        assert self.figure is not None
        return self.size * self.figure.dpi / POINTS_PER_INCH

    def _widths(self) -> Values:
        return np.array([_outline(text, self._file).width for text in self.texts])

    def _origins(self) -> Values:
        """Where each text's baseline starts, in pixels."""
        before = self._widths() * _SHARE_BEFORE_ANCHOR[self._align]
        shifts = np.column_stack([before, np.full(len(before), _HALF_HEIGHT)])
        if self._is_vertical:
            shifts = shifts @ _QUARTER_TURN
        return self.get_transform().transform(self.positions) - shifts * self._pixels_per_em()

    def boxes(self) -> list[Bbox]:
        """The pixels that each text takes."""
        widths = self._widths()
        reach = np.column_stack([widths, np.full(len(widths), 2 * _HALF_HEIGHT)])
        if self._is_vertical:
            reach = reach @ _QUARTER_TURN
        starts = self._origins()
        ends = starts + reach * self._pixels_per_em()
        corners = np.stack([np.minimum(starts, ends), np.maximum(starts, ends)], axis=1)
        return [Bbox(each) for each in corners]

    def get_window_extent(self, renderer: RendererBase | None = None) -> Bbox:
        if not self.texts:
            return Bbox.null()
        return Bbox.union(self.boxes())
