"""Class names: checking them and finding one."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence, Set
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np

from cmdl import limits
from cmdl.errors import CmdlError

Name: TypeAlias = str | int
ClassSpec: TypeAlias = int | Iterable[Any]


def plain_name(value: Any) -> Name:
    """A label as a built-in value that JSON can hold. 1.0 and 1 are the same label."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and value.is_integer():
        return int(value)
    if isinstance(value, bytes):
        return value.decode()
    return value if isinstance(value, str | int) else str(value)


def class_names(classes: ClassSpec) -> tuple[Name, ...]:
    """The names of `classes`. A count stands for 0, 1, 2 and so on."""
    fix = "Check that the labels are classes, and not ids or measurements."
    if isinstance(classes, Integral):
        limits.refuse_above(limits.CLASSES, int(classes), "classes", fix)
        names: tuple[Name, ...] = tuple(range(classes))
    elif isinstance(classes, str | Mapping | Set) or not isinstance(classes, Iterable):
        raise CmdlError(
            f"classes must be a count or a list of names in label order, not a "
            f"{type(classes).__name__}."
        )
    else:
        given = classes.tolist() if hasattr(classes, "tolist") else list(classes)
        limits.refuse_above(limits.CLASSES, len(given), "classes", fix)
        names = tuple(given if set(map(type, given)) <= {str, int} else map(plain_name, given))
        if len(set(map(str, names))) < len(names):
            repeated = [name for name, times in Counter(map(str, names)).items() if times > 1]
            raise CmdlError(
                f"classes repeats {listing(repeated)}. Classes are matched by name, so give "
                "each its own."
            )
    if not names:
        raise CmdlError("There are no classes. Pass a positive count or a list of names.")
    return names


def find_classes_at(names: Sequence[Name], wanted: Iterable[Any]) -> list[int]:
    """The positions of classes given by name or, where the names are text, by position."""
    places: dict[Name, int] = {at: at for at, name in enumerate(names) if isinstance(name, str)}
    for at, name in enumerate(names):
        places[name] = places[str(name)] = at
        if isinstance(name, str) and name.isdecimal():
            places[int(name)] = at
    try:
        return [places[plain_name(each)] for each in wanted]
    except KeyError as error:
        raise CmdlError(f"There is no class {error}. The classes are {listing(names)}.") from None


def find_class(names: Sequence[Name], wanted: Any) -> int:
    return find_classes_at(names, [wanted])[0]


def listing(values: Sequence[Any], most: int = 8) -> str:
    """The first few values, for a message."""
    shown = ", ".join(map(repr, values[:most]))
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"
