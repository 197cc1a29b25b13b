"""Whole jobs that need no framework, at sizes that are drawn anew for each run."""

import compileall
import subprocess
import sys
import tempfile
import warnings
from functools import partial

import numpy as np
from seqeval.metrics import classification_report as seqeval_report
from seqeval.scheme import IOB2
from sklearn import metrics

import cmdl
from benchmarks.timing import at_least, at_most, duration, race, repeated, row, table

SIZES = np.random.default_rng()


def predictions(samples, classes, accuracy=0.8, seed=0):
    truth = np.random.default_rng(0).integers(classes, size=samples)
    rng = np.random.default_rng(seed + 1)
    guesses = rng.integers(classes, size=samples)
    return truth, np.where(rng.random(samples) < accuracy, truth, guesses)


def between(low, high):
    """A size, equally likely in each order of magnitude."""
    return round(np.exp(SIZES.uniform(np.log(low), np.log(high))))


def versus(name, ours, theirs, target, repeats=1, scale=1):
    times = race({"ours": repeated(ours, repeats), "theirs": theirs})
    ours, theirs = times["ours"] / repeats, times["theirs"] * scale
    row(name, duration(ours), duration(theirs), *at_least(theirs / ours, target))


def run():
    table("Whole jobs", "job", "cmdl", "peer", "ratio", "target")
    multilabel_report(between(1000, 100_000), between(3, 100))
    weights(between(10_000, 10**6), between(2, 300))
    roc_auc(between(10_000, 10**6))
    for strict in False, True:
        entities(between(2000, 6000), strict)
    imports()
    growth()


def multilabel_report(samples, labels):
    truth, flips = np.random.default_rng(0).random((2, samples, labels)) < 0.2
    pred = truth ^ flips
    versus(
        f"Multilabel report, {samples:,} × {labels}",
        lambda: str(cmdl.MultilabelConfusionMatrix.from_predictions(truth, pred).report()),
        lambda: metrics.classification_report(truth, pred, zero_division=0),
        2,
    )


def weights(samples, classes):
    truth, pred = predictions(samples, classes)
    weight = np.random.default_rng(0).random(samples)

    def ours():
        cm = cmdl.ConfusionMatrix.from_predictions(truth, pred, classes, sample_weight=weight)
        return cm.counts

    def theirs():
        return metrics.confusion_matrix(truth, pred, sample_weight=weight)

    assert np.allclose(ours(), theirs())
    versus(f"Weighted matrix, {samples:,} labels of {classes} classes", ours, theirs, 2)


def roc_auc(samples):
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=samples)
    logits = (rng.normal(size=samples) + truth).astype("float32")

    def ours():
        cm = cmdl.ConfusionMatrix.from_predictions(truth, logits, from_logits=True, curves=True)
        return cm.score("roc_auc")

    def theirs():
        return metrics.roc_auc_score(truth, logits)

    assert np.isclose(ours(), theirs(), atol=1e-4)
    versus(f"ROC AUC, {samples:,} scores", ours, theirs, 2)


def entities(sentences, strict):
    """seqeval takes only lists of tags. cmdl gets those, and then padded ids as adapters do."""
    rng = np.random.default_rng(0)
    tags = ["O", *(f"{prefix}-{kind}" for kind in ("PER", "ORG", "LOC") for prefix in "BI")]
    shares = [0.82, *[0.04, 0.02] * 3]
    truth = [rng.choice(tags, length, p=shares) for length in rng.integers(5, 45, sentences)]
    pred = [np.where(rng.random(len(each)) < 0.03, rng.choice(tags), each) for each in truth]
    truth, pred = ([each.tolist() for each in side] for side in (truth, pred))
    mode = {"mode": "strict", "scheme": IOB2} if strict else {}

    def ours(truth, pred):
        cm = cmdl.ConfusionMatrix(tags, scheme="IOB2", strict=strict, ignore_index=-100)
        cm.update(truth, pred)
        str(cm.report())
        return cm.score("micro_f1")

    def theirs():
        with warnings.catch_warnings(action="ignore"):
            return seqeval_report(truth, pred, output_dict=True, **mode)["micro avg"]["f1-score"]

    name = "Strict entity report" if strict else "Entity report"
    as_ids = [padded_ids(side, tags) for side in (truth, pred)]
    for form, sides in ("tags", (truth, pred)), ("ids", as_ids):
        assert np.isclose(ours(*sides), theirs())
        title = f"{name}, {sum(map(len, truth)):,} tokens as {form}"
        versus(title, partial(ours, *sides), theirs, 20)


def padded_ids(sentences, tags):
    ids = np.full((len(sentences), max(map(len, sentences))), -100)
    for row_of_ids, sentence in zip(ids, sentences, strict=True):
        row_of_ids[: len(sentence)] = [tags.index(tag) for tag in sentence]
    return ids


def imports():
    compileall.compile_dir(cmdl.__path__[0], quiet=1)  # as pip does on install, and did for NumPy

    def seconds(statement):
        code = f"import time; t = time.perf_counter(); {statement}; print(time.perf_counter() - t)"
        return float(subprocess.check_output([sys.executable, "-c", code]))

    statements = "from cmdl import ConfusionMatrix", "import numpy"
    ours, theirs = np.median([[seconds(each) for each in statements] for _ in range(15)], 0)
    times = duration(ours), duration(theirs)
    row("Importing the matrix, against NumPy", *times, *at_most(ours / theirs, 2))


def growth():
    table("Ten times the work", "job", "once", "ten times", "ratio", "target")
    samples = between(50_000, 200_000)
    tenfold(f"{samples:,} samples, with clusters and slices", clustered, samples)
    tenfold(f"{samples:,} samples, kept with their ids", kept, samples)
    tenfold("200 slices, reported", sliced, 200)
    tenfold("10 epochs, saved and loaded", saved, 10)


def tenfold(name, make_job, size):
    once, ten_times = race({1: make_job(size), 10: make_job(10 * size)}, rounds=3).values()
    row(name, duration(once), duration(ten_times), *at_most(ten_times / once, 13))


def streamed(samples, describe, **options):
    truth, pred = predictions(samples, 20)
    cm = cmdl.ConfusionMatrix(20, **options)
    for rows in np.array_split(np.arange(samples), samples // 500):
        cm.update(truth[rows], pred[rows], **describe(rows))
    return cm


def clustered(samples):
    def describe(rows):
        return {"clusters": rows // 20, "slices": {"site": rows % 7}}

    return lambda: streamed(samples, describe).interval("macro_f1")


def kept(samples):
    return lambda: streamed(samples, lambda rows: {"ids": rows}, keep_predictions=True).mistakes()


def sliced(slices):
    def describe(rows):
        return {"slices": {"site": rows % slices}}

    return lambda: str(streamed(200 * slices, describe).by("site").report())


def saved(epochs):
    matrix = cmdl.ConfusionMatrix.from_predictions(*predictions(10_000, 30))

    def job():
        with tempfile.TemporaryDirectory() as folder:
            run = cmdl.Run(folder)
            for _ in range(epochs):
                run.record("val", matrix)
            run.flush()
            cmdl.Run.load(folder).history("macro_f1")

    return job


if __name__ == "__main__":
    run()
