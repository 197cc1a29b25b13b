"""What a printed comparison costs, against SciPy's paired bootstrap and as the job grows."""

import numpy as np
from scipy import stats

import cmdl
from benchmarks.core_jobs import between, predictions
from benchmarks.timing import at_most, duration, race, ratio, row, table

RESAMPLES = 1000


def run():
    table("Two runs, printed", "job", "paired", "unpaired", "SciPy, macro F1 alone", "ratio")
    two_runs(50_000, 1000)
    two_runs(between(2000, 50_000), between(2, 300))
    table("Two runs of very many classes, printed", "job", "paired")
    first, second = matrices(2 * 10**6, 10**6, 2)
    times = race({"paired": lambda: str(cmdl.compare(first, second))}, rounds=0)
    row("2,000,000 labels of 1,000,000 classes", duration(times["paired"]))

    table("Ten times the job", "job", "before", "after", "ratio", "target")
    growth("samples", between(20_000, 100_000), by_samples)
    growth("seeds a side", between(2, 5), by_seeds)
    growth("epochs", between(10, 40), by_epochs)
    growth("runs ranked", between(4, 10), by_runs)


def matrices(samples, classes, count, kept=True):
    pairs = (predictions(samples, classes, seed=seed) for seed in range(count))
    make = cmdl.ConfusionMatrix.from_predictions
    return [make(truth, pred, classes, keep_predictions=kept) for truth, pred in pairs]


def two_runs(samples, classes):
    kept, counts_only = (matrices(samples, classes, 2, kept) for kept in (True, False))
    truth, first = predictions(samples, classes, seed=0)
    _, second = predictions(samples, classes, seed=1)

    def macro_f1(truth, pred):
        hits = np.bincount(truth, truth == pred, classes)
        sizes = np.bincount(truth, minlength=classes) + np.bincount(pred, minlength=classes)
        return np.mean(2 * hits[sizes > 0] / sizes[sizes > 0])

    def bootstrap():
        stats.bootstrap(
            (truth, first, second),
            lambda truth, first, second: macro_f1(truth, second) - macro_f1(truth, first),
            n_resamples=RESAMPLES,
            batch=20,
            paired=True,
            method="percentile",
        )

    times = race(
        {
            "paired": lambda: str(cmdl.compare(*kept)),
            "unpaired": lambda: str(cmdl.compare(*counts_only)),
            "scipy": bootstrap,
        }
    )
    name = f"{samples:,} labels of {classes:,} classes"
    row(name, *map(duration, times.values()), ratio(times["scipy"] / times["paired"]))


def growth(what, size, make_job):
    times = race({"before": make_job(size), "after": make_job(10 * size)}, patience=1.5)
    slower = at_most(times["after"] / times["before"], 12)
    row(f"{size:,} to {10 * size:,} {what}", *map(duration, times.values()), *slower)


def by_samples(samples):
    sides = matrices(samples, 100, 2)
    return lambda: str(cmdl.compare(*sides))


def by_seeds(seeds):
    runs = matrices(5000, 10, 2 * seeds)
    return lambda: str(cmdl.compare(runs[:seeds], runs[seeds:]))


def by_epochs(epochs):
    runs = cmdl.Run(), cmdl.Run()
    for number, matrix in enumerate(matrices(5000, 100, 2 * epochs)):
        runs[number % 2].record("val", matrix)
    return lambda: str(cmdl.compare(*runs, epoch="best"))


def by_runs(count):
    runs = matrices(5000, 10, count)
    return lambda: str(cmdl.rank(runs))


if __name__ == "__main__":
    run()
