"""One exact confusion matrix for every deep-learning framework.

This is the core, which loads no framework. The adapters are `cmdl.keras`, `cmdl.torch`,
`cmdl.lightning`, `cmdl.jax` and `cmdl.tensorflow`.
"""

from cmdl import trackers
from cmdl.comparing.comparison import Comparison, compare
from cmdl.counting.spec import Options
from cmdl.curves import Curves
from cmdl.errors import CmdlError, CmdlWarning
from cmdl.matrix import ConfusionMatrix
from cmdl.multilabel import MultilabelConfusionMatrix
from cmdl.predictions import Predictions
from cmdl.reading import read_predictions
from cmdl.reporting.report import Report
from cmdl.runs.run import Run
from cmdl.version import __version__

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
