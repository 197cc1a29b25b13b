"""What all the pictures share: figures, colours and labels."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from numpy.typing import NDArray

from cmdl.rendering.document import printable

# Blue against orange stays distinct with every common kind of colour blindness.
RIGHT = LinearSegmentedColormap.from_list("right", ["#e3edf6", "#7fb0d5", "#1d5a92"])
WRONG = LinearSegmentedColormap.from_list("wrong", ["#fee3c3", "#f58b33", "#8c2d04"])
LINES = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#56b4e9", "#e69f00", "#000000", "#777777"]
DASHES = ["-", "--", "-.", ":"]
DPI = 130
_OTHER_SCRIPTS = ["Noto Sans CJK JP", "Noto Sans CJK SC", "Arial Unicode MS", "Microsoft YaHei"]
_OTHER_SCRIPTS += ["Malgun Gothic", "WenQuanYi Zen Hei", "Droid Sans Fallback", "Nirmala UI"]


@contextmanager
def names_as_text() -> Iterator[None]:
    """While drawing, keep TeX off and let installed fonts supply the letters that others lack."""
    installed = set(font_manager.get_font_names())
    families = [*matplotlib.rcParams["font.family"], *(f for f in _OTHER_SCRIPTS if f in installed)]
    with matplotlib.rc_context(
        {"font.family": families, "text.usetex": False, "text.parse_math": True}
    ):
        yield


class Picture(Figure):
    """A figure that pyplot does not track, so it opens no window and needs no closing."""

    def _repr_png_(self) -> bytes:
        return png(self)


def new_figure(width: float, height: float, *, laid_out: bool = True) -> Figure:
    figure = Picture((width, height), DPI)
    figure.set_layout_engine("constrained" if laid_out else "none")
    FigureCanvasAgg(figure)
    return figure


def figure_of(ax: Axes) -> Figure:
    figure: Any = ax.figure
    return figure.figure  # a subfigure's own root


def png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=DPI, pil_kwargs={"compress_level": 3})
    return buffer.getvalue()


def label(text: object, most: int = 28) -> str:
    """Text that matplotlib will not read as mathematics, shortened in the middle if long."""
    plain = printable(str(text))
    if len(plain) > most:
        plain = f"{plain[: most - 9]}…{plain[-8:]}"
    return plain.replace("$", r"\$")


def ink_on(rgba: NDArray[Any]) -> str:
    """The colour of text that can be read on this background, going by its brightness."""
    return "white" if rgba[:3] @ (0.3, 0.59, 0.11) < 0.5 else "black"


def line_style(at: int) -> dict[str, Any]:
    """Lines differ in their dashes as well as in their colour."""
    return {"color": LINES[at % len(LINES)], "linestyle": DASHES[at % len(DASHES)]}


def legend(ax: Axes, lines: Sequence[Any], names: Sequence[str], **options: Any) -> None:
    """Passing the names outright keeps those that start with an underscore."""
    ax.legend(lines, [f" {name}" for name in names], fontsize=8, frameon=False, **options)
