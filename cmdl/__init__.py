"""One exact confusion matrix for every deep-learning framework.

This is the core, which loads no framework. The adapters are `cmdl.keras`, `cmdl.torch`,
`cmdl.lightning`, `cmdl.jax` and `cmdl.tensorflow`.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from cmdl.counting.spec import Options
from cmdl.errors import CmdlError, CmdlWarning
from cmdl.matrix import ConfusionMatrix
from cmdl.multilabel import MultilabelConfusionMatrix
from cmdl.predictions import Predictions
from cmdl.reporting.report import Report
from cmdl.version import __version__

if TYPE_CHECKING:
    from cmdl import trackers
    from cmdl.comparing.comparison import Comparison, compare
    from cmdl.curves import Curves
    from cmdl.reading import read_predictions
    from cmdl.runs.run import Run

__all__ = [
    "CmdlError",
    "CmdlWarning",
    "Comparison",
    "ConfusionMatrix",
    "Curves",
    "MultilabelConfusionMatrix",
    "Options",
    "Predictions",
    "Report",
    "Run",
    "__version__",
    "compare",
    "read_predictions",
    "trackers",
]

_ON_FIRST_USE = {
    "Comparison": "cmdl.comparing.comparison",
    "compare": "cmdl.comparing.comparison",
    "Curves": "cmdl.curves",
    "read_predictions": "cmdl.reading",
    "Run": "cmdl.runs.run",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name == "trackers":
            return import_module("cmdl.trackers")
        if name not in _ON_FIRST_USE:
            raise AttributeError(f"module 'cmdl' has no attribute {name!r}")
        return getattr(import_module(_ON_FIRST_USE[name]), name)

    def __dir__() -> list[str]:
        return __all__
