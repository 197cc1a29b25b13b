"""Finding what each column holds, by its name."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from cmdl.common.errors import CmdlError
from cmdl.common.names import listing

_USUAL_NAMES = {
    "truth": "y_true label labels target targets actual true truth y true_label true_class gold "
    "ground_truth actual_label actual_class y_test",
    "pred": "y_pred prediction predictions predicted pred preds y_hat predicted_label "
    "predicted_class pred_label pred_class",
    "ids": "id ids sample_id image_id",
    "weight": "sample_weight sample_weights",
    "confidence": "confidence",
}
# Taken only where no column has a usual name.
_RARER_NAMES = {
    "truth": "true_labels gold_label gold_labels label_ids reference references obs observed",
    "pred": "predict prediction_label prediction_class predicted_labels pred_labels",
    "ids": "filename file path filepath image_path uid uuid",
}
_MAYBE_WEIGHT = "weight weights"  # as often of a body or a parcel as of the sample

_PREDICTED = r"pred(?:ict(?:ed|ions?)?|s)?"
_SCORE = (
    rf"(?:y[_ ]?)?(?:{_PREDICTED}[_ .]?)?"
    r"(?P<kind>scores?|logits?|probabilit(?:y|ies)|probas?|probs?|p)"
)
_ONE_SCORE = re.compile(_SCORE, re.IGNORECASE)
_OF_CLASS = r"(?:[_ .:-]+(?:(?:class|label)[_ ]?(?=\d+$))?(?P<a>.+)|(?P<b>\d+)|[(\[](?P<c>.+)[)\]])"
_CLASS_SCORE = re.compile(_SCORE + _OF_CLASS, re.IGNORECASE)
_CLASS_PREDICTION = re.compile(rf"(?:y[_ ]?|\.)?{_PREDICTED}{_OF_CLASS}", re.IGNORECASE)


class Wanted(NamedTuple):
    """The columns that the user named. False says that there is none."""

    truth: str | None = None
    pred: str | None = None
    scores: Sequence[str] = ()
    ids: str | Literal[False] | None = None
    weight: str | Literal[False] | None = None
    clusters: str | None = None
    slices: Sequence[str] = ()

    @property
    def names(self) -> list[str]:
        single = [self.truth, self.pred, self.ids, self.weight, self.clusters]
        return [name for name in [*single, *self.scores, *self.slices] if isinstance(name, str)]


class Roles(NamedTuple):
    """Positions in the header."""

    truth: int
    pred: int | None
    scores: list[int]
    ids: int | None
    weight: int | None
    maybe_weight: int | None
    confidence: int | None
    clusters: int | None
    slices: dict[str, int]
    others: list[int]  # they may be scores that are named after the classes


def key(name: str) -> str:
    """A name without its letter case and punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold()) or name.strip()


def has_role(header: Sequence[str], role: str, named: str | None = None) -> bool:
    """Whether any column could be the "truth" or the "pred"."""
    if named is not None:
        return bool(_matching(header, [named]))
    return bool(_matching(header, f"{_USUAL_NAMES[role]} {_RARER_NAMES[role]}".split()))


def find_roles(header: Sequence[str], wanted: Wanted) -> Roles:
    finder = _Finder(header, wanted)
    truth = finder.find("truth", wanted.truth)
    if truth is None:
        raise no_truth(header)
    pred = None if wanted.scores else finder.find("pred", wanted.pred)
    ids = finder.find("ids", wanted.ids)
    weight = finder.find("weight", wanted.weight)
    maybe_weight = None
    if weight is None and wanted.weight is None:
        maybe_weight = next(iter(finder.unclaimed(_MAYBE_WEIGHT)), None)
    confidence = next(iter(finder.unclaimed(_USUAL_NAMES["confidence"])), None)
    clusters = None if wanted.clusters is None else finder.named("clusters", wanted.clusters)
    slices = {name: finder.named("slices", name) for name in wanted.slices}

    taken = {truth, pred, ids, weight, maybe_weight, confidence, clusters, *slices.values()}
    free = [at for at, name in enumerate(header) if name and at not in taken]
    scores = [finder.named("scores", name) for name in wanted.scores]
    scores = scores or _usual_scores(header, free, are_needed=pred is None)
    others = sorted(set(free) - set(scores))
    return Roles(
        truth, pred, scores, ids, weight, maybe_weight, confidence, clusters, slices, others
    )


