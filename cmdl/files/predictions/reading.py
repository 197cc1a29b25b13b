"""A sheet's truth and predictions in the forms that `update` takes."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cmdl.common.names import ClassSpec, Name, plain_name
from cmdl.counting.intake.containers import object_array, to_numpy
from cmdl.counting.intake.labels import ClassLookup, Labels
from cmdl.files.predictions import cells
from cmdl.tables.arrays import Values
from cmdl.tables.options import Options


@dataclass(frozen=True)
class Coded:
    """A long column of few values, which is spelled out only a batch at a time."""

    values: Values
    codes: Values

    def __getitem__(self, rows: slice) -> Values:
        return self.values[self.codes[rows]]


class Reading(NamedTuple):
    classes: ClassSpec
    options: Options
    truth: Coded | Values
    pred: Coded | Values
    stated: Coded | None = None  # predicted labels, where scores are counted in their place


class Speller:
    """Spells labels as the classes are spelled. In a text file the class "07" is the label 7."""

    def __init__(
        self,
        classes: Sequence[Name],
        is_typed: bool,
        has_given_order: bool,
        left_out: Collection[Name],
    ) -> None:
        self._left_out = left_out  # true labels that are no class, however like one they look
        self._classes = classes
        self._is_typed = is_typed
        self._lookup = ClassLookup([self._parsed(name) for name in classes])
        self._has_text = any(isinstance(name, str) for name in classes)
        self._has_only_text = all(isinstance(name, str) for name in classes)
        self._positions: dict[Name | None, int] = {name: at for at, name in enumerate(classes)}
        has_numbers = any(isinstance(name, int) for name in self._lookup.classes)
        self._numbers_are_positions = has_given_order and not has_numbers

    def _parsed(self, name: Name) -> Name:
        return name if self._is_typed else cells.label(name)

    def name(self, label: object, may_be_position: bool = True) -> Name:
        """The label's class. Any other label stays one that is no class."""
        parsed = self._parsed(plain_name(label))
        position = self._lookup.find(parsed)
        if position is not None and parsed not in self._left_out:
            return self._classes[position]
        is_position = isinstance(parsed, int) and 0 <= parsed < len(self._classes)
        if is_position and may_be_position and self._numbers_are_positions:
            return self._classes[int(parsed)]
        return str(parsed) if self._has_text else parsed

    def column(self, labels: Labels) -> Coded:
        """Numbers count along the classes only in a column that never names one."""
        present = [name for name in labels.names if name is not None]
        has_names = any(self._lookup.find(name) is not None for name in present)
        names = [None if name is None else self.name(name, not has_names) for name in labels.names]
        positions = [self._positions.get(name) for name in names]
        if self._has_only_text and None not in positions:  # quicker to count than names
            return Coded(np.array(positions), labels.codes)
        return Coded(to_numpy(object_array(names)), labels.codes)
