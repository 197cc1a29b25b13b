"""What run.json says about a run."""

import json
import uuid
from dataclasses import dataclass, field
from datetime import UTC, datetime

from cmdl.common.errors import CmdlError
from cmdl.common.version import __version__
from cmdl.files.codec import FORMAT
from cmdl.files.codec.archive import reason_for
from cmdl.files.codec.fields import Fields, require
from cmdl.runs.location import Location
from cmdl.runs.params import Params, plain_params

HEADER = "run.json"
_LARGEST_HEADER = 2**25  # bytes


def new_key() -> str:
    return uuid.uuid4().hex


def now() -> datetime:
    return datetime.now(UTC)


@dataclass(frozen=True)
class Header:
    """The fields of docs/run-format.md.

    Attributes:
        id: What a run shares with those that resume it.
        key: What names this folder's history alone, as in a checkpoint.
        continues: The key of the run whose history this one starts with.
        is_training: False for a lone evaluation. Where it is None, the splits say which it is.
        params: The settings that the user gave.
        seen_params: Those that a callback found.
    """

    id: str = field(default_factory=new_key)
    key: str = field(default_factory=new_key)
    continues: str | None = None
    started: datetime | None = field(default_factory=now)
    framework: str | None = None
    is_training: bool | None = None
    params: Params = field(default_factory=dict)
    seen_params: Params = field(default_factory=dict)

    def to_bytes(self) -> bytes:
        content = {
            "format": FORMAT,
            "cmdl": __version__,
            "id": self.id,
            "key": self.key,
            "continues": self.continues,
            "started": time_as_text(self.started),
            "framework": self.framework,
            "training": self.is_training,
            "params": self.params,
            "seen_params": self.seen_params,
        }
        return json.dumps(content, indent=1).encode()


def read_header(folder: Location) -> Header:
    file = folder / HEADER
    try:
        with file.open() as stream:
            text = stream.read(_LARGEST_HEADER + 1)
        require(len(text) <= _LARGEST_HEADER, "it is too large")
        content = Fields.parse(text)
        version = content.integer("format")
        if version in (1, FORMAT):
            return _parse(content, folder.name)
    except (OSError, ValueError, OverflowError, RecursionError) as error:
        raise CmdlError(
            f"{file} is missing or damaged ({reason_for(error)}). It should hold "
            f'{{"format": {FORMAT}}}.'
        ) from error
    raise CmdlError(
        f"{file} is of format {version}, but this cmdl reads formats 1 and {FORMAT}. If that is "
        "newer, upgrade cmdl."
    )


def _parse(content: Fields, folder_name: str) -> Header:
    run_id = content.optional("id", str) or folder_name
    return Header(
        id=run_id,
        key=content.optional("key", str) or run_id,
        continues=content.optional("continues", str),
        started=time_in(content, "started"),
        framework=content.optional("framework", str),
        is_training=content.optional("training", bool),
        params=plain_params(content.optional("params", dict)),
        seen_params=plain_params(content.optional("seen_params", dict)),
    )


def time_as_text(time: datetime | None) -> str | None:
    if time is None:
        return None
    return time.isoformat()


def time_in(content: Fields, key: str) -> datetime | None:
    text = content.optional(key, str)
    if text is None:
        return None
    return datetime.fromisoformat(text).astimezone(UTC)