class _Finder:
    def __init__(self, header: Sequence[str], wanted: Wanted) -> None:
        self._header = header
        self._claimed = set(map(key, wanted.names))
        ungrouped = wanted._replace(clusters=None, slices=())
        self._claimed_for_counting = set(map(key, ungrouped.names))
        self._by_name: dict[str, list[int]] = {}
        self._by_key: dict[str, list[int]] = {}
        for at, name in enumerate(header):
            self._by_name.setdefault(name, []).append(at)
            self._by_key.setdefault(key(name), []).append(at)

    def find(self, role: str, name: str | Literal[False] | None) -> int | None:
        if name is False:
            return None
        if name is not None:
            return self.named(role, name)
        found = self.unclaimed(_USUAL_NAMES[role])
        if not found:
            found = self.unclaimed(_RARER_NAMES.get(role, ""))
            found = found[:1] if role == "ids" else found  # a name and its path say the same
        if not found and role in ("truth", "pred"):  # slices may be by the label itself
            found = self._among(_USUAL_NAMES[role], self._claimed_for_counting)
        return self._only(role, found) if found else None

    def named(self, role: str, name: str) -> int:
        name = str(name)  # a frame's columns may be numbers
        found = self._by_name.get(name) or self._by_key.get(key(name))
        if not found:
            raise CmdlError(
                f"There is no column {name!r}. The columns are {listing(self._header)}."
            )
        return self._only(role, found)

    def unclaimed(self, names: str) -> list[int]:
        return self._among(names, self._claimed)

    def _among(self, names: str, claimed: set[str]) -> list[int]:
        keys = set(map(key, names.split())) - claimed
        return sorted(at for each in keys for at in self._by_key.get(each, ()))

    def _only(self, role: str, found: list[int]) -> int:
        if len(found) > 1:
            rivals = listing([self._header[at] for at in found])
            raise CmdlError(f"The columns {rivals} could each be it. Name one with {role}=.")
        return found[0]


def _matching(header: Sequence[str], names: Sequence[str]) -> list[int]:
    keys = set(map(key, names))
    return [at for at, name in enumerate(header) if key(name) in keys]


def _usual_scores(header: Sequence[str], free: Sequence[int], are_needed: bool) -> list[int]:
    of_all = [at for at in free if _ONE_SCORE.fullmatch(header[at])]
    of_one = [at for at in free if _CLASS_SCORE.fullmatch(header[at])]
    scores = of_one if len(of_one) > 1 else sorted({*of_one, *of_all})
    kinds = {_kind(header[at]) for at in scores}
    if are_needed and (len(kinds) > 1 or (len(scores) > 1 and len(of_one) < 2)):
        rivals = listing([header[at] for at in scores])
        raise CmdlError(f"The columns {rivals} hold different scores. Choose with scores=.")
    return scores


def no_truth(header: Sequence[str]) -> CmdlError:
    shown = listing([name[:40] for name in header[:9]] + list(header[9:]))
    return CmdlError(
        f"No column holds the truth, among {shown}. It needs a header with y_true, label, target "
        "or actual. For another name, pass truth=."
    )


def declared_logits(names: Sequence[str]) -> bool | None:
    """`from_logits`, where the columns' names say what their scores are."""
    kinds = set(map(_kind, names))
    if kinds == {"logit"}:
        return True
    if kinds == {"probability"}:
        return False
    return None


def _kind(name: str) -> str:
    found = _ONE_SCORE.fullmatch(name) or _CLASS_SCORE.fullmatch(name)
    initial = found["kind"][0].lower() if found else "s"
    return {"l": "logit", "p": "probability", "s": "score"}.get(initial, "score")


def class_in(name: str) -> str:
    """The class that a column of scores is named after, or "" if it names none."""
    if _ONE_SCORE.fullmatch(name):
        return ""
    found = _CLASS_SCORE.fullmatch(name) or _CLASS_PREDICTION.fullmatch(name)
    if found is None:
        return name
    return found["a"] or found["b"] or found["c"]
