"""Walking a CSV file row by row, to name the line of a fault. It is slow, so only then."""

import csv
import itertools
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from cmdl.common.errors import CmdlError
from cmdl.files.predictions.file import File
from cmdl.files.predictions.header import Header


class _Row(NamedTuple):
    first_line: int
    last_line: int
    values: list[str]


def place_of(file: File, header: Header, row: int) -> str:
    found = next(itertools.islice(_rows(file, header), row, None), None)
    if found is None:
        return f"row {row + 1} below the header"
    return f"line {found.first_line}"


def check_quotes_close(file: File, header: Header) -> None:
    """Name the line on which the last quoted value starts, if the file ends inside it."""
    opened_on = None
    with file.open_text() as text:
        for number, line in enumerate(text, 1):
            if number > header.line and '"' in line:
                opened_on = _open_quote(line, header.separator, number, opened_on)
    if opened_on is not None:
        raise CmdlError(f"line {opened_on} opens a quote that never closes. Close or remove it.")


def _open_quote(line: str, separator: str, number: int, opened_on: int | None) -> int | None:
    """The line of the quote that is still open after this line, if one is."""
    resumed = line if opened_on is None else f'"{line}'
    with suppress(csv.Error):
        values = next(csv.reader([resumed], delimiter=separator, skipinitialspace=True))
        ends_inside = values[-1].endswith("\n") or (line[-1] != "\n" and resumed.count('"') % 2)
        if not ends_inside:
            return None
        if len(values) > 1:
            return number
    return opened_on or number


def check_row_lengths(file: File, header: Header, fewest: int) -> None:
    width = len(header.names)
    for row in _rows(file, header):
        if any(map(str.strip, row.values[width:])) or len(row.values) > width + 1:
            raise CmdlError(
                f"line {row.first_line} has more values than the header's {width}. Put quotes "
                f"around any value that holds a {header.separator!r}."
            )
        if len(row.values) < fewest and any(map(str.strip, row.values)):
            raise CmdlError(
                f"line {row.first_line} has no {header.names[fewest - 1]!r}, as it ends early. "
                "Complete the row, or remove it."
            )


def check_quotes(file: File, header: Header, row_count: int) -> None:
    """Text that starts with a stray quote takes in the following rows, up to the next quote."""
    with file.open_text() as text:
        widths = [line.count(header.separator) + 1 for line in text]
    if len(widths) == header.line + row_count:
        return
    for first, last, _ in _rows(file, header):
        if last > first and set(widths[first - 1 : last]) == {len(header.names)}:
            raise CmdlError(
                f"line {first} opens a quote that takes in the rows up to line {last}. Put the "
                "whole value in quotes, and double those inside it."
            )


def _rows(file: File, header: Header) -> Iterator[_Row]:
    """The rows that pandas sees, with their lines, as far as the csv module can follow."""
    with file.open_text() as text, suppress(csv.Error):
        lines = itertools.islice(text, header.line, None)
        reader = csv.reader(lines, delimiter=header.separator, skipinitialspace=True)
        first = header.line + 1
        for values in reader:
            last = header.line + reader.line_num
            if len(values) > 1 or "".join(values).strip(" \t"):
                yield _Row(first, last, values)
            first = last + 1
