"""What the first lines of a CSV or TSV file show: its header, separator and decimal mark."""

import csv
import re
from typing import NamedTuple

from cmdl.common.errors import CmdlError
from cmdl.files.predictions import cells
from cmdl.files.predictions.roles import Roles, Wanted, class_in, find_roles, has_role, no_truth

SEPARATORS = ",;\t|"
UNNAMED_TRUTH = "y_true"
TITLE_LINES = 5  # a header that does not name the truth is among this many
_DECIMAL_COMMA = re.compile(r"[-+]?\d*,\d+([eE][-+]?\d+)?")


class Header(NamedTuple):
    line: int
    separator: str
    names: list[str]
    roles: Roles


def split(line: str, separator: str) -> list[str]:
    try:
        values = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return []
    return [value.strip() for value in values]


def separators_in(head: list[str]) -> list[str]:
    return [each for each in SEPARATORS if any(each in line for line in head)] or [" "]


def rows_below(head: list[str], line: int, separator: str) -> list[list[str]]:
    return [split(text, separator) for text in head[line:] if text.strip()]


def find_header(head: list[str], wanted: Wanted) -> Header:
    """The first line that names the truth and the predictions, unless it is only a title."""
    separators = separators_in(head)
    candidates = [
        (line, separator, names)
        for line, text in enumerate(head, 1)
        for separator in separators
        if len(names := split(text, separator)) > 1
    ]
    with_truth = [each for each in candidates if has_role(each[2], "truth", wanted.truth)]
    found: list[Header] = []
    errors: list[CmdlError] = []
    for line, separator, names in with_truth or candidates[:TITLE_LINES]:
        rows = rows_below(head, line, separator)
        names = _with_row_names(names, rows)
        if not with_truth:
            names = _with_unnamed_truth(names, rows)
        try:
            found.append(Header(line, separator, names, find_roles(names, wanted)))
        except CmdlError as error:
            errors.append(CmdlError(f"line {line}: {error}"))
        if len(found) + len(errors) >= TITLE_LINES:
            break

    complete = [each for each in found if each.roles.pred is not None or each.roles.scores]
    if len(complete) > 1 and _is_title(head, complete[0], complete[1]):
        return complete[1]
    if complete:
        return complete[0]
    if errors and (with_truth or wanted.truth):
        raise errors[0]
    if found:
        return max(found, key=lambda each: sum(map(bool, each.names)))
    first_rows = [names for _, _, names in candidates[:TITLE_LINES]]
    raise no_truth(max(first_rows, key=len, default=[head[0].strip()]))


def _with_row_names(names: list[str], rows: list[list[str]]) -> list[str]:
    """R's write.table numbers its rows from 1, and leaves that column out of the header."""
    is_one_longer = all(len(row) == len(names) + 1 and row[-1] for row in rows)
    numbers = [str(number) for number in range(1, len(rows) + 1)]
    if len(rows) > 1 and is_one_longer and [row[0] for row in rows] == numbers:
        return ["", *names]
    return names


def _with_unnamed_truth(names: list[str], rows: list[list[str]]) -> list[str]:
    """R leaves the truth unnamed when it is bound to predictions, or is the rows' names."""
    rows = [row for row in rows if len(row) == len(names)]
    known = {cells.label(class_in(name)) for name in names if name}
    for at, name in enumerate(names):
        if has_role([name], "pred"):
            known.update(cells.label(row[at]) for row in rows)

    candidates = []
    for at in [at for at, name in enumerate(names) if not name][:TITLE_LINES]:
        values = [cells.label(row[at]) for row in rows]
        is_index = len(set(values)) == len(values) and all(type(v) is int for v in values)
        if not is_index and "" not in values and 2 * sum(v in known for v in values) > len(values):
            candidates.append(at)
    if len(candidates) != 1:
        return names
    return [UNNAMED_TRUTH if at == candidates[0] else name for at, name in enumerate(names)]


def _is_title(head: list[str], first: Header, second: Header) -> bool:
    """A title has no data under it, and then a header that is at least as good."""
    between = [split(line, first.separator) for line in head[first.line : second.line - 1]]
    has_data = any(sum(map(bool, row)) > 1 for row in between)
    is_as_good = second.roles.pred is not None or len(second.names) > len(first.names)
    return is_as_good and not has_data


def has_decimal_commas(head: list[str], header: Header) -> bool:
    roles = header.roles
    numeric = {roles.truth, roles.pred, roles.weight, roles.confidence, *roles.scores}
    if roles.pred is None and not roles.scores:
        numeric.update(roles.others)
    rows = rows_below(head, header.line, header.separator)
    values = [value for row in rows for at, value in enumerate(row) if at in numeric]
    with_comma = list(filter(_DECIMAL_COMMA.fullmatch, values))
    if header.separator == ";":
        return bool(with_comma)
    return not all(map(cells.THOUSANDS_OR_DECIMAL.fullmatch, with_comma))
