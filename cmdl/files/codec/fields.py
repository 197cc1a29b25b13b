"""Typed access to JSON that came from a file, and so may hold anything."""

import json
import math
from collections.abc import Mapping, Sequence
from typing import TypeAlias, TypeVar

Json: TypeAlias = "bool | int | float | str | Sequence[Json] | Mapping[str, Json] | None"

Kind = TypeVar("Kind")


def require(condition: object, complaint: str) -> None:
    """Stop reading a file. Whoever opened it adds its name to the complaint."""
    if not condition:
        raise ValueError(complaint)


class Fields:
    """A JSON object. A field that is missing or of the wrong type raises `ValueError`."""

    def __init__(self, values: object) -> None:
        if not isinstance(values, dict):
            raise ValueError("it does not hold a JSON object")
        self.values: dict[str, object] = values

    @staticmethod
    def parse(text: bytes) -> "Fields":
        return Fields(json.loads(text))

    def __contains__(self, key: str) -> bool:
        return self.values.get(key) is not None

    def optional(self, key: str, kind: type[Kind]) -> Kind | None:
        if key not in self:
            return None
        return self.get(key, kind)

    def get(self, key: str, kind: type[Kind]) -> Kind:
        value = self.values.get(key)
        if type(value) is not kind or not isinstance(value, kind):  # a bool is no int here
            raise ValueError(f"{key} is missing or is no {kind.__name__}")
        return value

    def integer(self, key: str, low: float = -(2**63), high: float = 2**63 - 1) -> int:
        value = self.get(key, int)
        require(low <= value <= high, f"{key} is out of range")
        return value

    def optional_integer(self, key: str) -> int | None:
        if key not in self:
            return None
        return self.integer(key)

    def items(self, key: str, *kinds: type[Kind]) -> tuple[Kind, ...]:
        """A list, which is empty if it is missing."""
        items = self.optional(key, list) or []
        require(set(map(type, items)) <= set(kinds), f"{key} holds a value of the wrong type")
        return tuple(items)

    def integers(self, key: str, low: float = -math.inf, high: float = math.inf) -> tuple[int, ...]:
        """A list of integers in ascending order."""
        items = self.items(key, int)
        require(all(low <= item <= high for item in items), f"{key} is out of range")
        require(list(items) == sorted(set(items)), f"{key} is not in ascending order")
        return items
