"""New counts from old: fewer classes, merged classes, or other class shares."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cmdl.classes import Name, class_names, find_classes_at
from cmdl.counting.cells import Cells
from cmdl.counting.counts import Counts
from cmdl.counting.spec import Spec, several
from cmdl.errors import CmdlError
from cmdl.scoring.rates import divide
from cmdl.scoring.single_label import ClassScores

# The new names, and for each old class its new position, or -1 to drop it.
Regrouping: TypeAlias = tuple[list[Name], NDArray[np.int64]]


def selection(names: Sequence[Name], wanted: Iterable[Name], rest: str | None) -> Regrouping:
    chosen = find_classes_at(names, several(wanted))
    targets = np.full(len(names), -1 if rest is None else len(chosen))
    targets[chosen] = np.arange(len(chosen))
    return [names[at] for at in chosen] + ([] if rest is None else [rest]), targets


def grouping(names: Sequence[Name], groups: Mapping[Name, Iterable[Name]]) -> Regrouping:
    members = [(member, group) for group, some in groups.items() for member in several(some)]
    places = find_classes_at(names, [member for member, _ in members])
    renamed = {at: group for at, (_, group) in zip(places, members, strict=True)}
    if len(renamed) < len(members):
        raise CmdlError("A class is in two groups. Put each in one at most.")
    homes = [renamed.get(at, name) for at, name in enumerate(names)]
    order = {home: at for at, home in enumerate(dict.fromkeys(homes))}
    return list(order), np.array([order[home] for home in homes])


def regroup(old: ClassScores, names: list[Name], targets: NDArray[np.int64]) -> tuple[Spec, Counts]:
    """Curves and ranks do not carry over, since they were taken among the old classes."""
    size, before = len(names), old.spec
    ignored = np.isin(np.arange(before.size), before.ignored_classes)
    spec = Spec(
        class_names(names),
        ignore=tuple(np.setdiff1d(targets[ignored], [-1, *targets[~ignored]]).tolist()),
        keep_predictions=before.keep_predictions,
    )
    if before.binary and spec.binary and targets[before.positive] >= 0:
        spec = replace(spec, positive=int(targets[before.positive]))
    rows, columns = targets[old.rows], np.append(targets, size)[old.columns]
    inside = (rows >= 0) & (columns >= 0)
    keys = rows[inside] * spec.shapes["matrix"][1] + columns[inside]
    tables = {"matrix": Cells.gather(keys, old.values[inside]), "notes": old.counts.table("notes")}
    kept = dict(old.counts.kept)
    if kept:
        moved = np.append(targets, -1).astype(np.int32)  # -1 stays -1
        answer = kept["predicted"].clip(-1, before.size - 1)
        dropped = (answer >= 0) & (moved[answer] < 0)
        kept["truth"], kept["predicted"] = (
            np.where(dropped, -1, moved[kept["truth"]]),
            moved[answer],
        )
    return spec, Counts(tables, kept)


def reorder_labels(spec: Spec, counts: Counts, targets: NDArray[np.int64]) -> tuple[Spec, Counts]:
    """Multilabel counts with each label moved to its target position."""
    order, cells = targets.argsort(), counts.table("matrix")
    _, height, width = spec.shapes["matrix"]
    label, rest = np.divmod(cells.keys, height * width)
    tables = {name: counts.table(name) for name in ("exact", "notes")}
    tables["matrix"] = Cells.gather(targets[label] * height * width + rest, cells.values)
    kept = {name: rows[:, order] if rows.ndim > 1 else rows for name, rows in counts.kept.items()}
    names = tuple(spec.classes[at] for at in order)
    return Spec(names, multilabel=True, keep_predictions=spec.keep_predictions), Counts(
        tables, kept
    )


def at_prevalence(old: ClassScores, prevalence: ArrayLike) -> Cells:
    spec, shares = old.spec, np.asarray(prevalence, np.float64)
    if shares.ndim == 0 and spec.binary:
        shares = np.where(np.arange(2) == spec.positive, shares, 1 - shares)
    if shares.shape != (spec.size,) or (shares < 0).any() or not np.isclose(shares.sum(), 1):
        raise CmdlError(
            "prevalence is one share for each class, summing to 1. With two classes, the "
            "positive one's share is enough."
        )
    factors = divide(shares * old.total[..., None], old.outcomes.positives)
    if (np.isnan(factors) & (shares > 0)).any():
        raise CmdlError("A class without samples cannot be given a prevalence above 0.")
    keys = old.rows * spec.shapes["matrix"][1] + old.columns
    return Cells(keys, old.values * np.nan_to_num(factors)[..., old.rows])
