"""Class names along the axes of a heatmap. Lengths are in points."""

from collections.abc import Sequence
from typing import NamedTuple

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis, XAxis, YAxis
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


def letter_ticks(ax: Axes, columns: Ticks, rows: Ticks) -> None:
    """Draw the names and axis labels as lettering, since one tick takes longer than a row of cells.

    The ticks are real all the same. Once anyone looks at them or restyles an axis, they are drawn
    instead. Call this last, when the ticks, limits and labels are set.
    """
    places = [(axis.get_ticks_position(), axis.get_label_position()) for axis in _axes_of(ax)]
    is_usual = places == [("bottom", "bottom"), ("left", "left")]
    is_shown = ax.axison and all(axis.get_visible() for axis in _axes_of(ax))
    if not (is_usual and is_shown and all(map(is_simple, [*columns.names, *rows.names]))):
        return
    for axis in _axes_of(ax):
        del axis.majorTicks[1:]  # so that a second one shows that someone has asked for them
    hiding = _HideAxes(ax)
    ax.add_artist(hiding)
    ax.add_artist(_StandIn(hiding, [*_names(ax, columns, rows), *_labels(ax, columns, rows)]))


class _HideAxes(Artist):
    """Drawn before the two axes. It hides them, if they are still as they were lettered."""

    zorder = -1

    def __init__(self, ax: Axes) -> None:
        super().__init__()
        self.set_in_layout(False)
        self.ax = ax
        self.are_hidden = False
        self._settings = self._current_settings()

    def _current_settings(self) -> list[object]:
        return [self.ax.axison, *map(_settings_of, _axes_of(self.ax))]

    def draw(self, renderer: RendererBase) -> None:
        if self._current_settings() == self._settings:
            self.hide(True)

    def hide(self, hidden: bool) -> None:
        self.are_hidden = hidden
        for axis in _axes_of(self.ax):
            axis.set_visible(not hidden)


class _StandIn(Artist):
    """Drawn after the two axes. If they were hidden, it shows them again and letters them."""

    zorder = 3

    def __init__(self, hiding: _HideAxes, letterings: list[Lettering]) -> None:
        super().__init__()
        self.set_in_layout(False)
        self._hiding = hiding
        self._letterings = letterings
        for lettering in letterings:
            lettering.set_figure(figure_of(hiding.ax))

    def draw(self, renderer: RendererBase) -> None:
        if self._hiding.are_hidden:
            self._hiding.hide(False)
            for lettering in self._letterings:
                lettering.draw(renderer)


def _axes_of(ax: Axes) -> tuple[XAxis, YAxis]:
    return ax.xaxis, ax.yaxis


def _shifted(ax: Axes, transform: Transform, *, left: float = 0, down: float = 0) -> Transform:
    return offset_copy(transform, figure_of(ax), x=-left, y=-down, units="points")


def _names(ax: Axes, columns: Ticks, rows: Ticks) -> list[Lettering]:
    drop = PAD if columns.is_vertical else PAD + 0.4 * columns.size
    below = Lettering(
        columns.names,
        [(place, 0) for place in columns.places],
        _shifted(ax, ax.get_xaxis_transform(), down=drop),
        columns.size,
        colour=_tick_colour(ax.xaxis),
        align="right" if columns.is_vertical else "center",
        is_vertical=columns.is_vertical,
    )
    beside = Lettering(
        rows.names,
        [(0, place) for place in rows.places],
        _shifted(ax, ax.get_yaxis_transform(), left=PAD),
        rows.size,
        colour=_tick_colour(ax.yaxis),
        align="right",
    )
    return [below, beside]


def _labels(ax: Axes, columns: Ticks, rows: Ticks) -> list[Lettering]:
    size = float(ax.xaxis.label.get_fontsize())
    colour = to_hex(ax.xaxis.label.get_color())
    left = _shifted(ax, ax.transAxes, left=2 * PAD + rows.width + 0.6 * size)
    labels = [Lettering([ax.get_ylabel()], (0, 0.5), left, size, colour=colour, is_vertical=True)]
    for number, line in enumerate(ax.get_xlabel().splitlines()):
        drop = 2 * PAD + columns.height + (0.4 + LINE_HEIGHT * number) * size
        below = _shifted(ax, ax.transAxes, down=drop)
        labels.append(Lettering([line], (0.5, 0), below, size, colour=colour))
    return labels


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
