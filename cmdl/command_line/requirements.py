"""Conditions such as "macro_f1>=0.9", for a script to pass or fail on."""

import operator
import re
from collections.abc import Callable
from typing import NamedTuple

from cmdl.common.errors import CmdlError

_OPERATORS = {
    ">=": operator.ge,
    "<=": operator.le,
    ">": operator.gt,
    "<": operator.lt,
    "==": operator.eq,
}


class Requirement(NamedTuple):
    name: str
    comparison: str
    bound: float

    @classmethod
    def parse(cls, text: str) -> "Requirement":
        number = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?"
        found = re.fullmatch(
            rf"\s*([\w.]+)\s*({'|'.join(_OPERATORS)})\s*({number})\s*", text.lower()
        )
        if found is None:
            raise CmdlError(
                f'{text!r} is not a condition. Write one in quotes, like "macro_f1>=0.9".'
            )
        return cls(found[1], found[2], float(found[3]))

    def failure(self, look_up: Callable[[str], float]) -> str | None:
        """What is wrong, if anything. An undefined score meets no condition."""
        value = look_up(self.name)
        if _OPERATORS[self.comparison](value, self.bound):
            return None
        return f"{self.name} is {value:.6g}, but must be {self.comparison} {self.bound:g}"
