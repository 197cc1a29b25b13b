"""Small pictures of users' inputs."""

from typing import Any

import numpy as np
from PIL import Image

from cmdl.counting.intake.containers import to_numpy
from cmdl.common.errors import CmdlError


def input_at(inputs: Any, index: int) -> Any:
    """One input. A data set's (input, label) pair gives its input."""
    item = inputs[int(index)]
    return item[0] if isinstance(item, tuple) else item


def thumbnail(item: Any, side: int) -> Image.Image:
    """An image from an array with its channels first, last or absent."""
    pixels = np.squeeze(to_numpy(item.convert("RGB") if isinstance(item, Image.Image) else item))
    if pixels.ndim == 3 and pixels.shape[0] in (3, 4) and pixels.shape[2] not in (3, 4):
        pixels = np.moveaxis(pixels, 0, -1)
    if (
        pixels.dtype.kind not in "biuf"
        or pixels.ndim < 2
        or pixels.shape[2:] not in ((), (3,), (4,))
    ):
        raise CmdlError(
            f"An input of shape {pixels.shape} is not an image. Pass inputs of shape "
            "(N, height, width), with or without 1, 3 or 4 channels."
        )
    if pixels.dtype != np.uint8:  # models see normalised values, so stretch them back
        pixels = np.nan_to_num(pixels.astype(np.float64))
        pixels = (255 * (pixels - pixels.min()) / (np.ptp(pixels) or 1)).astype(np.uint8)
    image = Image.fromarray(pixels)
    image.thumbnail((side, side))
    return image
