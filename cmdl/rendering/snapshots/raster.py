"""A small canvas of pixels: text, pictures and PNG, with Pillow alone."""

import struct
import zlib
from functools import cache, lru_cache
from itertools import groupby

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from cmdl.rendering import fonts
from cmdl.tables.arrays import Values

_DIGITS = frozenset("0123456789.,%<>()e- ")
_BUNDLED = "×…→"  # signs of our own, which the bundled font is known to have


@cache
def _font(file: str | None, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(file or fonts.bundled_file(), size)


def _file_for(character: str) -> str | None:
    if character.isascii() or character in _BUNDLED:
        return None
    return fonts.file_with(character)


@lru_cache(maxsize=4096)
def _rendered(text: str, file: str | None, size: int) -> Values:
    font = _font(file, size)
    image = Image.new("L", (max(round(font.getlength(text)), 1), round(1.3 * size)))
    ImageDraw.Draw(image).text((0, size), text, 255, font, anchor="ls")
    return np.asarray(image)


@lru_cache(maxsize=8192)
def lettered(text: str, size: int, is_vertical: bool = False) -> Image.Image:
    """The text as a mask. Numbers change every epoch, so they are joined from single digits."""
    if _DIGITS.issuperset(text):
        parts = [_rendered(character, None, size) for character in text or " "]
    else:
        parts = [_rendered("".join(run), file, size) for file, run in groupby(text, _file_for)]
    mask = np.hstack(parts)
    return Image.fromarray(np.rot90(mask) if is_vertical else mask)


def text_width(texts: list[str], size: int) -> int:
    return max((lettered(text, size).width for text in set(texts)), default=0)


class Raster:
    """A white picture. Positions are in pixels from its top left corner."""

    def __init__(self, width: int, height: int) -> None:
        self.image = Image.new("RGB", (width, height), "white")
        self.pen = ImageDraw.Draw(self.image)

    def write(
        self,
        text: str,
        x: float,
        y: float,
        size: int,
        *,
        anchor: tuple[float, float] = (0.5, 0.5),
        is_vertical: bool = False,
        is_white: bool = False,
    ) -> None:
        """`anchor` is the point of the text, in shares of its width and height, that goes there."""
        mask = lettered(text, size, is_vertical)
        width, height = mask.size
        left, top = round(x - anchor[0] * width), round(y - anchor[1] * height)
        ink = (255, 255, 255) if is_white else (0, 0, 0)
        self.image.paste(ink, (left, top, left + width, top + height), mask)

    def paint(self, colours: Values, x: int, y: int, width: int, height: int) -> None:
        """Stretch a small RGB array over a rectangle."""
        stretched = Image.fromarray(colours).resize((width, height), Image.Resampling.NEAREST)
        self.image.paste(stretched, (x, y))

    def png(self) -> bytes:
        """Pillow tries several filters on each row, which takes longer than all the drawing.

        Rows of cells repeat, so the filter that subtracts the row above is enough.
        """
        width, height = self.image.size
        pixels = np.asarray(self.image).reshape(height, -1)
        rows = np.empty((height, 1 + 3 * width), np.uint8)
        rows[:, 0] = 2  # that filter's number
        rows[0, 1:] = pixels[0]
        np.subtract(pixels[1:], pixels[:-1], out=rows[1:, 1:])

        header = struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)  # 8-bit RGB
        compressed = zlib.compress(rows.data, level=1)
        chunks = _chunk(b"IHDR", header), _chunk(b"IDAT", compressed), _chunk(b"IEND", b"")
        return b"\x89PNG\r\n\x1a\n" + b"".join(chunks)


def _chunk(kind: bytes, content: bytes) -> bytes:
    checksum = zlib.crc32(kind + content)
    return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", checksum)
