"""The options that every interface shares, checked once, and the tables that they call for."""

import operator
from collections.abc import Iterable
from dataclasses import dataclass, fields
from functools import cached_property
from numbers import Integral
from typing import Any, TypedDict

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cmdl import limits
from cmdl.classes import ClassSpec, Name, class_names, find_class, plain_name
from cmdl.counting import score_bins
from cmdl.counting.codes import Column, Note, Row
from cmdl.errors import CmdlError

# The label that stands for an ignored value once names have been turned into positions.
IGNORED_NAME = -(2**31)


class Options(TypedDict, total=False):
    """Keyword options, with one meaning in the core and in every adapter."""

    ignore_index: Name | Iterable[Name] | None
    """Samples with this truth, or any of these, are left out."""
    from_logits: bool | None
    """Whether scores are logits or probabilities. One score per sample needs it, as do curves."""
    threshold: ArrayLike
    """The probability above which a score is positive: 0.5, or one per label in multilabel."""
    class_axis: int | None
    """The axis of the scores that runs over classes: 1 in torch, the last elsewhere."""
    positive: Name | None
    """Which of two classes a bare name such as "recall" speaks of. By default the second."""
    top_k: int | Iterable[int] | None
    """Also count whether the truth is among the k highest scores."""
    curves: bool
    """Also keep score histograms, for ROC, precision-recall and calibration."""
    costs: ArrayLike | None
    """The cost of each (true, predicted) pair, which makes "cost" a score."""
    keep_predictions: bool
    """Also keep each sample's truth, prediction and confidence."""


@dataclass(frozen=True, eq=False)
class Spec:
    """What to count. Build one with `make_spec`."""

    classes: tuple[Name, ...]
    multilabel: bool = False
    ignore: tuple[int, ...] = ()
    ignore_names: tuple[Name, ...] = ()
    from_logits: bool | None = None
    threshold: float | tuple[float, ...] = 0.5
    class_axis: int | None = None
    positive: int = 1
    top_k: tuple[int, ...] = ()
    curves: bool = False
    costs: NDArray[np.float64] | None = None
    keep_predictions: bool = False

    @cached_property
    def _identity(self) -> tuple[Any, ...]:
        values = (getattr(self, field.name) for field in fields(self))
        return tuple(v.tobytes() if isinstance(v, np.ndarray) else v for v in values)

    def __eq__(self, other: object) -> bool:
        """By value, so that compiled functions are reused for equal options."""
        return isinstance(other, Spec) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity[1:])

    @cached_property
    def size(self) -> int:
        return len(self.classes)

    @cached_property
    def answers(self) -> int:
        """How many answers one decision has. In multilabel each label is a yes or a no."""
        return 2 if self.multilabel else self.size

    @cached_property
    def needs_scores(self) -> bool:
        """Whether anything is counted that takes more of a prediction than its answer."""
        return bool(self.top_k or self.curves or self.keep_predictions)

    @property
    def binary(self) -> bool:
        return self.size == 2 and not self.multilabel

    @property
    def ignored_classes(self) -> list[int]:
        return [] if self.multilabel else [at for at in self.ignore if 0 <= at < self.size]

    @cached_property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        """The shape of each table. A backend holds each as one flat vector."""
        matrix = (self.answers + Row.SPARE, self.answers + Column.SPARE)
        shapes: dict[str, tuple[int, ...]] = {
            "matrix": (self.size, *matrix) if self.multilabel else matrix,
            "notes": (Note.COUNT,),
        }
        if self.multilabel:
            shapes["exact"] = (3,)  # some label wrong, all right, left out
        if self.top_k:
            shapes["ranks"] = (self.size + 1, max(self.top_k) + 1)  # the last row: left out
        if self.curves:
            # A row per class, and one for the winning score. Two classes share a single row.
            rows = 1 if self.binary else self.size + (not self.multilabel)
            shapes["curves"] = (rows, 2, score_bins.count(self.size) + score_bins.SPARE)
        return shapes

    def check_ids_are_kept(self) -> None:
        if not self.keep_predictions:
            raise CmdlError("ids are stored beside the predictions: pass keep_predictions=True.")

    def require_dense(self, fix: str) -> None:
        """Refuse to build a full classes × classes table that would be too large."""
        if not self.multilabel:
            limits.refuse_above(
                limits.DENSE_CLASSES, len(self.classes), "classes in a full table", fix
            )


