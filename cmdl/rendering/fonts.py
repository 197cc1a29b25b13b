"""Fonts for users' names, so that no character is drawn as an empty box."""

import unicodedata
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path

from cmdl.rendering.markup import printable
from cmdl.rendering.names import short_names

BUNDLED_FAMILY = "DejaVu Sans"
_OTHER_SCRIPTS = (
    "Noto Sans CJK JP",
    "Noto Sans CJK SC",
    "Arial Unicode MS",
    "Microsoft YaHei",
    "Malgun Gothic",
    "WenQuanYi Zen Hei",
    "Droid Sans Fallback",
    "Nirmala UI",
    "Noto Sans Devanagari",
    "Noto Sans Bengali",
    "Noto Sans Tamil",
    "Noto Sans Thai",
    "Noto Emoji",
    "Segoe UI Emoji",
    "Symbola",
)
_EMOJI_STYLES = "\ufe0e\ufe0f"


def bundled_file() -> str:
    """The font that comes with matplotlib, found without the wait of importing it."""
    package = find_spec("matplotlib")
    assert package is not None and package.origin is not None
    return str(Path(package.origin).parent / "mpl-data/fonts/ttf/DejaVuSans.ttf")


@cache
def fallback_families() -> tuple[str, ...]:
    """The installed fonts that between them cover most scripts."""
    from matplotlib.font_manager import get_font_names

    installed = set(get_font_names())
    return BUNDLED_FAMILY, *(family for family in _OTHER_SCRIPTS if family in installed)


@lru_cache(maxsize=4096)
def file_with(character: str, families: tuple[str, ...] = ()) -> str | None:
    """The file of the first font that has this character: among `families`, or a fallback."""
    from matplotlib.font_manager import FontProperties, findfont, get_font

    for family in *families, *fallback_families():
        file = findfont(FontProperties(family=[family]))
        if get_font(file).get_char_index(ord(character)):
            return str(file)
    return None


def drawable(names: Iterable[object], most: int, families: Sequence[str] = ()) -> list[str]:
    """Short, distinct names, with the characters that no font has spelled out."""
    spelled = []
    for name in names:
        text = printable(str(name))
        if not text.isascii():
            text = "".join(_drawable_character(each, tuple(families)) for each in text)
        spelled.append(text)
    return short_names(spelled, most)


def _drawable_character(character: str, families: tuple[str, ...]) -> str:
    if character in _EMOJI_STYLES:
        return ""
    if character.isascii() or file_with(character, families):
        return character
    if unicodedata.category(character) in ("So", "Sk"):  # an emoji's name says what it shows
        name = unicodedata.name(character).lower()
        return f":{name.removeprefix('regional indicator symbol letter ')}:"
    return f"<{ord(character):04X}>"
