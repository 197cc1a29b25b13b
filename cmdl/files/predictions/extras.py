"""The columns beside the truth and the predictions: weights, ids, clusters and slices."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cmdl.common import limits
from cmdl.common.errors import CmdlError
from cmdl.files.predictions import columns
from cmdl.files.predictions.sheet import Request, Sheet
from cmdl.tables.arrays import Values, factorize
from cmdl.tables.result import Result


class Extras(NamedTuple):
    weight: Values | None
    ids: Values | None
    clusters: Values | None
    slices: dict[str, Values]

    def take(self, rows: slice) -> "Extras":
        def taken(column: Values | None) -> Values | None:
            return None if column is None else column[rows]

        slices = {name: column[rows] for name, column in self.slices.items()}
        return Extras(taken(self.weight), taken(self.ids), taken(self.clusters), slices)


def read_extras(sheet: Sheet, request: Request) -> Extras:
    roles = sheet.roles
    fix = 'Fill it in, with a name such as "unknown" if need be.'
    slices = {name: columns.names(sheet, at, fix) for name, at in roles.slices.items()}
    clusters = None
    if roles.clusters is not None:
        clusters = columns.names(sheet, roles.clusters, "Give it a value of its own.")
    return Extras(_weights(sheet), _ids(sheet, request), clusters, slices)


def _ids(sheet: Sheet, request: Request) -> Values | None:
    """Where no sample is kept, ids matter only if they repeat, and so are clusters."""
    at = sheet.roles.ids
    if at is None or (request.wanted.ids is None and columns.is_empty(sheet, at)):
        return None
    ids = columns.names(sheet, at, "Fill it in, or pass ids=False to do without them.")
    is_kept = request.options.get("keep_predictions") or request.options.get("per_input")
    if is_kept or len(factorize(ids).distinct) < len(ids):
        return ids
    return None


def _weights(sheet: Sheet) -> Values | None:
    roles = sheet.roles
    if roles.maybe_weight is not None and not _is_all_ones(sheet, roles.maybe_weight):
        name = sheet.header[roles.maybe_weight]
        raise CmdlError(
            f"The column {name!r} could hold sample weights, or a measurement such as body "
            f'weight. Pass weight="{name}" to weigh the samples, or weight=False not to.'
        )
    if roles.weight is None:
        return None
    weights = columns.numbers(sheet, roles.weight)
    is_usable = (weights >= 0) & (weights <= limits.WEIGHT)
    if not is_usable.all():
        row = int(np.argwhere(~is_usable)[0, 0])
        raise sheet.error(row, f"a weight must be a number from 0 to {limits.WEIGHT:g}.")
    if (weights == 1).all():
        return None
    return weights


def _is_all_ones(sheet: Sheet, at: int) -> bool:
    try:
        return bool((columns.numbers(sheet, at) == 1).all())
    except CmdlError:
        return False


def with_confidence(sheet: Sheet, result: Result) -> Result:
    """Beside predicted labels: a column of that name, or else the highest of the class scores."""
    roles = sheet.roles
    samples = result.samples
    places = roles.scores if roles.confidence is None else [roles.confidence]
    is_lone_score = roles.confidence is None and len(places) < 2
    if samples is None or is_lone_score or samples.confidence.shape != (len(sheet),):
        return result
    if not np.isnan(samples.confidence).all():
        return result
    try:
        table = np.column_stack([columns.numbers(sheet, at) for at in places])
    except CmdlError:  # such as "high" and "low", which the counts do not need
        return result
    with np.errstate(over="ignore"):
        samples = replace(samples, confidence=table.max(1).astype(np.float32))
    return replace(result, samples=samples)
