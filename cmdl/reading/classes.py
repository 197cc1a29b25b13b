"""Which classes a file's labels and score columns stand for."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cmdl.classes import Name, class_names, listing
from cmdl.errors import CmdlError
from cmdl.reading.columns import Table
from cmdl.reading.values import Labels, label

Names = tuple[Name, ...]


def respell(found: Iterable[Name], known: Sequence[Name]) -> list[Name]:
    """Each label as `known` spells it, if they differ only in case, a full stop or type."""
    exact = {name: name for name in known} | {label(name): name for name in known}
    spellings = defaultdict(set)
    for name in known:
        spellings[_caseless(name)].add(name)
    near = {folded: next(iter(names)) for folded, names in spellings.items() if len(names) == 1}
    return [exact.get(each, near.get(_caseless(each), each)) for each in found]


def _caseless(name: Name) -> str:
    return " ".join(unicodedata.normalize("NFKC", str(name)).casefold().split()).rstrip(".")


def check_truth(table: Table, truth: Labels, ignored: list[Name]) -> None:
    """Stop at what is more likely a slip than a class."""
    texts = [each for each in truth.found if isinstance(each, str) and each not in ignored]
    if len(texts) == 1 < len(truth.found) - 1 and _caseless(texts[0]) not in ("na", "none"):
        rows = np.flatnonzero(truth.slots == truth.found.index(texts[0]))
        if len(rows) == 1 and rows[0] in (0, len(truth.slots) - 1):
            raise CmdlError(
                f"{table.place(rows[0])}: {texts[0]!r} stands alone among numbers, like units or a "
                "total. Remove the row, or list the classes with --classes."
            )
    first: dict[str, Name] = {}
    for each in truth.found:
        other = first.setdefault(_caseless(each), each)
        if other != each and len(str(each)) > 1:  # a and A are two characters to recognise
            raise CmdlError(
                f"{table.place(truth.first_row(each))}: {listing([other, each])} could be one "
                "class or two. Spell them alike, or list the classes with --classes."
            )


def _in_order(labels: Iterable[Name]) -> Names:
    """Numbers, then text. If there is any text, every label becomes text."""
    ordered = sorted(set(labels), key=lambda each: (isinstance(each, str), each))
    return class_names(ordered if _are_numbers(ordered) else map(str, ordered))


def _are_numbers(labels: Iterable[Name]) -> bool:
    return all(isinstance(each, int) for each in labels)


def of_labels(truth: Labels, pred: Labels, ignored: list[Name]) -> Names:
    """The labels that occur. What was said of an ignored sample makes no class."""
    counts = np.array([each not in ignored for each in truth.found])
    in_truth = [each for each in truth.found if each not in ignored]
    slots = range(len(pred.found)) if counts.all() else np.unique(pred.slots[counts[truth.slots]])
    said = respell([pred.found[at] for at in slots], truth.found)
    kinds = [{isinstance(each, str) for each in side} for side in (in_truth, said)]
    if in_truth and not kinds[0] & kinds[1]:
        raise CmdlError(
            f"The truth has labels such as {in_truth[0]!r}, but the predictions such as "
            f"{said[0]!r}. List the names in the order of the numbers with --classes."
        )
    return _in_order([*in_truth, *said])


def of_scores(
    scores: NDArray[Any], named: list[Name] | None, in_truth: list[Name], given: Names | None
) -> tuple[NDArray[Any], Names]:
    """The scores with their columns in the order of the classes, and those classes."""
    named = named and respell(named, given or in_truth)
    if named and scores.shape[1] > 1:
        return _of_named_columns(scores, named, in_truth, given)
    if named and len(others := {*(given or in_truth)} - {*named}) == 1:
        return scores, (*others, *named)  # a single score is the second class's
    if given:
        return scores, given
    width = max(scores.shape[1], 2)
    if set(in_truth) <= set(range(width)):
        is_bool = width == 2 and any(isinstance(each, bool) for each in in_truth)
        return scores, (False, True) if is_bool else tuple(range(width))
    if _are_numbers(in_truth) and len(set(in_truth)) == width:
        return scores, _in_order(in_truth)
    raise CmdlError(
        f"The scores are for {width} classes but do not say which of {listing(in_truth)}. List "
        "the classes in their order with --classes. A single score is the second class's."
    )


def _of_named_columns(
    scores: NDArray[Any], named: list[Name], in_truth: list[Name], given: Names | None
) -> tuple[NDArray[Any], Names]:
    own = class_names(named)  # refuses two columns for one class
    if given is None and _are_numbers(in_truth) and not any(isinstance(n, int) for n in named):
        return scores, own  # the truth counts along the columns
    names = given or _in_order(named)
    spelled = respell(named, names)
    if set(spelled) == set(names):
        order = [spelled.index(name) for name in names]
    elif _are_numbers(named):
        order = np.argsort(named).tolist()
    elif not set(spelled) & set(names):
        order = list(range(len(named)))
    else:
        raise CmdlError(f"The scores are for {listing(named)}, which are not {listing(names)}.")
    return scores if order == sorted(order) else scores[:, order], names


def positions(table: Table, column: Labels, names: Names, ignored: list[Name]) -> NDArray[np.int64]:
    """Each row's place among the classes, or -1 for an ignored label that is not one."""
    places: dict[Name, int] = dict.fromkeys(ignored, -1)
    if not any(isinstance(label(name), int) for name in names):
        places |= {at: at for at in range(len(names))}  # numbers count along the names
    places |= {name: at for at, name in enumerate(names)}
    found = respell(column.found, names)
    for each, spelled in zip(column.found, found, strict=True):
        if spelled not in places:
            raise CmdlError(
                f"{table.place(column.first_row(each))}: {each!r} is not among the classes "
                f"{listing(names)}. List them all with --classes, or leave it out with --ignore."
            )
    return np.array([places[each] for each in found])[column.slots]
