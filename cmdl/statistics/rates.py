"""The per-class rates. Each is declared here, and gets its averages and intervals from that."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from cmdl.statistics import histograms
from cmdl.statistics.totals import Totals
from cmdl.tables.arrays import Values, divide
from cmdl.tables.tasks import Outcomes

Fraction: TypeAlias = tuple[Values, Values]  # the top and the bottom

_TABLE_OF_OPTION = {"top_k": "ranks", "curves": "curves"}


def tables_needed_by(option: str | None) -> tuple[str, ...]:
    """The tables that a formula may read. A task has only some of them."""
    if option in _TABLE_OF_OPTION:
        return "matrix", "exact", _TABLE_OF_OPTION[option]
    return "matrix", "exact"


@dataclass(frozen=True, eq=False)
class Rate:
    """A value for each class, taken against the rest. It has one of four kinds of formula.

    Attributes:
        name: The name that users ask for.
        description: What it means, in a sentence.
        fraction: Its top and bottom, from a class's outcomes.
        ratio_of: Or, the two rates that it is the ratio of.
        area: Or, an area under the class's curve.
        top_k: Or, the k of a top-k recall.
        is_proportion: Whether it counts successes among trials, so that each sample adds 0 or 1
            to the top and the bottom.
        beta: For an F-score, how many times as much recall matters as precision.
        higher_is_better: Its direction.
        bounds: The lowest and the highest value that it can have.
    """

    name: str
    description: str
    fraction: Callable[[Outcomes], Fraction] | None = None
    ratio_of: "tuple[Rate, Rate] | None" = None
    area: histograms.Area | None = None
    top_k: int = 0
    is_proportion: bool = True
    beta: float | None = None
    higher_is_better: bool = True
    bounds: tuple[float, float] = (0, 1)

    @property
    def needs(self) -> str | None:
        """The option that must have been on when counting."""
        if self.area is not None:
            return "curves"
        if self.top_k:
            return "top_k"
        return None

    @property
    def tables(self) -> tuple[str, ...]:
        return tables_needed_by(self.needs)

    def sides(self, totals: Totals, *, pooled: bool = False) -> Fraction:
        """The top and bottom for each class or, pooled, for the averaged classes' sums."""
        if self.fraction is not None:
            return self.fraction(totals.pooled_outcomes if pooled else totals.outcomes)
        if self.ratio_of is not None:
            above, below = (divide(*rate.sides(totals, pooled=pooled)) for rate in self.ratio_of)
            return above, below
        hits, trials = totals.in_top(self.top_k), totals.ranked
        if pooled:
            return totals.pooled(hits), totals.pooled(trials)
        return hits, trials

    def per_class(self, totals: Totals) -> Values:
        """NaN where it is undefined."""
        known = totals.known_rates
        if self.name not in known and self.area is not None:
            known[self.name] = self.area(totals.histograms.steps)
        elif self.name not in known:
            known[self.name] = divide(*self.sides(totals))
        return known[self.name]

    def pooled(self, totals: Totals) -> Values:
        """The rate of all averaged classes together."""
        if self.area is not None:
            return self.area(totals.histograms.pooled_steps(totals.foreground))[..., 0]
        return divide(*self.sides(totals, pooled=True))

    def class_weights(self, totals: Totals, *, by_support: bool) -> Values:
        """Each class's share in an average."""
        counts, in_all = self._class_counts(totals, by_support=by_support)
        return divide(counts, in_all[..., None])

    def _class_counts(self, totals: Totals, *, by_support: bool) -> tuple[Values, Values]:
        """How often each class counts, and their sum. An area counts only where it is defined."""
        own_name = None if self.area is None else self.name  # all other rates can share them
        key = own_name, self.needs, by_support
        if key in totals.known_class_counts:
            return totals.known_class_counts[key]
        counts = totals.averaged
        if self.area is not None:
            counts = counts & ~np.isnan(self.per_class(totals))
        if by_support:
            support = counts * (totals.ranked if self.top_k else totals.outcomes.positives)
            counts = np.where(support.any(-1, keepdims=True), support, counts)
        counts = counts.astype(np.float64)
        # Summed as `average` sums, so that rates of 1 average to exactly 1.
        totals.known_class_counts[key] = counts, np.vecdot(np.ones(counts.shape[-1]), counts)
        return totals.known_class_counts[key]

    def average(self, totals: Totals, *, by_support: bool) -> Values:
        """An undefined rate counts as 0."""
        counts, in_all = self._class_counts(totals, by_support=by_support)
        rates = self.per_class(totals)
        total = np.vecdot(rates, counts)
        is_stack = total.ndim > 0
        if is_stack or math.isnan(total):  # one matrix seldom has a NaN to replace
            total = np.vecdot(np.where(np.isnan(rates), 0, rates), counts)
        return divide(total, in_all)


