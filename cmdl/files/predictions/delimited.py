"""CSV and TSV, as programs, spreadsheets and people save them."""

import csv
import itertools
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from cmdl.common.errors import CmdlError
from cmdl.common.progress import progress
from cmdl.files.predictions.columns import Table, Wanted, key
from cmdl.files.predictions.header import Header, find_header, has_decimal_commas

_HEAD_LINES = 200  # the header is among these, and they show how numbers are written


def read(path: Path, wanted: Wanted, encoding: str) -> Table:
    with path.open(encoding=encoding) as file:
        head = list(itertools.islice(file, _HEAD_LINES))
    if any("\0" in line for line in head):
        raise UnicodeError("it holds zero bytes")
    header = find_header(head, wanted)
    roles, width = header.roles, len(header.names)
    decimal_comma = has_decimal_commas(head, header)
    # Labels are read as text, since 1.1 and 1.10 can be two classes.
    as_text = [at for at in (roles.truth, roles.pred) if at is not None]
    frame = _parse(path, encoding, header, decimal_comma, as_text)
    if roles.ids is not None and frame[roles.ids].dtype.kind == "f":  # a float would round long ids
        frame = _parse(path, encoding, header, decimal_comma, [*as_text, roles.ids])
    frame[roles.truth] = frame[roles.truth].astype("category")

    def place_in_frame(row: int) -> str:
        lines = next(itertools.islice(_row_lines(path, encoding, header), row, None), None)
        return f"line {lines[0]}" if lines else f"row {row + 1} below the header"

    rows = np.flatnonzero(~_without_data(frame, header))
    frame = frame.iloc[rows] if len(rows) < len(frame) else frame
    if len(surplus := np.flatnonzero(~_is_one_of(frame[width], ""))):
        raise _too_many_values(place_in_frame(rows[surplus[0]]), header)
    columns = {at: frame[at] for at in range(width)}
    return Table(header.names, roles, columns, lambda row: place_in_frame(rows[row]), decimal_comma)


class _Watched:
    """A text file that reports how much has been read, and notes any quote."""

    def __init__(self, file: IO[str], advance: Callable[[int], object]) -> None:
        self._file, self._advance = file, advance
        self.has_quotes = False

    def read(self, size: int = -1) -> str:
        text = self._file.read(size)
        self._advance(len(text))
        self.has_quotes = self.has_quotes or '"' in text
        return text

    def __iter__(self) -> Iterator[str]:
        return iter(self._file)


def _parse(
    path: Path, encoding: str, header: Header, decimal_comma: bool, as_text: list[int]
) -> Any:
    width = len(header.names)
    with (
        path.open(encoding=encoding) as file,
        progress("Reading", path.stat().st_size) as advance,
        warnings.catch_warnings(),
    ):
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)
        warnings.simplefilter("error", pd.errors.ParserWarning)
        for _ in range(header.line):
            file.readline()
        # One more column than the header has gives stray values a place to show up.
        try:
            frame = pd.read_csv(
                watched := _Watched(file, advance),
                sep=header.separator,
                names=range(width + 1),
                index_col=False,
                dtype=dict.fromkeys(as_text, object) | {width: "category"},
                decimal="," if decimal_comma and header.separator != "," else ".",
                keep_default_na=False,
                na_values={at: [""] for at in range(width) if at not in as_text},
                skipinitialspace=True,
            )
        except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
            if line := re.search(r"fields in line (\d+)", str(error)):
                raise _too_many_values(f"line {header.line + int(line[1])}", header) from None
            if row := re.search(r"inside string starting at row (\d+)", str(error)):
                raise CmdlError(
                    f"line {header.line + int(row[1]) + 1} opens a quote that never closes."
                ) from None
            raise _too_many_values(f"line {header.line + 1}", header) from None
    if watched.has_quotes:
        _check_quotes(path, encoding, header, len(frame))
    return frame


def _check_quotes(path: Path, encoding: str, header: Header, rows: int) -> None:
    """Text that starts with a stray quote takes in the following rows, up to the next quote."""
    with path.open(encoding=encoding) as file:
        widths = [line.count(header.separator) + 1 for line in file]
    if len(widths) == header.line + rows:
        return
    for start, end in _row_lines(path, encoding, header):
        if end > start and set(widths[start - 1 : end]) == {len(header.names)}:
            raise CmdlError(
                f"line {start} opens a quote that takes in the rows up to line {end}. Put the "
                "whole value in quotes, and double those inside it."
            )


def _too_many_values(place: str, header: Header) -> CmdlError:
    return CmdlError(
        f"{place} has more values than the header's {len(header.names)}. Put quotes around any "
        f"value that holds a {header.separator!r}."
    )


def _is_one_of(column: Any, *texts: str) -> Any:
    """Which cells spell one of the texts, in any case. A missing cell is empty text."""
    column, wanted = column.astype("category"), set(map(key, texts))
    matches = np.array([key(str(cell)) in wanted for cell in [*column.cat.categories, ""]])
    return matches[column.cat.codes]


def _without_data(frame: Any, header: Header) -> Any:
    """Empty rows, and the header again where files were joined."""
    truth, named = header.roles.truth, [(at, n) for at, n in enumerate(header.names) if n]
    suspect = _is_one_of(frame[truth], "", header.names[truth])
    if suspect.any():
        some = frame[suspect]
        empty = np.all([_is_one_of(some[at], "") for at, _ in named], 0)
        repeated = np.all([_is_one_of(some[at], name) for at, name in named], 0)
        suspect[suspect] = empty | repeated
    return suspect


def _row_lines(path: Path, encoding: str, header: Header) -> Iterator[tuple[int, int]]:
    """The first and last line of each parsed row, as far as the csv module can follow."""
    with path.open(encoding=encoding) as file, suppress(csv.Error):
        lines = itertools.islice(file, header.line, None)
        rows = csv.reader(lines, delimiter=header.separator, skipinitialspace=True)
        start = 1
        for row in rows:
            if len(row) > 1 or "".join(row).strip(" \t"):
                yield header.line + start, header.line + rows.line_num
            start = rows.line_num + 1
