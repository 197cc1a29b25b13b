"""One exact confusion matrix for every deep-learning framework.

This is the core, which loads no framework. The adapters are `cmdl.keras`, `cmdl.torch`,
`cmdl.lightning`, `cmdl.transformers`, `cmdl.jax` and `cmdl.tensorflow`.

What these modules list in `__all__` is public, with every attribute that has no leading
underscore. The sub-packages are cmdl's own layers, and may change in any release.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from cmdl.common.errors import CmdlError, CmdlWarning
from cmdl.common.version import __version__

if TYPE_CHECKING:
    from cmdl import trackers
    from cmdl.comparing.comparison import Comparison, compare
    from cmdl.comparing.ranking import Ranking, rank
    from cmdl.files.predictions import read_predictions
    from cmdl.matrices.curves import Curves
    from cmdl.matrices.matrix import ConfusionMatrix
    from cmdl.matrices.multilabel import MultilabelConfusionMatrix
    from cmdl.matrices.predictions import Predictions
    from cmdl.matrices.slices import Slices
    from cmdl.rendering.matching import InOrder
    from cmdl.rendering.page import Page
    from cmdl.rendering.report import Report
    from cmdl.rendering.slices_report import SlicesReport
    from cmdl.rendering.style import HeatmapStyle
    from cmdl.runs.record import Record
    from cmdl.runs.run import Run
    from cmdl.statistics.intervals import Interval
    from cmdl.tables.options import Options

__all__ = [
    "CmdlError",
    "CmdlWarning",
    "Comparison",
    "ConfusionMatrix",
    "Curves",
    "HeatmapStyle",
    "InOrder",
    "Interval",
    "MultilabelConfusionMatrix",
    "Options",
    "Page",
    "Predictions",
    "Ranking",
    "Record",
    "Report",
    "Run",
    "Slices",
    "SlicesReport",
    "__version__",
    "compare",
    "rank",
    "read_predictions",
    "trackers",
]

# Each is imported on first use, so that a program loads only the layers that it needs.
_MODULE_OF = {
    "Comparison": "cmdl.comparing.comparison",
    "ConfusionMatrix": "cmdl.matrices.matrix",
    "Curves": "cmdl.matrices.curves",
    "HeatmapStyle": "cmdl.rendering.style",
    "InOrder": "cmdl.rendering.matching",
    "Interval": "cmdl.statistics.intervals",
    "MultilabelConfusionMatrix": "cmdl.matrices.multilabel",
    "Options": "cmdl.tables.options",
    "Page": "cmdl.rendering.page",
    "Predictions": "cmdl.matrices.predictions",
    "Ranking": "cmdl.comparing.ranking",
    "Record": "cmdl.runs.record",
    "Report": "cmdl.rendering.report",
    "Run": "cmdl.runs.run",
    "Slices": "cmdl.matrices.slices",
    "SlicesReport": "cmdl.rendering.slices_report",
    "compare": "cmdl.comparing.comparison",
    "rank": "cmdl.comparing.ranking",
    "read_predictions": "cmdl.files.predictions",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name == "trackers":
            return import_module("cmdl.trackers")
        if name not in _MODULE_OF:
            raise AttributeError(f"module 'cmdl' has no attribute {name!r}")
        found = globals()[name] = getattr(import_module(_MODULE_OF[name]), name)
        return found

    def __dir__() -> list[str]:
        return __all__
