"""The classification report."""

import io
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from cmdl.rendering.document import (
    Block,
    Bullets,
    Document,
    Printable,
    Table,
    amount,
    json_ready,
    number,
    span,
)
from cmdl.rendering.findings import findings
from cmdl.statistics import intervals
from cmdl.statistics.rates import RATES
from cmdl.statistics.scores import AVERAGES, headline_scores, optional_rates, optional_scores

if TYPE_CHECKING:
    from cmdl.matrices.base import BaseMatrix

ORIENTATION = "Rows are true classes and columns are predictions."
_LARGEST_JSON_TABLE = 2048
_POSITIVE_RATES = {
    "precision": "precision",
    "recall": "recall (sensitivity)",
    "specificity": "specificity",
    "negative_predictive_value": "negative predictive value",
    "false_positive_rate": "false positive rate",
    "false_negative_rate": "false negative rate",
    "false_discovery_rate": "false discovery rate",
}


class Report(Printable):
    """Print it, or convert it with `to_dict`, `to_json`, `to_markdown`, `to_csv` or `to_html`."""

    def __init__(
        self,
        matrix: "BaseMatrix",
        *,
        rates: Sequence[str] | None = None,
        digits: int = 3,
        intervals: bool = False,
        limit: int | None = None,
    ) -> None:
        self._matrix, self._scores, self._spec = matrix, matrix.scoring, matrix.spec
        self._digits, self._with_intervals, self._limit = digits, intervals, limit
        self._optional_rates = optional_rates(self._spec)
        self.rates = list(rates or ["precision", "recall", "f1", *self._optional_rates])
        self._columns = [self._scores.per_class(rate) for rate in self.rates]

    @cached_property
    def findings(self) -> list[str]:
        return findings(self._scores, self._digits)

    def document(self) -> Document:
        blocks: list[Block] = [*self._class_table()]
        if self._spec.binary:
            blocks += self.positive_class()
        blocks += self.summary()
        orientation = "Each row is one label." if self._spec.multilabel else ORIENTATION
        return Document([*blocks, orientation, Bullets(self.findings)])

    def _class_table(self) -> list[Block]:
        scores, digits, names = self._scores, self._digits, self._spec.classes
        support = scores.outcomes.positives
        columns = [[number(value, digits) for value in rate.tolist()] for rate in self._columns]
        header = ["", *("f1-score" if rate == "f1" else rate for rate in self.rates), "support"]
        columns.append([_support(value) for value in support.tolist()])
        if np.count_nonzero(scores.unanswered):
            header.append("unanswered")
            columns.append([_support(value) for value in scores.unanswered.tolist()])
        rows: list[Sequence[str]] = list(zip(map(str, names), *columns, strict=True))
        notes: list[Block] = []
        if self._limit is not None and len(rows) > self._limit:
            weakest = np.argsort(scores.per_class("f1"), kind="stable")[: self._limit]
            rows = [rows[at] for at in weakest]
            notes.append(f"These are the {len(rows):,} weakest of {len(names):,} classes.")

        def footer(title: str, values: list[str], size: float) -> list[str]:
            row = [title, *[""] * (len(self.rates) - len(values)), *values, _support(size)]
            return row + [""] * (len(header) - len(row))

        title = "exact match" if self._spec.multilabel else "accuracy"
        accuracy = [number(float(scores.value("accuracy")), digits)]
        before_f1 = len(self.rates) - 1 - self.rates.index("f1") if "f1" in self.rates else 0
        rows += [[], footer(title, accuracy + [""] * before_f1, scores.total.item())]
        micro_differs = self._spec.multilabel or self._spec.ignored_classes
        for average in ("micro", "macro", "weighted")[0 if micro_differs else 1 :]:
            values = [number(float(scores.value(f"{average}_{r}")), digits) for r in self.rates]
            rows.append(footer(f"{average} avg", values, sum(support.tolist())))
        return [Table(header, [[], *rows]), *notes]

    def positive_class(self) -> list[Block]:
        """The four named outcomes, and the rates of the positive class."""
        yes, names, counts = self._spec.positive, self._spec.classes, self._matrix.counts.tolist()

        def outcome(true: int, said: int) -> str:
            kind = (
                f"{'true' if true == said else 'false'} {'positive' if said == yes else 'negative'}"
            )
            return f"{amount(counts[true][said])} {kind}s"

        header = ["", *(f"predicted {name}" for name in names)]
        outcomes = [[f"actual {names[t]}", outcome(t, 0), outcome(t, 1)] for t in (0, 1)]
        rates = [
            [title, number(self._scores.per_class(rate).item(yes), self._digits)]
            for rate, title in _POSITIVE_RATES.items()
        ]
        return [Table(header, outcomes), Table([f"positive class: {names[yes]}", "rate"], rates)]

    def summary(self) -> list[Block]:
        """The scores that options turned on or, with intervals, all the main ones."""
        names = (headline_scores if self._with_intervals else optional_scores)(self._spec)
        if not names:
            return []
        rows = [[name, number(self._matrix.score(name), self._digits)] for name in names]
        if not self._with_intervals:
            return [Table(["score", "value"], rows)]
        if reason := intervals.obstacle(self._scores):
            return [Table(["score", "value"], rows), f"No intervals apply, because {reason}."]
        rows = [[*row, span(self._intervals.get(row[0]), self._digits)] for row in rows]
        caveat = "The intervals of averages take the labels' errors to be independent."
        return [Table(["score", "value", "95% interval"], rows), *[caveat] * self._spec.multilabel]

    @cached_property
    def _intervals(self) -> dict[str, intervals.Interval]:
        if not self._with_intervals or intervals.obstacle(self._scores):
            return {}
        return intervals.unasked(
            self._scores, intervals.affordable(self._spec, headline_scores(self._spec))
        )

    def _per_class(self) -> dict[str, list[Any]]:
        matrix = self._matrix
        tallies = ("support", "tp", "fp", "fn", "tn", "unanswered")
        rates = dict.fromkeys([*self.rates, *RATES, *self._optional_rates])
        columns = {rate: json_ready(matrix.per_class(rate).tolist()) for rate in rates}
        return columns | {name: getattr(matrix, name).tolist() for name in tallies}

    def to_dict(self) -> dict[str, Any]:
        """Plain values, with None for what is undefined.

        Past 2,048 classes `counts` is None, and `cells` lists [row, column, count] instead.
        """
        matrix: Any = self._matrix
        columns = self._per_class()
        table: dict[str, Any] = {"counts": None}
        if self._spec.multilabel or self._spec.size <= _LARGEST_JSON_TABLE:
            table["counts"] = matrix.counts.tolist()
        else:
            table["cells"] = [
                list(c) for c in zip(*(p.tolist() for p in matrix.cells()), strict=True)
            ]
        return {
            "classes": matrix.classes,
            "orientation": ORIENTATION,
            **table,
            "total": matrix.total,
            "unanswered": columns["unanswered"],
            **json_ready({name: matrix.score(name) for name in self._scores.names()}),
            **({"intervals": json_ready(self._intervals)} if self._intervals else {}),
            "per_class": {
                str(name): {key: column[at] for key, column in columns.items()}
                for at, name in enumerate(matrix.classes)
            },
            "findings": self.findings,
        }

    def to_csv(self) -> str:
        """Every rate, with one row per class and per average."""
        import csv

        columns, text = self._per_class(), io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(["class", *columns])
        writer.writerows(zip(map(_inert, self._spec.classes), *columns.values(), strict=True))
        rates = list(columns)[: list(columns).index("support")]
        for average in AVERAGES:
            values = json_ready([self._matrix.score(f"{average}_{rate}") for rate in rates])
            writer.writerow([f"{average} avg", *values, *[""] * (len(columns) - len(rates))])
        return text.getvalue()


def _support(value: float) -> str:
    return str(value) if isinstance(value, int) else amount(value).replace(",", "")


def _inert(name: str | int) -> str | int:
    """A name that a spreadsheet will not run as a formula."""
    is_formula = isinstance(name, str) and name.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{name}" if is_formula else name
