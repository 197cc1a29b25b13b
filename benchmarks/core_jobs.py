"""Whole jobs that need no framework."""

import compileall
import io
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn import metrics

import cmdl
from benchmarks.timing import at_least, at_most, duration, race, repeated, row, table
from cmdl.statistics.intervals import RESAMPLES


def predictions(samples, classes, accuracy=0.8, seed=0):
    truth = np.random.default_rng(0).integers(classes, size=samples)
    rng = np.random.default_rng(seed + 1)
    return truth, np.where(
        rng.random(samples) < accuracy, truth, rng.integers(classes, size=samples)
    )


def versus(name, ours, theirs, target, repeats=1, scale=1):
    times = race({"ours": repeated(ours, repeats), "theirs": theirs})
    ours, theirs = times["ours"] / repeats, times["theirs"] * scale
    row(name, duration(ours), duration(theirs), *at_least(theirs / ours, target))


def run():
    table("Whole jobs", "job", "cmdl", "peer", "ratio", "target")
    for samples, classes, target in (10_000, 10, 20), (10**6, 10, 50), (50_000, 1000, 5):
        report(samples, classes, target)
    weights()
    heatmaps()
    paired_bootstrap()
    with tempfile.TemporaryDirectory() as folder:
        files(Path(folder))
        imports()
        epoch_files(folder)


def report(samples, classes, target):
    y, p = predictions(samples, classes)
    f1 = metrics.f1_score(y, p, average="macro")
    assert np.isclose(cmdl.ConfusionMatrix.from_predictions(y, p).score("macro_f1"), f1)
    versus(
        f"Report, {samples:,} labels of {classes:,} classes",
        lambda: str(cmdl.ConfusionMatrix.from_predictions(y, p).report()),
        lambda: metrics.classification_report(y, p, zero_division=0),
        target,
        repeats=10,
    )


def weights():
    y, p = predictions(100_000, 10)
    weight = np.random.default_rng(0).random(len(y))

    def ours():
        return cmdl.ConfusionMatrix.from_predictions(y, p, 10, sample_weight=weight).counts

    def theirs():
        return metrics.confusion_matrix(y, p, sample_weight=weight)

    assert np.allclose(ours(), theirs())
    versus("Weighted matrix, 100,000 labels", ours, theirs, 2)


def heatmaps():
    small, large = (
        cmdl.ConfusionMatrix.from_predictions(*predictions(50_000, c)) for c in (100, 1000)
    )

    def theirs():
        figure = Figure()
        metrics.ConfusionMatrixDisplay(small.counts).plot(ax=figure.add_subplot())
        figure.savefig(io.BytesIO(), format="png")

    def png(matrix):
        return lambda: matrix.plot().savefig(io.BytesIO(), format="png")

    versus("Heatmap to PNG, 100 classes", png(small), theirs, 10)
    times = race({1000: png(large), 100: png(small)})
    row(
        "Heatmap, 1,000 classes against 100",
        *map(duration, times.values()),
        *at_most(times[1000] / times[100], 2),
    )


def paired_bootstrap():
    (y, a), (_, b) = (predictions(10_000, 10, 0.9, seed) for seed in (1, 2))
    first, second = (
        cmdl.ConfusionMatrix.from_predictions(y, p, keep_predictions=True) for p in (a, b)
    )
    rng, resamples = np.random.default_rng(0), 50

    def loop():
        picks = rng.integers(len(y), size=(resamples, len(y)))
        f1 = [[metrics.f1_score(y[at], p[at], average="macro") for p in (a, b)] for at in picks]
        return np.diff(f1).std()

    def ours():
        return cmdl.compare(first, second).evidence.intervals["macro_f1"]

    assert np.isclose((ours().high - ours().low) / 3.92, loop(), rtol=0.3)
    versus(
        f"Paired bootstrap, {RESAMPLES:,} resamples", ours, loop, 100, scale=RESAMPLES / resamples
    )


def files(folder):
    y, p = predictions(10**6, 10)
    names = np.array([f"class {at}" for at in range(10)])
    scores = np.random.default_rng(0).random((len(y), 10), np.float32)
    frames = {
        "numbers.csv": pd.DataFrame({"id": np.arange(len(y)), "y_true": y, "y_pred": p}),
        "names.csv": pd.DataFrame({"y_true": names[y], "y_pred": names[p]}),
        "scores.csv": pd.DataFrame(scores).add_prefix("score_").assign(y_true=y),
        "numbers.jsonl": pd.DataFrame({"y_true": y, "y_pred": p}),
    }
    for name, frame in frames.items():
        path = folder / name
        if path.suffix == ".csv":
            frame.to_csv(path, index=False)
        else:
            frame.to_json(path, orient="records", lines=True)
        file_report(path)


def file_report(path):
    accuracies = set()

    def theirs():
        frame = pd.read_csv(path) if path.suffix == ".csv" else pd.read_json(path, lines=True)
        pred = frame["y_pred"] if "y_pred" in frame else frame.iloc[:, :10].to_numpy().argmax(1)
        report = metrics.classification_report(frame["y_true"], pred, output_dict=True)
        accuracies.add(report["accuracy"])

    def ours():
        accuracies.add(cmdl.read_predictions(path).report().to_dict()["accuracy"])

    versus(f"A million rows, {path.name}", ours, theirs, 1)
    assert len(accuracies) == 1, "the results differ"


def imports():
    compileall.compile_dir(cmdl.__path__[0], quiet=1)  # as pip does on install, and did for NumPy

    def seconds(module):
        code = (
            f"import time; t = time.perf_counter(); import {module}; print(time.perf_counter() - t)"
        )
        return float(subprocess.check_output([sys.executable, "-c", code]))

    ours, theirs = np.median([(seconds("cmdl"), seconds("numpy")) for _ in range(15)], 0)
    row("`import cmdl` against NumPy", duration(ours), duration(theirs), *at_most(ours / theirs, 2))


def epoch_files(folder):
    table("What `log_dir` adds to each epoch", "classes", "counts, report and heatmap")
    for classes in 10, 100, 1000:
        matrix, run = (
            cmdl.ConfusionMatrix.from_predictions(*predictions(50_000, classes)),
            cmdl.Run(folder),
        )
        times = race({"record": lambda run=run, matrix=matrix: run.record("val", matrix)})
        row(f"{classes:,}", duration(times["record"]))
