"""One score of each slice, with its interval."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cmdl.common.errors import CmdlError
from cmdl.common.names import listing
from cmdl.rendering.document import amount
from cmdl.rendering.figures.dots import MOST_ROWS, Dot, Mark, plot_dots
from cmdl.rendering.slices_report import interval_of, worst_first
from cmdl.rendering.style import LINES, Size
from cmdl.statistics.subgroups import SliceScores

_USUAL = Mark("", LINES[0], "o")
_WORSE = Mark("worse than its mix of classes explains", LINES[1], "D")


def plot_slices(
    data: SliceScores,
    score: str | None = None,
    *,
    ax: Axes | None = None,
    figsize: Size | None = None,
) -> Figure:
    """By default the first score. Of many slices, those with a finding and then the worst."""
    if score is None:
        score = next(iter(data.estimates))
    if score not in data.estimates:
        raise CmdlError(f"The slices have no score {score!r}, but {listing(list(data.estimates))}.")
    worse = {finding.position for finding in data.findings}
    dots = []
    for position in worst_first(data, score)[:MOST_ROWS]:
        name = f"{data.labels[position]} ({amount(data.totals.item(position))})"
        value = data.estimates[score].item(position)
        mark = _WORSE if position in worse else _USUAL
        dots.append(Dot(name, value, *interval_of(data, score, position), mark))

    title = f"By {' and '.join(data.names)}"
    if len(dots) < len(data.labels):
        title += f": the {len(dots)} worst of {len(data.labels):,}"
    reference = "all slices together", data.overall[score]
    return plot_dots(dots, score, title, reference=reference, ax=ax, figsize=figsize)
