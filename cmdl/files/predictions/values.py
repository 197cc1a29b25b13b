"""Cells as numbers, labels and ids."""

import re
import unicodedata
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cmdl.common import limits
from cmdl.common.names import Name, plain_name
from cmdl.common.errors import CmdlError
from cmdl.files.predictions.columns import Table

THOUSANDS_OR_DECIMAL = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_NO_VALUE = {"", "#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!"}  # from spreadsheets
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d{1,3})?")


class Labels(NamedTuple):
    """A column as its different labels, and each row's position among them."""

    found: list[Name]
    slots: NDArray[np.int64]

    def first_row(self, label: Name) -> int:
        return int(np.array([each == label for each in self.found])[self.slots].argmax())


def numbers(table: Table, at: int) -> NDArray[Any]:
    """An empty cell is NaN, as pandas writes it."""
    column = table.columns[at]
    if column.dtype.kind in "biuf":
        return np.asarray(column)
    if not table.decimal_comma:
        with suppress(ValueError, TypeError):
            return np.asarray(column, object).astype(np.float64)
    slots, cells = pd.factorize(np.asarray(column, object), use_na_sentinel=False)
    values = np.empty(len(cells))
    for slot, cell in enumerate(cells):
        try:
            values[slot] = _number(cell, table.decimal_comma)
        except ValueError as error:
            where = table.place(int((slots == slot).argmax()))
            raise CmdlError(f"{where}: {cell!r} in {table.header[at]!r} {error}") from None
    return values[slots]


def _number(cell: Any, decimal_comma: bool) -> float:
    if not isinstance(cell, str):
        return np.nan if cell is None else float(cell)
    text = unicodedata.normalize("NFKC", cell).strip().replace("−", "-")
    if grouped := re.fullmatch(r"(\d{1,3}(?:([., ])\d{3})+)(?!\2)[.,](\d+)", text):
        return float(f"{grouped[1].replace(grouped[2], '')}.{grouped[3]}")
    if THOUSANDS_OR_DECIMAL.fullmatch(text) and ("," in text) != decimal_comma:
        raise ValueError(
            "could have a decimal mark or a thousands separator. Write it without one."
        )
    scale, text = 100 if text.endswith("%") else 1, text.removesuffix("%").strip()
    try:
        return np.nan if text in ("", "NA") else float(text.replace(",", ".")) / scale
    except ValueError:
        raise ValueError("is not a number. Correct it, or remove the row.") from None


def label(cell: Any, decimal_comma: bool = False) -> Name:
    """One spelling for each label: 1.0 is 1, TRUE is True, and spaces around it do not count."""
    cell = plain_name(cell)
    if not isinstance(cell, str):
        return cell
    text = unicodedata.normalize("NFC", cell).strip()
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    if re.fullmatch(r"[-+]?\d{1,18}", text):
        return int(text)
    # A code such as 1E5 is a name, but no one writes one with a decimal mark or a signed exponent.
    is_number = _NUMBER.fullmatch(text) and re.search(r"[.,]|[eE][-+]", text)
    if is_number and (decimal_comma or "," not in text):
        value = float(text.replace(",", "."))
        return int(value) if value.is_integer() else text
    return text


def labels(table: Table, at: int, fix: str) -> Labels:
    column = table.columns[at]
    slots, cells = pd.factorize(column.reshape(-1) if isinstance(column, np.ndarray) else column)
    what = f"different labels in {table.header[at]!r}"
    limits.refuse_above(limits.CLASSES, len(cells), what, "Check that it is the right column.")
    found = [label(cell, table.decimal_comma) for cell in cells]
    blank = np.array([each in _NO_VALUE for each in found] + [True])[slots]
    if blank.any():
        raise CmdlError(f"{table.place(int(blank.argmax()))} has no {table.header[at]!r}. {fix}")
    padded = {
        each: cell
        for each, cell in zip(found, cells, strict=True)
        if re.fullmatch(r"0\d+", str(cell))
    }
    for slot, (each, cell) in enumerate(zip(found, cells, strict=True)):
        if str(padded.get(each, cell)) != str(cell) and str(cell).isdigit():
            raise CmdlError(
                f"{table.place(int((slots == slot).argmax()))}: {cell!r} and {padded[each]!r} "
                "could be one class or two. Spell them alike, or put a letter in each."
            )
    return Labels(found, slots)


def holds_fractions(table: Table, at: int, truth: Labels) -> bool:
    """Whether a column of predictions has scores in it: fractions that are not true labels."""
    column = table.columns[at]
    if column.dtype.kind in "biu" or any(map(is_fraction, truth.found)):
        return False
    if column.dtype.kind == "f":
        return bool((np.asarray(column) % 1 > 0).any())
    cells = pd.unique(column.reshape(-1) if isinstance(column, np.ndarray) else column)
    found = [label(cell, table.decimal_comma) for cell in cells[:1000] if not pd.isna(cell)]
    texts = [each for each in found if isinstance(each, str) and each.lower() not in ("", "nan")]
    return bool(texts) and all(map(is_fraction, texts)) and not set(texts) & set(truth.found)


def is_fraction(name: Name) -> bool:
    return isinstance(name, str) and bool(_NUMBER.fullmatch(name.rstrip("% ")))


def ids(table: Table, at: int) -> NDArray[Any]:
    column = table.columns[at]
    if column.dtype.kind in "iu":
        return np.asarray(column)
    text = (
        pd.Series(column if column.ndim == 1 else column.reshape(-1))
        .fillna("")
        .astype(str)
        .str.strip()
    )
    if text.str.fullmatch(r"-?[0-9]{1,18}([.,]0*)?").all():
        return text.str.replace(r"[.,]0*$", "", regex=True).to_numpy().astype(np.int64)
    return np.array(text.tolist())
