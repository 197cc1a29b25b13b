"""The scores that are logged for a record."""

from collections.abc import Iterable, Mapping
from contextlib import suppress

from cmdl.common.errors import CmdlError
from cmdl.runs.record import Record, safe_name
from cmdl.statistics.registry import find_score
from cmdl.statistics.scores import Scores
from cmdl.tables.result import Result


def values_of(result: Result, names: Iterable[str]) -> dict[str, float]:
    scores = Scores(result)
    return {name: float(scores.value(name)) for name in names}


def by_log_key(record: Record, values: Mapping[str, float]) -> dict[str, float]:
    """The values under keys such as "val_macro_f1"."""
    split, spec = safe_name(record.split), record.result.spec
    return {f"{split}_{find_score(spec, name).log_key}": values[name] for name in values}


def available(result: Result, names: Iterable[str]) -> dict[str, float]:
    """The scores that this result has. Another metric or split may have the rest."""
    scores = Scores(result)
    values = {}
    for name in names:
        with suppress(CmdlError):
            values[name] = float(scores.value(name))
    return values
