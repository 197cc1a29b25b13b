"""What users can choose about a heatmap, and the colours of every picture."""

from typing import TYPE_CHECKING, Literal, TypeAlias, TypedDict

import numpy as np

from cmdl.tables.arrays import Values

if TYPE_CHECKING:
    from matplotlib.colors import Colormap

Normalize: TypeAlias = Literal["row", "column", "total", "true", "pred", "all"] | None
Size: TypeAlias = tuple[float, float]


class HeatmapStyle(TypedDict, total=False):
    """Keyword options of `plot()` on matrices and comparisons.

    Attributes:
        cmap: A matplotlib colour map, or its name, for one scale over all cells. By default right
            answers are blue and errors orange, each on a scale of its own, so that a rare error
            shows beside a large diagonal.
        figsize: The figure's width and height in inches. Text is sized to fit, so (3.3, 3) suits
            one column of a paper.
        values: Whether to write each cell's value in it. By default values are written if they
            are large enough to read.
        colorbar: Whether to draw the colour bars. By default they are drawn. A multilabel
            picture has none.

    Example:
        >>> import cmdl
        >>> cm = cmdl.ConfusionMatrix.from_counts([[50, 10], [5, 100]], ["no", "yes"])
        >>> figure = cm.plot(cmap="Greys", figsize=(3.3, 3), colorbar=False)
        >>> figure.get_size_inches().tolist()
        [3.3, 3.0]
    """

    cmap: "str | Colormap | None"
    figsize: Size | None
    values: bool | None
    colorbar: bool


def check_style(style: HeatmapStyle) -> None:
    known = HeatmapStyle.__annotations__
    for keyword in style:
        if keyword not in known:
            raise TypeError(f"Unknown option {keyword!r}. A heatmap takes {', '.join(known)}.")


def _ramp(*colours: str) -> Values:
    """256 RGB colours that pass evenly through the given ones."""
    anchors = np.array([list(bytes.fromhex(colour)) for colour in colours])
    steps = np.linspace(0, len(colours) - 1, 256)
    channels = [np.interp(steps, range(len(colours)), channel) for channel in anchors.T]
    return np.column_stack(channels).round().astype(np.uint8)


# Blue against orange stays distinct with every common kind of colour blindness.
RIGHT = _ramp("e3edf6", "7fb0d5", "1d5a92")
WRONG = _ramp("fee3c3", "f58b33", "8c2d04")
LINES = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#56b4e9", "#e69f00", "#000000", "#777777"]
FAINT = "#bbbbbb"


def is_dark(colours: Values) -> Values:
    """Whether text on each RGB colour must be white."""
    return colours @ (0.3, 0.59, 0.11) < 128
