"""Matching named columns of scores to the classes."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile

import numpy as np

from cmdl.common.errors import CmdlError
from cmdl.common.names import Name, listing, plain_name
from cmdl.counting.intake import frames
from cmdl.counting.intake.containers import side_by_side, to_numpy
from cmdl.counting.intake.labels import ClassLookup
from cmdl.tables.arrays import Values

PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")

_PROBABILITY_WORDS = ("p", "prob", "proba", "probability")


def column_names(values: object) -> list[Name]:
    """The names of the columns of a frame or the like. Other containers have none."""
    frame = frames.as_frame(values)
    if frame is not None:
        return list(map(plain_name, frame.columns))
    return list(map(plain_name, frames.named_columns(values) or ()))


def to_table(values: object) -> Values:
    """Like `to_numpy`, but mappings and records become columns too."""
    if type(values) is np.ndarray and values.dtype.kind in "fiub":
        return to_numpy(values)
    labels = frames.named_labels(values)
    if labels is not None:
        return to_numpy(labels)
    if frames.as_frame(values) is None:
        columns = frames.named_columns(values)
        if columns is not None:
            return side_by_side(list(columns.values()))
    return to_numpy(values)


def class_parts(names: Sequence[Name]) -> list[list[Name]]:
    """The ways to read column names: whole, then without more and more of a shared wrapping.

    "prob_cat" and "prob_dog" give "cat" and "dog", as do "P(cat)" and "P(dog)".
    """
    texts = [str(name) for name in names]
    prefix = _shared_start(texts)
    suffix = _shared_start([text[::-1] for text in texts])
    readings: list[list[Name]] = [list(names)]
    for start in _word_ends(prefix, texts):
        for end in _word_ends(suffix, []):
            parts = [text[start : len(text) - end] for text in texts]
            if (start or end) and all(parts):
                readings.append([number_or_text(part) for part in parts])
    return readings


def _shared_start(texts: Sequence[str]) -> str:
    pairs = zip(min(texts, default=""), max(texts, default=""), strict=False)
    return "".join(first for first, _ in takewhile(lambda pair: pair[0] == pair[1], pairs))


def _word_ends(shared: str, texts: Sequence[str]) -> list[int]:
    """Where shared text may be cut: after a mark, or before the number of "p0" and "p1"."""
    ends = [0] + [at + 1 for at, letter in enumerate(shared[:100]) if not letter.isalnum()]
    stem = len(shared.rstrip("0123456789"))
    if texts and stem not in ends and all(text[stem:].isdecimal() for text in texts):
        ends.append(stem)
    return ends


def number_or_text(name: Name) -> Name:
    """Text that spells a whole number in the plain way, as that number."""
    if isinstance(name, str) and PLAIN_INTEGER.fullmatch(name):
        return int(name)
    return name


def column_order(names: Sequence[Name], lookup: ClassLookup) -> list[int] | None:
    """For each class, its column. None if the names say nothing about the classes."""
    count = len(lookup.classes)
    if len(names) != count:
        return None
    readings = class_parts(names)
    every_class = set(range(count))
    matches = []
    for positions in _matches(readings, lookup):
        if set(positions) == every_class:
            return np.argsort(np.array(positions)).tolist()
        matches.append(positions)

    for parts in readings:  # numbered columns beside named classes are positions
        if set(parts) == every_class:
            return np.argsort(parts).tolist()
        if parts == list(range(1, count + 1)):
            return None
    for positions in matches:
        if any(position not in (None, column) for column, position in enumerate(positions)):
            raise CmdlError(
                f"The columns {listing(names)} name only some of the classes "
                f"{listing(lookup.classes)}, and in another order. Rename the columns, or pass "
                "an array whose columns are in the order of the classes."
            )
    return None


def _matches(readings: list[list[Name]], lookup: ClassLookup) -> Iterator[list[int | None]]:
    """Each column's class, for each way to read the names. The plainest comes first."""
    for parts in readings:
        yield list(map(lookup.find, parts))
    for stems in class_parts(lookup.classes)[1:]:  # as with "true_cat" beside "pred_cat"
        if all(isinstance(stem, str) for stem in stems):
            stem_lookup = ClassLookup(stems)
            for parts in readings:
                yield list(map(stem_lookup.find, parts))


def check_numbering(values: object, order: Sequence[int]) -> None:
    """pandas and polars number columns that have no names, and those may not be the classes."""
    if list(order) == sorted(order):
        return
    names = getattr(values, "columns", None)
    is_pandas_default = (getattr(names, "start", None), getattr(names, "step", None)) == (0, 1)
    is_polars_default = column_names(values) == [f"column_{at}" for at in range(len(order))]
    if is_pandas_default or is_polars_default:
        raise CmdlError(
            "The columns are numbered from 0, and the classes are the same numbers in another "
            "order. Pass an array whose columns are in the order of the classes."
        )


def single_name(values: object) -> str:
    """The name of a series, or of a frame's only column."""
    series = frames.as_series(values)
    names = column_names(values) if series is None else [series.name]
    if len(names) == 1 and isinstance(names[0], str):
        return names[0]
    return ""


def class_of_single_score(name: str, lookup: ClassLookup) -> int | None:
    """The class that a lone column of scores is named after, as "p_cat" is."""
    words = name.rstrip(")]")
    for start in _word_ends(words, []):
        ending = words[start:]
        before = words[:start].casefold().replace("_", " ").replace("-", " ").split()
        last_word = "".join(before[-1:])
        is_negated = last_word in ("not", "non", "no")
        is_serial = ending.isdecimal() and last_word not in _PROBABILITY_WORDS  # as in "fold_0"
        position = lookup.find(ending)
        if position is not None and not is_negated and not is_serial:
            return position
    return None
