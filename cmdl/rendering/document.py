"""Paragraphs, tables and lists that print as text, Markdown, HTML or LaTeX, and their numbers."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from cmdl.rendering.markup import (
    Block,
    Bullets,
    Table,
    as_latex,
    as_markdown,
    as_text,
    printable,
)

if TYPE_CHECKING:
    import pandas

__all__ = [
    "DASH",
    "Block",
    "Bullets",
    "Document",
    "Printable",
    "Table",
    "amount",
    "counted",
    "json_ready",
    "no_formula",
    "number",
    "numbers",
    "p_value",
    "percent",
    "plural",
    "printable",
    "span",
    "with_span",
]

DASH = "-"  # stands for an undefined value

Cell = TypeVar("Cell")


def number(value: float, digits: int, sign: str = "") -> str:
    if math.isnan(value):
        return DASH
    return f"{value:{sign}.{digits}f}"


def numbers(values: Sequence[float], digits: int) -> list[str]:
    """`number` for a whole column at once, which is several times as fast."""
    text = f"%.{digits}f " * len(values) % tuple(values)
    return text.replace("nan", DASH).split()


def amount(value: float) -> str:
    """A count in full, or a weighted sum to a few digits. Only zero prints as 0."""
    if value == int(value):
        return f"{int(value):,}"
    if abs(value) < 1e-5:
        return f"{value:.1e}"
    leading_zeros = -math.floor(math.log10(abs(value)))
    return f"{value:,.{max(2, leading_zeros + 1)}f}"


def percent(share: float) -> str:
    """A share to a tenth of a percent. Only none prints as 0%, and only all as 100%."""
    if share in (0, 1):
        return f"{share:.0%}"
    if 0 < share < 0.0005:
        return "<0.1%"
    if 0.9995 <= share < 1:
        return ">99.9%"
    return f"{share:.1%}"


def plural(word: str) -> str:
    if word.endswith("y"):
        return f"{word[:-1]}ies"
    if word.endswith("s"):
        return f"{word}es"
    return f"{word}s"


def counted(value: float, word: str = "sample", weighted: bool = False) -> str:
    """An amount with its unit. A sum of weights is no number of samples."""
    if weighted:
        return f"a weight of {amount(value)}"
    if value == 1:
        return f"1 {word}"
    return f"{amount(value)} {plural(word)}"


def span(ends: tuple[float, float] | None, digits: int, sign: str = "") -> str:
    if ends is None or math.isnan(ends[0]):
        return DASH
    low, high = ends
    return f"[{number(low, digits, sign)}, {number(high, digits, sign)}]"


def with_span(value: float, ends: tuple[float, float] | None, digits: int) -> str:
    """A value, and its interval if it has one."""
    if ends is None or math.isnan(ends[0]):
        return number(value, digits)
    return f"{number(value, digits)} {span(ends, digits)}"


def p_value(p: float) -> str:
    if math.isnan(p):
        return DASH
    if p < 1e-300:
        return "<1e-300"
    return f"{p:.2g}"


def json_ready(value: Any) -> Any:
    """NaN and infinity become None, since JSON has neither."""
    if isinstance(value, dict):
        return {key: json_ready(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [json_ready(each) for each in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value


def no_formula(cell: Cell) -> Cell | str:
    """A value that a spreadsheet will not run."""
    if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{cell}"
    return cell


class Document(NamedTuple):
    """Blocks in reading order. In every form, users' text stays text."""

    blocks: list[Block]

    def text(self) -> str:
        return "\n\n".join(map(as_text, self.blocks))

    def markdown(self) -> str:
        return "\n\n".join(map(as_markdown, self.blocks)) + "\n"

    def html(self) -> str:
        from cmdl.rendering.templating import render

        return render("document.html", blocks=self.blocks)

    def latex(self) -> str:
        return "\n\n".join(map(as_latex, self.blocks)) + "\n"


class Printable(ABC):
    """Gives a class with a document, a dict and a frame its ways of printing."""

    @abstractmethod
    def document(self) -> Document:
        """The paragraphs, tables and lists that every printed form is made from."""

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """Plain values, with None for what is undefined."""

    @abstractmethod
    def to_frame(self) -> "pandas.DataFrame":
        """The main table, as a pandas frame of numbers."""

    def __repr__(self) -> str:
        return self.document().text()

    def to_markdown(self) -> str:
        """What `print` shows, as Markdown."""
        return self.document().markdown()

    def to_html(self) -> str:
        """What `print` shows, as a fragment of HTML."""
        return self.document().html()

    def to_latex(self) -> str:
        """What `print` shows, for `\\input` in a LaTeX document that loads booktabs.

        Each table is a `tabular`. The sentences around the tables become comments.
        """
        return self.document().latex()

    def to_csv(self) -> str:
        """`to_frame()` as CSV, in which no text can run as a spreadsheet's formula."""
        frame = self.to_frame()
        if any(name is not None for name in frame.index.names):
            frame = frame.reset_index(allow_duplicates=True)
        frame = frame.astype(object).map(no_formula).rename(columns=no_formula)
        return frame.to_csv(index=False, lineterminator="\n")

    def to_json(self) -> str:
        """`to_dict()` as strict JSON."""
        import json

        return json.dumps(self.to_dict(), allow_nan=False)

    def _repr_html_(self) -> str:
        return self.to_html()
