"""Lines by epoch."""

from collections.abc import Mapping

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from cmdl.rendering.figures.canvas import label, legend, line_style, names_as_text


@names_as_text()
def draw_history(ax: Axes, lines: Mapping[str, Mapping[int, float]], title: str) -> None:
    drawn = []
    for at, values in enumerate(lines.values()):
        marker = "osD^vPX*"[at % 8] if len(values) <= 30 else None
        drawn += ax.plot(list(values), list(values.values()), marker=marker, ms=4, **line_style(at))
    legend(ax, drawn, [label(name, 44) for name in lines])
    ax.set(xlabel="Epoch", title=label(title, 60))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.ticklabel_format(axis="y", style="plain", useOffset=False)
    ax.grid(axis="y", color="#eeeeee")
    ax.spines[["top", "right"]].set_visible(False)
