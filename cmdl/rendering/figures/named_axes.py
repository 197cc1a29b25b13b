"""Axes whose ticks are class names. Lengths are in points."""

from collections.abc import Sequence
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backend_bases import RendererBase
from matplotlib.colors import to_hex
from matplotlib.ticker import FixedFormatter, FixedLocator
from matplotlib.transforms import Transform, offset_copy

from cmdl.rendering.figures.canvas import escaped, figure_of, keep_as_text
from cmdl.rendering.figures.lettering import Lettering, is_simple, widest

PAD = 3.5  # between the axes and the names, and between the names and the axis label
LINE_HEIGHT = 1.25  # in ems


class Ticks(NamedTuple):
    places: Sequence[int]
    names: Sequence[str]
    size: float
    is_vertical: bool = False

    @property
    def width(self) -> float:
        return widest(self.names) * self.size

    @property
    def height(self) -> float:
        return self.width if self.is_vertical else self.size


def set_ticks(ax: Axes, columns: Ticks, rows: Ticks) -> None:
    """Like `set_xticks` and `set_yticks`, but the ticks are not made until they are needed."""
    for axis, ticks in (ax.xaxis, columns), (ax.yaxis, rows):
        axis.set_major_locator(FixedLocator(ticks.places))
        axis.set_major_formatter(FixedFormatter([escaped(name) for name in ticks.names]))
        rotation = 90 * ticks.is_vertical
        axis.set_tick_params(
            labelsize=ticks.size, labelrotation=rotation, length=0, pad=PAD, gridOn=False
        )
    keep_as_text(ax)


class NamedAxes(Axes):
    """Draws its names and labels as lettering: one tick takes longer than a row of cells.

    The ticks are real all the same. Once anyone looks at them or restyles an axis, they are drawn.
    """

    _lettering: Sequence[Lettering] = ()
    _lettered_settings: tuple[object, ...] | None = None

    def letter(self, columns: Ticks, rows: Ticks) -> None:
        """Call this last, when the ticks, limits and labels are set."""
        if not all(map(is_simple, [*columns.names, *rows.names])):
            return
        self._lettering = [*self._letter_names(columns, rows), *self._letter_labels(columns, rows)]
        for lettering in self._lettering:
            lettering.set_figure(figure_of(self))
        for axis in self.xaxis, self.yaxis:
            del axis.majorTicks[1:]  # so that a second one shows that someone has asked for them
        self._lettered_settings = self._settings()

    def _shifted(self, transform: Transform, *, left: float = 0, down: float = 0) -> Transform:
        return offset_copy(transform, figure_of(self), x=-left, y=-down, units="points")

    def _letter_names(self, columns: Ticks, rows: Ticks) -> list[Lettering]:
        drop = PAD if columns.is_vertical else PAD + 0.4 * columns.size
        below = Lettering(
            columns.names,
            [(place, 0) for place in columns.places],
            self._shifted(self.get_xaxis_transform(), down=drop),
            columns.size,
            colour=_tick_colour(self.xaxis),
            align="right" if columns.is_vertical else "center",
            is_vertical=columns.is_vertical,
        )
        beside = Lettering(
            rows.names,
            [(0, place) for place in rows.places],
            self._shifted(self.get_yaxis_transform(), left=PAD),
            rows.size,
            colour=_tick_colour(self.yaxis),
            align="right",
        )
        return [below, beside]

    def _letter_labels(self, columns: Ticks, rows: Ticks) -> list[Lettering]:
        size = float(self.xaxis.label.get_fontsize())
        colour = to_hex(self.xaxis.label.get_color())
        left = self._shifted(self.transAxes, left=2 * PAD + rows.width + 0.6 * size)
        labels = [
            Lettering([self.get_ylabel()], (0, 0.5), left, size, colour=colour, is_vertical=True)
        ]
        for number, line in enumerate(self.get_xlabel().splitlines()):
            drop = 2 * PAD + columns.height + (0.4 + LINE_HEIGHT * number) * size
            below = self._shifted(self.transAxes, down=drop)
            labels.append(Lettering([line], (0.5, 0), below, size, colour=colour))
        return labels

    def _settings(self) -> tuple[object, ...]:
        return *_settings_of(self.xaxis), *_settings_of(self.yaxis), self.axison, self.get_visible()

    def draw(self, renderer: RendererBase) -> None:
        if self._settings() != self._lettered_settings:
            super().draw(renderer)
            return
        self._show_ticks(False)
        try:
            super().draw(renderer)
        finally:
            self._show_ticks(True)
        for lettering in self._lettering:
            lettering.draw(renderer)

    def _show_ticks(self, visible: bool) -> None:
        self.xaxis.set_visible(visible)
        self.yaxis.set_visible(visible)


def _settings_of(axis: Axis) -> tuple[object, ...]:
    label = axis.label
    return (
        len(axis.majorTicks),
        axis.get_major_locator(),
        axis.get_major_formatter(),
        axis.get_minor_locator(),
        axis.get_tick_params(),
        tuple(axis.get_view_interval()),
        axis.get_visible(),
        axis.get_label_position(),
        axis.labelpad,
        label.get_text(),
        label.get_fontproperties().copy(),
        label.get_color(),
        label.get_rotation(),
        label.get_position(),
        label.get_visible(),
    )


def _tick_colour(axis: Axis) -> str:
    return to_hex(axis.majorTicks[0].label1.get_color())
