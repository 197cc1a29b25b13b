"""Any score by name: the part that single-label and multilabel counts share."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from cmdl.counting.cells import sum_by
from cmdl.counting.counts import Counts
from cmdl.tables.spec import Spec
from cmdl.common.errors import CmdlError
from cmdl.statistics.histograms import AREAS, Histograms
from cmdl.statistics.rates import ALIASES, RATES, Fraction, Outcomes, Values, divide, find_rate

AVERAGES = ("macro", "weighted", "micro")


def split_name(name: str) -> tuple[str | None, str]:
    """("macro", "recall") from "macro_sensitivity"."""
    average, _, rest = name.partition("_")
    return (
        (average, ALIASES.get(rest, rest))
        if average in AVERAGES
        else (None, ALIASES.get(name, name))
    )


class Scores(ABC):
    """The scores of one set of counts, worked out when first asked for."""

    # Scores of the whole matrix. A proportion gives its successes and its trials.
    proportions: ClassVar[dict[str, Callable[[Any], Fraction]]]
    others: ClassVar[dict[str, Callable[[Any], Values]]]

    def __init__(self, spec: Spec, counts: Counts) -> None:
        self.spec, self.counts = spec, counts
        self._rates: dict[str, Values] = {}

    @property
    @abstractmethod
    def outcomes(self) -> Outcomes: ...

    @property
    @abstractmethod
    def total(self) -> Values: ...

    @property
    @abstractmethod
    def unanswered(self) -> Values: ...

    @abstractmethod
    def cost(self, costs: Values) -> Values:
        """The mean cost per sample. An unanswered one costs the most that its class can."""

    @cached_property
    def averaged(self) -> Values:
        """Which classes an average runs over: those that occur and are not ignored."""
        occurring = (self.outcomes.positives + self.outcomes.fp) > 0
        if self.spec.ignore:
            occurring[..., self.spec.ignored_classes] = False
        return occurring

    @cached_property
    def histograms(self) -> Histograms:
        if not self.spec.curves:
            raise CmdlError("No scores were kept for curves. Pass curves=True when counting.")
        return Histograms(self.spec, self.counts.table("curves"))

    def per_class(self, name: str) -> Values:
        name = ALIASES.get(name, name)
        if name in AREAS:
            return self.histograms.areas[name]
        if name not in self._rates:
            self._rates[name] = divide(*self.class_fraction(name))
        return self._rates[name]

    def class_fraction(self, name: str, *, pooled: bool = False) -> Fraction:
        """The two sides of a rate for each class or, pooled, for their summed outcomes."""

        def pool(values: Values) -> Values:
            return (values * self.averaged).sum(-1) if pooled else values

        if top := re.fullmatch(r"top_(\d+)_recall", name):
            hits, trials = self._top_k(int(top[1]))
            return pool(hits), pool(trials)
        rate = find_rate(ALIASES.get(name, name))
        if rate is None:
            raise self._unknown(name)
        return rate.fraction(Outcomes(*map(pool, self.outcomes)) if pooled else self.outcomes)

    def value(self, name: str) -> Values:
        average, base = split_name(name)
        if average is None:
            if (fraction := self._whole_proportion(base)) is not None:
                return divide(*fraction)
            if base in self.others:
                return self.others[base](self)
            if base == "calibration_error":
                return self.histograms.calibration_error()
            if base == "cost":
                if self.spec.costs is None:
                    raise CmdlError('The score "cost" needs costs= when counting.')
                return self.cost(self.spec.costs)
        if base in AREAS:
            return self.histograms.average(base, average, self._positive(name, average))
        if average == "micro":
            return self._defined(base, divide(*self.class_fraction(base, pooled=True)))
        if average is None:
            return self._defined(base, self.per_class(base)[..., self._positive(name, average)])
        return self.average(self.per_class(base), average)

    def average(self, rates: Values, average: str) -> Values:
        """A macro or weighted average, in which an undefined rate counts as 0."""
        weights = self.averaged if average == "macro" else self.averaged * self.outcomes.positives
        return divide((np.fmax(rates, 0) * weights).sum(-1), weights.sum(-1))

    def proportion(self, name: str) -> Fraction | None:
        """Successes and trials, if the score is a share of independent samples."""
        average, base = split_name(name)
        if average is not None:
            return None
        fraction = self._whole_proportion(base)
        if fraction is None and is_proportion(base):
            at = self._positive(name, average)
            hits, trials = self.class_fraction(base)
            return hits[..., at], trials[..., at]
        return fraction

    def names(self) -> list[str]:
        """Every score that these counts have, without aliases."""
        rates = [*RATES, *optional_rates(self.spec)]
        prefixes = [""] * self.spec.binary + [f"{average}_" for average in AVERAGES]
        whole = [*self.proportions, *self.others, *optional_scores(self.spec)]
        return list(dict.fromkeys(whole + [p + rate for p in prefixes for rate in rates]))

    def _whole_proportion(self, name: str) -> Fraction | None:
        if top := re.fullmatch(r"top_(\d+)_accuracy", name):
            hits, trials = self._top_k(int(top[1]))
            return hits.sum(-1), trials.sum(-1)
        return self.proportions[name](self) if name in self.proportions else None

    def _top_k(self, k: int) -> Fraction:
        if not 1 <= k <= max(self.spec.top_k, default=0):
            raise CmdlError(f"Ranks were not counted up to {k}. Pass top_k={k} when counting.")
        cells, (size, width) = self.counts.table("ranks"), self.spec.shapes["ranks"]
        truth, rank = np.divmod(cells.keys, width)
        hits, trials = (sum_by(truth, cells.values * keep, size) for keep in (rank < k, 1))
        return hits[..., :-1], trials[..., :-1]

    def _positive(self, name: str, average: str | None) -> int:
        if average is None and not self.spec.binary:
            raise CmdlError(
                f"{name!r} has a value for each of {self.spec.size} classes. Choose "
                f"macro_{name}, weighted_{name} or micro_{name}."
            )
        return self.spec.positive

    def _defined(self, base: str, value: Values) -> Values:
        """A scalar that a monitor can compare: 0 where the rate is undefined."""
        if "likelihood" in base:
            return value
        return np.where(self.total > 0, np.fmax(value, 0), np.nan)

    def _unknown(self, name: str) -> CmdlError:
        import difflib

        close = difflib.get_close_matches(name, [*RATES, *self.names()], n=3)
        choices = close or ["accuracy", "macro_f1", "weighted_recall"]
        return CmdlError(f"There is no score {name!r} here. Try {', '.join(choices)}.")


def is_proportion(rate_name: str) -> bool:
    rate = find_rate(ALIASES.get(rate_name, rate_name))
    return rate.proportion if rate else bool(re.fullmatch(r"top_\d+_recall", rate_name))


def needs_option(name: str) -> bool:
    """Whether the score takes more than the matrix: ranks, curves or costs."""
    base = split_name(name)[1]
    return base.startswith("top_") or base in (*AREAS, "calibration_error", "cost")


def optional_rates(spec: Spec) -> list[str]:
    """The per-class rates that `top_k` and `curves` add."""
    return [*(f"top_{k}_recall" for k in spec.top_k), *(AREAS if spec.curves else [])]


def optional_scores(spec: Spec) -> list[str]:
    """The scores that options have turned on."""
    names = [f"top_{k}_accuracy" for k in spec.top_k]
    if spec.curves:
        names += [name if spec.binary else f"macro_{name}" for name in AREAS]
        names.append("calibration_error")
    return names + ["cost"] * (spec.costs is not None)


def headline_scores(spec: Spec) -> list[str]:
    """What is logged and compared unless the user chooses."""
    names = ["accuracy", "macro_precision", "macro_recall", "macro_f1"]
    if spec.binary:
        names += ["precision", "recall", "f1"]
    if spec.multilabel:
        names += ["micro_f1", "hamming_loss"]
    return names + optional_scores(spec)
