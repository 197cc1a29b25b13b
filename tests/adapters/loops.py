"""The shared cases for the counters of compiled loops, whose state has a fixed size."""

from dataclasses import replace

import pytest

import cmdl

GROWING = "keep_predictions", "per_input", "scheme"


def check_on_loop(case, interface):
    if not any(case.options.get(option) for option in GROWING):
        case.check(interface)
        return
    with pytest.raises(cmdl.CmdlError, match="A compiled loop cannot keep"):
        interface(case.classes, case.batches(1), dict(case.options))
    if not case.options.get("scheme") and not case.options.get("per_input"):
        replace(case, options=case.options | {"keep_predictions": False}, also=None).check(
            interface
        )
