"""Which classes a file's labels and score columns stand for."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cmdl.common.names import Name, class_names, listing
from cmdl.common.errors import CmdlError
from cmdl.files.predictions.columns import Table
from cmdl.files.predictions.values import Labels, is_fraction, label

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


def check_ends(table: Table, column: Labels, ignored: list[Name]) -> None:
    """A lone word among numbers, or a lone fraction, in the first or last row is no class."""
    for row in 0, len(column.slots) - 1:
        found = column.found[column.slots[row]]
        kind = is_fraction if is_fraction(found) else _is_text
        is_odd = kind(found) and sum(map(kind, column.found)) == 1
        is_class = found in ignored or _caseless(found) in ("na", "none")
        if (
            is_odd
            and not is_class
            and len(column.found) > 2
            and (column.slots == column.slots[row]).sum() == 1
        ):
            raise CmdlError(
                f"{table.place(row)}: {found!r} stands alone among labels of another kind, like "
                "units or a total. Remove the row, or list the classes with --classes."
            )


def check_case(table: Table, truth: Labels) -> None:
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


def _is_text(name: Name) -> bool:
    return isinstance(name, str)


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
    scores: NDArray[Any],
    named: list[Name] | None,
    in_truth: list[Name],
    given: Names | None,
    listed: bool,
) -> tuple[NDArray[Any], Names]:
    """The scores with their columns in the order of the classes, and those classes."""
    named = named and respell(named, given or in_truth)
    strangers = named and not _are_numbers(named) and not set(named) & set(given or in_truth)
    if strangers and (listed or named in (["pos"], ["positive"])):
        named = None
    elif named and strangers:
        raise CmdlError(
            f"The scores are for {listing(named)}, but the classes are "
            f"{listing(given or in_truth)}. List the names in the order of their numbers with "
            "--classes, or the columns in the order of the classes with --scores."
        )
    if named and scores.shape[1] > 1:
        return _of_named_columns(scores, named, given)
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
    scores: NDArray[Any], named: list[Name], given: Names | None
) -> tuple[NDArray[Any], Names]:
    class_names(named)  # refuses two columns for one class
    names = given or _in_order(named)
    spelled = respell(named, names)
    if set(spelled) == set(names):
        order = [spelled.index(name) for name in names]
    elif _are_numbers(named):
        order = np.argsort(named).tolist()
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
