"""One of the user's inputs, as a small picture or as text."""

import math
from os import PathLike
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from cmdl.common.errors import CmdlError
from cmdl.common.names import listing
from cmdl.counting.intake import to_numpy
from cmdl.tables.arrays import Values

_IMAGE_SUFFIXES = (
    ".png",
    ".jpg",
    ".jpeg",
    ".bmp",
    ".gif",
    ".tif",
    ".tiff",
    ".webp",
    ".pgm",
    ".ppm",
)
_INPUT_COLUMNS = ("image", "img", "pixel_values", "text", "sentence", "tokens", "path")
_COLOUR_CHANNELS = (3, 4)


def preview(item: object, side: int) -> Image.Image | str:
    """A text as it is. An array, image or image's path as a picture that fits in `side` pixels."""
    item = _as_plain(_without_label(item))
    if isinstance(item, PathLike) or (isinstance(item, str) and _names_an_image(item)):
        image = _read(Path(item), side)
    elif isinstance(item, str):
        return str(item)
    elif isinstance(item, Image.Image):
        image = _with_plain_colours(item)
    else:
        image = _from_pixels(to_numpy(item))
    image.thumbnail((side, side))
    return image


def _without_label(item: object) -> object:
    """A data set gives an (input, label) pair, or a row with named columns."""
    if isinstance(item, tuple):
        return item[0]
    if not hasattr(item, "keys"):
        return item
    row = dict(item)  # type: ignore[call-overload]
    for column in _INPUT_COLUMNS:
        if column in row:
            return row[column]
    raise CmdlError(f"The inputs have the columns {listing(list(row))}. Pass the one to show.")


def _as_plain(item: object) -> object:
    """The many forms of a text as a string. A missing one is empty."""
    if hasattr(item, "as_py"):  # Arrow's own scalar
        item = item.as_py()
    if isinstance(item, bytes):
        return item.decode(errors="replace")
    if isinstance(item, list) and all(isinstance(word, str) for word in item):
        return " ".join(item)
    if item is None or (isinstance(item, float) and math.isnan(item)):
        return ""
    return item


def _names_an_image(text: str) -> bool:
    """A sentence can also end in ".png", so the file must exist."""
    if not text.lower().endswith(_IMAGE_SUFFIXES):
        return False
    try:
        return Path(text).is_file()
    except OSError:  # too long to be a path
        return False


def _read(path: Path, side: int) -> Image.Image:
    try:
        with Image.open(path) as image:
            image.draft(None, (side, side))  # a JPEG then decodes at a fraction of its size
            return _with_plain_colours(ImageOps.exif_transpose(image))
    except (OSError, Image.DecompressionBombError) as error:
        raise CmdlError(f"{path} cannot be shown as an image ({error}). Check inputs=.") from error


def _with_plain_colours(image: Image.Image) -> Image.Image:
    """A copy in 8 bits. Converting a 16-bit scan would clip it to white, so it is stretched."""
    if image.mode.startswith(("I", "F")):
        return _from_pixels(np.asarray(image))
    return image.convert("RGB")


def _from_pixels(array: Values) -> Image.Image:
    """An image from an array with its channels first, last or absent."""
    pixels = np.squeeze(array)
    if pixels.ndim == 3 and pixels.shape[2] not in _COLOUR_CHANNELS:
        pixels = np.moveaxis(pixels, 0, -1)
    is_colour = pixels.ndim == 3 and pixels.shape[2] in _COLOUR_CHANNELS
    if pixels.dtype.kind not in "biuf" or not (pixels.ndim == 2 or is_colour) or not pixels.size:
        raise CmdlError(
            f"An input of shape {array.shape} is not an image. Pass inputs of shape "
            "(N, height, width), with or without 1, 3 or 4 channels, or paths or texts."
        )
    if pixels.dtype != np.uint8:
        pixels = _stretched(pixels)
    return Image.fromarray(pixels)


def _stretched(pixels: Values) -> Values:
    """Models see normalised values, so spread them over 0 to 255 again."""
    values = np.nan_to_num(pixels.astype(np.float64), posinf=0, neginf=0)
    spread = np.ptp(values) or 1
    return (255 * (values - values.min()) / spread).astype(np.uint8)
