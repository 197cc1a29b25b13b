"""What to count: the classes, the task and the checked options."""

from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from cmdl.common import limits
from cmdl.common.names import Name, is_renumbered
from cmdl.tables import score_bins
from cmdl.tables.arrays import Shape
from cmdl.tables.tasks import SINGLE_LABEL, Task

# The label that stands for an ignored value once names have been turned into positions.
IGNORED_NAME = -(2**31)


@dataclass(frozen=True, eq=False)
class Spec:
    """The fields mean what the `Options` of those names do. Build one with `make_spec`."""

    classes: tuple[Name, ...]
    task: Task = SINGLE_LABEL
    ignore: tuple[int, ...] = ()  # true labels, as positions
    ignore_names: tuple[Name, ...] = ()  # ignored true labels that are not classes
    from_logits: bool | None = None
    threshold: float | tuple[float, ...] = 0.5
    class_axis: int | None = None
    positive: int = 1
    top_k: tuple[int, ...] = ()
    curves: bool = False
    costs: NDArray[np.float64] | None = None
    keep_predictions: bool = False
    per_input: bool = False
    background: tuple[int, ...] = ()
    unknown: str = "error"
    scheme: str | None = None
    strict: bool = False
    tags: tuple[Name, ...] = ()  # with a scheme, the labels; the classes are then entity types

    def __eq__(self, other: object) -> bool:
        """By value, so that compiled functions are reused for equal options."""
        return self is other or (isinstance(other, Spec) and self._identity == other._identity)

    def __hash__(self) -> int:
        return hash(self._identity[1:])  # hashing a million classes would be slow

    @cached_property
    def _identity(self) -> tuple[object, ...]:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        if self.costs is not None:
            values["costs"] = self.costs.tobytes()
        return tuple(values.values())

    def differences(self, other: "Spec") -> list[str]:
        """The fields in which two specs differ."""
        pairs = zip(fields(self), self._identity, other._identity, strict=True)
        return [field.name for field, mine, theirs in pairs if mine != theirs]

    @cached_property
    def size(self) -> int:
        return len(self.classes)

    @cached_property
    def answers(self) -> int:
        """How many answers one decision has. In multilabel each label is a yes or a no."""
        return self.task.answers(self.size)

    @cached_property
    def decisions(self) -> int:
        """How many decisions one sample has."""
        return self.task.decisions(self.size)

    @cached_property
    def is_renumbered(self) -> bool:
        """Whether an integer name is not its own position, so that labels are looked up."""
        return is_renumbered(self.classes)

    @property
    def binary(self) -> bool:
        return self.size == 2 and self.task is SINGLE_LABEL

    @cached_property
    def needs_scores(self) -> bool:
        """Whether anything is counted that takes more of a prediction than its answer."""
        return bool(self.top_k or self.curves or self.keep_predictions)

    @cached_property
    def follows_inputs(self) -> bool:
        """Whether the result has a table of inputs."""
        return self.keep_predictions or self.per_input

    @property
    def ignored_classes(self) -> list[int]:
        """The classes whose samples are left out."""
        if self.task is not SINGLE_LABEL:
            return []
        return [position for position in self.ignore if 0 <= position < self.size]

    @cached_property
    def for_batches(self) -> "Spec":
        """What a batch is read with. Tags are first read as plain classes, token by token."""
        if not self.tags:
            return self
        tokens = replace(self, classes=self.tags, task=SINGLE_LABEL, tags=(), scheme=None)
        return replace(tokens, costs=None, background=(), keep_predictions=False, per_input=False)

    @cached_property
    def shapes(self) -> dict[str, Shape]:
        """The shape of each table of a result."""
        shapes = self.task.table_shapes(self.size)
        if self.top_k:  # the true class and its rank from 0; the last is for any lower rank
            shapes["ranks"] = (self.size, max(self.top_k) + 1)
        if self.curves:  # the curve, the truth and the bin; the last bin is for unanswered
            bins = score_bins.count(self.size) + 1
            shapes["curves"] = (self.task.curve_count(self.size), 2, bins)
        return shapes

    def require_dense(self, fix: str) -> None:
        """Refuse to build a full classes × classes table that would be too large."""
        limits.refuse_above(limits.DENSE_CLASSES, self.answers, "classes in a full table", fix)
