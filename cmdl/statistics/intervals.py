"""Confidence intervals for scores and per-class rates."""

from collections.abc import Sequence
from typing import Generic, NamedTuple, TypeVar

from cmdl.common.errors import CmdlError
from cmdl.tables.arrays import Values
from cmdl.tables.result import Result

End = TypeVar("End", float, Values)

RESAMPLES = 1000


class Interval(NamedTuple, Generic[End]):
    low: End
    high: End


def why_no_interval(result: Result) -> str | None:
    return "intervals are being ported"


def of_scores(
    result: Result,
    names: Sequence[str],
    level: float = 0.95,
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> dict[str, Interval[float]]:
    raise CmdlError(f"No interval applies, because {why_no_interval(result)}.")


def of_classes(
    result: Result, rate: str, level: float = 0.95, resamples: int = RESAMPLES, seed: int = 0
) -> Interval[Values]:
    raise CmdlError(f"No interval applies, because {why_no_interval(result)}.")
