"""Scores by subgroup against Fairlearn's MetricFrame, and what intervals cost."""

from importlib.util import find_spec

import numpy as np
from sklearn import metrics

import cmdl
from benchmarks.core_jobs import between, predictions
from benchmarks.timing import at_least, duration, race, row, table


def run():
    if find_spec("fairlearn"):
        table("Slices, with cmdl's intervals on", "job", "cmdl", "Fairlearn", "ratio", "target")
        subgroups(10**6, 20, as_text=False, target=20)
        subgroups(10**6, 20, as_text=True, target=20)
        subgroups(between(10_000, 300_000), between(2, 200), as_text=True, target=None)
    table("Intervals", "job", "accuracy", "macro_f1", "mcc")
    intervals(50_000, 1000, clusters=None)
    intervals(between(10**4, 10**6), between(2, 300), clusters=between(20, 5000))
    intervals(2 * 10**6, 10**5, clusters=None)


def subgroups(samples, groups, as_text, target):
    from fairlearn.metrics import MetricFrame, false_positive_rate

    truth, pred = predictions(samples, 2)
    site = np.random.default_rng(2).integers(groups, size=samples)
    if as_text:
        site = np.array([f"site {number:03}" for number in range(groups)], object)[site]
    oracles = {
        "accuracy": metrics.accuracy_score,
        "recall": metrics.recall_score,
        "precision": metrics.precision_score,
        "false_positive_rate": false_positive_rate,
    }
    tables = {}

    def ours():
        cm = cmdl.ConfusionMatrix.from_predictions(truth, pred, slices={"site": site})
        tables["ours"] = cm.by("site").to_frame()

    def theirs():
        frame = MetricFrame(metrics=oracles, y_true=truth, y_pred=pred, sensitive_features=site)
        tables["theirs"] = frame.by_group

    times = race({"ours": ours, "theirs": theirs})
    np.testing.assert_allclose(tables["ours"][list(oracles)], tables["theirs"])
    name = f"{samples:,} rows in {groups} {'named' if as_text else 'numbered'} groups"
    ratio = at_least(times["theirs"] / times["ours"], target)
    row(name, duration(times["ours"]), duration(times["theirs"]), *ratio)


def intervals(samples, classes, clusters):
    name = f"{samples:,} labels of {classes:,} classes"
    patient = None
    if clusters is not None:
        name += f" in {clusters:,} clusters"
        patient = np.random.default_rng(2).integers(clusters, size=samples)
    cm = cmdl.ConfusionMatrix(classes)
    cm.update(*predictions(samples, classes), clusters=patient)
    scores = "accuracy", "macro_f1", "mcc"
    times = race({score: lambda score=score: cm.interval(score) for score in scores})
    row(name, *map(duration, times.values()))


if __name__ == "__main__":
    run()
