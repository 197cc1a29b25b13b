"""A run's settings, as plain values that are safe to store and to show."""

import math
import os
import re
from argparse import Namespace
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import fields, is_dataclass
from enum import Enum
from itertools import islice
from types import SimpleNamespace
from typing import TypeAlias

import numpy as np

from cmdl.common.errors import CmdlError

Scalar: TypeAlias = bool | int | float | str | None
Param: TypeAlias = Scalar | list[Scalar]
Params: TypeAlias = dict[str, Param]

_MOST_PARAMS = 1000
_DEEPEST = 6
_LONGEST_TEXT = 300
_LONGEST_LIST = 64

# Under these names even a number is secret.
_PASSWORD_NAME = re.compile(r"pass(word|wd|phrase|code)|secret|credential|(^|_)(pwd|pw|otp)(_|$)")
# Under these, text is, while `max_tokens=512` and `key_dim=64` are settings.
_TOKEN_NAME = re.compile(
    r"token(?!i[sz])|(api|access|private|account|license|ssh)_?key|authorization|bearer|cookie"
    r"|webhook|signature|connection_?string|(^|_)(keys?|o?auth|pass|pat|pin|jwt|dsn|sas|creds?)(_|$)"
)
_SECRET_TEXT = re.compile(
    r"://[^/\s]*@"  # a URL with a user
    r"|(?i:(pass\w*|pwd|secret\w*|token|key|sig|signature|auth\w*|credential)[\"']?\s*[=:]\s*\S)"
    r"|(?i:--[\w-]*(pass|secret|token|key)\b|--password|\b(bearer|basic) \S{8})"
    r"|\b(hf_|gh[opsur]_|github_pat_|wandb_v1_|dapi|AIza)[A-Za-z0-9_]*?[A-Za-z0-9]{16}"
    r"|\b(sk|pk|rk|glpat|xox[a-z])[-_][\w-]{16}"
    r"|\b(AKIA|ASIA)[A-Z0-9]{12}|\beyJ[\w-]{8,}\.|-----BEGIN|hooks\.slack\.com"
    r"|[0-9a-fA-F]{32}|[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
)
_RANDOM_LENGTH = 20


def plain_params(given: object) -> Params:
    """Flatten nested settings with dots, and leave out secrets and whatever is not plain."""
    if given is None:
        return {}
    members = _members(given)
    if members is None:
        kind = type(given).__name__
        raise CmdlError(f'params is a mapping such as {{"lr": 0.1}}, not a {kind}.')
    return dict(islice(_flattened(members, (), _DEEPEST), _MOST_PARAMS))


def _members(value: object) -> Mapping[object, object] | None:
    if isinstance(value, Mapping):
        return value
    if isinstance(value, Namespace | SimpleNamespace):
        return dict(vars(value).items())
    if is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name, None) for field in fields(value)}
    return None


def _flattened(
    members: Mapping[object, object], path: tuple[str, ...], depth: int
) -> Iterator[tuple[str, Param]]:
    for key in members:
        try:
            value = members[key]
        except (KeyError, ValueError):  # a configuration's value may be left to fill in
            continue
        inner_path = (*path, str(key))
        inner = _members(value)
        if inner is not None:
            if depth:
                yield from _flattened(inner, inner_path, depth - 1)
            continue
        name = ".".join(inner_path)
        try:
            plain = _plain(value)
        except TypeError:
            continue
        if len(name) <= _LONGEST_TEXT and not is_secret(name, plain):
            yield name, plain


def _plain(value: object) -> Param:
    is_row = isinstance(value, np.ndarray) and value.ndim == 1
    is_list = isinstance(value, Sequence) and not isinstance(value, str | bytes)
    if isinstance(value, Collection) and (is_row or is_list) and len(value) <= _LONGEST_LIST:
        return [_scalar(item) for item in value]
    return _scalar(value)


def _scalar(value: object) -> Scalar:
    if isinstance(value, Enum):
        value = value.value if isinstance(value.value, str) else value.name
    if isinstance(value, np.floating):
        value = float(str(value))  # float32's 0.1 stays 0.1
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, os.PathLike):
        value = str(value)
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)  # JSON has no infinity
    if isinstance(value, str) and len(value) <= _LONGEST_TEXT:
        return str(value)
    if value is None or isinstance(value, bool | int | float):
        return value
    raise TypeError("not a plain value")


def is_secret(name: str, value: Param) -> bool:
    """Whether a setting looks like a credential, by its name or by its value."""
    if isinstance(value, list):
        as_command = " ".join(map(str, value))
        return _is_secret_text(as_command) or any(is_secret(name, item) for item in value)
    words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|[\W_]+", "_", name).lower()
    if _PASSWORD_NAME.search(words) or _is_secret_text(name):
        return True
    if isinstance(value, str):
        return bool(_TOKEN_NAME.search(words)) or _is_secret_text(value)
    is_long_number = isinstance(value, int) and abs(value) >= 10**12
    is_pin = words.endswith("_pin") or words == "pin"
    return is_pin or (is_long_number and bool(_TOKEN_NAME.search(words)))


def _is_secret_text(text: str) -> bool:
    if _SECRET_TEXT.search(text):
        return True
    stretches = re.findall(rf"[A-Za-z0-9+/_-]{{{_RANDOM_LENGTH},}}", text)
    return any(map(_looks_random, stretches))


def _looks_random(stretch: str) -> bool:
    """Names are made of words and numbers. A key changes between kinds of character all along."""
    pieces = re.findall(r"[A-Z]?[a-z]+|[A-Z]+|[0-9]+", stretch)
    characters = sum(map(len, pieces))
    if characters < _RANDOM_LENGTH or characters / len(pieces) > 3.2:
        return False
    in_capitalised_words = sum(map(len, re.findall(r"[A-Z][a-z]{2,}", stretch)))
    if in_capitalised_words > 0.7 * characters:  # as in "EfficientNetV2B0ImageNet21k"
        return False
    has_many_separators = characters < 0.89 * len(stretch)  # as in "lr3_bs64_wd0_ep10_s1"
    changes_case_often = len(re.findall(r"[a-z][A-Z]|[A-Z][a-z]", stretch)) >= 5
    return changes_case_often or not has_many_separators
