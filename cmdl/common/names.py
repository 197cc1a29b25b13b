"""Class names: checking them, and the one way to look one up."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence, Set, Sized
from enum import Enum
from itertools import islice
from numbers import Integral
from typing import Any, TypeAlias, TypeVar, overload

import numpy as np

from cmdl.common import limits
from cmdl.common.errors import CmdlError

Name: TypeAlias = str | int
ClassSpec: TypeAlias = int | Iterable[object]

Item = TypeVar("Item")


def plain_name(value: object) -> Name:
    """A label as a built-in value that JSON can hold. 1.0 and 1 are the same label."""
    if type(value) is int or type(value) is str:
        return value
    if isinstance(value, Enum):
        value = _enum_label(value)
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and value.is_integer():
        return int(value)
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, str | int):
        return value
    return str(value)


def _enum_label(member: Enum) -> object:
    """A member stands for its value, unless that is only a serial number."""
    if isinstance(member, str | int) or isinstance(member.value, str):
        return member.value
    return member.name


def class_names(classes: ClassSpec) -> tuple[Name, ...]:
    """The names of `classes`. A count stands for 0, 1, 2 and so on."""
    if isinstance(classes, Integral):
        _check_count(int(classes))
        names: tuple[Name, ...] = tuple(range(classes))
    elif isinstance(classes, str | Mapping | Set) or not isinstance(classes, Iterable):
        kind = type(classes).__name__
        raise CmdlError(f"classes must be a count or a list of names in label order, not a {kind}.")
    else:
        names = _listed_names(classes)
    if not names:
        raise CmdlError("There are no classes. Pass a positive count or a list of names.")
    return names


def _listed_names(classes: Iterable[object]) -> tuple[Name, ...]:
    if isinstance(classes, Sized):
        _check_count(len(classes))
    if hasattr(classes, "tolist"):
        classes = classes.tolist()
    elif hasattr(classes, "to_pylist"):  # Arrow's own scalars are no plain values
        classes = classes.to_pylist()
    given = list(islice(classes, limits.CLASSES + 1))
    _check_count(len(given))

    names = tuple(map(plain_name, given))
    if len(set(map(str, names))) < len(names):
        spellings = Counter(map(str, names))
        repeated = [name for name, times in spellings.items() if times > 1]
        raise CmdlError(
            f"classes repeats {listing(repeated)}. Classes are matched by name, so give each "
            "its own."
        )
    return names


def _check_count(count: int) -> None:
    fix = "Check that the labels are classes, and not ids or measurements."
    limits.refuse_above(limits.CLASSES, count, "classes", fix)


def is_renumbered(names: Sequence[Name]) -> bool:
    """Whether an integer name is not its own position, so that labels must be looked up."""
    if tuple(names) == tuple(range(len(names))):  # the usual case, and quick
        return False
    return any(isinstance(name, int) and name != position for position, name in enumerate(names))


def class_positions(names: Sequence[Name]) -> dict[Name, int]:
    """Each class's position, by its name and by that name as text."""
    positions: dict[Name, int] = {}
    for position, name in enumerate(names):
        positions[name] = position
        positions[str(name)] = position
    return positions


def find_classes_at(names: Sequence[Name], wanted: Iterable[object]) -> list[int]:
    """The positions of classes that are given by name or, where names are text, by position."""
    positions = class_positions(names)
    return [_find(names, positions, plain_name(each)) for each in wanted]


def find_class(names: Sequence[Name], wanted: object) -> int:
    """The position of one class, as `find_classes_at` finds it."""
    return find_classes_at(names, [wanted])[0]


def _find(names: Sequence[Name], positions: Mapping[Name, int], wanted: Name) -> int:
    if wanted in positions:
        return positions[wanted]
    by_spelling = positions.get(str(wanted))
    if isinstance(wanted, int) and 0 <= wanted < len(names) and isinstance(names[wanted], str):
        if by_spelling not in (None, wanted):
            raise CmdlError(
                f"{wanted} could be the class {str(wanted)!r}, or {names[wanted]!r}, which is at "
                "that position. Give the name as text."
            )
        return int(wanted)
    if by_spelling is None:
        raise CmdlError(f"There is no class {wanted!r}. The classes are {listing(names)}.")
    return by_spelling


@overload
def several(value: str | Iterable[str] | None) -> list[str]: ...
@overload
def several(value: Name | Iterable[Name] | None) -> list[Name]: ...
@overload
def several(value: Item | Iterable[Item] | None) -> list[Item]: ...
def several(value: object) -> list[Any]:
    """An argument that may be one value, several or none, as a list."""
    if value is None:
        return []
    if isinstance(value, Iterable) and not isinstance(value, str):
        return list(value)
    return [value]


def listing(values: Sequence[object], most: int = 8) -> str:
    """The first few values, for a message."""
    shown = ", ".join(map(repr, values[:most]))
    if len(values) <= most:
        return shown
    return f"{shown} and {len(values) - most:,} more"
