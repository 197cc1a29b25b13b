"""Matching the classes of several runs by name."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from cmdl.common.errors import CmdlError
from cmdl.common.names import Name, listing
from cmdl.statistics.registry import find_score
from cmdl.tables import regrouping
from cmdl.tables.arrays import Indices, Values
from cmdl.tables.result import Result
from cmdl.tables.spec import Spec

NamedResult = tuple[str, Result]


def shared_spec(named: Sequence[NamedResult]) -> Spec:
    """Every class of every run. A class that one run lacks must have no samples in the others."""
    _, first = named[0]
    classes = first.spec.classes
    for name, result in named:
        if not result.matrix.cell_count:
            raise CmdlError(f"{name} has no samples to compare.")
        _check_same_task(named[0], (name, result))
        if result.spec.classes != first.spec.classes:
            _check_has_classes(named[0], (name, result))
            _check_has_classes((name, result), named[0])
            classes = _union(classes, result.spec)
        _check_same_rules(named[0], (name, result))
    if classes == first.spec.classes:
        return first.spec
    targets = _positions(first.spec.classes, classes)
    return regrouping.regroup(Result.empty(first.spec), classes, targets).spec


def _check_same_task(first: NamedResult, second: NamedResult) -> None:
    tasks = [result.spec.task.name.replace("_", "-") for _, result in (first, second)]
    if tasks[0] != tasks[1]:
        raise CmdlError(
            f"The task of {first[0]} is {tasks[0]}, and that of {second[0]} is {tasks[1]}. "
            "Count both in the same way."
        )


def _check_same_rules(first: NamedResult, second: NamedResult) -> None:
    """Options that change what a score means, and not what the model does."""
    specs = first[1].spec, second[1].spec
    rules: dict[str, Sequence[object]] = {
        "background": [_names(spec, spec.background) for spec in specs],
        "strict": [spec.strict for spec in specs],
    }
    for option, (own, other) in rules.items():
        if own != other:
            raise CmdlError(
                f"{first[0]} and {second[0]} differ in {option}=, so their scores mean different "
                f"things. Count both with the same {option}."
            )


def _check_has_classes(owner: NamedResult, other: NamedResult) -> None:
    spec, other_spec = owner[1].spec, other[1].spec
    is_missing = _positions(spec.classes, other_spec.classes) < 0
    if spec.task.is_square:
        is_missing &= spec.task.summarise(owner[1].tables).outcomes.positives > 0
    if is_missing.any():
        missing = [spec.classes[position] for position in np.flatnonzero(is_missing)]
        raise CmdlError(
            f"The classes differ: only {owner[0]} has {listing(missing)}. Those of {other[0]} are "
            f"{listing(other_spec.classes)}. Classes are matched by name, so give both the same."
        )


def _union(classes: tuple[Name, ...], spec: Spec) -> tuple[Name, ...]:
    is_new = _positions(spec.classes, classes) < 0
    new = [spec.classes[position] for position in np.flatnonzero(is_new)]
    if spec.scheme is not None:  # "nothing" stays last
        return (*classes[:-1], *new, classes[-1])
    return (*classes, *new)


def _names(spec: Spec, positions: Iterable[int]) -> set[str]:
    return {str(spec.classes[position]) for position in positions}


def _positions(names: Sequence[Name], among: Sequence[Name]) -> Indices:
    """Where each name is, or -1. The label 1 of an array is the label "1" of a file."""
    places = dict(zip(map(str, among), range(len(among)), strict=True))
    return np.array([places.get(name, -1) for name in map(str, names)])


def align(result: Result, shared: Spec) -> Result:
    """The result with the shared classes. Moving them loses its curves, ranks and costs."""
    if result.spec.classes is not shared.classes and result.spec.classes != shared.classes:
        targets = _positions(result.spec.classes, shared.classes)
        if (targets < 0).any():
            strangers = [result.spec.classes[position] for position in np.flatnonzero(targets < 0)]
            raise CmdlError(
                f"A run has other classes in other epochs: {listing(strangers)}. Count every "
                "epoch with the same classes=."
            )
        result = regrouping.regroup(result, shared.classes, targets)
    return with_shared_positive(result, shared)


def with_shared_positive(result: Result, shared: Spec) -> Result:
    """The result in its own order of classes, with "recall" speaking of the shared class."""
    if not (result.spec.binary and shared.binary):
        return result
    positive = int(_positions([shared.classes[shared.positive]], result.spec.classes)[0])
    if positive == result.spec.positive:
        return result
    return replace(result, spec=replace(result.spec, positive=positive))


def why_incomparable(specs: Sequence[Spec], name: str) -> str | None:
    """Why this score would mean different things for these runs, if it would."""
    score = find_score(specs[0], name)
    if (score.inner or score).needs == "costs" and not _have_same_costs(specs):
        return "The runs have different costs=, so their costs do not compare."
    if _differ_in_positive(specs) and _depends_on_positive(specs[0], name):
        example = f"recall[{specs[0].classes[specs[0].positive]}]"
        return f"The runs differ in positive=, so {name} is unclear. Name the class: {example!r}."
    return None


def _differ_in_positive(specs: Sequence[Spec]) -> bool:
    """By default it is the second class, and then the first run's order decides."""
    binary = [spec for spec in specs if spec.binary]
    names = {str(spec.classes[spec.positive]) for spec in binary}
    return len(names) > 1 and any(spec.positive != 1 for spec in binary)


def _depends_on_positive(spec: Spec, name: str) -> bool:
    scores = [find_score(replace(spec, positive=positive), name) for positive in (0, 1)]
    return len({(score.inner or score).position for score in scores}) > 1


def _have_same_costs(specs: Sequence[Spec]) -> bool:
    """Whether all have costs, and price each pair of class names alike."""
    first = specs[0]
    if first.costs is None:
        return False
    return all(np.array_equal(_costs_for(first, spec), _costs_for(first, first)) for spec in specs)


def _costs_for(wanted: Spec, spec: Spec) -> Values:
    """The costs of `spec` in the wanted order of classes. Empty if there are none for those."""
    order = _positions(wanted.classes, spec.classes)
    if spec.costs is None or spec.size != wanted.size or (order < 0).any():
        return np.zeros(0)
    return spec.task.costs_in_order(spec.costs, order)
