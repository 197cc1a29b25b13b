"""Fits and tests with a strategy that starts its own processes."""

import sys

from cmdl.lightning import ConfusionMatrixCallback
from tests.adapters.lightning.models import Echo, loader, trainer
from tests.helpers import classified

if __name__ == "__main__":
    callback, batches = ConfusionMatrixCallback("log"), loader(*classified(11, 3))
    launcher = trainer(callback, strategy=sys.argv[1], devices=2, max_epochs=2)
    launcher.fit(Echo(), batches, batches)
    assert [matrix.total for matrix in callback.run["val"]] == [11, 11]
    if sys.argv[1] == "ddp_fork":  # spawning again would import everything again
        launcher.test(Echo(), batches)
        assert [len(callback.run[split]) for split in ("val", "test")] == [2, 1]
