"""Reading each format into columns."""

import itertools
import json
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from cmdl.common import limits
from cmdl.common.errors import CmdlError
from cmdl.common.progress import progress
from cmdl.files.predictions import delimited
from cmdl.files.predictions.columns import Table, Wanted, find_roles

_BYTES_AT_ONCE = 2**16  # few enough objects at a time to leave the garbage collector idle


def read(path: Path, wanted: Wanted, encoding: str) -> Table:
    suffix = path.suffix.lower()
    if suffix == ".npz":
        return _read_npz(path, wanted)
    if suffix in (".jsonl", ".ndjson", ".json"):
        return _read_json_lines(path, wanted, encoding)
    if suffix in (".xlsx", ".xls", ".parquet", ".npy", ".gz", ".zip", ".pkl", ".pt"):
        raise CmdlError(f"cmdl does not read {suffix} files. Save it as CSV, JSON Lines or .npz.")
    return delimited.read(path, wanted, encoding)


def _read_npz(path: Path, wanted: Wanted) -> Table:
    try:
        with zipfile.ZipFile(path) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
        limits.refuse_above(limits.FILE_BYTES, unpacked, "bytes", "Split the file.")
        with np.load(path, allow_pickle=False) as arrays:
            header = list(arrays)
            roles = find_roles(header, wanted)
            columns = {at: np.atleast_1d(arrays[header[at]]) for at in roles.used}
    except CmdlError:
        raise
    except Exception as error:  # zip, zlib and NumPy each have their own
        raise CmdlError(
            f"It cannot be read ({error}). Save it with numpy.savez, and text as str arrays."
        ) from None
    if len({len(column) for at, column in columns.items() if at not in roles.others}) > 1:
        sizes = ", ".join(f"{header[at]} has {len(column):,}" for at, column in columns.items())
        raise CmdlError(f"The arrays differ in length: {sizes}.")
    return Table(header, roles, columns, lambda row: f"index {row}")


def _read_json_lines(path: Path, wanted: Wanted, encoding: str) -> Table:
    def place(row: int) -> str:
        with path.open(encoding=encoding) as file:
            filled = (number for number, line in enumerate(file, 1) if line.strip())
            return f"line {next(itertools.islice(filled, row, None))}"

    table, rows = None, 0
    with path.open(encoding=encoding) as file, progress("Reading", path.stat().st_size) as advance:
        while chunk := file.readlines(_BYTES_AT_ONCE):
            advance(_BYTES_AT_ONCE)
            lines = [line for line in chunk if not line.isspace()]
            records = _parse(lines)
            if records is None:
                bad = next(at for at, line in enumerate(lines) if _parse([line]) is None)
                raise CmdlError(f"{place(rows + bad)} is not one JSON object, as JSON Lines needs.")
            if records and table is None:
                keys = list(records[0])
                header = [name.strip() for name in keys]
                roles = find_roles(header, wanted)
                table = Table(header, roles, {at: [] for at in roles.used}, place)
            for at, column in table.columns.items() if table else ():
                name = keys[at]
                try:
                    column += [record[name] for record in records]
                except KeyError:
                    bad = next(n for n, record in enumerate(records) if name not in record)
                    raise CmdlError(
                        f"{place(rows + bad)} has no {name!r}. Each line needs it."
                    ) from None
            rows += len(records)
    if table is None:
        raise CmdlError("It is empty.")
    return table._replace(columns={at: _array(table, at) for at in table.columns})


def _parse(lines: list[str]) -> list[dict[str, Any]] | None:
    try:
        records: list[Any] = json.loads(f"[{','.join(lines)}]")
    except (ValueError, RecursionError):
        return None
    return records if len(records) == len(lines) and set(map(type, records)) <= {dict} else None


def _array(table: Table, at: int) -> Any:
    """A column as an array. Scores by class name become a structured one."""
    values = table.columns[at]
    first = values[0]
    if not isinstance(first, list | dict):
        kinds = set(map(type, values))
        if kinds & {list, dict}:
            raise _unlike_first(table, at, [isinstance(v, list | dict) for v in values])
        return np.array(values, None if kinds in ({int}, {float}) else object)
    unlike = [type(v) is not type(first) or len(v) != len(first) for v in values]
    if any(unlike):
        raise _unlike_first(table, at, unlike)
    try:
        if isinstance(first, dict):
            rows = [tuple(value[name] for name in first) for value in values]
            return np.array(rows, [(name, np.float64) for name in first])
        array = np.array(values)
        return array if array.dtype.kind in "biuf" else np.array(values, np.float64)
    except (ValueError, TypeError, KeyError) as error:
        raise CmdlError(
            f"{table.header[at]!r} must hold the same numbers on each line ({error})."
        ) from None


def _unlike_first(table: Table, at: int, unlike: list[bool]) -> CmdlError:
    where = table.place(unlike.index(True))
    return CmdlError(f"{where}: {table.header[at]!r} has another form or length than at first.")
