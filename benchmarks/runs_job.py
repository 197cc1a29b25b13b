"""What `log_dir` adds to each epoch of a plain loop: the wait, and the work in the background."""

import statistics
import tempfile
import time

import numpy as np

import cmdl
from benchmarks.timing import duration, row, table

EPOCHS = 9
rng = np.random.default_rng()


def make_matrix(classes, curves):
    truth = rng.integers(classes, size=int(rng.integers(5_000, 15_000)))
    logits = rng.standard_normal((len(truth), classes), np.float32)
    logits[np.arange(len(truth)), truth] += 1 + np.log(classes) / 2
    cm = cmdl.ConfusionMatrix(classes, curves=curves, from_logits=True)
    cm.update(truth, logits)
    assert cm.total == len(truth)
    return cm


def time_epochs(cm):
    """The median seconds in `record`, and then until the report and pictures are written."""
    waits, backgrounds = [], []
    with tempfile.TemporaryDirectory() as folder:
        run = cmdl.Run(folder)
        for _ in range(EPOCHS):
            start = time.perf_counter()
            run.record("val", cm)
            returned = time.perf_counter()
            run.flush()
            waits.append(returned - start)
            backgrounds.append(time.perf_counter() - returned)
    return statistics.median(waits), statistics.median(backgrounds)


def main():
    table("What `log_dir` adds to an epoch", "Classes", "Training waits", "In the background")
    for curves in False, True:
        for classes in 2, 10, int(rng.integers(24, 41)), int(rng.integers(80, 300)), 1000:
            name = f"{classes:,}, with curves" if curves else f"{classes:,}"
            row(name, *map(duration, time_epochs(make_matrix(classes, curves))))


if __name__ == "__main__":
    main()
