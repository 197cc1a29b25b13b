"""What building a page takes, and how that grows with the data."""

import tracemalloc

import numpy as np

import cmdl
from benchmarks.timing import at_most, duration, race, row, table


def random_run(rng, truth, classes, epochs=1, ids=None):
    """About three in four are right, and most mistakes are for a class nearby."""
    run = cmdl.Run()
    for _ in range(epochs):
        nearby = (truth + rng.geometric(0.2, len(truth))) % classes
        predicted = np.where(rng.random(len(truth)) < 0.75, truth, nearby)
        options = {"ids": ids, "keep_predictions": True}
        cm = cmdl.ConfusionMatrix.from_predictions(truth, predicted, classes, **options)
        run.record("val", cm)
    return run


def one_run(rng, samples, classes, epochs=1):
    return random_run(rng, rng.integers(classes, size=samples), classes, epochs).page


def two_runs(rng, samples, classes):
    """The comparison is made anew each time, so its tests are part of the time."""
    truth = rng.integers(classes, size=samples)
    runs = [random_run(rng, truth, classes) for _ in range(2)]
    return lambda: cmdl.compare(*runs).page()


def absolute(title, build):
    sizes = []
    seconds = race({"page": lambda: sizes.append(len(build().html))})["page"]
    row(title, duration(seconds), f"{sizes[0] / 1e6:.1f} MB")


def tenfold(title, small, large):
    times = race({"small": small, "large": large}, patience=2.0)
    row(title, *map(duration, times.values()), *at_most(times["large"] / times["small"], 12))


def peak_memory(build):
    build()  # imports and caches are not what is measured
    tracemalloc.start()
    build()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak


def one_long_id(rng, samples, classes):
    truth = rng.integers(classes, size=samples)
    short = [f"id-{number}" for number in range(samples)]
    runs = [random_run(rng, truth, classes, ids=ids) for ids in (short, ["x" * 10_000, *short[1:]])]
    peaks = [peak_memory(run.page) for run in runs]
    sizes = [f"{peak / 1e6:.0f} MB" for peak in peaks]
    row(f"{samples:,} ids", *sizes, *at_most(peaks[1] / peaks[0], 1.2))


def main():
    rng = np.random.default_rng()
    samples, classes = int(rng.integers(45_000, 55_000)), int(rng.integers(900, 1100))
    many = int(rng.integers(900_000, 1_000_001))
    epochs = int(rng.integers(4, 9))

    table("Building a page", "job", "time", "size")
    shape = f"{samples:,} samples of {classes:,} classes"
    absolute(f"One run, {shape}", one_run(rng, samples, classes))
    absolute(f"Two runs compared, {shape}", two_runs(rng, samples, classes))
    absolute(f"One run, {many:,} samples and classes", one_run(rng, many, many))
    absolute(f"Two runs compared, {many:,} samples and classes", two_runs(rng, many, many))

    table("Ten times the data", "job", "small", "large", "ratio", "target")
    by_epochs = [one_run(rng, samples // 5, classes, count) for count in (epochs, 10 * epochs)]
    tenfold(f"{epochs} and {10 * epochs} epochs", *by_epochs)
    by_samples = [one_run(rng, count, classes) for count in (samples, 10 * samples)]
    tenfold(f"{samples:,} and {10 * samples:,} samples", *by_samples)

    table("Peak memory", "job", "all short", "one of 10,000 characters", "ratio", "target")
    one_long_id(rng, samples, classes)


if __name__ == "__main__":
    main()
