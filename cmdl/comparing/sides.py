"""Lining runs up: one split, one epoch of each, and classes matched by name."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from string import ascii_uppercase
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cmdl.tables import regrouping
from cmdl.common.names import Name, listing
from cmdl.comparing.sources import LONE_SPLIT, Group
from cmdl.counting.counts import Counts, merge
from cmdl.tables.spec import Spec
from cmdl.common.errors import CmdlError
from cmdl.matrices.multilabel import as_matrix
from cmdl.runs.record import Record
from cmdl.runs.run import Epoch, Run
from cmdl.statistics.histograms import AREAS
from cmdl.statistics.scores import needs_option


class Side:
    """One run, or several seeds of one recipe. `matrices` are in the shared order of classes."""

    def __init__(self, name: str, runs: list[Run], records: list[Record], shared: Spec) -> None:
        self.name, self.runs, self.records, self._shared = name, runs, records, shared
        self.matrices = [self.aligned(record.matrix) for record in records]

    def aligned(self, matrix: Any) -> Any:
        shared = self._shared
        if (matrix.spec.classes, matrix.spec.positive) == (shared.classes, shared.positive):
            return matrix
        places = {str(name): at for at, name in enumerate(shared.classes)}
        if strangers := [name for name in matrix.classes if str(name) not in places]:
            raise CmdlError(f"{self.name} has other classes in other epochs: {listing(strangers)}.")
        targets = np.array([places[str(name)] for name in matrix.classes])
        if shared.multilabel:
            return as_matrix(*regrouping.reorder_labels(matrix.spec, matrix.counted, targets))
        spec, counts = regrouping.regroup(matrix.scoring, list(shared.classes), targets)
        return as_matrix(replace(spec, positive=shared.positive), counts)

    def scored_by(self, name: str, matrix: Any) -> Any:
        """The matrix to take a score from. Curves, ranks and costs do not survive reordering."""
        if not needs_option(name):
            return self.aligned(matrix)
        if name in AREAS and matrix.spec.binary:
            positive = list(map(str, matrix.classes)).index(
                str(self._shared.classes[self._shared.positive])
            )
            return as_matrix(replace(matrix.spec, positive=positive), matrix.counted)
        return matrix

    def values(self, name: str) -> NDArray[np.float64]:
        """One score, for each run."""
        return np.array([self.scored_by(name, r.matrix).score(name) for r in self.records])

    def per_class(self, rate: str) -> NDArray[np.float64]:
        """Shape (runs, classes)."""
        return np.array([matrix.per_class(rate) for matrix in self.matrices])

    def by_epoch(self) -> dict[int, list[Any]]:
        """The runs' matrices at each epoch: the chosen record there, or else the last."""
        epochs: dict[int, list[Any]] = {}
        for run, chosen in zip(self.runs, self.records, strict=True):
            latest = {record.epoch: record for record in [*run.records(chosen.split), chosen]}
            for epoch, record in latest.items():
                epochs.setdefault(epoch, []).append(record.matrix)
        return dict(sorted(epochs.items()))

    def history(self, name: str) -> dict[int, float]:
        """One score by epoch, as the mean over the runs."""
        return {
            epoch: float(np.mean([self.scored_by(name, each).score(name) for each in matrices]))
            for epoch, matrices in self.by_epoch().items()
        }

    def pool(self, matrices: Sequence[Any]) -> Any:
        """Several seeds' counts, summed."""
        if len(matrices) == 1:
            return self.aligned(matrices[0])
        parts = [self.aligned(matrix).counted for matrix in matrices]
        tables = ({n: part.table(n) for n in self._shared.shapes} for part in parts)
        return as_matrix(self._shared, merge(Counts(each, {}) for each in tables))

    @cached_property
    def pooled(self) -> Any:
        return self.pool(self.matrices)


def line_up(groups: Sequence[Group], split: str | None, epoch: Epoch) -> list[Side]:
    names = _distinct_names(groups)
    split = _shared_split(groups, names, split)
    records = [
        [run.find() if list(run) == [LONE_SPLIT] else run.find(split, epoch) for run in group.runs]
        for group in groups
    ]
    shared = _shared_classes(
        [(n, r.matrix) for n, some in zip(names, records, strict=True) for r in some]
    )
    return [Side(n, g.runs, r, shared) for n, g, r in zip(names, groups, records, strict=True)]


def _distinct_names(groups: Sequence[Group]) -> list[str]:
    letters = [*ascii_uppercase, *map(str, range(27, len(groups) + 1))]
    given = [group.name for group in groups]
    return [
        letter if name is None else name if given.count(name) == 1 else f"{name} ({letter})"
        for name, letter in zip(given, letters, strict=False)
    ]


def _shared_split(groups: Sequence[Group], names: list[str], split: str | None) -> str | None:
    named = [(name, run) for name, group in zip(names, groups, strict=True) for run in group.runs]
    runs = [(name, run) for name, run in named if list(run) != [LONE_SPLIT]]
    if not runs:
        return None
    for candidate in [runs[0][1].main_split, *runs[0][1]] if split is None else [split]:
        if all(candidate in run for _, run in runs):
            return candidate
    held = "; ".join(dict.fromkeys(f"{name} has {listing(list(run))}" for name, run in runs))
    wanted = "no split in common" if split is None else f"no split {split!r} in common"
    raise CmdlError(f"The runs have {wanted}: {held}. Compare runs on the same data.")


def _shared_classes(matrices: list[tuple[str, Any]]) -> Spec:
    """Every class of every run. One that a run lacks must have no samples in the others."""
    first_name, first = matrices[0]
    union: dict[str, Name] = {}
    for name, matrix in matrices:
        if matrix.spec.multilabel != first.spec.multilabel:
            raise CmdlError(
                f"Only one of {first_name} and {name} is multilabel: they do not compare."
            )
        if not matrix.total:
            raise CmdlError(f"{name} has no samples to compare.")
        union |= {str(each): each for each in matrix.classes if str(each) not in union}
        for (owner, has), (other, lacks) in [
            ((name, matrix), matrices[0]),
            (matrices[0], (name, matrix)),
        ]:
            known = set(map(str, lacks.classes))
            used = zip(has.classes, (has.support > 0) | has.spec.multilabel, strict=True)
            if missing := [each for each, matters in used if matters and str(each) not in known]:
                raise CmdlError(
                    f"The classes differ: {owner} has {listing(missing)}, but {other} has "
                    f"{listing(lacks.classes)}. Classes are matched by name, so give both the same."
                )
    spec = first.spec
    return Spec(tuple(union.values()), spec.multilabel, spec.ignore, positive=spec.positive)
