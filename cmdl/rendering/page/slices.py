"""A section for each slice column, with each slice's score and its interval."""

from cmdl.rendering.document import Bullets, amount, number, plural, printable, span
from cmdl.rendering.page import budget
from cmdl.rendering.page.content import Forest, ForestRow, Section
from cmdl.rendering.slices_report import SlicesReport, interval_of, worst_first
from cmdl.statistics.subgroups import SliceScores, score_slices
from cmdl.tables.result import Result

_DIGITS = 3
_MOST_OTHER_SCORES = 3
_MOST_FINDINGS_ON_TOP = 2


def slice_sections(result: Result, score: str) -> tuple[list[Section], list[str]]:
    """The sections, and the surest finding of the first columns that have one."""
    sections = []
    findings: list[str] = []
    for column in result.slice_names:
        data = score_slices(result, [column], slicings=len(result.slice_names))
        report = SlicesReport(data, digits=_DIGITS, limit=0)
        conclusions = [block for block in report.document().blocks if isinstance(block, Bullets)]
        drawn = score if score in data.estimates else next(iter(data.estimates))
        sections.append(Section(printable(f"By {column}"), conclusions, _forest(data, drawn)))
        findings += [f"By {column}, {finding}" for finding in report.findings[:1]]
    return sections, findings[:_MOST_FINDINGS_ON_TOP]


def _forest(data: SliceScores, score: str) -> Forest:
    others = [name for name in data.estimates if name != score][:_MOST_OTHER_SCORES]
    worse = {finding.position for finding in data.findings}
    rows = []
    for position in worst_first(data, score)[: budget.SLICES]:
        value = data.estimates[score].item(position)
        interval = interval_of(data, score, position)
        cells = [printable(data.labels[position]), number(value, _DIGITS), span(interval, _DIGITS)]
        cells += [number(data.estimates[name].item(position), _DIGITS) for name in others]
        cells += [amount(data.totals.item(position)), "worse" if position in worse else ""]
        rows.append(ForestRow(cells, value, *interval, is_worse=position in worse))

    notes = [f"The line is {score} over all slices, {number(data.overall[score], _DIGITS)}."]
    if len(rows) < len(data.labels):
        notes.append(f"These are the {len(rows):,} worst of {len(data.labels):,} slices.")
    if data.why_no_interval:
        notes.append(f"Where an interval is missing, {data.why_no_interval}.")
    size = "weight" if data.totals.dtype.kind == "f" else plural(data.spec.task.sample_word)
    header = ["slice", score, "95% interval", *others, size, "finding"]
    return Forest(header, rows, data.overall[score], " ".join(notes))
