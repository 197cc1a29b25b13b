"""The options that every interface shares, described once and checked once."""

from collections.abc import Container, Iterable, Mapping
from dataclasses import replace
from numbers import Integral
from typing import Literal, TypedDict

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cmdl.common import limits
from cmdl.common.errors import CmdlError
from cmdl.common.names import (
    ClassSpec,
    Name,
    class_names,
    class_positions,
    find_class,
    find_classes_at,
    is_renumbered,
    plain_name,
    several,
)
from cmdl.tables.by_class import by_class, by_pair_of_classes
from cmdl.tables.schemes import entity_types
from cmdl.tables.spec import IGNORED_NAME, Spec
from cmdl.tables.tasks import ENTITIES, MULTILABEL, SINGLE_LABEL, Task


class Options(TypedDict, total=False):
    """Keyword options, with one meaning in the core and in every adapter.

    Pass them to a matrix, the torch metric, the Keras callback, a loop counter, `attach` or
    `read_predictions`.

    Attributes:
        ignore_index: Leave out the samples with this true label, or with any of several, such as
            the -100 or 255 that marks padding.
        from_logits: Whether scores are logits or probabilities. It is never guessed. One score per
            sample needs it, and so do curves.
        threshold: The probability above which a score is positive, even for logits. By default
            0.5. Multilabel also takes one for each label, as a list or by name.
        class_axis: The axis of the scores that runs over the classes. By default it is 1 in the
            torch metric, and the last elsewhere.
        positive: Which of two classes a bare name such as "recall" speaks of. By default the
            second.
        background: A class, or several, to leave out of averages. It is still counted, so its
            confusions hurt the other classes.
        unknown: What to do with a predicted label that is no class. By default it is an "error".
            With "unanswered" it is a wrong answer, as suits a language model.
        top_k: Also count whether the truth is among the k highest scores, for one k or several.
            This adds scores such as "top_5_accuracy".
        curves: Also keep histograms of the scores, for ROC, precision-recall and calibration.
        costs: The cost of each pair of a true class (row) and a prediction (column), as an array
            or a frame that names the classes. This adds the score "cost".
        keep_predictions: Also keep each sample's truth, prediction and confidence, to look at
            mistakes and to pair two runs.
        per_input: Also keep the counts of each image or sequence, for per-image scores and for
            intervals over images.
        scheme: Count whole entities instead of tokens. The classes are then tags such as "B-PER"
            in this scheme: "IOB1", "IOB2", "IOE1", "IOE2", "IOBES" or "BILOU".
        strict: With a scheme, count only the entities that are tagged as it demands. By default
            any tag can start an entity, as in the CoNLL evaluation script.

    Example:
        >>> import cmdl
        >>> options = cmdl.Options(from_logits=False, threshold=0.2)
        >>> cm = cmdl.ConfusionMatrix(["fine", "fraud"], **options)
        >>> cm.update([0, 1], [0.1, 0.3])
        >>> cm.accuracy
        1.0
    """

    ignore_index: Name | Iterable[Name] | None
    from_logits: bool | None
    threshold: ArrayLike | Mapping[str, float]
    class_axis: int | None
    positive: Name | None
    background: Name | Iterable[Name] | None
    unknown: Literal["error", "unanswered"]
    top_k: int | Iterable[int] | None
    curves: bool
    costs: ArrayLike | None
    keep_predictions: bool
    per_input: bool
    scheme: str | None
    strict: bool


def make_spec(
    classes: ClassSpec, options: Options, *, multilabel: bool = False, by_name: bool = False
) -> Spec:
    """Check the options. With `by_name`, integer labels are looked up among integer names."""
    _check_keywords(options)
    names = class_names(classes)
    task: Task = MULTILABEL if multilabel else SINGLE_LABEL
    if not options:
        return Spec(names, task)
    _check_suit(task, options)
    ignore, ignore_names = _ignored(options, names, task, by_name)
    spec = Spec(
        classes=names,
        task=task,
        ignore=ignore,
        ignore_names=ignore_names,
        from_logits=_from_logits(options),
        class_axis=_class_axis(options),
        keep_predictions=bool(options.get("keep_predictions")),
        per_input=bool(options.get("per_input")),
        unknown=_unknown(options),
    )
    if options.get("scheme") is not None or options.get("strict"):
        spec = _for_entities(spec, options)

    costs = options.get("costs")
    return replace(
        spec,
        threshold=_threshold(options, spec),
        positive=_positive(options, spec),
        background=_background(options, spec),
        top_k=_top_k(options, spec),
        curves=_curves(options, spec),
        costs=None if costs is None else cost_table(costs, spec),
    )


def cost_table(costs: ArrayLike, spec: Spec) -> NDArray[np.float64]:
    read = by_pair_of_classes if spec.task.is_square else by_class
    table = read(costs, spec.classes, "costs")
    shapes = spec.task.cost_shapes(spec.size)
    if table.shape not in shapes or not np.isfinite(table).all():
        raise CmdlError(
            f"costs must be finite numbers of shape {' or '.join(map(str, shapes))}, with true "
            f"classes in rows and predictions in columns. Got shape {table.shape}."
        )
    return table


def _check_keywords(options: Options) -> None:
    known = Options.__annotations__
    for keyword in options:
        if keyword not in known:
            raise TypeError(f"Unknown option {keyword!r}. The options are {', '.join(known)}.")


