"""ROC curves, precision-recall curves and the reliability diagram."""

from collections.abc import Iterable
from numbers import Real

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from cmdl.common.errors import CmdlError
from cmdl.common.names import Name, find_classes_at, several
from cmdl.rendering.curve_lines import PANELS, ClassCurve, drawn_line, weakest_curves
from cmdl.rendering.document import number, plural
from cmdl.rendering.figures import canvas
from cmdl.rendering.style import FAINT, Size
from cmdl.statistics.scores import Scores
from cmdl.statistics.sweep import Sweep
from cmdl.tables.result import Result


@canvas.names_as_text()
def plot_curves(
    result: Result,
    kind: str | None = None,
    *,
    classes: Iterable[Name] | None = None,
    ax: Axes | None = None,
    label: str | None = None,
    threshold: float | None = None,
    figsize: Size | None = None,
) -> Figure:
    """On axes that already hold curves, these get the next colours and join the legend."""
    if kind not in PANELS and (kind is not None or ax is not None):
        raise CmdlError(f"kind is one of {', '.join(PANELS)}. One ax holds one kind.")
    if threshold is not None and not (isinstance(threshold, Real) and 0 <= threshold <= 1):
        raise CmdlError(f"threshold is one probability from 0 to 1, not {threshold!r}.")
    scores = Scores(result)
    spec = result.spec
    if classes is None:
        shown = weakest_curves(scores, "average_precision")
    else:
        shown = find_classes_at(spec.classes, several(classes))

    kinds = list(PANELS) if kind is None else [kind]
    axes = _axes_for(kinds, ax, figsize)
    for each, panel in zip(kinds, axes, strict=True):
        title, xlabel, ylabel = PANELS[each]
        if each != "precision_recall" and not _named_lines(panel):
            panel.plot([0, 1], [0, 1], color=FAINT, linewidth=1, zorder=0)
        if each == "reliability":
            _draw_reliability(panel, scores, label)
        else:
            _draw_classes(panel, scores, each, shown, label, threshold)
            if classes is None and not spec.binary and len(shown) < spec.size:
                title += f": the {len(shown)} weakest {plural(spec.task.class_word)}"
        panel.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
        canvas.finish_chart(panel, title, xlabel, ylabel)
        _legend(panel, each)
    return canvas.figure_of(axes[0])


def _axes_for(kinds: list[str], ax: Axes | None, figsize: Size | None) -> list[Axes]:
    figsize = canvas.checked_size(figsize, ax)
    if ax is not None:
        return [ax]
    width, height = figsize or (4.2 * len(kinds), 4.2)
    figure = canvas.new_figure(width, height)
    shape = (1, len(kinds)) if width >= height else (len(kinds), 1)
    return list(figure.subplots(*shape, squeeze=False).flat)


class _Curve(Line2D):
    """A line of ours, which stays in the legend whatever its name starts with."""


def _named_lines(ax: Axes) -> list[Line2D]:
    """Our curves, and the lines that the user has drawn with a label."""
    return [
        line
        for line in ax.lines
        if isinstance(line, _Curve) or not str(line.get_label()).startswith("_")
    ]


def _add_curve(ax: Axes, x: Iterable[float], y: Iterable[float], name: str) -> Line2D:
    style = canvas.line_style(len(_named_lines(ax)))
    return ax.add_line(_Curve(list(x), list(y), label=name, **style))


def _legend(ax: Axes, kind: str) -> None:
    if kind == "roc":
        canvas.legend(ax, _named_lines(ax), "lower right")
    elif kind == "reliability":
        canvas.legend(ax, _named_lines(ax), "upper left")
    else:
        canvas.legend(ax, _named_lines(ax), "lower left")


def _draw_classes(
    ax: Axes,
    scores: Scores,
    kind: str,
    shown: list[int],
    model: str | None,
    threshold: float | None,
) -> None:
    area_name, rate = ("AUC", "roc_auc") if kind == "roc" else ("AP", "average_precision")
    areas = scores.per_class(rate)
    names = canvas.labels(scores.spec.classes[position] for position in shown)
    if model is not None:
        model = canvas.label(model, 40)
        names = [model] if len(shown) == 1 else [f"{model}: {name}" for name in names]

    for position, name in zip(shown, names, strict=True):
        curve = ClassCurve(scores, position)
        name += f" ({area_name} {number(areas[position], 4)}"
        if threshold is not None:
            name += f", ● at {threshold:.3g}"
        line = _add_curve(ax, *drawn_line(curve, kind), f"{name})")
        if threshold is not None:
            x, y = _point_at(scores.result, position, kind, threshold)
            ax.plot(x, y, "o", color=line.get_color(), markeredgecolor="white")


def _point_at(result: Result, position: int, kind: str, threshold: float) -> list[float]:
    sweep = Sweep(result, position)
    at_threshold = sweep.scores(np.array([sweep.cut_at(threshold)]))
    rates = ("false_positive_rate", "recall") if kind == "roc" else ("recall", "precision")
    return [at_threshold.per_class(rate).item(0, sweep.spec.positive) for rate in rates]


def _draw_reliability(ax: Axes, scores: Scores, model: str | None) -> None:
    confidence, frequency, count = scores.histograms.reliability()
    filled = count > 0
    name = f"ECE {number(float(scores.histograms.calibration_error()), 3)}"
    if model is not None:
        name = f"{canvas.label(model, 40)} ({name})"
    line = _add_curve(ax, confidence[filled], frequency[filled], name)
    line.set_linewidth(1)
    areas = 8 + 200 * count[filled] / (np.max(count) or 1)
    ax.scatter(confidence[filled], frequency[filled], areas, color=line.get_color(), clip_on=False)
