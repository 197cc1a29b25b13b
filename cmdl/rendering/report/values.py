"""The numbers of a report, with their intervals if those were asked for."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from cmdl.common.errors import CmdlError
from cmdl.rendering.document import number, numbers, with_span
from cmdl.statistics import intervals
from cmdl.statistics.intervals import Interval
from cmdl.statistics.registry import find_rate
from cmdl.statistics.scores import Scores
from cmdl.tables.arrays import Indices, Values


class PlainValues:
    """Rates and scores as text."""

    def __init__(self, scores: Scores, digits: int) -> None:
        self.scores = scores
        self.digits = digits

    def of_classes(self, rate: str, positions: Indices | slice) -> list[str]:
        return numbers(self.scores.per_class(rate)[positions].tolist(), self.digits)

    def of_score(self, name: str) -> str:
        return self._shown(name, self.scores.value(name))

    def of_average(self, average: str, rate: str) -> str:
        name = f"{average}_{rate}"
        if average == "micro" or not self.scores.total:
            return self.of_score(name)
        # Finding a score by its name takes longer than working it out.
        found = find_rate(self.scores.spec, rate)
        return self._shown(name, found.average(self.scores, by_support=average == "weighted"))

    def _shown(self, name: str, value: Values) -> str:
        return number(float(value), self.digits)

    def notes(self) -> list[str]:
        return []


class ValuesWithIntervals(PlainValues):
    """Each value beside its 95% interval. For those that have none, `notes` says why."""

    def __init__(
        self, scores: Scores, digits: int, rates: Iterable[str], names: Sequence[str]
    ) -> None:
        super().__init__(scores, digits)
        self.by_rate: dict[str, Interval[Values]] = {}
        self.by_score: dict[str, Interval[float]] = {}
        self._lacking: dict[str, list[str]] = {}  # by the sentence that says why
        self._general_reason = intervals.why_no_interval(scores.result)
        if self._general_reason is None:
            for rate in rates:
                self._find_for_classes(rate)
            self._find_for_scores(names)

    def _find_for_classes(self, rate: str) -> None:
        try:
            interval = self.by_rate[rate] = intervals.of_classes(self.scores.result, rate)
        except CmdlError as error:
            self._lack(rate, str(error))
            return
        is_defined = np.isfinite(self.scores.per_class(rate))
        if (is_defined & np.isnan(interval.low)).any():
            self._lack(f"some classes' {rate}", "They have too few samples.")

    def _find_for_scores(self, names: Sequence[str]) -> None:
        result = self.scores.result
        found = intervals.available(result, names)
        for name in names:
            if name in found and not math.isnan(found[name].low):
                self.by_score[name] = found[name]
            elif math.isfinite(self.scores.value(name)):
                reason = intervals.why_no_interval(result, name)
                self._lack(name, f"That is because {reason or 'there are too few samples'}.")

    def _lack(self, what: str, why: str) -> None:
        self._lacking.setdefault(why, []).append(what)

    def of_classes(self, rate: str, positions: Indices | slice) -> list[str]:
        if rate not in self.by_rate:
            return super().of_classes(rate, positions)
        columns = self.scores.per_class(rate), *self.by_rate[rate]
        rows = np.column_stack(columns)[positions].tolist()
        return [with_span(value, (low, high), self.digits) for value, low, high in rows]

    def _shown(self, name: str, value: Values) -> str:
        return with_span(float(value), self.by_score.get(name), self.digits)

    def notes(self) -> list[str]:
        if self._general_reason is not None:
            return [f"No intervals apply, because {self._general_reason}."]
        notes = ["Brackets hold 95% intervals."]
        for why, lacking in self._lacking.items():
            notes.append(f"There is none for {', '.join(lacking)}. {why}")
        return [" ".join(notes)]