def _check_suit(task: Task, options: Mapping[str, object]) -> None:
    for option, reason in task.refused_options.items():
        is_on = any(several(options.get(option)))  # it may be one value, or several
        if is_on:
            raise CmdlError(reason)


def _for_entities(spec: Spec, options: Options) -> Spec:
    scheme = options.get("scheme")
    if scheme is None:
        raise CmdlError('strict= is for entities. Pass a scheme too, as in scheme="IOB2".')
    _check_suit(ENTITIES, options)
    types = entity_types(spec.classes, scheme)
    strict = bool(options.get("strict"))
    spec = replace(spec, task=ENTITIES, classes=types, tags=spec.classes, per_input=True)
    return replace(spec, scheme=scheme, strict=strict)


def _ignored(
    options: Options, names: tuple[Name, ...], task: Task, by_name: bool
) -> tuple[tuple[int, ...], tuple[Name, ...]]:
    """The ignored labels as positions, and the ignored names that are not classes."""
    labels = [plain_name(label) for label in several(options.get("ignore_index"))]
    if not labels:
        return (), ()
    if not task.is_square:
        if any(isinstance(label, str) for label in labels):
            raise CmdlError(
                "In multilabel, ignore_index is a number that marks single entries of the truth, "
                "such as -1. To leave a label out of the averages, pass background=."
            )
        return tuple(sorted(set(map(int, labels)))), ()

    integers_are_names = by_name and is_renumbered(names)
    known = class_positions(names)
    positions = set()
    other_names = []
    for label in labels:
        is_position = isinstance(label, int) and not integers_are_names
        if by_name and not is_position and str(label) not in known:
            positions.add(IGNORED_NAME)
            other_names.append(label)
        elif is_position and not _may_mean_a_name(int(label), names, known, by_name):
            positions.add(int(label))
        else:
            positions.add(find_class(names, label))
    return tuple(sorted(positions)), tuple(other_names)


def _may_mean_a_name(
    label: int, names: tuple[Name, ...], known: Container[Name], by_name: bool
) -> bool:
    """Whether a class is spelled like this number, as when folders are named "1" and "10"."""
    if str(label) not in known:
        return False
    if 0 <= label < len(names):
        return isinstance(names[label], str)
    return by_name


def _from_logits(options: Options) -> bool | None:
    from_logits = options.get("from_logits")
    if from_logits is None:
        return None
    if from_logits not in (True, False):
        raise CmdlError(f"from_logits must be True or False, not {from_logits!r}.")
    return bool(from_logits)


def _class_axis(options: Options) -> int | None:
    axis = options.get("class_axis")
    if axis is None:
        return None
    if not isinstance(axis, Integral):
        raise CmdlError(f"class_axis is a whole number, such as 1 or -1, not {axis!r}.")
    return int(axis)


def _unknown(options: Options) -> str:
    unknown = options.get("unknown", "error")
    if unknown not in ("error", "unanswered"):
        raise CmdlError(f'unknown is "error" or "unanswered", not {unknown!r}.')
    return unknown


def _threshold(options: Options, spec: Spec) -> float | tuple[float, ...]:
    if "threshold" not in options:
        return 0.5
    given = options["threshold"]
    values = by_class(given, spec.classes, "threshold").ravel().tolist()
    if not all(0 <= value <= 1 for value in values):
        raise CmdlError(f"threshold is a probability from 0 to 1, even for logits: {given!r}.")
    if len(values) not in (1, spec.decisions):
        raise CmdlError("threshold takes one value or, in multilabel, one for each label.")
    answers = spec.for_batches.answers
    if answers != 2 and values != [0.5]:
        raise CmdlError(
            f"threshold needs two classes or multilabel. Among {answers} the highest score wins."
        )
    if len(values) == 1:
        return values[0]
    return tuple(values)


def _positive(options: Options, spec: Spec) -> int:
    positive = options.get("positive")
    if positive is None:
        return 1
    if not spec.binary:
        raise CmdlError("positive= names one of exactly two classes. Leave it out here.")
    return find_class(spec.classes, positive)


def _background(options: Options, spec: Spec) -> tuple[int, ...]:
    wanted = several(options.get("background"))
    positions = set()
    if spec.tags:  # "O" has become the last class, which is always background
        wanted = [name for name in wanted if name != "O"]
        positions.add(spec.size - 1)
    if wanted:
        positions.update(find_classes_at(spec.classes, wanted))
    return tuple(sorted(positions))


def _top_k(options: Options, spec: Spec) -> tuple[int, ...]:
    given = options.get("top_k")
    ks = several(given)
    most = min(spec.size, limits.TOP_K)
    if not all(isinstance(k, Integral) and 1 <= int(k) <= most for k in ks):
        raise CmdlError(f"top_k must be a whole number from 1 to {most}, not {given!r}.")
    return tuple(sorted(set(map(int, ks))))


def _curves(options: Options, spec: Spec) -> bool:
    if not options.get("curves"):
        return False
    fix = "Turn curves off, or merge classes first."
    limits.refuse_above(limits.CURVE_CLASSES, spec.size, "classes with curves", fix)
    if spec.from_logits is None:
        raise CmdlError("Curves need to know what the scores are: pass from_logits=True/False.")
    return True
