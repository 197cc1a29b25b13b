"""The report's parts put together, and its forms for other programs."""

import io
import math
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from cmdl.common.errors import CmdlError
from cmdl.common.names import several
from cmdl.rendering.document import Block, Bullets, Document, Printable, json_ready, no_formula
from cmdl.rendering.names import encodable
from cmdl.rendering.report import tables, tasks
from cmdl.rendering.report.values import PlainValues, ValuesWithIntervals
from cmdl.statistics import registry
from cmdl.statistics.scores import Scores
from cmdl.tables.result import Result
from cmdl.tables.spec import Spec

if TYPE_CHECKING:
    import pandas

_LARGEST_JSON_TABLE = 2048
_MOST_DIGITS = 17
_AVERAGES = ("macro", "weighted", "micro")


class Report(Printable):
    """A table of rates by class, and findings in plain sentences.

    Get one from a matrix's `report()`, which describes the options. Print it, or convert it with
    `to_dict`, `to_json`, `to_frame`, `to_csv`, `to_markdown`, `to_html` or `to_latex`.

    Attributes:
        rates: The rates in the table's columns.

    Example:
        >>> import cmdl
        >>> cm = cmdl.ConfusionMatrix.from_counts([[50, 10], [5, 100]], ["no", "yes"])
        >>> cm.report().findings[-1]
        'Accuracy 0.909 beats the baseline of 0.636 from always predicting yes.'
    """

    def __init__(
        self,
        result: Result,
        *,
        rates: Sequence[str] | None = None,
        digits: int = 3,
        intervals: bool = False,
        limit: int | None = None,
        scores: Sequence[str] | None = None,
    ) -> None:
        check_layout(digits, limit)
        self._result = result
        self._spec = result.spec
        self._parts = tasks.PARTS[result.spec.task]
        self._scores = Scores(result)
        self._digits = digits
        self._has_intervals = intervals
        self._limit = limit
        self._logged = several(scores)
        default_rates = _default_rates(self._spec, self._logged)
        self.rates = list(dict.fromkeys(several(rates))) or default_rates
        if rates is not None:
            for rate in self.rates:
                registry.find_rate(self._spec, rate)

    @cached_property
    def findings(self) -> list[str]:
        """The sentences under the tables."""
        return tasks.findings_of(self._scores, self._digits)

    def document(self) -> Document:
        """The paragraphs, tables and lists that every printed form is made from."""
        blocks = tables.class_table(self._values, self.rates, self._limit)
        if self._spec.binary:
            blocks += self.positive_class()
        names = [*self._logged, *registry.optional_scores(self._spec)]
        blocks += tables.score_table(self._values, self._not_yet_shown(names))
        blocks += [*self._values.notes(), *self.details(), Bullets(self.findings)]
        return Document(blocks)

    def positive_class(self) -> list[Block]:
        """With two classes: the four named outcomes, and the rates of the positive class."""
        return tables.positive_class(self._values)

    def summary(self) -> list[Block]:
        """A table of the main scores, and what there is to say of their intervals."""
        return [*tables.score_table(self._values, self._main_scores), *self._values.notes()]

    def details(self) -> list[Block]:
        """The kinds of entity error or the worst inputs, and what the rates were taken over."""
        how_to_read = " ".join([self._parts.orientation, *tasks.how_to_read(self._result)])
        return [*self._parts.tables(self._scores, self._digits), how_to_read]

    @property
    def _main_scores(self) -> list[str]:
        return list(dict.fromkeys([*self._logged, *registry.headline_scores(self._spec)]))

    def _not_yet_shown(self, names: list[str]) -> list[str]:
        """Without the usual scores, which everyone finds in the table of classes."""
        if not names:
            return []
        usual = [rate for rate in self.rates if rate in tasks.USUAL_RATES]
        prefixes = [f"{average}_" for average in tasks.averages(self._spec)]
        if self._spec.binary:
            prefixes.append("")
        shown = {prefix + rate for prefix in prefixes for rate in usual}
        if self._parts.has_accuracy:
            shown.add("accuracy")
        return [name for name in dict.fromkeys(names) if name not in shown]

    @cached_property
    def _values(self) -> PlainValues:
        if not self._has_intervals:
            return PlainValues(self._scores, self._digits)
        rates = dict.fromkeys(self.rates)
        if self._spec.binary:
            rates |= dict.fromkeys(tables.POSITIVE_RATES)
        averages = tasks.averages(self._spec)
        names = [f"{average}_{rate}" for average in averages for rate in self.rates]
        names = list(dict.fromkeys([*self._main_scores, *names]))
        return ValuesWithIntervals(self._scores, self._digits, rates, names)

    def _class_columns(self, rates: Sequence[str]) -> dict[str, list[float]]:
        """These rates with the ends of their intervals, and then the counts."""
        outcomes = self._scores.outcomes
        columns = {}
        for rate in rates:
            columns[rate] = self._scores.per_class(rate)
            if isinstance(self._values, ValuesWithIntervals) and rate in self._values.by_rate:
                columns[f"{rate}_low"], columns[f"{rate}_high"] = self._values.by_rate[rate]
        columns["support"] = outcomes.positives
        columns |= {name: getattr(outcomes, name) for name in ("tp", "fp", "fn", "tn")}
        columns["unanswered"] = self._scores.summary.unanswered
        return {title: column.tolist() for title, column in columns.items()}

    def _average_row(self, average: str, rates: Sequence[str]) -> dict[str, float]:
        row = {}
        for rate in rates:
            name = f"{average}_{rate}"
            row[rate] = float(self._scores.value(name))
            if name in self._score_intervals:
                row[f"{rate}_low"], row[f"{rate}_high"] = self._score_intervals[name]
        return row

    @property
    def _score_intervals(self) -> dict[str, tuple[float, float]]:
        if isinstance(self._values, ValuesWithIntervals):
            return dict(self._values.by_score)
        return {}

    @property
    def _every_rate(self) -> list[str]:
        return list(dict.fromkeys([*self.rates, *registry.rate_names(self._spec)]))

    def to_dict(self) -> dict[str, Any]:
        """Every score and rate as plain values, with None for what is undefined.

        Past 2,048 classes `counts` is None, and `cells` lists [row, column, count] instead.
        """
        columns = json_ready(self._class_columns(self._every_rate))
        names = dict.fromkeys([*self._scores.names(), *self._logged])
        scores: dict[str, object] = {name: float(self._scores.value(name)) for name in names}
        if self._score_intervals:
            scores["intervals"] = self._score_intervals
        rows = zip(self._spec.classes, zip(*columns.values(), strict=True), strict=True)
        return {
            "classes": list(self._spec.classes),
            "orientation": self._parts.orientation,
            **_plain_counts(self._result),
            "total": self._scores.total.item(),
            "unanswered": columns["unanswered"],
            **json_ready(scores),
            "per_class": {str(name): dict(zip(columns, row, strict=True)) for name, row in rows},
            **json_ready(self._parts.plain(self._scores)),
            "findings": self.findings,
        }

    def to_frame(self) -> "pandas.DataFrame":
        """A pandas frame with a row for each class and each average.

        The columns are the report's rates, the ends of their intervals if it has any (`recall_low`
        and `recall_high`), and the counts: `support`, `tp`, `fp`, `fn`, `tn` and `unanswered`.
        """
        import pandas

        count = tasks.listed_count(self._spec)
        columns = self._class_columns(self.rates)
        averages = tasks.averages(self._spec)
        rows = [self._average_row(average, self.rates) for average in averages]
        support = self._scores.pooled(self._scores.outcomes.positives).item()
        for title, column in columns.items():
            filler = support if title == "support" else math.nan
            column[count:] = [row.get(title, filler) for row in rows]
        names = [*self._spec.classes[:count], *(f"{average} avg" for average in averages)]
        return pandas.DataFrame(columns, pandas.Index(encodable(names), name="class"))

    def to_csv(self) -> str:
        """Every rate, with a row for each class and each average."""
        import csv

        columns = json_ready(self._class_columns(self._every_rate))
        names = self._spec.classes[: tasks.listed_count(self._spec)]
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(["class", *columns])
        writer.writerows(zip(map(no_formula, names), *columns.values(), strict=False))
        for average in _AVERAGES:
            row = json_ready(self._average_row(average, self._every_rate))
            writer.writerow([f"{average} avg", *map(row.get, columns)])
        return text.getvalue()


