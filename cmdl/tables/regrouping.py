"""New results from old: fewer classes, merged classes, other orders or other class shares."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cmdl.common.errors import CmdlError
from cmdl.common.names import Name, class_names, find_class, find_classes_at, several
from cmdl.tables.arrays import Indices, Values, divide, sum_by
from cmdl.tables.by_class import by_class
from cmdl.tables.result import Result
from cmdl.tables.samples import LEFT_OUT, Samples
from cmdl.tables.spec import Spec
from cmdl.tables.table import Table, Tables


class Regrouping(NamedTuple):
    names: Sequence[Name]
    targets: Indices  # for each old class its new position, or -1 to drop it


def selection(names: Sequence[Name], wanted: Iterable[Name], rest: str | None) -> Regrouping:
    chosen = find_classes_at(names, several(wanted))
    new_names = [names[position] for position in chosen]
    targets = np.full(len(names), -1)
    if rest is not None:
        new_names.append(rest)
        targets[:] = len(chosen)
    targets[chosen] = np.arange(len(chosen))
    return Regrouping(new_names, targets)


def grouping(names: Sequence[Name], groups: Mapping[Name, Iterable[Name]]) -> Regrouping:
    members: list[Name] = []
    homes: list[Name] = []
    for group, classes in groups.items():
        for member in several(classes):
            members.append(member)
            homes.append(group)
    renamed = dict(zip(find_classes_at(names, members), homes, strict=True))
    if len(renamed) < len(members):
        raise CmdlError("A class is in two groups. Put each in one at most.")

    new_name_of_each = [renamed.get(position, name) for position, name in enumerate(names)]
    positions = {name: position for position, name in enumerate(dict.fromkeys(new_name_of_each))}
    return Regrouping(list(positions), np.array([positions[name] for name in new_name_of_each]))


def regroup(old: Result, names: Sequence[Name], targets: Indices) -> Result:
    """Move each class to its target. Curves, ranks and costs do not carry over.

    Labels of a multilabel result can be reordered or dropped, but not merged.
    """
    spec = _regrouped_spec(old.spec, names, targets)

    def move(tables: Tables) -> Tables:
        return spec.task.moved(tables, targets, spec.size)

    samples = None
    if old.samples is not None and old.samples.truth.ndim == 1:
        samples = _with_classes_moved(old.samples, targets)
    elif old.samples is not None:
        samples = _with_labels(old.samples, np.argsort(targets)[-spec.size :])
    return _changed(old, spec, move, samples)


def _regrouped_spec(old: Spec, names: Sequence[Name], targets: Indices) -> Spec:
    def carried(marked: Sequence[int]) -> tuple[int, ...]:
        """The new classes that are made of marked classes alone."""
        if not marked:
            return ()
        is_marked = np.isin(np.arange(old.size), marked)
        others = np.append(targets[~is_marked], -1)
        return tuple(np.setdiff1d(targets[is_marked], others).tolist())

    spec = Spec(
        class_names(names),
        ignore=carried(old.ignored_classes),
        background=carried(old.background),
        keep_predictions=old.keep_predictions,
        per_input=old.per_input,
        unknown=old.unknown,
    )
    if old.task.survives_regrouping(is_last_background=spec.size - 1 in spec.background):
        spec = replace(spec, task=old.task, scheme=old.scheme, strict=old.strict)
    if old.binary and spec.binary and targets[old.positive] >= 0:
        spec = replace(spec, positive=int(targets[old.positive]))
    return spec


def _with_classes_moved(samples: Samples, targets: Indices) -> Samples:
    moved = np.append(targets, -1).astype(np.int32)  # so that a code of -1 stays -1
    predicted = moved[samples.predicted]
    is_dropped = (samples.predicted >= 0) & (predicted < 0)
    truth = np.where(is_dropped, LEFT_OUT, moved[samples.truth])
    return Samples(truth, predicted, samples.confidence, samples.weight)


def _with_labels(samples: Samples, labels: Indices | int) -> Samples:
    truth, predicted = samples.truth[:, labels], samples.predicted[:, labels]
    return Samples(truth, predicted, samples.confidence[:, labels], samples.weight)


def one_label(old: Result, label: Name) -> Result:
    """One label of a multilabel result, as a matrix of two classes."""
    position = find_class(old.spec.classes, label)
    name = old.spec.classes[position]
    classes = (f"not {name}", str(name))
    spec = Spec(classes, keep_predictions=old.spec.keep_predictions, per_input=old.spec.per_input)

    def pick(tables: Tables) -> Tables:
        matrix = tables["matrix"]
        label_axis = len(matrix.shape) - 3
        cells = matrix.where(matrix.coordinates[label_axis] == position)
        return {"matrix": cells.summed(label_axis)}

    samples = None if old.samples is None else _with_labels(old.samples, position)
    return _changed(old, spec, pick, samples)


def _changed(
    old: Result, spec: Spec, change: Callable[[Tables], Tables], samples: Samples | None
) -> Result:
    """Apply one change to the totals, and to the counts by input and by group."""
    new = replace(old, spec=spec, tables=change(old.tables), samples=samples)
    if old.input_counts is not None:
        new = replace(new, input_counts=change(old.input_counts))
    if old.groups is not None:
        new = replace(new, groups=replace(old.groups, tables=change(old.groups.tables)))
    return new


def at_prevalence(spec: Spec, matrix: Table, prevalence: object) -> Table:
    """A square matrix, or a stack of them, with its rows scaled to other class shares."""
    shares = _class_shares(spec, prevalence)
    rows = matrix.coordinates[0]
    support = sum_by(rows, matrix.values, spec.size)
    factors = divide(shares * support.sum(-1, keepdims=True), support)
    if (np.isnan(factors) & (shares > 0)).any():
        raise CmdlError("A class without samples cannot be given a prevalence above 0.")
    return matrix.with_values(matrix.values * np.nan_to_num(factors)[..., rows])


def _class_shares(spec: Spec, prevalence: object) -> Values:
    shares = by_class(prevalence, spec.classes, "prevalence")
    if shares.ndim == 0 and spec.binary:
        shares = np.where(np.arange(2) == spec.positive, shares, 1 - shares)
    if shares.shape != (spec.size,) or (shares < 0).any() or not np.isclose(shares.sum(), 1):
        raise CmdlError(
            "prevalence is one share for each class, summing to 1. With two classes, the "
            "positive one's share is enough."
        )
    return shares
