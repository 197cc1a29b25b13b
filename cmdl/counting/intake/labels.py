"""Which labels occur, and which class each of them is."""

from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from cmdl.common.errors import CmdlError
from cmdl.common.names import Name, class_positions, is_renumbered, listing, plain_name
from cmdl.counting.intake.containers import is_collection, is_missing, is_text
from cmdl.tables.arrays import Indices, Values, factorize
from cmdl.tables.spec import IGNORED_NAME, Spec

UNKNOWN = -1  # a predicted label that is no class


class Labels(NamedTuple):
    """An array as its distinct labels, with None for a missing one, and each entry's position."""

    names: list[Name | None]
    codes: Indices


def distinct_labels(values: Values) -> Labels:
    flat = values.reshape(-1)
    if not is_text(flat):
        if flat.dtype.kind == "u" and flat.itemsize < 8:
            flat = flat.astype(np.int64)
        distinct, codes = factorize(flat)
        found = distinct.tolist()
    else:  # hashing beats sorting text, and copes with mixed types
        if flat.dtype.kind == "M":
            flat = flat.astype("datetime64[us]")
        items = flat.tolist()
        try:
            positions = {item: at for at, item in enumerate(dict.fromkeys(items))}
        except TypeError:
            raise CmdlError(_NOT_ONE_LABEL) from None
        found = list(positions)
        codes = np.fromiter(map(positions.__getitem__, items), np.int64, len(items))
    return Labels([label_name(label) for label in found], codes.reshape(values.shape))


_NOT_ONE_LABEL = (
    "Some samples have a list or a record where one label belongs. Give each sample one label, "
    "or use multilabel."
)


def label_name(label: object) -> Name | None:
    """A label as a plain name, or None if it is missing."""
    if type(label) in (str, int):
        return label  # type: ignore[return-value]
    if is_missing(label):
        return None
    if is_collection(label):
        raise CmdlError(_NOT_ONE_LABEL)
    try:
        return plain_name(label)
    except UnicodeDecodeError:
        raise CmdlError(f"The label {label!r} is not UTF-8 text. Decode it first.") from None


def is_blank(label: Name | None) -> bool:
    return label is None or (isinstance(label, str) and not label.strip())


class ClassLookup:
    """Finds the class that a label names.

    A true label must be spelled as its class is. An answer may also have spaces around it, and
    another letter case unless that tells two classes apart. Nothing else is forgiven.
    """

    def __init__(self, classes: Sequence[Name]) -> None:
        self.classes = classes

    @cached_property
    def is_renumbered(self) -> bool:
        return is_renumbered(self.classes)

    @cached_property
    def positions(self) -> dict[Name, int]:
        return class_positions(self.classes)

    @cached_property
    def _loose_positions(self) -> dict[str, int]:
        loose = {_loosely(name): position for position, name in enumerate(self.classes)}
        if len(loose) < len(self.classes):
            return {}
        return loose

    def find(self, label: Name) -> int | None:
        position = self.positions.get(label)
        if position is None:
            return self.positions.get(str(label))
        return position

    def find_answer(self, answer: Name) -> int | None:
        position = self.find(answer)
        if position is None and isinstance(answer, str):
            return self.positions.get(answer.strip(), self._loose_positions.get(_loosely(answer)))
        return position


def _loosely(name: Name) -> str:
    return str(name).strip().casefold()


@lru_cache(maxsize=16)
def lookup_for(spec: Spec) -> ClassLookup:
    """Kept between batches, since building it takes a step for each class."""
    return ClassLookup(spec.classes)


def true_positions(spec: Spec, truth: Values) -> Indices:
    """Look true labels up among the class names."""
    names, codes = distinct_labels(truth)
    lookup = lookup_for(spec)
    positions = []
    for name in names:
        if name is None:
            raise missing_truth()
        if name in spec.ignore_names:
            positions.append(IGNORED_NAME)
        elif isinstance(name, int) and name in spec.ignore and not lookup.is_renumbered:
            positions.append(name)  # padding such as -100 among names
        else:
            positions.append(lookup.find(name))  # type: ignore[arg-type]
    if None in positions:
        strangers = [name for name, at in zip(names, positions, strict=True) if at is None]
        raise unknown_truth(strangers, spec.classes)
    return np.array(positions, np.int64)[codes]


def missing_truth() -> CmdlError:
    return CmdlError(
        "The truth has missing values. Fill them in or drop those samples, or give them a label "
        "of their own and pass it as ignore_index=."
    )


def unknown_truth(labels: Sequence[object], classes: Sequence[Name]) -> CmdlError:
    return CmdlError(
        f"The truth holds {listing(labels)}, but the classes are {listing(classes)}. "
        "Add it to classes=, or pass ignore_index= to leave it out."
    )


def answer_positions(spec: Spec, answers: Iterable[Name | None]) -> Values:
    """Each answer's class, `UNKNOWN` if it names none, and NaN if it is missing or blank."""
    lookup = lookup_for(spec)
    positions: list[float] = []
    for answer in answers:
        position = None if answer is None else lookup.find_answer(answer)
        if position is not None:
            positions.append(position)
        elif is_blank(answer):
            positions.append(np.nan)
        else:
            positions.append(UNKNOWN)
    if not positions:
        return np.zeros(0, np.int64)
    return np.array(positions)


def unknown_answers(answers: Sequence[object], classes: Sequence[Name]) -> CmdlError:
    return CmdlError(
        f"The predictions hold {listing(answers)}, but the classes are {listing(classes)}. Add "
        'it to classes=, or pass unknown="unanswered" to count such answers as wrong.'
    )


def not_mistaken_for_scores(spec: Spec, answers: Values) -> Values:
    """Answers with a gap are floats, which `from_logits` would have the rules read as scores."""
    if answers.dtype.kind != "f" or spec.answers != 2 or spec.from_logits is None:
        return answers
    if spec.curves:
        raise CmdlError("Curves need floating-point scores, but these predictions are labels.")
    no, yes = (-np.inf, np.inf) if spec.from_logits else (0.0, 1.0)
    return np.select([answers == 0, answers == 1], [no, yes], np.nan)
