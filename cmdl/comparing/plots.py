"""The picture of a comparison."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from cmdl.comparing.comparison import Comparison
from cmdl.counting.cells import Cells
from cmdl.rendering.figures.canvas import label, names_as_text, new_figure
from cmdl.rendering.figures.heatmap import plot_difference
from cmdl.rendering.figures.history import draw_history


@names_as_text()
def plot_comparison(comparison: Comparison) -> Figure:
    sides = comparison.sides
    square = not sides[0].pooled.spec.multilabel
    with_difference = square and len(sides) == 2
    panels = len(sides) + with_difference + 1
    rows = -(-panels // 2)
    figure = new_figure(13.5, 5.6 * rows)
    axes = [figure.add_subplot(rows, 2, at + 1) for at in range(panels)]
    for side, ax in zip(sides, axes, strict=False):
        seeds = f" ({len(side.runs)} runs, summed)" if len(side.runs) > 1 else ""
        side.pooled.plot(ax=ax, title=side.name + seeds, **({"normalize": "row"} if square else {}))
    if with_difference:
        a, b = sides
        title = f"{b.name} minus {a.name}"
        plot_difference(comparison.classes, _change(a.pooled, b.pooled), axes[2], title)
    histories = {side.name: side.history(comparison.score) for side in sides}
    draw_history(axes[-1], histories, f"{comparison.score} by epoch")
    figure.suptitle(label(comparison.verdict, 150))
    return figure


def _change(before: Any, after: Any) -> tuple[NDArray[Any], ...]:
    width, parts = before.spec.size + 1, []
    for sign, scores in (-1, before.scoring), (1, after.scoring):
        shares = scores.values / scores.outcomes.positives[scores.rows]
        parts.append(Cells(scores.rows * width + scores.columns, sign * shares))
    change = Cells.total(parts)
    return *np.divmod(change.keys, width), change.values