def make_spec(
    classes: ClassSpec, options: Options, *, multilabel: bool = False, by_name: bool = False
) -> Spec:
    """Check the options. With `by_name`, integer labels are looked up among integer names."""
    if unknown := options.keys() - Options.__annotations__.keys():
        raise TypeError(
            f"Unknown option {min(unknown)!r}. The options are "
            f"{', '.join(Options.__annotations__)}."
        )
    names = class_names(classes)
    from_logits = options.get("from_logits")
    if from_logits not in (None, True, False):
        raise CmdlError(f"from_logits must be True or False, not {from_logits!r}.")
    if options.get("curves"):
        fix = "Turn curves off, or merge classes first."
        limits.refuse_above(limits.CURVE_CLASSES, len(names), "classes with curves", fix)
        if from_logits is None:
            raise CmdlError("Curves need to know what the scores are: pass from_logits=True/False.")
    positive, costs, axis = options.get("positive"), options.get("costs"), options.get("class_axis")
    if positive is not None and (multilabel or len(names) != 2):
        raise CmdlError("positive= names one of exactly two classes. Leave it out here.")
    ignore, ignore_names = _ignored(options.get("ignore_index"), names, multilabel, by_name)
    return Spec(
        classes=names,
        multilabel=multilabel,
        ignore=ignore,
        ignore_names=ignore_names,
        from_logits=None if from_logits is None else bool(from_logits),
        threshold=_threshold(options.get("threshold", 0.5), len(names), multilabel),
        class_axis=None if axis is None else operator.index(axis),
        positive=1 if positive is None else find_class(names, positive),
        top_k=_top_k(options.get("top_k"), len(names), multilabel),
        curves=bool(options.get("curves")),
        costs=None if costs is None else cost_table(costs, len(names), multilabel),
        keep_predictions=bool(options.get("keep_predictions")),
    )


def make_loop_spec(classes: ClassSpec, options: Options, multilabel: bool) -> Spec:
    """For the counters of custom loops, whose state has a fixed size."""
    spec = make_spec(classes, options, multilabel=multilabel)
    spec.require_dense("Count on the host, with cmdl.ConfusionMatrix.")
    if spec.keep_predictions:
        raise CmdlError("A compiled loop cannot keep predictions. Use cmdl.ConfusionMatrix.")
    return spec


def check_weighted(weighted: bool, sample_weight: Any) -> None:
    if sample_weight is not None and not weighted:
        raise CmdlError("This counter holds whole counts. Make it with weighted=True.")


def cost_table(costs: ArrayLike, size: int, multilabel: bool = False) -> NDArray[np.float64]:
    table = np.array(costs, dtype=np.float64)
    shapes = [(2, 2), (size, 2, 2)] if multilabel else [(size, size)]
    if table.shape not in shapes or not np.isfinite(table).all():
        raise CmdlError(
            f"costs must be finite numbers of shape {' or '.join(map(str, shapes))}, with true "
            f"classes in rows and predictions in columns. Got shape {table.shape}."
        )
    return table


def several(value: Any) -> list[Any]:
    if value is None:
        return []
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def _ignored(
    ignore_index: Any, names: tuple[Name, ...], multilabel: bool, by_name: bool
) -> tuple[tuple[int, ...], tuple[Name, ...]]:
    """The ignored labels as positions, and the ignored names that are not classes."""
    positions, strangers = set(), []
    for value in map(plain_name, several(ignore_index)):
        if isinstance(value, int) and (multilabel or not (by_name and is_renumbered(names))):
            positions.add(int(value))
        elif by_name and value not in names:
            positions.add(IGNORED_NAME)
            strangers.append(value)
        else:
            positions.add(find_class(names, value))
    return tuple(sorted(positions)), tuple(strangers)


def is_renumbered(names: tuple[Name, ...]) -> bool:
    """Whether the names are integers other than 0, 1, 2, so that a label is not a position."""
    return names != tuple(range(len(names))) and not any(isinstance(n, str) for n in names)


def _threshold(threshold: Any, size: int, multilabel: bool) -> float | tuple[float, ...]:
    values = [float(value) for value in np.ravel(threshold).tolist()]
    if not all(0 <= value <= 1 for value in values):
        raise CmdlError(f"threshold is a probability from 0 to 1, even for logits: {threshold}.")
    if len(values) != 1 and not (multilabel and len(values) == size):
        raise CmdlError("threshold takes one value or, in multilabel, one for each label.")
    if size != 2 and not multilabel and values != [0.5]:
        raise CmdlError(
            f"threshold needs two classes or multilabel. Among {size} the highest score wins."
        )
    return values[0] if len(values) == 1 else tuple(values)


def _top_k(top_k: Any, size: int, multilabel: bool) -> tuple[int, ...]:
    ks = several(top_k)
    if ks and multilabel:
        raise CmdlError("top_k needs one true class per sample, so it cannot go with multilabel.")
    most = min(size, limits.TOP_K)
    if not all(isinstance(k, Integral) and 1 <= int(k) <= most for k in ks):
        raise CmdlError(f"top_k must be a whole number from 1 to {most}, not {top_k!r}.")
    return tuple(sorted(set(map(int, ks))))
