"""Confidence intervals from the counts alone."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from cmdl.counting.cells import Cells, sum_by
from cmdl.counting.codes import Note
from cmdl.counting.counts import Counts
from cmdl.tables.spec import Spec
from cmdl.common.errors import CmdlError
from cmdl.common.progress import progress
from cmdl.statistics import histograms
from cmdl.statistics.histograms import AREAS
from cmdl.statistics.rates import Values, divide
from cmdl.statistics.scores import Scores, is_proportion, split_name

RESAMPLES = 1000
_VALUES_AT_ONCE = 2**21
_CURVE_GROUPS = 64
_RESAMPLED = ("matrix", "exact", "ranks")


class Interval(NamedTuple):
    """Floats for a score, and arrays for a per-class rate."""

    low: Any
    high: Any


def obstacle(scores: Scores) -> str | None:
    """Why intervals and tests do not apply to these counts, if they do not."""
    counts = scores.counts
    if not scores.total:
        return "there are no samples"
    if counts.table("matrix").weighted:
        return "weighted sums do not say how many samples there were"
    if counts.has_note(Note.GROUPED):
        return "the pixels or tokens of one input are not independent samples"
    return None


def wilson(hits: Any, trials: Any, level: float = 0.95) -> Interval:
    from statistics import NormalDist

    z = NormalDist().inv_cdf(0.5 + level / 2)
    share = divide(hits, trials)
    reach = z * np.sqrt(trials * share * (1 - share) + z * z / 4)
    low, high = ((hits + z * z / 2 + side * reach) / (trials + z * z) for side in (-1, 1))
    return Interval(np.clip(low, 0, share), np.clip(high, share, 1))


def around(estimate: Any, draws: Values, level: float, origin: Any = None) -> Interval:
    """The spread of the draws about the estimate and about `origin`, which they were drawn from.

    It is widened against their bias. With few samples per class a macro average is biased by
    about its standard error, and plain percentiles would double that.
    """
    origin = estimate if origin is None else np.where(np.isnan(origin), estimate, origin)
    draws = np.where(np.isnan(draws), origin, draws)
    centre = draws.mean(0)
    below, above = np.quantile(draws, [0.5 - level / 2, 0.5 + level / 2], axis=0) - centre
    low = np.minimum(estimate, origin) + below - np.fmax(centre - origin, 0)
    return Interval(low, np.maximum(estimate, origin) + above - np.fmin(centre - origin, 0))


def redraw(values: Values, times: int, rng: np.random.Generator, totals: Any = None) -> Values:
    """Multinomial resamples of counts, along the last axis."""
    sums = values.sum(-1)
    shares = values / np.maximum(sums, 1)[..., None]
    return rng.multinomial(sums if totals is None else totals, shares, (times, *values.shape[:-1]))


def resamples_for(cells: int) -> int:
    """How many a report or a comparison takes unasked: fewer where each is very slow."""
    return min(max(30_000_000 // max(cells, 1), 200), RESAMPLES)


def in_rounds(resamples: int, values_each: int) -> Iterator[int]:
    """How many resamples to hold at a time."""
    step = max(_VALUES_AT_ONCE // max(values_each, 1), 1)
    with progress("Resampling", resamples, quiet=resamples < 4 * step) as advance:
        for done in range(0, resamples, step):
            yield min(step, resamples - done)
            advance(step)


def affordable(spec: Spec, names: Sequence[str]) -> list[str]:
    """The scores that get an interval unasked: an area's takes a bootstrap for each class."""
    return [name for name in names if spec.size <= 30 or split_name(name)[1] not in AREAS]


def bootstrap(
    scores: Scores,
    measure: Callable[[Any], Values],
    level: float,
    resamples: int,
    rng: np.random.Generator,
) -> Interval:
    """The interval of `measure`. In multilabel each label is resampled by itself."""
    spec, kind = scores.spec, type(scores)
    sources = {name: _source(scores, name) for name in spec.shapes if name in _RESAMPLED}
    draws = []
    for times in in_rounds(resamples, sources["matrix"].keys.size + 8 * spec.size):
        tables = {
            name: Cells(keys.ravel(), redraw(values, times, rng, totals).reshape(times, -1))
            for name, (keys, values, totals) in sources.items()
        }
        draws.append(measure(kind(spec, Counts(tables, {}))))
    whole = {name: Cells(each.keys.ravel(), each.values.ravel()) for name, each in sources.items()}
    origin = measure(kind(spec, Counts(whole, {})))
    return around(measure(scores), np.concatenate(draws), level, origin)


class _Source(NamedTuple):
    """Cells to resample along their last axis, and how many samples to draw."""

    keys: Values
    values: Values
    totals: Any


