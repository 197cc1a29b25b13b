"""What goes on the page."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cmdl.comparing import verdict
from cmdl.comparing.comparison import Comparison
from cmdl.comparing.sides import Side
from cmdl.comparing.sources import LONE_SPLIT
from cmdl.comparing.explorer import Explorer, data_url
from cmdl.rendering.document import Block, Table, amount, number, span
from cmdl.rendering.report import Report
from cmdl.rendering.templating import render
from cmdl.runs.record import Record
from cmdl.runs.run import Run
from cmdl.statistics import intervals
from cmdl.statistics.scores import headline_scores, is_proportion

_MOST_TABLE_ROWS = 2000
_MOST_LINES = 6


class Page:
    """`save()` it, or leave it as the last value in a notebook cell."""

    def __init__(self, html: str) -> None:
        self.html = html

    def save(self, path: str | PathLike[str]) -> Path:
        file = Path(path).expanduser()
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(self.html, encoding="utf-8")
        return file

    def _repr_html_(self) -> str:
        return render("frame.html", html=self.html)


class _Chart(NamedTuple):
    description: str
    url: str
    table: list[Block]


def run_page(run: Run, record: Record, inputs: Any, name: str | None = None) -> Page:
    matrix = record.matrix
    name = name or (run.log_dir.name if run.log_dir else "Run")
    side = Side(name, [run], [record], matrix.spec)
    report = Report(matrix, intervals=True)
    scores = {score: side.history(score) for score in headline_scores(matrix.spec)[:4]}
    headline = (
        f"{'Exact match' if matrix.spec.multilabel else 'Accuracy'} {number(matrix.accuracy, 3)}"
    )
    return _page(
        [side],
        Explorer([side], inputs).data({}),
        title=name if record.split == LONE_SPLIT else f"{name}: {record.title}",
        verdict=f"{headline} on {amount(matrix.total)} samples.",
        findings=report.findings,
        summary=[*report.summary(), *(report.positive_class() if matrix.spec.binary else [])],
        class_tables=[_class_table(report.rates, matrix)],
        charts=[*_by_epoch(scores, "Scores"), *_confusions_by_epoch(side)],
    )


def comparison_page(comparison: Comparison, inputs: Any) -> Page:
    sides, lists = comparison.sides, {}
    if comparison.paired:
        b = sides[1].name
        lists = {f"Fixed by {b} ({len(comparison.fixed):,})": comparison.fixed}
        lists[f"Broken by {b} ({len(comparison.broken):,})"] = comparison.broken
    tables = [verdict.class_table(comparison, _MOST_TABLE_ROWS)] if len(sides) == 2 else []
    for side in sides:
        if len(side.runs) == 1:  # summed seeds share their samples, so intervals would not hold
            tables.append(
                [f"{side.name}:", *_class_table(["precision", "recall", "f1"], side.pooled)]
            )
    histories = {side.name: side.history(comparison.score) for side in sides}
    return _page(
        sides,
        Explorer(sides, inputs).data(lists),
        title=f"{' against '.join(side.name for side in sides)}: {comparison.split}",
        verdict=comparison.verdict,
        findings=comparison.findings,
        summary=[verdict.score_table(comparison)],
        class_tables=tables,
        charts=_by_epoch(histories, comparison.score)
        + [c for s in sides[:2] for c in _confusions_by_epoch(s)],
    )


def _page(sides: list[Side], data: dict[str, Any], **parts: Any) -> Page:
    from cmdl.rendering.figures.canvas import png

    curves = [
        _Chart(
            f"{side.name}: ROC, precision-recall and reliability",
            data_url(png(matrix.curves.plot())),
            [],
        )
        for side in sides
        if (matrix := side.records[0].matrix).spec.curves and len(side.runs) == 1
    ]
    return Page(render("page.html", data=data, curves=curves, **parts))


def _class_table(rates: list[str], matrix: Any) -> list[Block]:
    spec = matrix.spec
    shown = np.arange(spec.size)
    if spec.size > _MOST_TABLE_ROWS:
        shown = np.argsort(matrix.f1, kind="stable")[:_MOST_TABLE_ROWS]
    header, columns = ["class"], [[str(spec.classes[at]) for at in shown]]
    for rate in rates:
        header.append(rate)
        columns.append([number(value, 3) for value in matrix.per_class(rate)[shown]])
        is_quick = is_proportion(rate) or (
            spec.size <= _MOST_TABLE_ROWS and intervals.affordable(spec, [rate])
        )
        if is_quick and not intervals.obstacle(matrix.scoring):
            low, high = matrix.class_intervals(rate)
            header.append("95% interval")
            columns.append([span((low[at], high[at]), 3) for at in shown])
    columns.append([amount(value) for value in matrix.support[shown]])
    cut = [f"These are the {len(shown):,} weakest of {spec.size:,} classes."] * (
        len(shown) < spec.size
    )
    return [*cut, Table([*header, "support"], list(zip(*columns, strict=True)))]


def _confusions_by_epoch(side: Side) -> list[_Chart]:
    if side.pooled.spec.multilabel:
        return []
    names, main = side.pooled.classes, side.pooled.scoring.confusions(_MOST_LINES)
    lines: dict[str, dict[int, float]] = {f"{names[t]} → {names[p]}": {} for t, p, _ in main}
    for epoch, matrices in side.by_epoch().items():
        rows, columns, values = side.pool(matrices).cells()
        for line, (true, predicted, _) in zip(lines.values(), main, strict=False):
            line[epoch] = values[(rows == true) & (columns == predicted)].sum() / len(matrices)
    return _by_epoch(lines, f"{side.name}: main confusions", digits=1)


def _by_epoch(
    lines: Mapping[str, Mapping[int, float]], title: str, digits: int = 4
) -> list[_Chart]:
    epochs = sorted({epoch for line in lines.values() for epoch in line})
    if len(epochs) < 2:
        return []
    from cmdl.rendering.figures.canvas import new_figure, png
    from cmdl.rendering.figures.history import draw_history

    figure = new_figure(5.4, 3.5)
    draw_history(figure.add_subplot(), lines, title)
    rows = [
        [str(e), *(number(line.get(e, np.nan), digits) for line in lines.values())] for e in epochs
    ]
    return [_Chart(f"{title} by epoch", data_url(png(figure)), [Table(["epoch", *lines], rows)])]
