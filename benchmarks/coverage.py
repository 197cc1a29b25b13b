"""How often a 95% interval holds the true value, by simulation."""

import numpy as np

import cmdl
from benchmarks.timing import row, table

TRIALS = 1000
SCORES = "accuracy", "macro_f1", "balanced_accuracy", "mcc"


def run():
    rng = np.random.default_rng(0)

    def mostly_right(classes):
        return rng.random((classes, classes)) / classes + 2 * np.eye(classes)

    populations = [
        ("2 classes", mostly_right(2), 300),
        ("10 classes", mostly_right(10), 2000),
        ("60 classes", mostly_right(60), 1500),
        ("3% positives", np.array([[95, 2], [1.5, 1.5]]), 300),
        ("99% accurate", np.array([[99, 1], [1, 99.0]]), 100),
    ]
    table(f"Coverage in {TRIALS:,} samples", "population", "sample size", *SCORES)
    for name, cells, size in populations:
        truth = cmdl.ConfusionMatrix.from_counts(cells)
        drawn = rng.multinomial(size, cells.ravel() / cells.sum(), TRIALS)
        samples = [cmdl.ConfusionMatrix.from_counts(each.reshape(cells.shape)) for each in drawn]
        row(name, f"{size:,}", *(f"{covered(samples, truth, score):.1%}" for score in SCORES))


def covered(samples, truth, score):
    low, high = np.transpose([sample.interval(score) for sample in samples])
    return np.mean((low <= truth.score(score)) & (truth.score(score) <= high))


if __name__ == "__main__":
    run()
