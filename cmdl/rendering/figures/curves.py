"""ROC curves, precision-recall curves and the reliability diagram."""

from collections.abc import Iterable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cmdl.common.names import Name, find_classes_at
from cmdl.matrices.curves import Curves
from cmdl.common.errors import CmdlError
from cmdl.rendering.figures.canvas import LINES, figure_of, label, legend, line_style, names_as_text, new_figure

_KINDS = ("roc", "precision_recall", "reliability")


@names_as_text()
def plot_curves(
    curves: Curves, kind: str | None, classes: Iterable[Name] | None, ax: Axes | None
) -> Figure:
    if kind not in _KINDS and (kind is not None or ax is not None):
        raise CmdlError(f"kind is one of {', '.join(_KINDS)}. One ax holds one kind.")
    kinds = _KINDS if kind is None else (kind,)
    axes = (
        [ax] if ax else new_figure(4.2 * len(kinds), 4.2).subplots(1, len(kinds), squeeze=False)[0]
    )
    spec = curves.spec
    if classes is not None:
        shown = find_classes_at(spec.classes, classes)
    elif spec.binary:
        shown = [spec.positive]
    else:
        shown = sorted(np.argsort(curves.average_precision)[: len(LINES)].tolist())
    for each, panel in zip(kinds, axes, strict=True):
        if each == "reliability":
            _reliability(panel, curves)
        else:
            _by_class(panel, curves, shown, roc=each == "roc")
            if classes is None and spec.size > len(LINES):
                panel.set_title(f"{panel.get_title()}: the {len(shown)} weakest classes")
        panel.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
        panel.spines[["top", "right"]].set_visible(False)
    return figure_of(axes[0])


def _by_class(ax: Axes, curves: Curves, shown: list[int], roc: bool) -> None:
    lines, names = [], []
    areas = curves.roc_auc if roc else curves.average_precision
    for order, at in enumerate(shown):
        name = curves.spec.classes[at]
        if roc:
            lines += ax.plot(*curves.roc(name)[:2], **line_style(order))
        else:
            precision, recall, _ = curves.precision_recall(name)
            lines += ax.plot(recall, precision, drawstyle="steps-pre", **line_style(order))
        names.append(f"{label(name)} ({'AUC' if roc else 'AP'} {areas[at]:.4f})")
    if roc:
        ax.plot([0, 1], [0, 1], color="#bbbbbb", linewidth=1, zorder=0)
        ax.set(title="ROC", xlabel="False positive rate", ylabel="True positive rate (recall)")
    else:
        ax.set(title="Precision-recall", xlabel="Recall", ylabel="Precision")
    legend(ax, lines, names, loc="lower right" if roc else "lower left")


def _reliability(ax: Axes, curves: Curves) -> None:
    confidence, frequency, count = curves.reliability()
    filled = count > 0
    ax.plot([0, 1], [0, 1], color="#bbbbbb", linewidth=1)
    ax.plot(confidence[filled], frequency[filled], color=LINES[0], linewidth=1)
    areas = 8 + 200 * count[filled] / (count.max() or 1)
    ax.scatter(confidence[filled], frequency[filled], areas, color=LINES[0], clip_on=False)
    ax.set_title(f"Reliability (ECE {curves.calibration_error():.3f})")
    ax.set(xlabel="Stated probability (larger dots: more samples)", ylabel="Observed frequency")
