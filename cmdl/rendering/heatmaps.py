"""What a heatmap shows: each cell's colour and text. Figures and snapshots both draw from this."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cmdl.common.errors import CmdlError
from cmdl.common.names import Name
from cmdl.rendering.document import amount, percent, plural
from cmdl.rendering.style import RIGHT, WRONG, Normalize
from cmdl.tables.arrays import Indices, Values, divide
from cmdl.tables.result import Result
from cmdl.tables.table import Table

MOST_SQUARES = 200  # past this, classes share a square, so that no cell is under a pixel
MOST_CLASSES_WITH_VALUES = 40
_MOST_CLASSES_WITH_ZEROS = 4
_SKLEARN_NAMES = {"true": "row", "pred": "column", "all": "total"}
_DENOMINATORS = {"row": "true class", "column": "predicted class", "total": "total"}


class Layer(NamedTuple):
    """Cells that share a colour scale, which runs from 0 to `top`."""

    title: str
    ramp: Values
    cells: Table
    top: float

    def ticks(self, most_steps: float = 5) -> list[float]:
        """A few round values along the scale."""
        step = _round_up(self.top / max(most_steps, 2.5))
        if not self.cells.is_weighted:
            step = max(step, 1)
        return [float(f"{step * at:.3g}") for at in range(int(self.top / step + 1e-9) + 1)]


def _round_up(least: float) -> float:
    """The next of 1, 2, 5, 10, 20 and so on, or of their tenths."""
    magnitude = 10.0 ** math.floor(math.log10(least))
    return next(each * magnitude for each in (1, 2, 5, 10, 20) if each * magnitude >= least)


def round_step(least: float) -> int:
    """A round number of classes between two ticks."""
    return int(_round_up(max(least, 1)))


class CellTexts(NamedTuple):
    rows: Indices
    columns: Indices
    texts: list[str]


@dataclass(frozen=True)
class Heatmap:
    """A square matrix, ready to draw. Later layers are painted over earlier ones."""

    classes: Sequence[Name]
    layers: list[Layer]
    unit: str
    spell: Callable[[float], str]
    is_signed: bool = False
    background: tuple[int, ...] = (255, 255, 255)

    @property
    def height(self) -> int:
        return len(self.classes)

    @cached_property
    def width(self) -> int:
        """One more than the classes if any sample was unanswered."""
        columns = [layer.cells.coordinates[1].max(initial=0) for layer in self.layers]
        return max(self.height, int(max(columns)) + 1)

    @property
    def block(self) -> int:
        """How many classes share a square."""
        return math.ceil(self.height / MOST_SQUARES)

    @property
    def block_note(self) -> str:
        if self.block == 1:
            return ""
        what = "error" if self.layers[-1].ramp is WRONG and not self.is_signed else "value"
        return f"A square: the largest {what} of {self.block} × {self.block} cells"

    def has_numbered_axes(self, cell: float, font: float) -> bool:
        """Whether a few round ticks are better than as many names as fit."""
        are_numbers = not isinstance(self.classes[0], str)
        return self.height > MOST_SQUARES or (are_numbers and self.height > 10 and cell < font)

    def column_ticks(
        self, places: Sequence[int], names: Sequence[str], least_gap: float
    ) -> tuple[list[int], list[str]]:
        """The rows' ticks, and one for the unanswered column if there is one."""
        if self.width == self.height:
            return list(places), list(names)
        kept = sum(self.height - place >= least_gap for place in places)
        return [*places[:kept], self.height], [*names[:kept], "unanswered"]

    @cached_property
    def colours(self) -> Values:
        """An RGB colour for each square."""
        shape = math.ceil(self.height / self.block), math.ceil(self.width / self.block)
        image = np.full((*shape, 3), self.background, np.uint8)
        for layer in self.layers:
            rows, columns = layer.cells.coordinates
            squares = rows // self.block * shape[1] + columns // self.block
            largest = np.zeros(math.prod(shape))
            np.maximum.at(largest, squares, np.abs(layer.cells.values, dtype=np.float64))
            filled = np.flatnonzero(largest)
            shades = (255 * largest[filled] / layer.top).astype(np.intp)
            image.reshape(-1, 3)[filled] = layer.ramp[shades]
        return image

    def texts(self, *, compact: bool = False) -> CellTexts:
        """Each cell's value. Compact ones leave out percent signs and thousands separators."""
        table = sum(layer.cells.dense() for layer in self.layers)
        table = np.asarray(table)[:, : self.width]
        rows, columns = np.nonzero((table != 0) | (self.height <= _MOST_CLASSES_WITH_ZEROS))
        values = table[rows, columns].tolist()
        spelled = {value: self._spelled(value, compact) for value in set(values)}
        return CellTexts(rows, columns, [spelled[value] for value in values])

    def _spelled(self, value: float, compact: bool) -> str:
        text = self.spell(abs(value))
        if compact:
            text = text.replace(",", "").replace("%", "")
        if not self.is_signed or value == 0:
            return text
        return ("+" if value > 0 else "−") + text

    def recoloured(self, ramp: Values) -> "Heatmap":
        """All cells on one scale, in these colours."""
        cells = Table.total([layer.cells for layer in self.layers])
        layer = Layer("", ramp, cells, _largest(cells))
        return replace(self, layers=[layer], background=tuple(ramp[0].tolist()))


