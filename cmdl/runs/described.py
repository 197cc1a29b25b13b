"""What a run says of itself: its place, settings and times."""

import copy
from datetime import datetime
from pathlib import Path

from cmdl.runs.journal import Journal
from cmdl.runs.params import Params


class Described:
    """The attributes that tell one run from another."""

    _journal: Journal

    @property
    def log_dir(self) -> Path | str | None:
        """The folder or URL that the run was made with or loaded from."""
        log_dir = self._journal.log_dir
        return None if log_dir is None else log_dir.address

    @property
    def name(self) -> str | None:
        """The last part of `log_dir`."""
        log_dir = self._journal.log_dir
        return None if log_dir is None else log_dir.name

    @property
    def id(self) -> str:
        """What this run shares with those that resume it."""
        return self._journal.header.id

    @property
    def params(self) -> Params:
        """The settings that were given, over those that a callback found. It is a copy."""
        header = self._journal.header
        return copy.deepcopy(header.seen_params | header.params)

    @property
    def framework(self) -> str | None:
        """What trained the model, such as "keras", "lightning" or "transformers"."""
        return self._journal.header.framework

    @property
    def started(self) -> datetime | None:
        """When the run began, in UTC. Runs of cmdl 0.1.0 do not say."""
        return self._journal.header.started

    @property
    def ended(self) -> datetime | None:
        """When the last record was made, in UTC."""
        records = self._journal.records
        return records[-1].time if records else None
