"""What the first lines of a CSV or TSV file show: its header, separator and decimal mark."""

import csv
import re
from typing import NamedTuple

from cmdl.common.errors import CmdlError
from cmdl.files.predictions.columns import Roles, Wanted, find_roles, has_truth, no_truth
from cmdl.files.predictions.values import THOUSANDS_OR_DECIMAL

_SEPARATORS = ",;\t|"


class Header(NamedTuple):
    line: int
    separator: str
    names: list[str]
    roles: Roles


def _split(line: str, separator: str) -> list[str]:
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return []
    return [cell.strip() for cell in cells]


def find_header(head: list[str], wanted: Wanted) -> Header:
    """The first line that names the truth and the predictions, unless it is only a title."""
    text = "".join(head)
    if not text.strip():
        raise CmdlError("It is empty.")
    separators = [each for each in _SEPARATORS if each in text] or [" "]
    found: list[Header] = []
    errors: list[CmdlError] = []
    for number, line in enumerate(head, 1):
        for separator in separators:
            if has_truth(names := _split(line, separator), wanted):
                try:
                    found.append(Header(number, separator, names, find_roles(names, wanted)))
                except CmdlError as error:
                    errors.append(CmdlError(f"line {number}: {error}"))
    if complete := [each for each in found if each.roles.pred is not None or each.roles.scores]:
        is_title = len(complete) > 1 and _is_title(head, complete[0], complete[1])
        return complete[1 if is_title else 0]
    if errors:
        raise errors[0]
    if not found:
        first_lines = [line for line in head if line.strip()][:5]
        raise no_truth(max((_split(n, s) for n in first_lines for s in separators), key=len))
    return max(found, key=lambda each: sum(map(bool, each.names)))


def _is_title(head: list[str], first: Header, second: Header) -> bool:
    """A title has no data under it, and then a header that is at least as good."""
    between = (_split(line, first.separator) for line in head[first.line : second.line - 1])
    is_as_good = second.roles.pred is not None or len(second.names) > len(first.names)
    return is_as_good and not any(sum(map(bool, row)) > 1 for row in between)


def has_decimal_commas(head: list[str], header: Header) -> bool:
    numeric = set(header.roles.used) - {header.roles.ids}
    rows = (_split(line, header.separator) for line in head[header.line :])
    cells = [cell for row in rows for at, cell in enumerate(row) if at in numeric]
    commas = [cell for cell in cells if re.fullmatch(r"[-+]?\d*,\d+([eE][-+]?\d+)?", cell)]
    if header.separator == ";":
        return bool(commas)
    return not all(THOUSANDS_OR_DECIMAL.fullmatch(cell) for cell in commas)