def of_matrix(result: Result, normalize: Normalize = None) -> Heatmap:
    """Right answers and errors on separate scales, as counts or as shares."""
    cells = result.matrix
    spell: Callable[[float], str] = amount
    unit = "weight" if cells.is_weighted else plural(result.spec.task.sample_word)
    if normalize is not None:
        by = _SKLEARN_NAMES.get(normalize, normalize)
        if by not in _DENOMINATORS:
            raise CmdlError(f'normalize is "row", "column", "total" or None, not {normalize!r}.')
        cells, spell, unit = _shares(cells, by), percent, f"% of {_DENOMINATORS[by]}"

    rows, columns = cells.coordinates
    is_right = rows == columns
    right = _layer("Correct", RIGHT, cells.where(is_right))
    wrong = _layer("Errors", WRONG, cells.where(~is_right))
    return Heatmap(result.spec.classes, [right, wrong], unit, spell)


def of_difference(before: Result, after: Result) -> Heatmap:
    """How each cell's share of its true class changed, in the classes that both sides have."""
    old, new = _shares(before.matrix, "row"), _shares(after.matrix, "row")
    change = Table.total([old.with_values(-old.values), new])
    in_both = np.intersect1d(old.coordinates[0], new.coordinates[0])
    is_real = np.abs(change.values) > 1e-12  # equal shares can differ by rounding
    change = change.where(is_real & np.isin(change.coordinates[0], in_both))

    rows, columns = change.coordinates
    is_better = (rows == columns) == (change.values > 0)
    top = _largest(change)
    better = Layer("Better", RIGHT, change.where(is_better), top)
    worse = Layer("Worse", WRONG, change.where(~is_better), top)
    return Heatmap(before.spec.classes, [better, worse], "% of true class", percent, is_signed=True)


def on_one_scale(heatmaps: Sequence[Heatmap]) -> list[Heatmap]:
    """The same heatmaps, in which equal values now have equal colours."""
    like_layers = zip(*(heatmap.layers for heatmap in heatmaps), strict=True)
    tops = [_largest(*(layer.cells for layer in layers)) for layers in like_layers]
    rescaled = []
    for heatmap in heatmaps:
        layers = [each._replace(top=top) for each, top in zip(heatmap.layers, tops, strict=True)]
        rescaled.append(replace(heatmap, layers=layers))
    return rescaled


def _shares(cells: Table, by: str) -> Table:
    rows, columns = cells.coordinates
    groups = {"row": rows, "column": columns, "total": np.zeros_like(rows)}[by]
    totals = np.bincount(groups, cells.values)
    return cells.with_values(divide(cells.values, totals[groups]))


def _layer(title: str, ramp: Values, cells: Table) -> Layer:
    return Layer(title, ramp, cells, _largest(cells))


def _largest(*tables: Table) -> float:
    """The top of a scale for these cells. An empty scale ends at 1."""
    return max(float(np.abs(table.values).max(initial=0)) for table in tables) or 1.0
