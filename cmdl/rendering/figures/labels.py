"""The picture of a multilabel matrix."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cmdl.matrices.base import BaseMatrix
from cmdl.rendering.figures.canvas import RIGHT, WRONG, figure_of, ink_on, label, names_as_text, new_figure
from cmdl.rendering.document import amount
from cmdl.statistics.rates import divide

_MOST_LABELS = 40
_OUTCOMES = ["true yes,\npredicted yes", "true yes,\npredicted no"]
_OUTCOMES += ["true no,\npredicted yes", "true no,\npredicted no"]


@names_as_text()
def plot_labels(matrix: BaseMatrix, ax: Axes | None, title: str | None) -> Figure:
    o, size = matrix.scoring.outcomes, matrix.spec.size
    shown = np.arange(size) if size <= _MOST_LABELS else np.argsort(matrix.f1)[:_MOST_LABELS]
    counts = np.stack([o.tp, o.fn, o.fp, o.tn], 1)[shown]
    among = np.stack([o.positives, o.positives, o.negatives, o.negatives], 1)[shown]
    rates = np.fmax(divide(counts, among), 0)
    image = RIGHT(rates)
    for column in 1, 2:  # each kind of error gets the whole scale, however rare it is
        image[:, column] = WRONG(rates[:, column] / (rates[:, column].max() or 1))
    image[counts == 0] = 1

    ax = ax or new_figure(7.5, 1.6 + 0.28 * len(shown)).add_subplot()
    ax.imshow(image, aspect="auto", interpolation="nearest")
    for (row, column), count in np.ndenumerate(counts):
        colour = ink_on(image[row, column])
        text = f"{amount(count)} ({rates[row, column]:.1%})"
        ax.text(column, row, text, color=colour, size=8, ha="center", va="center")
    ax.set_xticks(range(4), _OUTCOMES, size=9)
    ax.set_yticks(range(len(shown)), [label(matrix.spec.classes[at]) for at in shown], size=9)
    ax.set_xlabel("Samples (share of the label's true yes, or true no)")
    ax.set_ylabel("Label" if len(shown) == size else f"The {len(shown)} weakest of {size:,} labels")
    ax.spines[:].set_color("#bbbbbb")
    if title:
        ax.set_title(label(title, 90))
    return figure_of(ax)