def check_layout(digits: int, limit: int | None) -> None:
    if digits not in range(_MOST_DIGITS + 1):
        raise CmdlError(f"digits is a whole number from 0 to {_MOST_DIGITS}, not {digits!r}.")
    if limit is not None and limit < 0:
        raise CmdlError(f"limit is how many rows to print, so it cannot be {limit!r}.")


def _default_rates(spec: Spec, logged: Sequence[str]) -> list[str]:
    rates = list(tasks.PARTS[spec.task].per_input_rates if spec.per_input else tasks.USUAL_RATES)
    for name in logged:
        rate = registry.find_score(spec, name).rate
        if rate is not None and rate.name not in tasks.USUAL_RATES:
            rates.append(rate.name)
    return list(dict.fromkeys([*rates, *registry.optional_rates(spec)]))


def _plain_counts(result: Result) -> dict[str, object]:
    spec, matrix = result.spec, result.matrix
    if spec.answers <= _LARGEST_JSON_TABLE:
        return {"counts": matrix.dense()[..., :-1].tolist()}
    answered = matrix.where(matrix.coordinates[1] < spec.size)
    columns = [column.tolist() for column in (*answered.coordinates, answered.values)]
    return {"counts": None, "cells": [list(cell) for cell in zip(*columns, strict=True)]}
