"""Damaged and oversized files: the right matrix or one line, in memory that follows the file."""

import gzip
import io
import json
import random
import tracemalloc
import warnings
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import cmdl
from cmdl.common import limits

LABELS = pd.DataFrame({"id": [1, 2, 3, 4], "label": list("abbc"), "prediction": list("abcc")})
SCORES = pd.DataFrame({"label": [0, 1, 1], "p_0": [0.9, 0.4, 0.6], "p_1": [0.1, 0.6, 0.4]})
SCORES["sample_weight"] = [1, 2, 0.5]
NESTED = pd.DataFrame({"label": ["a", "b"], "scores": [{"a": 0.9, "b": 0.1}, {"a": 0.2, "b": 0.8}]})
LISTS = pd.DataFrame({"labels": [[0, 2], [1], []], "probs": np.eye(3).tolist()})


def npz(frame):
    content = io.BytesIO()
    np.savez(content, **frame.to_dict("list"))
    return content.getvalue()


def json_lines(frame):
    return frame.to_json(orient="records", lines=True).encode()


SAMPLES = {
    "labels.csv": LABELS.to_csv().encode(),
    "scores.tsv": SCORES.to_csv(sep="\t").encode(),
    "lists.csv": LISTS.to_csv().encode(),
    "matrix.csv": b",a,b\na,5,1\nb,2,6\n",
    "labels.csv.gz": gzip.compress(LABELS.to_csv().encode(), mtime=0),
    "labels.jsonl": json_lines(LABELS),
    "nested.jsonl": json_lines(NESTED),
    "lists.jsonl": json_lines(LISTS),
    "scores.json": SCORES.to_json(orient="records").encode(),
    "columns.json": LABELS.to_json().encode(),
    "scores.npz": npz(SCORES),
    "labels.parquet": LABELS.to_parquet(),
}
SCRAPS = [
    *(b'"', b",", b"\n", b"\r", b"\t", b";", b" ", b"\0", b"\xff", b"[", b"]", b"{", b"}", b"-"),
    *(b"1e999", b"NaN", b"null", b"true", b"9" * 30, b'""', b"[]", b"{}", b"[[1]]", b"\\ud800"),
]
VALUES = [
    *(None, "", " ", "a", "A", "1", "0.5", "[1, 0]", True, 0, 1, 2, -1, 0.5, 1e308, 10**30),
    *(float("inf"), float("nan"), [], [0], [0, 1], [0.5, 0.5], ["a"], [[1]], [None], {}, {"a": 1}),
]


