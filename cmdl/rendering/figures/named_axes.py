"""Axes whose ticks are class names."""

from collections.abc import Sequence
from typing import NamedTuple

import matplotlib
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backend_bases import RendererBase
from matplotlib.ticker import FixedFormatter, FixedLocator
from matplotlib.transforms import offset_copy

from cmdl.rendering.figures.canvas import POINTS_PER_INCH, escaped, figure_of
from cmdl.rendering.figures.lettering import Lettering, is_simple, widest

PAD = 3.5  # points between the axes and the names, and between the names and the axis label


class Ticks(NamedTuple):
    places: Sequence[int]
    names: Sequence[str]
    size: float
    is_vertical: bool = False


def depth(ticks: Ticks, *, beside: bool) -> float:
    """How many points the names take, beside the axes or below them."""
    if beside or ticks.is_vertical:
        return widest(ticks.names) * ticks.size
    return ticks.size


def set_ticks(ax: Axes, columns: Ticks, rows: Ticks) -> None:
    """Like `set_xticks` and `set_yticks`, but the ticks are not made until they are needed."""
    for axis, ticks in (ax.xaxis, columns), (ax.yaxis, rows):
        axis.set_major_locator(FixedLocator(ticks.places))
        axis.set_major_formatter(FixedFormatter([escaped(name) for name in ticks.names]))
        rotation = 90 * ticks.is_vertical
        axis.set_tick_params(
            labelsize=ticks.size, labelrotation=rotation, length=0, pad=PAD, gridOn=False
        )
    if isinstance(ax, NamedAxes):
        ax.letter(columns, rows)


class NamedAxes(Axes):
    """Draws its names as lettering, since a matplotlib tick takes longer than a row of cells.

    The ticks are real all the same. Once anyone looks at them or restyles them, they are drawn.
    """

    _names: tuple[Lettering, ...] = ()
    _settings: list[object] | None = None

    def letter(self, columns: Ticks, rows: Ticks) -> None:
        if not all(map(is_simple, [*columns.names, *rows.names])):
            return
        figure = figure_of(self)
        drop = PAD if columns.is_vertical else PAD + 0.4 * columns.size
        below = Lettering(
            columns.names,
            [(place, 0) for place in columns.places],
            offset_copy(self.get_xaxis_transform(), figure, y=-drop, units="points"),
            columns.size,
            colour=_tick_colour("xtick"),
            align="right" if columns.is_vertical else "center",
            is_vertical=columns.is_vertical,
        )
        beside = Lettering(
            rows.names,
            [(0, place) for place in rows.places],
            offset_copy(self.get_yaxis_transform(), figure, x=-PAD, units="points"),
            rows.size,
            colour=_tick_colour("ytick"),
            align="right",
        )
        self._names = below, beside
        self._depths = depth(columns, beside=False), depth(rows, beside=True)
        self._settings = self._tick_settings()
        for names in self._names:
            names.set_figure(figure)

    def _tick_settings(self) -> list[object]:
        return [_settings_of(self.xaxis), _settings_of(self.yaxis), self.axison]

    def draw(self, renderer: RendererBase) -> None:
        if not self.get_visible() or self._tick_settings() != self._settings:
            super().draw(renderer)
            return
        self._show_ticks(False)
        try:
            super().draw(renderer)
        finally:
            self._show_ticks(True)
        for names in self._names:
            names.draw(renderer)

        pixels = figure_of(self).dpi / POINTS_PER_INCH
        below, beside = (pixels * (each + 2 * PAD) for each in self._depths)
        self.xaxis.label.set_y(self.bbox.y0 - below)
        self.yaxis.label.set_x(self.bbox.x0 - beside)
        self.xaxis.label.draw(renderer)
        self.yaxis.label.draw(renderer)

    def _show_ticks(self, visible: bool) -> None:
        self.xaxis.set_visible(visible)
        self.yaxis.set_visible(visible)


def _settings_of(axis: Axis) -> tuple[object, ...]:
    return (
        len(axis.majorTicks),
        axis.get_major_locator(),
        axis.get_major_formatter(),
        axis.get_minor_locator(),
        axis.get_tick_params(),
        axis.get_view_interval().tolist(),
        axis.get_label_position(),
        axis.label.get_transform(),
        axis.labelpad,
        axis.get_visible(),
    )


def _tick_colour(group: str) -> str:
    colour = matplotlib.rcParams[f"{group}.labelcolor"]
    if colour == "inherit":
        return matplotlib.rcParams[f"{group}.color"]
    return colour
