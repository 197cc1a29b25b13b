"""Each epoch's picture of the curves. Sizes and lengths are in pixels."""

from dataclasses import replace

import numpy as np
from PIL import Image, ImageDraw

from cmdl.rendering.curve_lines import PANELS, ClassCurve, Line, drawn_line, weakest_curves
from cmdl.rendering.document import number, plural
from cmdl.rendering.fonts import drawable
from cmdl.rendering.snapshots.raster import Raster
from cmdl.rendering.style import FAINT, LINES
from cmdl.statistics.scores import Scores
from cmdl.tables.arrays import ranges
from cmdl.tables.result import Result

_SIDE = 250
_LEFT, _TOP, _BELOW, _RIGHT = 54, 30, 46, 12
_PANEL = _LEFT + _SIDE + _RIGHT
_INSET = 8  # so that a line along an edge is whole
_FINER = 2  # lines are drawn larger and then shrunk, which smooths them
_FONT, _SMALL_FONT = 13, 11
_LEGEND_ROW = 16


def curves_png(result: Result) -> bytes:
    """ROC, precision-recall and reliability. Of many classes, those with the lowest F1."""
    spec = result.spec
    scores = Scores(result)
    shown = weakest_curves(scores, "f1")
    curves = [ClassCurve(scores, position) for position in shown]
    raster = Raster(3 * _PANEL, _TOP + _SIDE + _BELOW + _LEGEND_ROW * (len(shown) + 1))

    names = drawable([curve.name for curve in curves], 22)
    areas = _with_curves_of(result, shown)
    kinds = [("roc", "AUC", "roc_auc"), ("precision_recall", "AP", "average_precision")]
    for panel, (kind, area_name, rate) in enumerate(kinds):
        lines = [drawn_line(curve, kind, _SIDE) for curve in curves]
        _panel(raster, panel, kind, _plot(lines, has_diagonal=kind == "roc"))
        values = areas.per_class(rate)[shown].tolist()
        pairs = zip(names, values, strict=True)
        _legend(raster, panel, [f"{name} ({area_name} {number(area, 4)})" for name, area in pairs])

    _reliability(raster, scores)
    if not spec.binary and len(shown) < spec.size:
        note = (
            f"The {len(shown)} of {spec.size:,} {plural(spec.task.class_word)} with the lowest F1"
        )
        raster.write(note, _LEFT, raster.image.height - 10, _SMALL_FONT, anchor=(0, 0.5))
    return raster.png()


def _with_curves_of(result: Result, shown: list[int]) -> Scores:
    """Only these classes' histograms, since a thousand areas would take a while."""
    if result.spec.binary:
        return Scores(result)
    table = result.tables["curves"]
    starts = table.coordinates[0].searchsorted(shown)
    ends = table.coordinates[0].searchsorted(shown, "right")
    cells = table.where(ranges(starts, ends - starts))
    return Scores(replace(result, tables={**result.tables, "curves": cells}))


def _pixels(line: Line) -> list[float]:
    """A line's points on a finely drawn plot, as x, y, x, y and so on."""
    points = np.column_stack([line.x, 1 - line.y]) * (_SIDE - 2 * _INSET) + _INSET
    return list((points * _FINER).ravel().tolist())


def _plot(lines: list[Line], *, has_diagonal: bool) -> Image.Image:
    image = Image.new("RGB", (_SIDE * _FINER, _SIDE * _FINER), "white")
    pen = ImageDraw.Draw(image)
    if has_diagonal:
        pen.line(_pixels(Line(np.arange(2), np.arange(2))), FAINT, _FINER)
    for line, colour in zip(lines, LINES, strict=False):
        if len(line.x):  # a class without samples has no curve
            pen.line(_pixels(line), colour, _FINER + 1)
    return image


def _reliability(raster: Raster, scores: Scores) -> None:
    confidence, frequency, count = scores.histograms.reliability()
    filled = count > 0
    line = Line(confidence[filled], frequency[filled])
    image = _plot([line], has_diagonal=True)
    pen = ImageDraw.Draw(image)
    radii = _FINER * np.sqrt(4 + 60 * count[filled] / (count.max() or 1))
    for (x, y), radius in zip(np.reshape(_pixels(line), (-1, 2)), radii, strict=True):
        pen.ellipse((x - radius, y - radius, x + radius, y + radius), LINES[0])
    _panel(raster, 2, "reliability", image)
    _legend(raster, 2, [f"ECE {number(float(scores.histograms.calibration_error()), 3)}"])


def _panel(raster: Raster, panel: int, kind: str, plot: Image.Image) -> None:
    left, bottom = panel * _PANEL + _LEFT, _TOP + _SIDE
    raster.image.paste(plot.reduce(_FINER), (left, _TOP))
    raster.pen.line([(left, _TOP), (left, bottom), (left + _SIDE, bottom)], "black")
    for tick in 0, 0.25, 0.5, 0.75, 1:
        along = _INSET + tick * (_SIDE - 2 * _INSET)
        raster.write(f"{tick:g}", left + along, bottom + 11, _SMALL_FONT)
        raster.write(f"{tick:g}", left - 4, bottom - along, _SMALL_FONT, anchor=(1, 0.5))
    title, xlabel, ylabel = PANELS[kind]
    raster.write(title, left + _SIDE / 2, _TOP / 2, _FONT + 1)
    raster.write(xlabel, left + _SIDE / 2, bottom + 29, _FONT)
    raster.write(ylabel, left - 41, _TOP + _SIDE / 2, _FONT, is_vertical=True)


def _legend(raster: Raster, panel: int, names: list[str]) -> None:
    left = panel * _PANEL + _LEFT
    for row, (name, colour) in enumerate(zip(names, LINES, strict=False)):
        y = _TOP + _SIDE + _BELOW + _LEGEND_ROW * (row + 0.5)
        raster.pen.line([(left, y), (left + 16, y)], colour, 3)
        raster.write(name, left + 22, y, _SMALL_FONT, anchor=(0, 0.5))
