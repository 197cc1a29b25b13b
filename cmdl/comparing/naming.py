"""Naming sides by what differs between them."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from string import ascii_uppercase
from typing import NamedTuple

from cmdl.comparing.sources import Group, LoneRun, shared_start
from cmdl.runs.location import Location
from cmdl.runs.params import Param, Params
from cmdl.runs.run import Run

_MOST_IN_A_NAME = 3
_SERIAL_NAME = re.compile(r"(?:^|[/\\])(?:run|version|trial)[-_]?\d+[/\\]?$")
_REPEAT_KEY = re.compile(r"(?:^|_)(?:seed|seeds|rng|random_state)(?:_|$)|(?:^|_)fold(?:_i\w+)?$")
_OUTPUT_KEY = re.compile(
    r"(?:^|_)(?:(?:output|out|log|logging|save|root|run|work|checkpoint|ckpt)_(?:dir|folder)"
    r"|(?:run|job|trial|experiment)_(?:name|id|number)|timestamp)$"
)


class Naming(NamedTuple):
    """What one side is called.

    Attributes:
        name: Its short name.
        title: The name, with any settings that the name does not show.
        settings: Its value of each setting in which the sides differ.
        is_from_settings: Whether the name is made of those settings.
    """

    name: str
    title: str
    settings: Params
    is_from_settings: bool = False


def is_repeat_key(key: str) -> bool:
    """Whether a setting only numbers the repeats of one recipe, as a seed or a fold does."""
    return bool(_REPEAT_KEY.search(_words(key)))


def recipe_settings(run: Run) -> Params:
    """What the run was trained with, apart from its seed and from where its output went."""
    settings = {
        key: value
        for key, value in run.params.items()
        if not (is_repeat_key(key) or _OUTPUT_KEY.search(_words(key)))
    }
    if run.framework is not None:
        settings.setdefault("framework", run.framework)
    return settings


def _words(key: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|[\W_]+", "_", key).lower()


def place_of(run: Run) -> str | None:
    """The run's numbered folder, or its file."""
    if isinstance(run, LoneRun):
        return run.file_name
    path = run.path or run.log_dir
    if path is None:
        return None
    return str(Location.of(path))  # without credentials


def name_sides(groups: Sequence[Group], given: Sequence[str] | None) -> list[Naming]:
    """Given names come first, then telling paths, then settings, and letters if all else fails."""
    settings = _differing_settings(groups)
    if given is not None:
        names = _made_distinct([str(name) for name in given])
        return [Naming(name, name, own) for name, own in zip(names, settings, strict=True)]

    labels = _labels(settings) or _labels(_differing([_shared_params(g) for g in groups], False))
    paths = [group.name for group in groups]
    if not _are_distinct(paths):
        paths = _places_told_apart(groups, paths)
    are_telling = _are_distinct(paths) and not any(_SERIAL_NAME.search(str(p)) for p in paths)
    if not are_telling and _are_distinct(labels):
        pairs = zip(labels, settings, strict=True)
        return [Naming(label, label, own, is_from_settings=True) for label, own in pairs]

    found = []
    for position, name in enumerate(_made_distinct(paths)):
        title = name
        is_shown = all(setting_text(value) in name for value in settings[position].values())
        if labels and not is_shown:
            title = f"{name} ({labels[position]})"
        found.append(Naming(name, title, settings[position]))
    return found


def _differing_settings(groups: Sequence[Group]) -> list[Params]:
    """Two frameworks see different settings, and then only those that both have mean anything."""
    shared = [_agreed([recipe_settings(run) for run in group.runs]) for group in groups]
    frameworks = {run.framework for group in groups for run in group.runs}
    return _differing(shared, with_missing=len(frameworks) == 1 and all(shared))


def settings_that_vary(runs: Sequence[Run]) -> list[str]:
    """The settings in which runs that were given as one recipe differ."""
    differing = _differing([recipe_settings(run) for run in runs], with_missing=False)
    return list(dict.fromkeys(key for own in differing for key in own))


def _shared_params(group: Group) -> Params:
    params = _agreed([run.params for run in group.runs])
    return {key: value for key, value in params.items() if is_repeat_key(key)}


def _agreed(each: Sequence[Params]) -> Params:
    first, *others = each
    return {
        key: value
        for key, value in first.items()
        if all(key in other and other[key] == value for other in others)
    }


def _differing(each: Sequence[Params], with_missing: bool) -> list[Params]:
    keys = []
    for key in dict.fromkeys(key for params in each for key in params):
        values = [params.get(key) for params in each if with_missing or key in params]
        if len(values) > 1 and any(value != values[0] for value in values):
            keys.append(key)
    return [{key: params[key] for key in keys if key in params} for params in each]


def _labels(settings: Sequence[Mapping[str, Param]]) -> list[str]:
    """Of many settings, as few as tell the sides apart."""
    keys = list(dict.fromkeys(key for own in settings for key in own))
    if not keys:
        return []

    def labelled(chosen: Sequence[str]) -> list[str]:
        return [
            ", ".join(f"{key}={setting_text(own.get(key))}" for key in chosen) for own in settings
        ]

    if len(keys) <= _MOST_IN_A_NAME:
        return labelled(keys)
    chosen: list[str] = []
    for key in keys:
        if len(set(labelled([*chosen, key]))) > len(set(labelled(chosen))):
            chosen.append(key)
    more = "" if chosen == keys else ", ..."
    return [label + more for label in labelled(chosen)]


def setting_text(value: Param) -> str:
    if isinstance(value, float) and float(f"{value:.6g}") != 0:
        return f"{value:.6g}"
    return str(value)


def _are_distinct(names: Sequence[str | None]) -> bool:
    return bool(names) and None not in names and len(set(names)) == len(names)


def _places_told_apart(groups: Sequence[Group], names: list[str | None]) -> list[str | None]:
    """The folders of the sides, without the part that they share."""
    places = []
    for group in groups:
        own = [place_of(run) for run in group.runs]
        if None in own:
            return names
        places.append(_shared_parts([re.split(r"[/\\]", str(place)) for place in own]))
    start = min(len(_shared_parts(places)), min(map(len, places)) - 1)
    shortened = [parts[start:] for parts in places]
    without_numbers = [
        parts[:-1] if _SERIAL_NAME.search(parts[-1]) else parts for parts in shortened
    ]
    for candidates in (without_numbers, shortened):
        joined: list[str | None] = ["/".join(parts) or None for parts in candidates]
        if _are_distinct(joined):
            return joined
    return names


def _shared_parts(paths: Sequence[list[str]]) -> list[str]:
    return list(shared_start(paths)) or [""]


def _made_distinct(names: Sequence[str | None]) -> list[str]:
    times = Counter(names)
    found = []
    for position, name in enumerate(names):
        letter = ascii_uppercase[position] if position < 26 else str(position + 1)
        if name is None:
            found.append(letter)
        elif times[name] > 1:
            found.append(f"{name} ({letter})")
        else:
            found.append(name)
    return found
