"""The one place where a score's name is read. Everything else asks the `Score` that it gives.

A name is a score of the whole matrix ("mcc"), a rate with an average ("macro_dice",
"per_input_dice"), one class's rate ("recall[cat]") or a worst slice's score ("worst_mcc[site]").
"""

import difflib
import re
from dataclasses import replace
from typing import get_args

import numpy as np

from cmdl.common.errors import CmdlError
from cmdl.common.names import class_positions, find_class
from cmdl.statistics import derived
from cmdl.statistics.catalogue import WHOLE_SCORES, Average, Score, top_k_accuracy
from cmdl.statistics.rates import RATES, Rate, f_beta, top_k_recall
from cmdl.tables.spec import Spec

AVERAGES: tuple[Average, ...] = get_args(Average)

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

_LONGEST_RATE_NAME = 40

_WORST_SLICE = re.compile(r"worst_(.+)\[([^\[\]]+)\]", re.DOTALL)


def find_score(spec: Spec, name: str) -> Score:
    """The score of this name, or a `CmdlError` that says why counts of this spec have none."""
    if not isinstance(name, str):
        raise CmdlError(f'A score is named by text, such as "macro_f1", not by {name!r}.')
    if sliced := _WORST_SLICE.fullmatch(name):
        columns = [column.strip() for column in sliced[2].split(",")]
        score = derived.worst(_unsliced_score(spec, sliced[1]), columns)
    else:
        score = _unsliced_score(spec, name)
    if score.name == name:
        return score
    return replace(score, name=name)


def find_rate(spec: Spec, name: str) -> Rate:
    """The per-class rate of this name, or a `CmdlError`."""
    rate = _rate_named(name)
    if rate is None:
        raise _unknown(spec, name, "per-class rate", rate_names(spec))
    _check_counted(spec, rate.needs, rate.top_k)
    return rate


def _rate_named(name: str) -> Rate | None:
    name = ALIASES.get(name, name)
    if name in RATES:
        return RATES[name]
    if beta := re.fullmatch(r"f(\d{1,6}(?:\.\d+)?)", name):
        return f_beta(float(beta[1]), name)
    if top := re.fullmatch(r"top_([1-9]\d{0,8})_recall", name):
        return top_k_recall(int(top[1]))
    return None


def _unsliced_score(spec: Spec, name: str) -> Score:
    whole = WHOLE_SCORES.get(ALIASES.get(name, name))
    if whole is not None and spec.task in whole.tasks:
        _check_counted(spec, whole.needs)
        if whole.needs == "costs":
            return replace(whole, bounds=_cost_bounds(spec))
        return whole
    if top := re.fullmatch(r"top_([1-9]\d{0,8})_accuracy", name):
        _check_counted(spec, "top_k", int(top[1]))
        return top_k_accuracy(int(top[1]))

    average = next((each for each in AVERAGES if name.startswith(f"{each}_")), None)
    rest = name if average is None else name.removeprefix(f"{average}_")
    rate, position = _rate_and_class(spec, rest)
    if rate is None or (position is not None and average not in (None, "per_input")):
        raise _unknown(spec, name, "score", [*RATES, *score_names(spec)])
    _check_counted(spec, rate.needs, rate.top_k)
    return _score_of_rate(spec, rate, average, position)


def _cost_bounds(spec: Spec) -> tuple[float, float]:
    """A sample has from one decision to all of them, as single labels can be left out."""
    assert spec.costs is not None
    totals = np.outer([spec.costs.min(), spec.costs.max()], [1, spec.decisions])
    return float(totals.min()), float(totals.max())


def _rate_and_class(spec: Spec, name: str) -> tuple[Rate | None, int | None]:
    """From "recall", from "recall[cat]", or from its log key "recall_cat"."""
    if rate := _rate_named(name):
        return rate, None
    if bracketed := re.fullmatch(r"([\w.]+)\[(.*)\]", name, re.DOTALL):
        if rate := _rate_named(bracketed[1]):
            return rate, find_class(spec.classes, bracketed[2])
        return None, None
    for gap in re.finditer("_", name[:_LONGEST_RATE_NAME]):
        if rate := _rate_named(name[: gap.start()]):
            position = class_positions(spec.classes).get(name[gap.end() :])
            if position is not None:
                return rate, position
    return None, None


