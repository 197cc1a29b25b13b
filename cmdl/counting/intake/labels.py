"""Which labels occur, and which class each of them is."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from itertools import count
from typing import NamedTuple

import numpy as np

from cmdl.common import limits
from cmdl.common.errors import CmdlError
from cmdl.common.names import Name, class_positions, listing, plain_name, several
from cmdl.counting.intake.containers import is_collection, is_missing, is_text
from cmdl.tables.arrays import Indices, Values, factorize
from cmdl.tables.spec import IGNORED_NAME, Spec

UNKNOWN = -1  # a predicted label that is no class
_AT_ONCE = 2**20  # so that working arrays stay small beside a long column of bytes

_NOT_ONE_LABEL = (
    "Some samples have a list or a record where one label belongs. Give each sample one label, "
    "or use multilabel."
)


class Labels(NamedTuple):
    """An array as its distinct labels, with None for a missing one, and each entry's position."""

    names: list[Name | None]
    codes: Values

    def first_row(self, name: Name | None) -> int:
        is_it = np.array([each == name for each in self.names])
        return int(is_it[self.codes].argmax())


def distinct_labels(values: Values) -> Labels:
    flat = values.reshape(-1)
    numbers: dict[Name | None, int] = {}
    pieces = [np.zeros(0, np.uint8)]
    for start in range(0, len(flat), _AT_ONCE):
        found, codes = _factorized(flat[start : start + _AT_ONCE])
        known = [numbers.setdefault(label_name(label), len(numbers)) for label in found]
        pieces.append(np.array(known, np.min_scalar_type(len(numbers)))[codes])
    return Labels(list(numbers), np.concatenate(pieces).reshape(values.shape))


def labels_in(values: Values) -> list[Name | None]:
    """The distinct labels alone. Small integers need neither a sort nor, usually, a full look."""
    if values.dtype.kind not in "iub" or not values.size:
        return distinct_labels(values).names
    flat = values.reshape(-1)
    if flat.dtype.kind == "b":
        return sorted({flat.min().item(), flat.max().item()})
    unsigned = flat.view(flat.dtype.str.replace("i", "u"))  # a negative label turns large
    highest = flat.item(unsigned.argmax())  # so this is negative if any label is
    if not 0 <= highest <= limits.CLASSES:
        return distinct_labels(values).names

    # Look at the first few labels, and at the rest only if a gap remains.
    occurs = np.zeros(highest + 1, bool)
    occurs[highest] = True
    start = 32 * len(occurs)
    occurs[flat[:start]] = True
    if np.count_nonzero(occurs) < len(occurs):
        lowest = flat.item(unsigned.argmin())
        occurs[lowest] = True
        if not occurs[lowest:].all():
            occurs[flat[start:]] = True
    return occurs.nonzero()[0].tolist()  # type: ignore[return-value]


def _factorized(flat: Values) -> tuple[list[object], Values]:
    if flat.dtype.kind == "b":
        present = np.unique([flat.min(), flat.max()])
        return present.tolist(), (flat != present[0]).view(np.uint8)
    if not is_text(flat):
        if flat.dtype.kind == "u" and flat.itemsize < 8:
            flat = flat.astype(np.int64)
        distinct, codes = factorize(flat)
        return distinct.tolist(), codes

    if flat.dtype.kind == "M":  # nanoseconds would come out as bare integers
        flat = flat.astype("datetime64[us]")
    items = flat.tolist()  # hashing beats sorting text, and copes with mixed types
    positions: defaultdict[object, int] = defaultdict(count().__next__)  # numbers each new label
    try:
        codes = np.fromiter(map(positions.__getitem__, items), np.int64, len(items))
    except TypeError:
        raise CmdlError(_NOT_ONE_LABEL) from None
    return list(positions), codes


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


def labels_in_option(value: object) -> list[Name]:
    """The labels of an option such as `ignore_index`, which takes one, several or none."""
    return list(map(plain_name, several(value)))


def is_blank(label: Name | None) -> bool:
    return label is None or (isinstance(label, str) and not label.strip())


class ClassLookup:
    """Finds the class that a label names.

    Spaces, letter case and a final full stop do not count, unless they tell two classes apart.
    """

    def __init__(self, classes: Sequence[Name]) -> None:
        self.classes = classes

    @cached_property
    def positions(self) -> dict[Name, int]:
        return class_positions(self.classes)

    @cached_property
    def _loose_positions(self) -> dict[str, int]:
        loose = {loosely(name): position for position, name in enumerate(self.classes)}
        if len(loose) < len(self.classes):
            return {}
        return loose

    def find(self, label: Name) -> int | None:
        for spelling in label, str(label).strip():
            if spelling in self.positions:
                return self.positions[spelling]
        return self._loose_positions.get(loosely(label))


def loosely(name: Name) -> str:
    """A name without what does not count: spaces, letter case and a final full stop."""
    words = unicodedata.normalize("NFKC", str(name)).casefold().split()
    return " ".join(words).rstrip(".")


def lookup_for(spec: Spec) -> ClassLookup:
    """Kept between batches, since building it takes a step for each class."""
    return _kept_lookup(spec, isinstance(spec.classes[0], bool))


@lru_cache(maxsize=16)
def _kept_lookup(spec: Spec, has_booleans: bool) -> ClassLookup:
    """False and True equal 0 and 1, and so do their specs, but they are spelled otherwise."""
    return ClassLookup(spec.classes)


def true_positions(spec: Spec, truth: Values) -> Indices:
    """Look true labels up among the class names."""
    names, codes = distinct_labels(truth)
    lookup = lookup_for(spec)
    positions: list[int | None] = []
    for name in names:
        if name is None:
            raise missing_truth()
        if name in spec.ignore_names:
            positions.append(IGNORED_NAME)
        elif isinstance(name, int) and name in spec.ignore and not spec.is_renumbered:
            positions.append(name)  # padding such as -100 among names
        else:
            positions.append(lookup.find(name))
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
        position = None if answer is None else lookup.find(answer)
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
