"""Sorting the runs of a sweep into recipes."""

import json
import re
from collections.abc import Callable, Hashable, Sequence

from cmdl.comparing.naming import is_repeat_key, place_of, recipe_settings
from cmdl.comparing.sources import Group
from cmdl.runs.run import Run

_REPEAT_IN_PATH = re.compile(r"(?<![a-z])(seed|fold)[-_=]?\d+", re.IGNORECASE)
_RUN_NUMBER = re.compile(r"[/\\]run-\d+$")


def group_by_recipe(runs: Sequence[Run]) -> list[Group]:
    """Runs are one recipe if their seeds or folds differ, and nothing else is known to.

    Equal params alone are not enough, since what differs may not have been recorded.
    """
    recipes = []
    for alike in _split(runs, _settings_key):
        for candidates in _with_distinct_repeats(alike):
            recipes.append(Group(None, candidates))
    return recipes


def _with_distinct_repeats(runs: list[Run]) -> list[list[Run]]:
    if _are_repeats(runs):
        return [runs]
    found = []
    # One seed twice suggests an unrecorded difference, which the folders may show.
    for neighbours in _split(runs, _folder_key):
        if _are_repeats(neighbours):
            found.append(neighbours)
        else:
            found += [[run] for run in neighbours]
    return found


def _are_repeats(runs: Sequence[Run]) -> bool:
    repeats = [_repeat_key(run) for run in runs]
    return all(repeats) and len(set(repeats)) == len(runs)


def _settings_key(run: Run) -> Hashable:
    """A run that records no settings is known only by its folder."""
    settings = recipe_settings(run)
    if settings.keys() <= {"framework"}:
        return run.framework, _folder_key(run)
    return json.dumps(settings, sort_keys=True)


def _repeat_key(run: Run) -> tuple[str, ...]:
    """The run's seed and fold: from its params, or else from a folder such as "seed-3"."""
    params = run.params
    recorded = [f"{key}={params[key]}" for key in sorted(params) if is_repeat_key(key)]
    in_path = [found[0] for found in _REPEAT_IN_PATH.finditer(place_of(run) or "")]
    return (*recorded, *in_path)


def _folder_key(run: Run) -> str:
    """The run's folder, without whatever numbers its repeats."""
    folder = _REPEAT_IN_PATH.sub(r"\1", _RUN_NUMBER.sub("", place_of(run) or ""))
    for key, value in run.params.items():
        if is_repeat_key(key):
            folder = re.sub(rf"(?<!\d){re.escape(str(value))}$", "", folder)
    return folder


def _split(runs: Sequence[Run], key: Callable[[Run], Hashable]) -> list[list[Run]]:
    by_key: dict[Hashable, list[Run]] = {}
    for run in runs:
        by_key.setdefault(key(run), []).append(run)
    return list(by_key.values())