def _score_of_rate(spec: Spec, rate: Rate, average: Average | None, position: int | None) -> Score:
    if average is None and position is None:
        average = spec.task.bare_average
    is_bare = average is None or (average == "per_input" and not spec.background)
    if position is None and spec.binary and is_bare:
        position = spec.positive
    if average == "per_input":
        _check_counted(spec, "per_input")
        if rate.area is not None:
            raise CmdlError(f"Curves are not kept for each input. Choose macro_{rate.name}.")
        return derived.per_input(rate, position)
    if average is not None:
        return derived.averaged(rate, average)
    if position is None:
        raise CmdlError(
            f"{rate.name!r} has a value for each of {spec.size} classes. Choose "
            f"macro_{rate.name}, weighted_{rate.name} or micro_{rate.name}, or name a class, as in "
            f"{f'{rate.name}[{spec.classes[0]}]'!r}."
        )
    return derived.of_class(rate, position)


def _check_counted(spec: Spec, option: str | None, k: int = 0) -> None:
    if option == "top_k" and k > max(spec.top_k, default=0):
        raise CmdlError(f"Ranks were not counted up to {k}. Pass top_k={k} when counting.")
    if option == "curves" and not spec.curves:
        raise CmdlError("No scores were kept for curves. Pass curves=True when counting.")
    if option == "costs" and spec.costs is None:
        raise CmdlError('The score "cost" needs costs= when counting.')
    if option == "per_input" and not spec.per_input:
        raise CmdlError("No counts were kept for each input. Pass per_input=True when counting.")


def _unknown(spec: Spec, name: str, kind: str, known: list[str]) -> CmdlError:
    if name.startswith("worst_"):
        return CmdlError(f'{name!r} needs a slice column, as in "worst_accuracy[site]".')
    close = difflib.get_close_matches(name[: 2 * _LONGEST_RATE_NAME], known, n=3)
    choices = ", ".join(close or known[:3])
    return CmdlError(f"There is no {kind} {name!r} here. Try {choices}.")


def optional_rates(spec: Spec) -> list[str]:
    """The per-class rates that `top_k` and `curves` add."""
    names = [top_k_recall(k).name for k in spec.top_k]
    if spec.curves:
        names += [name for name, rate in RATES.items() if rate.needs == "curves"]
    return names


def rate_names(spec: Spec) -> list[str]:
    """Every per-class rate that counts of this spec have, without aliases."""
    return [name for name, rate in RATES.items() if rate.needs is None] + optional_rates(spec)


def optional_scores(spec: Spec) -> list[str]:
    """The scores that options have turned on."""
    names = [top_k_accuracy(k).name for k in spec.top_k]
    if spec.curves:
        prefix = "" if spec.binary else "macro_"
        names += [f"{prefix}roc_auc", f"{prefix}average_precision", "calibration_error"]
    if spec.costs is not None:
        names.append("cost")
    if spec.per_input and spec.task.has_given_samples:
        prefix = "" if spec.binary else "macro_"
        names += [f"{prefix}dice", f"{prefix}iou", "per_input_dice", "per_input_iou"]
    return names


def headline_scores(spec: Spec) -> list[str]:
    """What is logged and compared unless the user chooses."""
    names = list(spec.task.headline)
    if spec.binary:
        names += ["precision", "recall", "f1"]
    return names + optional_scores(spec)


def score_names(spec: Spec) -> list[str]:
    """Every score that counts of this spec have, but for aliases, single classes and slices."""
    whole = [score for score in WHOLE_SCORES.values() if spec.task in score.tasks]
    names = [score.name for score in whole if score.needs is None] + optional_scores(spec)
    prefixes = ["macro_", "weighted_", "micro_"]
    if spec.binary:
        prefixes.insert(0, "")
    names += [prefix + rate for prefix in prefixes for rate in rate_names(spec)]
    return list(dict.fromkeys(names))
