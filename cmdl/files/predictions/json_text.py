"""JSON Lines, and JSON that holds an array of records or an object of columns."""

import itertools
import json
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np

from cmdl.common.errors import CmdlError
from cmdl.common.progress import progress
from cmdl.counting.intake.containers import object_array
from cmdl.files.predictions.file import File
from cmdl.files.predictions.roles import find_roles
from cmdl.files.predictions.sheet import Request, Sheet
from cmdl.tables.arrays import Values

Record: TypeAlias = dict[str, Any]

_CHARACTERS_AT_ONCE = 2**16  # few enough objects at a time to leave the garbage collector idle


class _Columns:
    """Records gathered by key. A key that some record lacks keeps only the row of that one."""

    def __init__(self) -> None:
        self.values: dict[str, list[object]] = {}
        self.gaps: dict[str, int] = {}
        self.count = 0

    def add(self, records: list[Record]) -> None:
        if not self.count:
            self.values = {name: [] for name in records[0]}
        for name, column in list(self.values.items()):
            try:
                column += [record[name] for record in records]
            except KeyError:
                lacking = next(at for at, record in enumerate(records) if name not in record)
                self.gaps[name] = self.count + lacking
                del self.values[name]
        if sum(map(len, records)) > len(records) * len(self.values):
            for name in dict.fromkeys(itertools.chain.from_iterable(records)):
                if name not in self.values:
                    self.gaps.setdefault(name, 0)
        self.count += len(records)


def read(file: File, request: Request) -> Sheet:
    columns = _Columns()
    document = _whole_document(file)
    place: Callable[[int], str]
    if document is None:
        place = _line_finder(file)
        for records in _record_lines(file, place):
            columns.add(records)
    else:
        place = _record_number
        _add_document(columns, document, request.multilabel)
    if not (columns.values or columns.gaps):
        raise CmdlError("It is empty.")

    keys = [*columns.values, *columns.gaps]
    header = [name.strip() for name in keys]

    def load(at: int) -> Values:
        if keys[at] in columns.gaps:
            where = place(columns.gaps[keys[at]])
            raise CmdlError(f"{where} has no {keys[at]!r}, which others have. Each needs it.")
        return _array(columns.values[keys[at]])

    return Sheet(header, find_roles(header, request.wanted), load, place)


def _whole_document(file: File) -> object:
    """The file as one JSON value, or None if it has an object on each line."""
    with file.open_text() as text:
        start = text.read(_CHARACTERS_AT_ONCE).lstrip()
        if "\0" in start:
            raise UnicodeError("it holds zero bytes")
        if start[:1] not in "[{":
            raise CmdlError("It does not start with a JSON record. Remove what is above it.")
        first_line, _, rest = start.partition("\n")
        has_more_lines = rest.strip() and _parse_lines([first_line])
        if not start or has_more_lines or (file.suffix != ".json" and start[0] != "["):
            return None
        whole = start + text.read(file.size)
    try:
        return json.loads(whole)
    except json.JSONDecodeError as error:
        if _parse_lines([whole.partition("\n")[0]]):  # JSON Lines with a very long first line
            return None
        raise CmdlError(f"line {error.lineno} is not JSON: {error.msg}. Correct it.") from None
    except (ValueError, RecursionError):
        raise CmdlError("Its JSON is nested too deeply, or has an endless number.") from None


def _add_document(columns: _Columns, document: object, multilabel: bool) -> None:
    if isinstance(document, dict):
        document = _records_in(document, multilabel)
    if not isinstance(document, list):
        raise CmdlError("It is not JSON records. Save an array with an object for each sample.")
    for row, record in enumerate(document):
        if not isinstance(record, dict):
            raise CmdlError(f"{_record_number(row)} is not an object with named values.")
    if document:
        columns.add(document)


def _records_in(document: Record, multilabel: bool) -> list[object]:
    """An object holds the records under one key, or is columns, or is a single record."""
    parts = list(document.values())
    nested = [part for part in parts if isinstance(part, list) and part and type(part[0]) is dict]
    if len(nested) == 1 and sum(isinstance(part, list) for part in parts) == 1:
        return nested[0]
    if parts and all(isinstance(part, dict) for part in parts):  # pandas' default, by row label
        if any(part.keys() != parts[0].keys() for part in parts):
            raise CmdlError("Its columns differ in their rows. Give each sample every column.")
        return [{name: part[row] for name, part in document.items()} for row in parts[0]]
    if not parts or not all(isinstance(part, list) for part in parts):
        return [document]
    if multilabel and not any(part and isinstance(part[0], list) for part in parts):
        return [document]
    if len(set(map(len, parts))) > 1:
        raise CmdlError("Its lists differ in length. Give each an entry for every sample.")
    return [dict(zip(document, row, strict=True)) for row in zip(*parts, strict=True)]


def _record_lines(file: File, place: Callable[[int], str]) -> Iterator[list[Record]]:
    count = 0
    with progress("Reading", file.size) as advance, file.open_text() as text:
        while chunk := text.readlines(_CHARACTERS_AT_ONCE):
            advance(_CHARACTERS_AT_ONCE)
            lines = [line for line in chunk if not line.isspace()]
            records = _parse_lines(lines)
            if records is None:
                bad = next(at for at, line in enumerate(lines) if _parse_lines([line]) is None)
                raise CmdlError(
                    f"{place(count + bad)} is not one JSON object, as JSON Lines needs."
                )
            if records:
                yield records
            count += len(records)


def _parse_lines(lines: list[str]) -> list[Record] | None:
    """One call for many lines is several times as fast as one for each."""
    try:
        records = json.loads(f"[{','.join(lines)}]")
    except (ValueError, RecursionError):
        return None
    if len(records) != len(lines) or not set(map(type, records)) <= {dict}:
        return None
    return records


def _line_finder(file: File) -> Callable[[int], str]:
    def place(row: int) -> str:
        with file.open_text() as text:
            filled = (number for number, line in enumerate(text, 1) if not line.isspace())
            return f"line {next(itertools.islice(filled, row, None), row + 1)}"

    return place


def _record_number(row: int) -> str:
    return f"record {row + 1}"


def _array(values: list[object]) -> Values:
    if set(map(type, values)) in ({int}, {float}):
        numbers = np.array(values)
        if numbers.dtype == type(values[0]):  # NumPy would round integers past 64 bits
            return numbers
    return object_array(values)
