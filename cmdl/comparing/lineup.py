"""Lining runs up: one split, one epoch of each, and classes matched by name."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral

from cmdl.common.errors import CmdlError
from cmdl.common.names import listing
from cmdl.comparing.alignment import shared_spec
from cmdl.comparing.evaluations import Evaluations
from cmdl.comparing.folds import find_folds
from cmdl.comparing.naming import name_sides
from cmdl.comparing.sides import Side
from cmdl.comparing.sources import Group, LoneRun
from cmdl.runs.history import Epoch
from cmdl.runs.record import Record
from cmdl.runs.run import Run


@dataclass(frozen=True)
class Request:
    """The keywords that `compare` and `rank` share. `compare` describes them."""

    split: str | None = None
    epoch: Epoch = "last"
    score: str | None = None
    names: Sequence[str] | None = None
    folds: bool | int | None = None
    choose_on: str | None = None
    seed: int = 0

    @property
    def wants_best(self) -> bool:
        return str(self.epoch).partition(":")[0] == "best"


def line_up(groups: Sequence[Group], request: Request) -> list[Side]:
    _check(groups, request)
    namings = name_sides(groups, request.names)
    names = [naming.name for naming in namings]
    split = _shared_split(groups, names, request.split)
    records = [
        [_judged_record(name, run, split, request) for run in group.runs]
        for name, group in zip(names, groups, strict=True)
    ]
    results = [[record.result for record in own] for own in records]
    spec = shared_spec(
        [(name, each) for name, own in zip(names, results, strict=True) for each in own]
    )
    folds = find_folds(results, request.folds)

    sides = []
    for position, group in enumerate(groups):
        at_last_epoch = None
        if request.wants_best and request.choose_on in (None, split):
            last = _last_records(group.runs, records[position])
            if last:
                at_last_epoch = Evaluations([each.result for each in last], spec, folds[position])
        own = records[position]
        sides.append(Side(namings[position], group.runs, own, spec, folds[position], at_last_epoch))
    return sides


def _check(groups: Sequence[Group], request: Request) -> None:
    names = request.names
    if isinstance(names, str):
        raise CmdlError('names is a list with one for each side, as in names=["old", "new"].')
    if names is not None and len(names) != len(groups):
        raise CmdlError(
            f"names needs one for each of the {len(groups)} sides, and has {len(names)}."
        )
    if not isinstance(request.seed, Integral) or request.seed < 0:
        raise CmdlError(f"seed is a whole number from 0, not {request.seed!r}.")
    if request.choose_on is not None and not request.wants_best:
        raise CmdlError('choose_on names the split that epoch="best" is chosen on. Pass both.')


def _shared_split(groups: Sequence[Group], names: Sequence[str], split: str | None) -> str | None:
    named = [(name, run) for name, group in zip(names, groups, strict=True) for run in group.runs]
    runs = [(name, run) for name, run in named if not isinstance(run, LoneRun)]
    if not runs:
        return None
    candidates = [split]
    if split is None:
        first = runs[0][1]
        # The training split is the last resort: it flatters whatever overfits.
        others = sorted(first, key=lambda name: name.startswith("train"))
        candidates = [first.main_split, *others]
    for candidate in candidates:
        if all(candidate in run for _, run in runs):
            return candidate

    held = list(dict.fromkeys(f"{name} has {listing(list(run)) or 'none'}" for name, run in runs))
    wanted = "no split in common" if split is None else f"no split {split!r} in common"
    if not all(run for _, run in runs):
        wanted += ", as one is empty"
    raise CmdlError(f"The runs have {wanted}: {'; '.join(held[:12])}. Compare them on one split.")


def _judged_record(name: str, run: Run, split: str | None, request: Request) -> Record:
    if isinstance(run, LoneRun):
        return run.find()
    epoch = request.epoch
    if epoch == "best" and request.score is not None:
        epoch = f"best:{request.score}"
    try:
        if request.choose_on not in (None, split):
            epoch = run.find(request.choose_on, epoch).epoch
        return run.find(split, epoch)
    except CmdlError as error:
        raise CmdlError(f"{name}: {error}") from None


def _last_records(runs: Sequence[Run], judged: Sequence[Record]) -> list[Record]:
    """The runs' last records, or none if no run had several to choose from."""
    histories = [run.records(record.split) for run, record in zip(runs, judged, strict=True)]
    if all(len(history) == 1 for history in histories):
        return []
    return [history[-1] for history in histories]
