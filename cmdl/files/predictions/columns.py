"""Finding the columns by their names."""

import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from cmdl.common.names import listing
from cmdl.common.errors import CmdlError

_USUAL = {
    "truth": "y_true label labels target targets actual true truth y true_label true_class gold "
    "ground_truth actual_label actual_class y_test",
    "pred": "y_pred prediction predictions predicted pred preds y_hat predicted_label "
    "predicted_class pred_label pred_class",
    "ids": "id ids sample_id image_id",
    "file": "filename file path filepath image_path uid uuid",
    "weight": "weight weights sample_weight sample_weights",
    "confidence": "confidence",
}
_SCORE = r"(?:y[_ ]?)?(scores?|logits?|probabilit(?:y|ies)|probas?|probs?|p)"
_CLASS_SCORE = re.compile(
    _SCORE + r"(?:[_ .:-]+(?:(?:class|label)[_ ]?(?=\d+$))?(.+)|(\d+)|[(\[](.+)[)\]])",
    re.IGNORECASE,
)


class Wanted(NamedTuple):
    """The columns that the user named."""

    truth: str | None
    pred: str | None
    scores: Sequence[str] | None
    ids: str | None
    weight: str | None


class Roles(NamedTuple):
    """Positions in the header."""

    truth: int
    pred: int | None
    scores: dict[int, str]  # each with the class that its name gives
    ids: int | None
    weight: int | None
    confidence: int | None
    from_logits: bool | None  # where the scores' names say so
    others: list[int]
    scores_listed: bool  # by the user, and so in the order of the classes

    @property
    def used(self) -> list[int]:
        single = self.truth, self.pred, self.ids, self.weight, self.confidence
        return [at for at in single if at is not None] + [*self.scores, *self.others]


class Table(NamedTuple):
    header: list[str]
    roles: Roles
    columns: dict[int, Any]
    place: Callable[[int], str]  # a row as the user would find it, such as "line 7"
    decimal_comma: bool = False


def key(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold()) or name.strip()


def has_truth(header: Sequence[str], wanted: Wanted) -> bool:
    return len(header) > 1 and bool(_matches(header, "truth", wanted.truth))


def find_roles(header: Sequence[str], wanted: Wanted) -> Roles:
    given = (wanted.truth, wanted.pred, wanted.ids, wanted.weight, *(wanted.scores or ()))
    claimed = {key(name) for name in given if name is not None}

    def find(role: str, named: str | None, flag: str | None = None) -> int | None:
        found = [
            at for at in _matches(header, role, named) if named or key(header[at]) not in claimed
        ]
        if named is not None and not found:
            raise CmdlError(f"There is no column {named!r}. The columns are {listing(header)}.")
        if len(found) > 1:
            rivals = listing([header[at] for at in found])
            raise CmdlError(
                f"The columns {rivals} could each be it. Name one with --{flag or role}."
            )
        return found[0] if found else None

    truth = find("truth", wanted.truth)
    if truth is None:
        raise no_truth(header)
    pred = None if wanted.scores else find("pred", wanted.pred)
    ids = find("ids", wanted.ids)
    if ids is None:
        ids = next((at for at in _matches(header, "file", None) if at not in (truth, pred)), None)
    single = (
        truth,
        pred,
        ids,
        find("weight", wanted.weight),
        find("confidence", None),
    )
    free = [at for at, name in enumerate(header) if at not in single and name]
    if wanted.scores:
        places = [at for name in wanted.scores if (at := find("pred", name, "scores")) is not None]
    else:
        places = [at for at in free if _CLASS_SCORE.fullmatch(header[at])]
        if len(places) < 2:
            places += [at for at in free if re.fullmatch(_SCORE, header[at], re.IGNORECASE)]
        if pred is None and len({_kind(header[at]) for at in places}) > 1:
            rivals = listing([header[at] for at in places])
            raise CmdlError(f"The columns {rivals} hold different scores. Choose with --scores.")
    kinds = {_kind(header[at]) for at in places}
    scale = True if kinds == {"l"} else False if kinds == {"p"} else None
    scores = {at: _class_in(header[at]) for at in places}
    others = [at for at in free if at not in scores] if pred is None and not scores else []
    return Roles(truth, pred, scores, *single[2:], scale, others, bool(wanted.scores))


def no_truth(header: Sequence[str]) -> CmdlError:
    return CmdlError(
        f"No column holds the truth, among {listing(header)}. The file needs a header with "
        "y_true, label, target or actual. For another name, pass --truth."
    )


def _matches(header: Sequence[str], role: str, named: str | None) -> list[int]:
    if named is not None and header.count(named) == 1:
        return [header.index(named)]
    keys = {key(name) for name in (_USUAL[role].split() if named is None else [named])}
    return [at for at, name in enumerate(header) if key(name) in keys]


def _kind(name: str) -> str:
    """s, l or p: a score, a logit or a probability."""
    found = _CLASS_SCORE.fullmatch(name) or re.fullmatch(_SCORE, name, re.IGNORECASE)
    return found[1][0].lower() if found else "s"


def _class_in(name: str) -> str:
    found = _CLASS_SCORE.fullmatch(name)
    return (
        next(filter(None, found.groups()[1:]))
        if found
        else ""
        if re.fullmatch(_SCORE, name, re.IGNORECASE)
        else name
    )
