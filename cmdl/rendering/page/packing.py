"""The page's data as JSON that is safe inside a script element, with arrays packed as bytes."""

import base64
import json

import numpy as np
from markupsafe import Markup

from cmdl.tables.arrays import Values

_SMALL_INTEGERS = (np.uint8, np.uint16, np.int32)


def to_json(data: object) -> Markup:
    text = json.dumps(data, separators=(",", ":"), allow_nan=False, default=_packed)
    # Without a "<", no text can end the element or start a comment in it.
    return Markup(text.replace("<", "\\u003c"))


def _packed(array: Values) -> dict[str, str]:
    dtype = np.dtype(_narrowest_type(array))
    little_endian = array.astype(dtype.newbyteorder("<"), copy=False)
    return {"dtype": dtype.name, "base64": base64.b64encode(little_endian.tobytes()).decode()}


def _narrowest_type(array: Values) -> type[np.generic]:
    """The smallest of JavaScript's array types that holds these values as they are."""
    if array.dtype == np.float32:
        return np.float32
    if array.dtype.kind != "f":
        lowest, highest = array.min(initial=0), array.max(initial=0)
        for integer in _SMALL_INTEGERS:
            if np.iinfo(integer).min <= lowest and highest <= np.iinfo(integer).max:
                return integer
    return np.float64
