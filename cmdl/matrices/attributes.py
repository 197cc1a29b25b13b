"""Scores as attributes, documented from their declarations."""

from typing import Protocol, Self, overload

import numpy as np
from numpy.typing import NDArray

from cmdl.statistics.catalogue import WHOLE_SCORES
from cmdl.statistics.rates import RATES
from cmdl.statistics.registry import ALIASES


class HasScores(Protocol):
    def score(self, name: str) -> float: ...

    def per_class(self, rate: str) -> NDArray[np.float64]: ...


class _Named:
    """Read-only, so that `help()` lists it with the other properties."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name
        self.__doc__ = self._describe(ALIASES.get(name, name))

    def __set__(self, counted: HasScores, value: object) -> None:
        raise AttributeError(f"{self._name} is worked out from the counts, and cannot be set.")

    def _describe(self, name: str) -> str:
        if name in RATES:
            return f"{RATES[name].description}\n\nOne value for each class, NaN where undefined."
        return WHOLE_SCORES[name].description


class PerClass(_Named):
    """The per-class rate that has the attribute's name."""

    @overload
    def __get__(self, counted: None, owner: type) -> Self: ...

    @overload
    def __get__(self, counted: HasScores, owner: type) -> NDArray[np.float64]: ...

    def __get__(self, counted: HasScores | None, owner: type) -> Self | NDArray[np.float64]:
        if counted is None:
            return self
        return counted.per_class(self._name)


class Overall(_Named):
    """The score that has the attribute's name."""

    @overload
    def __get__(self, counted: None, owner: type) -> Self: ...

    @overload
    def __get__(self, counted: HasScores, owner: type) -> float: ...

    def __get__(self, counted: HasScores | None, owner: type) -> Self | float:
        if counted is None:
            return self
        return counted.score(self._name)
