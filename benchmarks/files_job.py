"""From a predictions file or frame to its report, against pandas and scikit-learn."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import metrics

import cmdl
from benchmarks.timing import duration, race, ratio, row, table

FORMATS = {
    "csv": (partial(pd.DataFrame.to_csv, index=False), pd.read_csv),
    "csv.gz": (partial(pd.DataFrame.to_csv, index=False), pd.read_csv),
    "jsonl": (
        partial(pd.DataFrame.to_json, orient="records", lines=True),
        partial(pd.read_json, lines=True),
    ),
    "parquet": (pd.DataFrame.to_parquet, pd.read_parquet),
}


def make_frames(rng, rows, classes):
    truth = rng.integers(classes, size=rows)
    pred = np.where(rng.random(rows) < 0.8, truth, rng.integers(classes, size=rows))
    names = np.array([f"class {at}" for at in range(classes)])
    scores = pd.DataFrame(rng.random((rows, classes), np.float32)).add_prefix("score_")
    return {
        "numbers": pd.DataFrame({"id": np.arange(rows), "y_true": truth, "y_pred": pred}),
        "names": pd.DataFrame({"y_true": names[truth], "y_pred": names[pred]}),
        "scores": scores.assign(y_true=truth),
    }


def their_accuracy(frame):
    if "y_pred" in frame:
        pred = frame["y_pred"]
    else:
        pred = frame.filter(like="score_").to_numpy().argmax(1)
    return metrics.classification_report(frame["y_true"], pred, output_dict=True)["accuracy"]


def versus(title, source, load):
    accuracies = set()

    def ours():
        accuracies.add(cmdl.read_predictions(source).report().to_dict()["accuracy"])

    def theirs():
        accuracies.add(their_accuracy(load(source)))

    times = race({"ours": ours, "theirs": theirs}, rounds=5, patience=1.5)
    assert len(accuracies) == 1, "the results differ"
    row(title, *map(duration, times.values()), ratio(times["theirs"] / times["ours"]))


def main():
    rng = np.random.default_rng()
    rows, classes = int(rng.integers(300_000, 600_000)), int(rng.integers(5, 15))
    frames = make_frames(rng, rows, classes)
    title = f"Reading {rows:,} rows of {classes} classes into a report"
    table(title, "source", "cmdl", "pandas and scikit-learn", "ratio")
    cases = ["numbers.csv", "names.csv", "scores.csv", "numbers.csv.gz", "numbers.jsonl"]
    with tempfile.TemporaryDirectory() as folder:
        for name in [*cases, "numbers.parquet", "scores.parquet"]:
            content, _, ending = name.partition(".")
            save, load = FORMATS[ending]
            path = Path(folder, name)
            save(frames[content], path)
            versus(name, path, load)
    for content in "numbers", "names":
        versus(f"a frame of {content}", frames[content], lambda frame: frame)


if __name__ == "__main__":
    main()
