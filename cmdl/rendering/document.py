"""Paragraphs, tables and lists that print as text, Markdown or HTML. Users' text stays text."""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

DASH = "-"
_MARKDOWN_SYNTAX = re.compile(r"[\\`*\[\]<>|&$~#!]|(?<![^\W_])_|_(?![^\W_])|(?<=\w):(?=//)")


class Table(NamedTuple):
    """The first column names the row. An empty row is a gap."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]


class Bullets(NamedTuple):
    items: Sequence[str]


Block: TypeAlias = str | Table | Bullets


def number(value: float, digits: int, sign: str = "") -> str:
    return DASH if value != value else f"{value:{sign}.{digits}f}"


def amount(value: float) -> str:
    """A count in full, or a weighted sum to a few digits, and never with an exponent."""
    if value == int(value):
        return f"{int(value):,}"
    return f"{value:,.{max(2, 1 - math.floor(math.log10(abs(value))))}f}"


def span(ends: tuple[float, float] | None, digits: int, sign: str = "") -> str:
    low, high = ends or (math.nan, math.nan)
    return DASH if low != low else f"[{low:{sign}.{digits}f}, {high:{sign}.{digits}f}]"


def p_value(p: float) -> str:
    return DASH if p != p else "<1e-300" if p < 1e-300 else f"{p:.2g}"


def printable(text: str) -> str:
    """Text with its line breaks and terminal codes spelled out."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def json_ready(value: Any) -> Any:
    """NaN and infinity become None, since JSON has neither."""
    if isinstance(value, dict):
        return {key: json_ready(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [json_ready(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


class Document(NamedTuple):
    blocks: list[Block]

    def text(self) -> str:
        return "\n\n".join(map(_as_text, self.blocks))

    def markdown(self) -> str:
        return "\n\n".join(map(_as_markdown, self.blocks)) + "\n"

    def html(self) -> str:
        from cmdl.rendering.templating import render

        return render("document.html", blocks=self.blocks)


class Printable(ABC):
    """Gives a class with a `document()` and a `to_dict()` its ways of printing."""

    @abstractmethod
    def document(self) -> Document: ...

    @abstractmethod
    def to_dict(self) -> dict[str, Any]: ...

    def __repr__(self) -> str:
        return self.document().text()

    def to_markdown(self) -> str:
        return self.document().markdown()

    def to_html(self) -> str:
        return self.document().html()

    def _repr_html_(self) -> str:
        return self.to_html()

    def to_json(self) -> str:
        import json

        return json.dumps(self.to_dict(), allow_nan=False)


def _as_text(block: Block) -> str:
    if isinstance(block, str):
        return printable(block)
    if isinstance(block, Bullets):
        return "\n".join(f"- {printable(item)}" for item in block.items)
    rows = [block.header, *block.rows]
    if not "".join(map("".join, rows)).isprintable():
        rows = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*filter(None, rows), strict=True)]
    line = "  ".join([f"%{max(width, 8)}s" for width in widths])
    return "\n".join([(line % tuple(row)).rstrip() if row else "" for row in rows])


def _as_markdown(block: Block) -> str:
    def escape(text: str) -> str:
        return _MARKDOWN_SYNTAX.sub(r"\\\g<0>", printable(text))

    if isinstance(block, str):
        return escape(block)
    if isinstance(block, Bullets):
        return "\n".join(f"- {escape(item)}" for item in block.items)
    lines = [f"| {' | '.join(map(escape, row))} |" for row in [block.header, *block.rows] if row]
    lines.insert(1, "|:--|" + "--:|" * (len(block.header) - 1))
    return "\n".join(lines)
