"""The `fast` extra: compiled loops behind two operations, loaded only once they would repay it.

The environment variable CMDL_FAST turns them off ("0") or loads them at once ("1").
"""

import os
from functools import cache
from importlib import import_module
from types import ModuleType

# Loading takes about a second, and each value then saves a nanosecond or two.
_VALUES_THAT_REPAY_LOADING = 2**29

_values_seen = 0


def loops_for(values: int) -> ModuleType | None:
    """The module `loops`, if it is installed and the process has had enough work for it."""
    global _values_seen
    _values_seen += values
    setting = os.environ.get("CMDL_FAST")
    if setting == "0" or (setting != "1" and _values_seen < _VALUES_THAT_REPAY_LOADING):
        return None
    return _load()


@cache
def _load() -> ModuleType | None:
    try:
        return import_module("cmdl.counting.fast.loops")
    except ImportError:  # the extra is not installed
        return None
