"""Each per-class rate, as one fraction over a class's outcomes."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Values: TypeAlias = NDArray[Any]
Fraction: TypeAlias = tuple[Any, Any]


class Outcomes(NamedTuple):
    """One class against the rest. An unanswered positive is a false negative."""

    tp: Values
    fp: Values
    fn: Values
    tn: Values
    positives: Values
    negatives: Values  # more than fp + tn if some went unanswered


class Rate(NamedTuple):
    fraction: Callable[[Outcomes], Fraction]
    proportion: bool = True  # successes out of trials, so that Wilson's interval applies


def f_beta(beta: float) -> Rate:
    weight = beta * beta
    return Rate(lambda o: ((1 + weight) * o.tp, weight * o.positives + o.tp + o.fp), False)


def _likelihood_ratio(
    among_positives: Callable[[Outcomes], Values], among_negatives: Callable[[Outcomes], Values]
) -> Rate:
    return Rate(
        lambda o: (
            divide(among_positives(o), o.positives),
            divide(among_negatives(o), o.negatives),
        ),
        proportion=False,
    )


RATES = {
    "precision": Rate(lambda o: (o.tp, o.tp + o.fp)),
    "recall": Rate(lambda o: (o.tp, o.positives)),
    "specificity": Rate(lambda o: (o.tn, o.negatives)),
    "negative_predictive_value": Rate(lambda o: (o.tn, o.tn + o.fn)),
    "false_positive_rate": Rate(lambda o: (o.negatives - o.tn, o.negatives)),
    "false_negative_rate": Rate(lambda o: (o.fn, o.positives)),
    "false_discovery_rate": Rate(lambda o: (o.fp, o.tp + o.fp)),
    "prevalence": Rate(lambda o: (o.positives, o.positives + o.negatives)),
    "f1": f_beta(1),
    "iou": Rate(lambda o: (o.tp, o.positives + o.fp)),
    "positive_likelihood_ratio": _likelihood_ratio(lambda o: o.tp, lambda o: o.negatives - o.tn),
    "negative_likelihood_ratio": _likelihood_ratio(lambda o: o.fn, lambda o: o.tn),
}

ALIASES = {
    "sensitivity": "recall",
    "true_positive_rate": "recall",
    "tpr": "recall",
    "true_negative_rate": "specificity",
    "tnr": "specificity",
    "ppv": "precision",
    "npv": "negative_predictive_value",
    "fpr": "false_positive_rate",
    "fnr": "false_negative_rate",
    "fdr": "false_discovery_rate",
    "jaccard": "iou",
    "cohen_kappa": "kappa",
    "ece": "calibration_error",
    "exact_match": "accuracy",
}


def find_rate(name: str) -> Rate | None:
    """A rate by name. "f2" and "f0.5" are F-beta."""
    if name in RATES:
        return RATES[name]
    beta = re.fullmatch(r"f(\d+(?:\.\d+)?)", name)
    return f_beta(float(beta[1])) if beta else None


def divide(top: Any, bottom: Any) -> Values:
    """NaN where the fraction is undefined."""
    return top / np.where(bottom == 0, np.nan, bottom)


def lower_is_better(name: str) -> bool:
    losses = ("false_", "error", "loss", "cost", "negative_likelihood")
    bare = re.sub("^(macro|weighted|micro)_", "", name)
    return any(word in ALIASES.get(bare, bare) for word in losses)
