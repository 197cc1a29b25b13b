"""One side's row in a ranking."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from cmdl.comparing import variances
from cmdl.comparing.evaluations import Evaluations
from cmdl.comparing.measures import measures_for
from cmdl.comparing.sides import Side
from cmdl.runs.params import Params
from cmdl.statistics import paired
from cmdl.statistics.intervals import why_no_interval
from cmdl.statistics.paired import Estimate
from cmdl.statistics.registry import find_score
from cmdl.tables.arrays import Values

if TYPE_CHECKING:
    from pandas import DataFrame

Standing = Literal["best", "tied", "behind", "untested"]


class Entry(NamedTuple):
    """One side's place in a ranking.

    Attributes:
        side: The side, with its runs.
        name: What it is called.
        settings: Its value of each param in which the sides differ.
        value: Its score.
        values: The score of each of its runs.
        low: The lower end of the score's own 95% interval, or NaN if there is none.
        high: Its upper end.
        behind: How far the score is from the best.
        p: The p-value against the best, corrected for the number of pairs. NaN if untested.
        standing: "best", "tied" if it cannot be told from the best, "behind" or "untested".
    """

    side: Side
    name: str
    settings: Params
    value: float
    values: Values
    low: float
    high: float
    behind: float
    p: float
    standing: Standing


def own_estimate(side: Evaluations, name: str, seed: int) -> Estimate:
    """One side's score, with an interval that allows for its seeds or folds if it has any."""
    spec = side.originals[0].spec
    measure = next(measures_for(spec, [name]))
    value = measure.of_side(side)
    if side.at_last_epoch is not None:  # the best epoch flatters, and the last does not
        last = own_estimate(side.at_last_epoch, name, seed)
        chosen = own_estimate(Evaluations(side.originals, side.spec, side.folds), name, seed)
        return paired.enclose(value[0], [last, chosen])

    if side.kind == "single":
        estimate = measure.own_interval(measure.results(side)[0])
    elif measure.is_biased or (side.folds is None and _lacks_interval(side, name)):
        estimate = Estimate.untested(value)
    else:
        estimate = paired.t_test(value, variances.of_side(side, measure, seed))
    low, high = np.clip([estimate.low[0], estimate.high[0]], *find_score(spec, name).bounds)
    return Estimate(value[0], low, high, estimate.p[0])


def _lacks_interval(side: Evaluations, name: str) -> bool:
    return any(why_no_interval(result, name) for result in side.all_scored_by(name))


def as_frame(entries: Sequence[Entry], keys: Sequence[str], scores: Sequence[str]) -> "DataFrame":
    """A row for each entry, with these settings and scores. The first score is the ranked one."""
    import pandas as pd

    figures: dict[str, list[object]] = {
        "runs": [len(entry.values) for entry in entries],
        scores[0]: [entry.value for entry in entries],
    }
    for field in ("low", "high", "behind", "p", "standing"):
        figures[field] = [getattr(entry, field) for entry in entries]
    for name in scores[1:]:
        figures[name] = [entry.side.value(name) for entry in entries]

    settings = {}
    for key in keys:
        is_taken = key in figures or key == "name"
        title = f"params.{key}" if is_taken else key
        settings[title] = [entry.settings.get(key) for entry in entries]
    index = pd.Index([entry.name for entry in entries], name="name")
    return pd.DataFrame({**settings, **figures}, index=index)
