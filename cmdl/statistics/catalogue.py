"""What a score is, and the scores of a whole matrix. To add one, add it to `_DECLARED`."""

import math
import re
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np

from cmdl.statistics import agreement
from cmdl.statistics.rates import PREVALENCE, RECALL, Fraction, Rate, tables_needed_by
from cmdl.statistics.totals import Totals
from cmdl.tables.arrays import Values, divide
from cmdl.tables.tasks import ENTITIES, MULTILABEL, SINGLE_LABEL, TASKS, Task

Average: TypeAlias = Literal["macro", "weighted", "micro", "per_input"]

_LONGEST_LOG_KEY = 100
_SQUARE = (SINGLE_LABEL, ENTITIES)


@dataclass(frozen=True, eq=False)
class Score:
    """One number that says how good a result is.

    Attributes:
        name: The name that users ask for.
        description: What it means, in a sentence.
        formula: Its value, or NaN where it is undefined. It must work on stacks of tables.
        bounds: The lowest and the highest value that it can have.
        higher_is_better: Its direction.
        needs: The option that must have been on when counting, such as "curves", or "slices".
        tasks: The tasks that have it.
        proportion: Its successes and trials, if each sample is at most one trial.
        zero_if_undefined: Whether 0 stands in for NaN, so that a monitor can compare it.
        rate: The per-class rate that it is made from, if any.
        average: How that rate is averaged, if it is.
        position: The class whose rate it is, if it is one class's.
        highest_of: For a baseline, the rate by which its constant answer is chosen.
        inner: For the worst slice's score, the score that each slice gets.
        slices: For the worst slice's score, the slice columns.
    """

    name: str
    description: str
    formula: Callable[[Totals], Values]
    bounds: tuple[float, float] = (0, 1)
    higher_is_better: bool = True
    needs: str | None = None
    tasks: tuple[Task, ...] = TASKS
    proportion: Callable[[Totals], Fraction] | None = None
    zero_if_undefined: bool = False
    rate: Rate | None = None
    average: Average | None = None
    position: int | None = None
    highest_of: Rate | None = None
    inner: "Score | None" = None
    slices: tuple[str, ...] = ()

    @cached_property
    def log_key(self) -> str:
        """The name under which it is logged, which is safe in trackers and file names.

        Brackets become underscores. If anything else must go, a checksum keeps keys apart.
        """
        plain = self.name
        if self.slices:
            plain = plain[: plain.rindex("[")]
        plain = re.sub(r"\[(.*)\]$", r"_\1", plain, flags=re.DOTALL)
        plain = "_".join([plain, *self.slices])
        safe = re.sub(r"[^A-Za-z0-9_.-]|\.(?!\d)", "_", plain)[:_LONGEST_LOG_KEY]
        if safe == plain:
            return safe
        return f"{safe}_{zlib.crc32(self.name.encode(errors='surrogatepass')):08x}"

    @property
    def tables(self) -> tuple[str, ...]:
        """The tables that the formula may read. A task has only some of them."""
        if self.inner is not None:
            return self.inner.tables
        return tables_needed_by(self.needs)


def _share(
    name: str,
    description: str,
    proportion: Callable[[Totals], Fraction],
    *,
    higher_is_better: bool = True,
    needs: str | None = None,
    tasks: tuple[Task, ...] = TASKS,
) -> Score:
    def formula(totals: Totals) -> Values:
        return divide(*proportion(totals))

    return Score(name, description, formula, (0, 1), higher_is_better, needs, tasks, proportion)


def top_k_accuracy(k: int) -> Score:
    return _share(
        f"top_{k}_accuracy",
        f"The share of samples whose truth is among the {k} highest scores.",
        lambda totals: (totals.in_top(k).sum(-1), totals.ranked.sum(-1)),
        needs="top_k",
    )


def _balanced_accuracy(totals: Totals) -> Values:
    present = (totals.outcomes.positives > 0) & totals.foreground
    recalls = np.fmax(RECALL.per_class(totals), 0)
    return divide((recalls * present).sum(-1), present.sum(-1))


def _hamming_loss(totals: Totals) -> Values:
    outcomes = totals.outcomes
    decisions = outcomes.positives + outcomes.negatives
    return divide((outcomes.fp + outcomes.fn).sum(-1), decisions.sum(-1))


def _baseline_hamming_loss(totals: Totals) -> Values:
    outcomes = totals.outcomes
    decisions = outcomes.positives + outcomes.negatives
    return divide(np.minimum(outcomes.positives, outcomes.negatives).sum(-1), decisions.sum(-1))


def _cost(totals: Totals) -> Values:
    assert totals.spec.costs is not None
    return totals.cost(totals.spec.costs)


_DECLARED = [
    _share(
        "accuracy",
        "The share of samples that are right. In multilabel, every label must be.",
        lambda totals: (totals.summary.right, totals.total),
    ),
    _share(
        "error_rate",
        "The share of samples that are wrong or unanswered: 1 - accuracy.",
        lambda totals: (totals.summary.wrong, totals.total),
        higher_is_better=False,
    ),
    Score(
        "baseline_accuracy",
        "The accuracy of always predicting the commonest class.",
        lambda totals: PREVALENCE.per_class(totals).max(-1),
        tasks=_SQUARE,
        highest_of=PREVALENCE,
    ),
    Score(
        "balanced_accuracy",
        "The mean recall of the classes that are in the truth.",
        _balanced_accuracy,
        tasks=_SQUARE,
        rate=RECALL,
        average="macro",
    ),
    Score(
        "kappa",
        "Cohen's kappa: 1 - observed disagreement / disagreement by chance.",
        lambda totals: agreement.kappa(totals, 0),
        bounds=(-1, 1),
        tasks=_SQUARE,
    ),
    Score(
        "linear_kappa",
        "Cohen's kappa for ordered classes, with their distance as the disagreement.",
        lambda totals: agreement.kappa(totals, 1),
        bounds=(-1, 1),
        tasks=_SQUARE,
    ),
    Score(
        "quadratic_kappa",
        "Cohen's kappa for ordered classes, with their squared distance as the disagreement.",
        lambda totals: agreement.kappa(totals, 2),
        bounds=(-1, 1),
        tasks=_SQUARE,
    ),
    Score(
        "mcc",
        "Matthews' correlation between truth and prediction, or 0 if either is constant.",
        agreement.mcc,
        bounds=(-1, 1),
        tasks=_SQUARE,
        zero_if_undefined=True,
    ),
    Score(
        "hamming_loss",
        "The share of single labels that are wrong.",
        _hamming_loss,
        higher_is_better=False,
        tasks=(MULTILABEL,),
    ),
    Score(
        "baseline_hamming_loss",
        "The Hamming loss of always giving each label's usual answer.",
        _baseline_hamming_loss,
        higher_is_better=False,
        highest_of=PREVALENCE,
        tasks=(MULTILABEL,),
    ),
    Score(
        "calibration_error",
        "The mean gap between stated probability and observed frequency, over 15 equal bins.",
        lambda totals: totals.histograms.calibration_error(),
        higher_is_better=False,
        needs="curves",
    ),
    Score(
        "cost",
        "The mean cost per sample, under the option costs.",
        _cost,
        bounds=(-math.inf, math.inf),
        higher_is_better=False,
        needs="costs",
    ),
]

WHOLE_SCORES = {score.name: score for score in _DECLARED}
