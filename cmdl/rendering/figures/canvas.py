"""What all the figures share: the canvas, text that stays text, and the styles of lines."""

import io
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Literal, TypeAlias, TypedDict, get_args

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import Colormap
from matplotlib.figure import Figure

from cmdl.common.errors import CmdlError
from cmdl.rendering.fonts import drawable, fallback_families
from cmdl.rendering.style import LINES, Size
from cmdl.tables.arrays import Values

DPI = 130
POINTS_PER_INCH = 72
_INCHES = (0.5, 100)
_PRINT_DPI = 300
_WIDEST_COLUMN = 4  # inches


Dashes: TypeAlias = Literal["-", "--", "-.", ":"]
_DASHES: tuple[Dashes, ...] = get_args(Dashes)


class LineStyle(TypedDict):
    color: str
    linestyle: Dashes


class Picture(Figure):
    """A figure that pyplot does not track, so it opens no window and needs no closing."""

    def _repr_png_(self) -> bytes:
        return png(self)


@contextmanager
def names_as_text() -> Iterator[None]:
    """While drawing, keep TeX off and let installed fonts supply the letters that others lack."""
    families = dict.fromkeys([*matplotlib.rcParams["font.family"], *fallback_families()])
    with matplotlib.rc_context(
        {"font.family": list(families), "text.usetex": False, "text.parse_math": True}
    ):
        yield


def keep_as_text(ax: Axes) -> None:
    """The user's axes were made outside `names_as_text`, so give their texts its settings.

    Ticks that are made later copy the first one.
    """
    families = matplotlib.rcParams["font.family"]
    ticks = [*ax.xaxis.majorTicks, *ax.yaxis.majorTicks]
    for text in ax.title, ax.xaxis.label, ax.yaxis.label, *(tick.label1 for tick in ticks):
        text.set_fontfamily(list(dict.fromkeys([*text.get_fontfamily(), *families])))
        text.set_usetex(False)
        text.set_parse_math(True)


def new_figure(
    width: float, height: float, *, laid_out: bool = True, dpi: int | None = None
) -> Figure:
    """By default, a figure that is as narrow as a column gets the resolution of print."""
    if dpi is None:
        dpi = _PRINT_DPI if width < _WIDEST_COLUMN else DPI
    figure = Picture((width, height), dpi)
    figure.set_layout_engine("constrained" if laid_out else "none")
    FigureCanvasAgg(figure)
    return figure


def checked_size(figsize: Size | None, ax: Axes | None = None) -> Size | None:
    if figsize is None:
        return None
    if ax is not None:
        raise CmdlError("An ax already has a size. Pass figsize= or ax=, not both.")
    smallest, largest = _INCHES
    if np.shape(figsize) != (2,) or not all(smallest <= side <= largest for side in figsize):
        raise CmdlError(
            f"figsize is a width and a height of {smallest} to {largest} inches, not {figsize!r}."
        )
    return float(figsize[0]), float(figsize[1])


def new_axes(ax: Axes | None, figsize: Size | None, default: Size) -> Axes:
    """The user's axes, or those of a new figure."""
    figsize = checked_size(figsize, ax)
    if ax is not None:
        return ax
    return new_figure(*(figsize or default)).add_subplot()


def figure_of(ax: Axes) -> Figure:
    """The whole figure, also for axes in a subfigure."""
    assert ax.figure is not None
    figure = ax.figure.figure
    assert isinstance(figure, Figure)
    return figure


def size_in_points(ax: Axes) -> Size:
    scale = POINTS_PER_INCH / figure_of(ax).dpi
    return ax.bbox.width * scale, ax.bbox.height * scale


def font_size(width: float) -> float:
    """A size for labels on axes that are this many points wide."""
    return min(max(width / 26, 7.0), 10.0)


def png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=DPI, pil_kwargs={"compress_level": 3})
    return buffer.getvalue()


def plain_labels(names: Iterable[object], most: int = 28) -> list[str]:
    """Short, distinct names that the fonts can draw."""
    return drawable(names, most, matplotlib.rcParams["font.family"])


def escaped(text: str) -> str:
    """Text that matplotlib will not read as mathematics."""
    return text.replace("$", r"\$")


def labels(names: Iterable[object], most: int = 28) -> list[str]:
    return [escaped(name) for name in plain_labels(names, most)]


def label(text: object, most: int = 28) -> str:
    return labels([text], most)[0]


def ramp_of(cmap: str | Colormap) -> Values:
    """A colour map as 256 RGB colours."""
    try:
        colours = matplotlib.colormaps.get_cmap(cmap)
    except (ValueError, TypeError) as error:
        raise CmdlError(f'cmap is a colour map or its name, such as "Blues": {cmap!r}.') from error
    return np.asarray(colours(np.linspace(0, 1, 256), bytes=True))[:, :3]


def line_style(position: int) -> LineStyle:
    """Lines differ in their dashes as well as in their colour, and no two of 32 are alike."""
    rounds, colour = divmod(position, len(LINES))
    return {"color": LINES[colour], "linestyle": _DASHES[(position + rounds) % len(_DASHES)]}


def legend(
    ax: Axes,
    lines: Sequence[Artist],
    place: Literal["best", "lower left", "lower right", "upper left"] = "best",
) -> None:
    """Name the lines by their labels. The space keeps a name that starts with an underscore."""
    names = [f" {line.get_label()}" for line in lines]
    size = min(font_size(size_in_points(ax)[0]), 8)
    ax.legend(lines, names, loc=place, fontsize=size, edgecolor="#dddddd", handletextpad=0.3)


def finish_chart(ax: Axes, title: str, xlabel: str, ylabel: str = "") -> None:
    """Titles and ticks in a size that suits the axes, and no box around them."""
    size = font_size(size_in_points(ax)[0])
    ax.set_title(title, size=size + 1)
    ax.set_xlabel(xlabel, size=size)
    ax.set_ylabel(ylabel, size=size)
    ax.tick_params(labelsize=max(size - 1, 7))
    ax.spines[["top", "right"]].set_visible(False)
    keep_as_text(ax)