def f_beta(beta: float, name: str | None = None) -> Rate:
    weight = beta * beta
    return Rate(
        name or f"f{beta!r}",
        f"The harmonic mean of precision and recall, with recall weighted {beta:g} to 1.",
        lambda o: ((1 + weight) * o.tp, weight * o.positives + o.tp + o.fp),
        is_proportion=False,
        beta=beta,
    )


def top_k_recall(k: int) -> Rate:
    description = f"The share of a class's samples whose truth is among the {k} highest scores."
    return Rate(f"top_{k}_recall", description, top_k=k)


RECALL = Rate(
    "recall",
    "The share of a class's samples that were found: TP / (TP + FN).",
    lambda o: (o.tp, o.positives),
)
PRECISION = Rate(
    "precision",
    "The share of a class's predictions that were right: TP / (TP + FP).",
    lambda o: (o.tp, o.tp + o.fp),
)
SPECIFICITY = Rate(
    "specificity",
    "The share of the other samples that were told apart from the class: TN / negatives.",
    lambda o: (o.tn, o.negatives),
)
FALSE_POSITIVE_RATE = Rate(
    "false_positive_rate",
    "The share of the other samples that were not told apart from the class: 1 - specificity.",
    lambda o: (o.negatives - o.tn, o.negatives),
    higher_is_better=False,
)
FALSE_NEGATIVE_RATE = Rate(
    "false_negative_rate",
    "The share of a class's samples that were missed: FN / (TP + FN).",
    lambda o: (o.fn, o.positives),
    higher_is_better=False,
)
PREVALENCE = Rate(
    "prevalence",
    "The share of all samples that truly belong to the class.",
    lambda o: (o.positives, o.positives + o.negatives),
)

_DECLARED = [
    PRECISION,
    RECALL,
    SPECIFICITY,
    Rate(
        "negative_predictive_value",
        "The share of the samples not given a class that truly lack it: TN / (TN + FN).",
        lambda o: (o.tn, o.tn + o.fn),
    ),
    FALSE_POSITIVE_RATE,
    FALSE_NEGATIVE_RATE,
    Rate(
        "false_discovery_rate",
        "The share of a class's predictions that were wrong: FP / (TP + FP).",
        lambda o: (o.fp, o.tp + o.fp),
        higher_is_better=False,
    ),
    PREVALENCE,
    Rate(
        "f1",
        "The harmonic mean of precision and recall: 2 TP / (2 TP + FP + FN).",
        f_beta(1).fraction,
        is_proportion=False,
        beta=1,
    ),
    Rate(
        "dice",
        "The overlap of truth and prediction, which equals F1: 2 TP / (2 TP + FP + FN).",
        f_beta(1).fraction,
        is_proportion=False,
        beta=1,
    ),
    Rate(
        "iou",
        "Intersection over union, or the Jaccard index: TP / (TP + FP + FN).",
        lambda o: (o.tp, o.positives + o.fp),
    ),
    Rate(
        "positive_likelihood_ratio",
        "How far a positive answer raises the odds of the class: recall / false positive rate.",
        ratio_of=(RECALL, FALSE_POSITIVE_RATE),
        is_proportion=False,
        bounds=(0, math.inf),
    ),
    Rate(
        "negative_likelihood_ratio",
        "How far a negative answer lowers the odds: false negative rate / specificity.",
        ratio_of=(FALSE_NEGATIVE_RATE, SPECIFICITY),
        is_proportion=False,
        higher_is_better=False,
        bounds=(0, math.inf),
    ),
    Rate(
        "roc_auc",
        "The chance that a positive sample outscores a negative one, with a tie as half.",
        area=histograms.roc_auc,
        is_proportion=False,
    ),
    Rate(
        "average_precision",
        "The mean, over the positive samples, of the precision at each one's score.",
        area=histograms.average_precision,
        is_proportion=False,
    ),
]

RATES = {rate.name: rate for rate in _DECLARED}
