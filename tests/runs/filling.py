"""Small runs whose records can be told apart by their totals."""

from cmdl import ConfusionMatrix, Run
from tests.helpers import ROOT

FIXTURES = ROOT / "tests" / "fixtures"


def of_size(total):
    return ConfusionMatrix.from_counts([[total, 0], [0, 0]])


def filled(*totals, run=None, split="val"):
    run = Run("log") if run is None else run
    for total in totals:
        run.record(split, of_size(total))
    run.flush()
    return run


def totals(run="log", split="val"):
    run = run if isinstance(run, Run) else Run.load(run)
    return [matrix.total for matrix in run[split]]
