"""The tables with intervals on the page of a comparison or a ranking."""

from cmdl.comparing import tabulation
from cmdl.comparing.comparison import Comparison
from cmdl.comparing.slices import SliceDifference
from cmdl.comparing.standings import Standings
from cmdl.comparing.verdict import DIGITS
from cmdl.rendering.document import Table, amount, number, p_value, printable, span
from cmdl.rendering.page import budget
from cmdl.rendering.page.content import Forest, ForestRow, Section


def ranking(standings: Standings) -> Forest:
    """Each side's settings, score and interval, best first."""
    table = tabulation.ranking_table(standings)
    rows = []
    for cells, entry in zip(table.rows, standings.entries, strict=True):
        is_behind = entry.standing == "behind"
        printed = [printable(cell) for cell in cells]
        rows.append(ForestRow(printed, entry.value, entry.low, entry.high, is_behind))
    note = (
        "Each bar is a side's own 95% interval. Whether it is behind the best is decided by the "
        "test of their difference, and not by whether bars overlap."
    )
    header = [printable(title) for title in table.header]
    label_count = len(header) - 1 - header[::-1].index("runs")
    return Forest(header, rows, standings.entries[0].value, note, label_count)


def other_scores(standings: Standings) -> list[Section]:
    names = standings.score_names
    rows = [
        [printable(side.name), *(number(side.value(name), DIGITS) for name in names)]
        for side in standings.ranking[: budget.MODELS]
    ]
    return [Section("All scores", [Table([printable(standings.split), *names], rows)])]


def slice_sections(comparison: Comparison) -> list[Section]:
    """For each slice column, the difference between the two sides in each slice."""
    by_column: dict[str, list[SliceDifference]] = {}
    for difference in comparison.slices:
        by_column.setdefault(difference.column, []).append(difference)
    return [
        Section(printable(f"By {column}"), [], _differences(comparison, differences))
        for column, differences in by_column.items()
    ]


def _differences(comparison: Comparison, differences: list[SliceDifference]) -> Forest:
    first, second = (printable(side.name) for side in comparison.sides)
    leader = printable(comparison.ranking[0].name)
    direction = 1 if comparison.difference(comparison.score) >= 0 else -1

    def against_the_lead_first(each: SliceDifference) -> tuple[bool, float]:
        return not each.is_reversed, direction * (each.second - each.first)

    rows = []
    for each in sorted(differences, key=against_the_lead_first)[: budget.SLICES]:
        change = each.second - each.first
        cells = [printable(str(each.value)), number(change, DIGITS, "+")]
        cells += [span((each.low, each.high), DIGITS, "+"), p_value(each.p)]
        cells += [number(each.first, DIGITS), number(each.second, DIGITS), amount(each.samples)]
        cells.append(f"{leader} is worse" if each.is_reversed else "")
        rows.append(ForestRow(cells, change, each.low, each.high, each.is_reversed))

    note = f"The difference is in {comparison.score}, {second} minus {first}. The line is zero."
    if len(rows) < len(differences):
        note += f" These are the {len(rows):,} of {len(differences):,} worst for {leader}."
    header = ["slice", "difference", "95% interval", "corrected p", first, second, "samples"]
    return Forest([*header, "finding"], rows, 0.0, note)
