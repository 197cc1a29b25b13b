"""One block of a document as text, Markdown or LaTeX."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

_NARROWEST_COLUMN = 8
_JOINERS = "\u200c\u200d"  # invisible, but part of emoji and of Persian and Indic words
_EMOJI_TAGS = range(0xE0020, 0xE0080)  # they spell out regional flags

_MARKDOWN_SYNTAX = re.compile(
    r"""
      [\\`*\[\]<>|&$~#!]
    | (?<![^\W_])_ | _(?![^\W_])  # an underscore that is not inside a word
    | (?<=\w):(?=//)              # a URL, which would become a link
    """,
    re.VERBOSE,
)
_LATEX_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        '"': r"{\ttfamily\char34}",
        "−": "$-$",
    }
)


class Table(NamedTuple):
    """The first column names the row. An empty row is a gap."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]


class Bullets(NamedTuple):
    items: Sequence[str]


Block: TypeAlias = str | Table | Bullets


def printable(text: str) -> str:
    """Text with its line breaks and terminal codes spelled out."""
    if text.isprintable():
        return text
    return "".join(map(_printable_character, text))


def _printable_character(character: str) -> str:
    is_space = unicodedata.category(character) == "Zs"
    is_joining = character in _JOINERS or ord(character) in _EMOJI_TAGS
    if character.isprintable() or is_space or is_joining:
        return character
    return character.encode("unicode_escape").decode()


def as_text(block: Block) -> str:
    if isinstance(block, str):
        return printable(block)
    if isinstance(block, Bullets):
        return "\n".join([f"- {printable(item)}" for item in block.items])
    rows = [block.header, *block.rows]
    everything = "".join(map("".join, rows))
    if not (everything.isascii() and everything.isprintable()):
        return _aligned_by_width(rows)

    columns = zip(*filter(None, rows), strict=True)
    widths = [max(_NARROWEST_COLUMN, *map(len, column)) for column in columns]
    line = "  ".join([f"%{width}s" for width in widths])
    return "\n".join([(line % tuple(row)).rstrip() if row else "" for row in rows])


def _aligned_by_width(rows: Sequence[Sequence[str]]) -> str:
    """In a terminal, Chinese characters and emoji take two columns, and accents none."""
    from wcwidth import rjust, width

    rows = [[printable(cell) for cell in row] for row in rows]
    columns = zip(*filter(None, rows), strict=True)
    widths = [max(_NARROWEST_COLUMN, *map(width, column)) for column in columns]
    return "\n".join("  ".join(map(rjust, row, widths)).rstrip() for row in rows)


def as_markdown(block: Block) -> str:
    if isinstance(block, str):
        return _escape_markdown(block)
    if isinstance(block, Bullets):
        return "\n".join(f"- {_escape_markdown(item)}" for item in block.items)
    rows = filter(None, [block.header, *block.rows])
    lines = [f"| {' | '.join(map(_escape_markdown, row))} |" for row in rows]
    lines.insert(1, "|:--|" + "--:|" * (len(block.header) - 1))
    return "\n".join(lines)


def _escape_markdown(text: str) -> str:
    return _MARKDOWN_SYNTAX.sub(r"\\\g<0>", printable(text))


def as_latex(block: Block) -> str:
    """A table as a booktabs `tabular`. Sentences become comments: a paper has its own."""
    if isinstance(block, str):
        return f"% {_escape_latex(block)}"
    if isinstance(block, Bullets):
        return "\n".join(map(as_latex, block.items))
    alignment = "l" + "r" * (len(block.header) - 1)
    lines = [
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        _latex_row(block.header),
        r"\midrule",
    ]
    for row in block.rows:
        if row:
            lines.append(_latex_row(row))
        elif lines[-1] != r"\midrule":
            lines.append(r"\midrule")
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}"])


def _latex_row(row: Sequence[str]) -> str:
    line = " & ".join(map(_escape_latex, row)) + r" \\"
    if line.lstrip().startswith(("[", "*")):  # it would be an option of the line break before it
        return "{}" + line
    return line


def _escape_latex(text: str) -> str:
    escaped = printable(text).translate(_LATEX_ESCAPES)
    return re.sub("-(?=-)", "-{}", escaped)  # two hyphens would become a dash