def mutated(content, rng):
    for _ in range(rng.randint(1, 3)):
        start = rng.randrange(len(content) + 1)
        end = start + rng.choice([0, 1, 1, 3, len(content)])
        scrap = rng.choice([b"", rng.randbytes(1), rng.choice(SCRAPS), content[start // 2 : start]])
        content = content[:start] + scrap + content[end:]
    return content


def check_matrix_or_one_line(source, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", cmdl.CmdlWarning)
        try:
            cm = cmdl.read_predictions(source, **options)
        except cmdl.CmdlError as error:
            assert len(str(error).splitlines()) == 1
        else:
            assert np.isfinite(cm.total)


@pytest.mark.parametrize("name", SAMPLES)
def test_damaged_bytes(name, trials=120):
    rng = random.Random(name)
    for _ in range(trials):
        Path(name).write_bytes(mutated(SAMPLES[name], rng))
        check_matrix_or_one_line(name, multilabel=name.startswith("lists"))


@pytest.mark.parametrize("form", ["jsonl", "csv", "frame"])
def test_values_of_any_type(form, trials=250):
    rng = random.Random(form)
    for _ in range(trials):
        base = rng.choice([LABELS, SCORES, NESTED, LISTS])
        records = base.to_dict("records")
        name, value = rng.choice(list(base)), rng.choice(VALUES)
        for record in rng.choice([records, records[:1], records[-1:]]):
            record[name] = value
        source = frame = pd.DataFrame(records, dtype=object)
        if form != "frame":
            source = Path(f"file.{form}")
            source.write_text(frame.to_csv() if form == "csv" else as_json_lines(records))
        check_matrix_or_one_line(source, multilabel=base is LISTS or rng.random() < 0.1)


def as_json_lines(records):
    return "\n".join(map(json.dumps, records))


@pytest.mark.parametrize("seed", range(20))
def test_awkward_names_come_back_from_every_format(seed):
    rng = random.Random(seed)
    letters = "abc,;\"'|[ \t猫é=-"
    names = sorted({f"k{at}{''.join(rng.choices(letters, k=4))}z" for at in range(4)})
    truth, pred = names + rng.choices(names, k=20), rng.choices(names, k=24)
    frame = pd.DataFrame({"note": pred[::-1], "label": truth, "prediction": pred})
    frame.to_csv("a.csv", sep=rng.choice(",;\t"), index=rng.random() < 0.5)
    frame.to_json("a.json", orient="records")
    frame.to_parquet("a.parquet")
    for source in "a.csv", "a.json", "a.parquet", frame:
        cm = cmdl.read_predictions(source)
        assert cm.classes == names
        assert np.array_equal(cm.counts, metrics.confusion_matrix(truth, pred))


@contextmanager
def memory_below(most):
    cmdl.read_predictions(LABELS)  # modules are not the file's memory
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < most
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("column", ["id", "label"])
def test_one_long_value_does_not_widen_the_others(column):
    frame = pd.DataFrame({"id": [f"n{at}" for at in range(20_000)], "label": "a", "pred": "a"})
    frame.loc[0, column] = "x" * 10_000
    frame.to_csv("a.csv")
    frame.to_json("a.jsonl", orient="records", lines=True)
    for name in "a.csv", "a.jsonl":
        with memory_below(20e6):
            assert cmdl.read_predictions(name).total == 20_000


@pytest.mark.parametrize("dtype", ["int8", "bool"])
def test_a_long_array_of_bytes_is_not_widened(dtype):
    zeros = np.zeros(20_000_000, dtype)
    np.savez("zeros.npz", y_true=zeros, y_pred=zeros)
    with memory_below(8 * zeros.nbytes):
        assert cmdl.read_predictions("zeros.npz", keep_predictions=False).total == len(zeros)


def test_short_rows_under_a_wide_header():
    header = ",".join(["label", "pred", *map("x{}".format, range(5000))])
    Path("a.csv").write_text(header + "\n0,0" * 200_000)
    with memory_below(30e6), pytest.raises(cmdl.CmdlError, match="fewer values"):
        cmdl.read_predictions("a.csv")


@pytest.mark.parametrize("name", ["a.csv.gz", "a.jsonl.gz", "a.csv.zip", "a.npz", "a.parquet"])
def test_the_limit_is_on_the_unpacked_size(name, monkeypatch):
    frame = pd.DataFrame({"label": np.zeros(100_000, int), "pred": 0})
    if name.endswith("npz"):
        np.savez_compressed(name, **frame)
    elif name.endswith("parquet"):
        frame.to_parquet(name)
    elif "jsonl" in name:
        frame.to_json(name, orient="records", lines=True)
    else:
        frame.to_csv(name, index=False)
    monkeypatch.setattr(limits, "FILE_BYTES", 100_000)
    assert Path(name).stat().st_size < limits.FILE_BYTES
    with pytest.raises(cmdl.CmdlError, match="over the limit"):
        cmdl.read_predictions(name)


@pytest.mark.parametrize("scores", [[0.5] * 20_000, dict.fromkeys(map(str, range(20_000)), 0.5)])
def test_one_wide_row_among_missing_ones(scores):
    records = [{"label": 0, "scores": scores}, *[{"label": 0, "scores": None}] * 20_000]
    Path("a.jsonl").write_text(as_json_lines(records))
    with memory_below(50e6), pytest.raises(cmdl.CmdlError, match="rows are missing"):
        cmdl.read_predictions("a.jsonl")


def test_short_lists_that_stand_for_a_vast_table():
    Path("a.jsonl").write_text(as_json_lines({"labels": [n], "pred": []} for n in range(20_000)))
    with memory_below(50e6), pytest.raises(cmdl.CmdlError, match="over the limit"):
        cmdl.read_predictions("a.jsonl", multilabel=True)
