"""Heatmaps and reports against scikit-learn's, and what each epoch's pictures take."""

import io
from importlib.util import find_spec
from itertools import count

import numpy as np
from matplotlib.figure import Figure

import cmdl
from benchmarks.timing import at_least, duration, race, repeated, row, table
from cmdl.rendering.snapshots import curves_png, heatmap_png


def predictions(rng, samples, classes):
    truth = rng.integers(classes, size=samples)
    guesses = rng.integers(classes, size=samples)
    return truth, np.where(rng.random(samples) < 0.8, truth, guesses)


def versus(title, ours, theirs, target, repeats=1):
    times = race({"ours": repeated(ours, repeats), "theirs": repeated(theirs, repeats)})
    each = [duration(seconds / repeats) for seconds in times.values()]
    row(title, *each, *at_least(times["theirs"] / times["ours"], target))


def heatmap(rng, classes, *, on_given_ax=False):
    """Each round draws other counts, so that nothing is gained from having drawn these before."""
    from sklearn.metrics import ConfusionMatrixDisplay

    samples = int(rng.integers(5_000, 50_000))
    names = [f"class {at}" for at in range(classes)]
    matrices = [
        cmdl.ConfusionMatrix.from_predictions(*predictions(rng, samples, classes), names)
        for _ in range(8)
    ]
    rounds = count()

    def ours():
        ax = Figure().add_subplot() if on_given_ax else None
        matrix = matrices[next(rounds) % len(matrices)]
        matrix.plot(ax=ax, values=True).savefig(io.BytesIO(), format="png")

    def theirs():
        figure = Figure()
        display = ConfusionMatrixDisplay(matrices[0].counts, display_labels=names)
        display.plot(ax=figure.add_subplot())
        figure.savefig(io.BytesIO(), format="png")

    if on_given_ax:
        versus(f"The same on a given ax, {classes} classes", ours, theirs, 5)
    else:
        versus(f"Heatmap with cell text to PNG, {classes} classes", ours, theirs, 5)


def report(rng, samples, classes, target):
    from sklearn.metrics import classification_report

    truth, predicted = predictions(rng, samples, classes)
    versus(
        f"Report, {samples:,} labels of {classes:,} classes",
        lambda: str(cmdl.ConfusionMatrix.from_predictions(truth, predicted).report()),
        lambda: classification_report(truth, predicted, zero_division=0),
        target,
        repeats=10,
    )


def epoch_pictures(rng, classes):
    truth = rng.integers(classes, size=10_000)
    logits = rng.standard_normal((len(truth), classes), np.float32)
    logits[np.arange(len(truth)), truth] += 3
    matrix = cmdl.ConfusionMatrix.from_predictions(truth, logits, curves=True, from_logits=True)
    result = matrix.result
    times = race(
        {"heatmap": lambda: heatmap_png(result, "val"), "curves": lambda: curves_png(result)}
    )
    row(f"{classes:,}", *map(duration, times.values()))


def main():
    rng = np.random.default_rng()
    if find_spec("sklearn"):
        table("Figures and reports", "job", "cmdl", "scikit-learn", "ratio", "target")
        for classes in 10, int(rng.integers(11, 25)), int(rng.integers(25, 40)), 40:
            heatmap(rng, classes)
        heatmap(rng, int(rng.integers(10, 15)), on_given_ax=True)
        report(rng, int(rng.integers(8_000, 12_000)), int(rng.integers(8, 13)), 20)
        report(rng, int(rng.integers(800_000, 1_200_000)), int(rng.integers(8, 13)), 50)
        report(rng, int(rng.integers(40_000, 60_000)), int(rng.integers(800, 1200)), 5)

    table("Each epoch's pictures, which a background thread draws", "classes", "heatmap", "curves")
    for low, high in (2, 15), (15, 41), (41, 200), (800, 1001):
        epoch_pictures(rng, int(rng.integers(low, high)))


if __name__ == "__main__":
    main()
