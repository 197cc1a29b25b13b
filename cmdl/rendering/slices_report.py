"""The report on a matrix's slices."""

from collections import defaultdict
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from cmdl.common.names import several
from cmdl.rendering.document import (
    Block,
    Bullets,
    Document,
    Printable,
    Table,
    amount,
    json_ready,
    number,
    p_value,
    plural,
    with_span,
)
from cmdl.rendering.names import encodable
from cmdl.rendering.report import check_layout
from cmdl.statistics.registry import find_score
from cmdl.statistics.subgroups import SliceScores, WorseSlice
from cmdl.tables.arrays import Values

if TYPE_CHECKING:
    import pandas

_MOST_FINDINGS = 10
_MOST_GAPS = 3


class SlicesReport(Printable):
    """Each slice's scores with their intervals, the largest gaps, and the slices that are worse.

    Get one from `cm.by(...).report()`. Print it, or convert it with `to_dict`, `to_json`,
    `to_frame`, `to_csv`, `to_markdown`, `to_html` or `to_latex`.
    """

    def __init__(self, data: SliceScores, *, digits: int = 3, limit: int | None = None) -> None:
        check_layout(digits, limit)
        self._data = data
        self._digits = digits
        self._limit = limit

    @cached_property
    def findings(self) -> list[str]:
        """A sentence for each slice that a test shows to be worse. There is often none."""
        evidence = defaultdict(list)
        for worse in self._data.findings:
            evidence[worse.position].append(self._evidence(worse))
        return [
            f"{self._name(position)} is worse than its mix of classes explains: {'; '.join(parts)}."
            for position, parts in evidence.items()
        ]

    def _name(self, position: int) -> str:
        """In a sentence, a bare number or a pair would not say what it is."""
        value = self._data.values[position]
        if isinstance(value, str):
            return value
        pairs = zip(self._data.names, several(value), strict=True)
        return ", ".join(f"{name}={each}" for name, each in pairs)

    def _evidence(self, worse: WorseSlice) -> str:
        value, expected = (number(each, self._digits) for each in (worse.value, worse.expected))
        return f"{worse.score} {value} against {expected} expected (p = {p_value(worse.p_value)})"

    def document(self) -> Document:
        """The paragraphs, tables and lists that every printed form is made from."""
        return Document([*self._table(), self._about_intervals(), Bullets(self._conclusions())])

    def _table(self) -> list[Block]:
        data = self._data
        count = len(data.labels)
        shown = list(range(count))
        notes: list[Block] = []
        if self._limit is not None and self._limit < count:
            shown = worst_first(data, next(iter(data.estimates)))[: self._limit]
            notes.append(f"These are the {self._limit:,} worst of {count:,} slices.")

        rows = []
        for position in shown:
            cells = [self._cell(score, position) for score in data.estimates]
            rows.append([data.labels[position], amount(data.totals.item(position)), *cells])
        overall = [number(data.overall[score], self._digits) for score in data.estimates]
        rows += [[], ["all together", amount(data.totals.sum().item()), *overall]]
        return [Table([", ".join(data.names), self._size_title, *data.estimates], rows), *notes]

    @property
    def _size_title(self) -> str:
        if self._data.totals.dtype.kind == "f":
            return "weight"
        return plural(self._data.spec.task.sample_word)

    def _cell(self, score: str, position: int) -> str:
        value = self._data.estimates[score].item(position)
        return with_span(value, interval_of(self._data, score, position), self._digits)

    def _about_intervals(self) -> str:
        data = self._data
        lacking = [
            score
            for score, values in data.estimates.items()
            if (np.isnan(data.intervals[score].low) & ~np.isnan(values)).any()
        ]
        reason = data.why_no_interval or "there are too few independent samples for one to hold"
        if all(np.isnan(data.intervals[score].low).all() for score in data.estimates):
            return f"No intervals apply, because {reason}."
        if lacking:
            return f"Brackets hold 95% intervals. Where one is missing, {reason}."
        return "Brackets hold 95% intervals."

    def _conclusions(self) -> list[str]:
        found = self.findings[:_MOST_FINDINGS]
        if len(self.findings) > len(found):
            found.append(f"Another {len(self.findings) - len(found):,} slices are worse too.")
        if self._data.why_no_interval is not None:
            found = ["For the same reason, no slice was tested."]
        elif not found:
            found = ["No slice is shown to be worse than its mix of classes explains."]
        data = self._data
        gaps = [
            f"{gap.score} {number(gap.size, self._digits)} ({self._name(gap.best)} against "
            f"{self._name(gap.worst)})"
            for gap in data.gaps[:_MOST_GAPS]
            if gap.size > 0
        ]
        if gaps:
            found.append(f"Largest gaps, which chance alone can make: {'; '.join(gaps)}.")
        return found

    def _columns(self) -> dict[str, Values]:
        columns = {self._size_title: self._data.totals}
        for score, values in self._data.estimates.items():
            columns[score] = values
            columns[f"{score}_low"], columns[f"{score}_high"] = self._data.intervals[score]
        return columns

    def to_frame(self) -> "pandas.DataFrame":
        """A pandas frame indexed by slice, with each score and the ends of its interval.

        The column `is_worse` marks the slices that have a finding.
        """
        import pandas

        data = self._data
        if len(data.names) == 1:
            index = pandas.Index(encodable(data.values), name=data.names[0])
        else:
            index = pandas.MultiIndex.from_tuples(encodable(data.values), names=data.names)
        worse = [finding.position for finding in data.findings]
        is_worse = np.isin(np.arange(len(data.labels)), worse)
        return pandas.DataFrame({**self._columns(), "is_worse": is_worse}, index)

    def to_dict(self) -> dict[str, Any]:
        """Plain values, with None for what is undefined."""
        data = self._data
        columns = {"slice": list(data.values)}
        columns |= {title: column.tolist() for title, column in self._columns().items()}
        rows = zip(*columns.values(), strict=True)
        gaps = [
            {**gap._asdict(), "best": data.values[gap.best], "worst": data.values[gap.worst]}
            for gap in data.gaps
        ]
        plain = {
            "by": list(data.names),
            "overall": dict(data.overall),
            "slices": [dict(zip(columns, row, strict=True)) for row in rows],
            "gaps": gaps,
            "findings": self.findings,
        }
        return dict(json_ready(plain))


def interval_of(data: SliceScores, score: str, position: int) -> tuple[float, float]:
    low, high = data.intervals[score]
    return low.item(position), high.item(position)


def worst_first(data: SliceScores, score: str) -> list[int]:
    """The slices that have a finding, and then the others, each from the worst score up."""
    merit = data.estimates[score]
    if not find_score(data.spec, score).higher_is_better:
        merit = -merit
    order: list[int] = np.argsort(merit, kind="stable").tolist()
    worse = {finding.position for finding in data.findings}
    return sorted(order, key=lambda position: position not in worse)
