"""Single cells of a text file, as numbers, labels and lists."""

import math
import re
import unicodedata

from cmdl.common.names import Name
from cmdl.counting.intake.labels import labels_in_option

THOUSANDS_OR_DECIMAL = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
SPREADSHEET_ERRORS = {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!"}

_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d{1,3})?")
_INTEGER = re.compile(r"[-+]?\d{1,18}")
_GROUPED = re.compile(r"(\d{1,3}(?:([., ])\d{3})+)(?!\2)[.,](\d+)")
_QUOTED = re.compile(r"""'([^']*)'|"([^"]*)\"""")


def number(text: str, decimal_comma: bool) -> float:
    """An empty cell is NaN. A `ValueError` has the end of a sentence that says what is wrong."""
    text = unicodedata.normalize("NFKC", text).strip().replace("−", "-")
    if text in ("", "NA"):
        return math.nan
    grouped = _GROUPED.fullmatch(text)
    if grouped:
        whole, separator, fraction = grouped.groups()
        return float(f"{whole.replace(separator, '')}.{fraction}")
    if THOUSANDS_OR_DECIMAL.fullmatch(text) and ("," in text) != decimal_comma:
        raise ValueError(
            "could have a decimal mark or a thousands separator. Write it without one."
        )
    try:
        value = float(text.removesuffix("%").replace(",", "."))
    except ValueError:
        raise ValueError("is not a number. Correct it, or remove the row.") from None
    if text.endswith("%"):
        return value / 100
    return value


def label(cell: Name, decimal_comma: bool = False) -> Name:
    """One spelling for each label: 1.0 is 1, TRUE is True, and spaces around it do not count."""
    if not isinstance(cell, str):
        return cell
    text = unicodedata.normalize("NFC", cell).replace("\N{NO-BREAK SPACE}", " ").strip()
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    if _INTEGER.fullmatch(text):
        return int(text)
    # A code such as 1E5 is a name, but no one writes one with a decimal mark or a signed exponent.
    is_number = _NUMBER.fullmatch(text) and re.search(r"[.,]|[eE][-+]", text)
    if is_number and (decimal_comma or "," not in text):
        value = float(text.replace(",", "."))
        if value.is_integer() and abs(value) < 2**53:
            return int(value)
    return text


def option_labels(value: object) -> list[Name]:
    """The labels of an option, which on a command line can only be text."""
    return list(map(label, labels_in_option(value)))


def is_fraction(name: Name | None) -> bool:
    """Whether a label is a number that is not whole, which `label` leaves as text."""
    return isinstance(name, str) and bool(_NUMBER.fullmatch(name.rstrip("% ")))


def is_list(text: str) -> bool:
    text = text.strip()
    return text[:1] + text[-1:] in ("[]", "{}")


def items(text: str) -> list[Name | float]:
    """A list as JSON, Python or NumPy prints it, or labels joined by commas, semicolons or bars."""
    text = text.strip()
    if is_list(text):
        text = text[1:-1].strip()
        if text[:1] in ("'", '"'):
            return [label(single or double) for single, double in _QUOTED.findall(text)]
    parts = re.split(r"[,;|]", text)
    if len(parts) == 1 and all(_NUMBER.fullmatch(word) or word == "nan" for word in text.split()):
        parts = text.split()
    return [_number_or_label(part.strip()) for part in parts if part.strip()]


def _number_or_label(text: str) -> Name | float:
    is_float = _NUMBER.fullmatch(text) and not _INTEGER.fullmatch(text)
    if is_float or text.lower() == "nan":
        return float(text)
    return label(text)
