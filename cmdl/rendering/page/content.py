"""What a page is asked to show, as plain data."""

import math
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from cmdl.rendering.document import Block, number
from cmdl.rendering.matching import Lookup
from cmdl.tables.arrays import Indices, Values
from cmdl.tables.result import Result


@dataclass(frozen=True, eq=False)
class Track:
    """One run's results on one split. All results of a `Split` have the same classes.

    Attributes:
        judged: The result that the verdict is about.
        epoch: Its epoch, or None for a matrix that is not part of a run.
        by_epoch: The result of every epoch, with the judged one in its place.
    """

    judged: Result
    epoch: int | None
    by_epoch: Mapping[int, Result]

    @cached_property
    def epochs(self) -> list[int]:
        return sorted(self.by_epoch)

    def epoch_at(self, epoch: int) -> int | None:
        """The latest epoch up to this one, so that a run which has stopped stays as it ended."""
        if not self.epochs:
            return None
        return self.epochs[max(bisect_right(self.epochs, epoch) - 1, 0)]

    def result_at(self, epoch: int) -> Result:
        own_epoch = self.epoch_at(epoch)
        if own_epoch is None:
            return self.judged
        return self.by_epoch[own_epoch]


class Model(NamedTuple):
    """One side of the page. Several seeds are averaged, and folds are pooled."""

    name: str
    tracks: Sequence[Track]
    are_folds: bool = False


class ForestRow(NamedTuple):
    cells: Sequence[str]
    value: float
    low: float
    high: float
    is_worse: bool = False

    @property
    def has_value(self) -> bool:
        return math.isfinite(self.value)

    @property
    def has_interval(self) -> bool:
        return math.isfinite(self.low) and math.isfinite(self.high)


class Forest(NamedTuple):
    """A table in which each row also draws a score and its interval, on one axis."""

    header: Sequence[str]
    rows: Sequence[ForestRow]
    reference: float | None = None  # where a line crosses all rows
    note: str = ""
    label_count: int = 1  # how many columns come before the drawing

    @property
    def extent(self) -> tuple[float, float]:
        drawn = [end for row in self.rows for end in (row.value, row.low, row.high)]
        if self.reference is not None:
            drawn.append(self.reference)
        known = [value for value in drawn if math.isfinite(value)] or [0.0]
        if min(known) == max(known):
            return known[0] - 0.01, known[0] + 0.01
        return min(known), max(known)

    @property
    def end_labels(self) -> list[str]:
        return [number(end, 3) for end in self.extent]


class Summary(NamedTuple):
    """The top of the page, which gives the answer."""

    subject: str
    verdict: str
    findings: Sequence[str]
    scores: Sequence[Block]
    forest: Forest | None = None


class Section(NamedTuple):
    title: str
    blocks: Sequence[Block]
    forest: Forest | None = None


class Listing(NamedTuple):
    """A named list of samples, of which the page holds the first.

    Attributes:
        title: What the list is called.
        note: What is in it, and in which order.
        call: The Python call that gives the whole list.
        total: The length of the whole list.
        result: The result that the samples are of.
        input_rows: The first entries, as rows of that result's table of inputs.
        captions: A line for each of those.
    """

    title: str
    note: str
    call: str
    total: int
    result: Result
    input_rows: Indices
    captions: Sequence[str]


class Line(NamedTuple):
    """A value by epoch. It takes the colour of the model at `side`, or else the numbered one."""

    name: str
    values: Mapping[int, float]
    side: int | None = None
    colour: int = 0
    dashed: bool = False


class Chart(NamedTuple):
    title: str
    lines: Sequence[Line]
    side: int | None = None  # the model that it is about, if only one
    unit: str | None = None  # charts with a unit share their axis


@dataclass(frozen=True, eq=False)
class Split:
    """Everything about one split.

    Attributes:
        name: What the switch between splits calls it.
        summary: The verdict and the findings.
        models: The sides.
        order_of_inputs: The result that the user's inputs belong to.
        inputs: The user's pictures or texts.
        sections: Further tables, such as those of slices.
        charts: Scores by epoch.
        lists: Lists of samples that open beside the heatmaps.
        galleries: Lists of samples that get a section each.
        class_p: For two models, each class's p-value for a change in recall.
        class_intervals: For one model, the ends of each class's interval, by rate.
    """

    name: str
    summary: Summary
    models: Sequence[Model]
    order_of_inputs: Result
    inputs: Lookup | None = None
    sections: Sequence[Section] = ()
    charts: Sequence[Chart] = ()
    lists: Sequence[Listing] = ()
    galleries: Sequence[Listing] = ()
    class_p: Values | None = None
    class_intervals: Mapping[str, tuple[Values, Values]] = field(default_factory=dict)
