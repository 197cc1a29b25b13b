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
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_CONDITION = re.compile(rf"([\w.-]+(?:\[.+\])?)\s*({'|'.join(_OPERATORS)})\s*({_NUMBER})")


class Requirement(NamedTuple):
    name: str
    comparison: str
    bound: float

    @classmethod
    def parse(cls, text: str) -> "Requirement":
        found = _CONDITION.fullmatch(text.strip())
        if found is None:
            raise CmdlError(
                f'{text!r} is not a condition. Write one in quotes, like "macro_f1>=0.9".'
            )
        name, comparison, bound = found.groups()
        score, bracket, of_what = name.partition("[")  # only a class or a slice has capitals
        return cls(score.lower() + bracket + of_what, comparison, float(bound))

    def failure(self, look_up: Callable[[str], float]) -> str | None:
        """What is wrong, if anything. An undefined score meets no condition."""
        value = look_up(self.name)
        if _OPERATORS[self.comparison](value, self.bound):
            return None
        return f"{self.name} is {value:.6g}, but must be {self.comparison} {self.bound:g}"