def _source(scores: Scores, name: str) -> _Source:
    """What was never seen gets a little weight, or a class without errors would look certain."""
    spec, cells = scores.spec, scores.counts.table(name)
    shape = spec.shapes[name]
    if len(shape) == 3:
        keys = np.ravel_multi_index(np.indices((spec.size, 2, 3)), shape).reshape(spec.size, 6)
        values = cells.dense(int(np.prod(shape)))[keys]
        unseen = (values == 0) & (np.arange(6) % 3 < 2) & scores.averaged[:, None]
        return _Source(keys, values + unseen * _weight_of_each(unseen.sum()), values.sum(-1))
    cells = cells.where(cells.keys < (2 if name == "exact" else spec.size * shape[1]))
    total = cells.values.sum()
    if name == "matrix" and spec.size > 1:
        o, at = scores.outcomes, np.arange(spec.size)
        second, largest = np.argsort(o.positives)[-2:]
        mistaken = at * shape[1] + np.where(at == largest, second, largest)
        right = at * (shape[1] + 1)
        keys = np.r_[right[(o.tp == 0) & (o.fn > 0)], mistaken[(o.fn == 0) & (o.tp > 0)]]
        unseen = Cells.gather(keys, np.full(len(keys), _weight_of_each(len(keys))))
        cells = Cells.total([cells, unseen])
    return _Source(*cells, total)


def _weight_of_each(unseen: int) -> float:
    """One sample each, and four in all, as in the adjusted Wald interval."""
    return min(1.0, 4 / max(unseen, 1))


def _check(scores: Scores, level: float, resamples: int) -> None:
    if not 0 < level < 1 or resamples < 2:
        raise CmdlError("level lies between 0 and 1, such as 0.95, and resamples is at least 2.")
    if reason := obstacle(scores):
        raise CmdlError(f"No interval applies, because {reason}.")


def of_scores(
    scores: Scores,
    names: Sequence[str],
    level: float = 0.95,
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> dict[str, Interval]:
    """Wilson's interval for each proportion, and one shared bootstrap for the rest."""
    _check(scores, level, resamples)
    estimates = {name: float(scores.value(name)) for name in names}
    found: dict[str, Interval] = {}
    for name, estimate in estimates.items():
        if np.isnan(estimate):
            found[name] = Interval(np.nan, np.nan)
        elif (fraction := scores.proportion(name)) is not None:
            found[name] = wilson(*fraction, level)
        elif split_name(name)[1] in (*AREAS, "calibration_error"):
            found[name] = _of_curve(scores, name, level, resamples, np.random.default_rng(seed))
    if rest := [name for name in estimates if name not in found]:

        def measure(resampled: Scores) -> Values:
            return np.stack([resampled.value(name) for name in rest], -1)

        ends = bootstrap(scores, measure, level, resamples, np.random.default_rng(seed))
        found |= dict(zip(rest, map(Interval, *ends), strict=True))
    return {name: Interval(*map(float, _possible(name, found[name]))) for name in names}


def unasked(scores: Scores, names: Sequence[str], seed: int = 0) -> dict[str, Interval]:
    resamples = resamples_for(len(scores.counts.table("matrix").keys))
    return of_scores(scores, names, resamples=resamples, seed=seed)


def of_classes(
    scores: Scores, rate: str, level: float = 0.95, resamples: int = RESAMPLES, seed: int = 0
) -> Interval:
    _check(scores, level, resamples)
    if is_proportion(rate):
        return wilson(*scores.class_fraction(rate), level)
    estimate, rng = scores.per_class(rate), np.random.default_rng(seed)
    if rate in AREAS:
        ranked = map(scores.histograms.ranked, range(scores.spec.size))
        shifts = np.stack([_area_shifts(rate, each, resamples, rng) for each in ranked], -1)
        return _possible(rate, around(estimate, estimate + shifts, level))
    return _possible(rate, bootstrap(scores, lambda s: s.per_class(rate), level, resamples, rng))


def _possible(name: str, interval: Interval) -> Interval:
    low = -np.inf if name == "cost" else -1 if "kappa" in name or name == "mcc" else 0
    high = np.inf if name == "cost" or "likelihood" in name else 1
    return Interval(*(np.clip(end, low, high) for end in interval))


def _of_curve(
    scores: Scores, name: str, level: float, resamples: int, rng: np.random.Generator
) -> Interval:
    average, base = split_name(name)
    estimate, source = scores.value(name), scores.histograms
    if base in AREAS:
        parts = source.parts(base, average, scores.spec.positive)
        shifts = sum(w * _area_shifts(base, source.ranked(at), resamples, rng) for w, at in parts)
        return around(estimate, estimate + shifts, level)
    confidence, no, yes = source.calibration_table(histograms.CALIBRATION_BINS)
    drawn = np.split(redraw(np.concatenate([no, yes]), resamples, rng), 2, -1)
    return around(estimate, histograms.calibration_error(confidence, *drawn), level)


def _area_shifts(name: str, ranked: Values, resamples: int, rng: np.random.Generator) -> Values:
    """How far resampling moves an area. Merging neighbouring bins keeps that, and is quicker."""
    shares_below = (ranked.cumsum(1) - ranked) / np.maximum(ranked.sum(1, keepdims=True), 1)
    groups = (shares_below * _CURVE_GROUPS).astype(np.int64).sum(0)
    merged = np.concatenate([sum_by(groups, side, 2 * _CURVE_GROUPS + 1) for side in ranked])
    area = AREAS[name]
    return area(*np.split(redraw(merged, resamples, rng), 2, -1)) - area(*np.split(merged, 2))
