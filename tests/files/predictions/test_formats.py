"""JSON, .npz, Parquet, compressed text, frames and URLs."""

import gzip
import json
import os
import zipfile
from pathlib import Path

import fsspec
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn import metrics

import cmdl
from tests.files.predictions.files import read
from tests.helpers import classified, oracle

FRAME = pd.DataFrame(
    {
        "id": ["w", "x", "y", "z"],
        "site": ["north", "south", "north", "south"],
        "label": ["cat", "dog", "dog", "fox"],
        "prediction": ["cat", "cat", "dog", "fox"],
    }
)


def assert_is_the_frame(cm):
    assert cm.classes == ["cat", "dog", "fox"]
    assert np.array_equal(cm.counts, metrics.confusion_matrix(FRAME.label, FRAME.prediction))
    assert cm.predictions.ids.tolist() == list("wxyz")
    assert cm.by("site")["south"].accuracy == 0.5


@pytest.mark.parametrize(
    ("name", "save"),
    [
        *[(f"a.csv.{end}", FRAME.to_csv) for end in ("gz", "bz2", "xz", "zip")],
        ("a.jsonl.gz", lambda name: FRAME.to_json(name, orient="records", lines=True)),
        ("lines.json", lambda name: FRAME.to_json(name, orient="records", lines=True)),
        ("records.json", lambda name: FRAME.to_json(name, orient="records", indent=2)),
        ("table.json", lambda name: FRAME.to_json(name, orient="table")),
        ("columns.json", FRAME.to_json),
        ("lists.json", lambda name: Path(name).write_text(json.dumps(FRAME.to_dict("list")))),
        ("a.parquet", FRAME.set_index("id").to_parquet),
        ("polars.parquet", pl.from_pandas(FRAME).write_parquet),
        ("a.npz", lambda name: np.savez_compressed(name, **FRAME.to_dict("list"))),
    ],
)
def test_every_format_on_disk_and_at_a_url(name, save):
    save(name)
    assert_is_the_frame(cmdl.read_predictions(Path(name), slices="site"))
    url = f"memory://predictions/{name}"
    with fsspec.open(url, "wb") as stream:
        stream.write(Path(name).read_bytes())
    assert_is_the_frame(cmdl.read_predictions(url, slices="site"))


@pytest.mark.parametrize(
    "frame", [FRAME, FRAME.set_index("id"), pl.from_pandas(FRAME), pa.table(FRAME)]
)
def test_frames(frame):
    assert_is_the_frame(cmdl.read_predictions(frame, slices="site"))


def test_types_survive_in_parquet_and_frames():
    ranked = pd.Categorical(["high", "low", "mid"], ["low", "mid", "high"], ordered=True)
    codes = ["01", "1", "1.0"]
    for labels, classes in (ranked, ["low", "mid", "high"]), (codes, codes):
        frame = pd.DataFrame({"label": labels, "pred": labels})
        frame.to_parquet("a.parquet")
        for source in frame, "a.parquet":
            assert cmdl.read_predictions(source).classes == classes


def test_lists_and_objects_in_parquet():
    scores = [{"dog": 0.1, "cat": 0.9}, {"dog": 0.4, "cat": 0.6}]
    frame = pd.DataFrame({"label": ["cat", "dog"], "scores": scores, "n": [0, 1]})
    frame.assign(lists=[[0.9, 0.1], [0.6, 0.4]]).to_parquet("a.parquet")
    for options in {"scores": "scores"}, {"scores": "lists", "truth": "n"}:
        assert cmdl.read_predictions("a.parquet", **options).counts.tolist() == [[1, 0], [1, 0]]


def test_lists_of_names_in_parquet():
    pd.DataFrame({"labels": [["a", "b"], []], "pred": [["b"], ["a"]]}).to_parquet("a.parquet")
    cm = cmdl.read_predictions("a.parquet", multilabel=True)
    assert (cm.classes, cm.tp.tolist(), cm.fp.tolist()) == (["a", "b"], [0, 1], [1, 0])


def lines(*records):
    return "".join(f"{json.dumps(record)}\n" for record in records)


def test_a_class_that_only_a_later_line_has():
    early = {"label": "a", "p_a": 0.6, "p_b": 0.4}
    late = {"label": "a", "p_a": 0.3, "p_b": 0.1, "p_c": 0.6}
    for count in 1, 5000:
        with pytest.raises(cmdl.CmdlError, match="line 1 has no 'p_c'"):
            read(lines(*[early] * count, late), "file.jsonl")
    objects = {"label": "a", "scores": {"a": 1, "b": 0}}, {"label": "a", "scores": {"a": 0, "c": 1}}
    with pytest.raises(cmdl.CmdlError, match="line 2: 'scores' has another form"):
        read(lines(*objects), "file.jsonl")
    assert read(lines(early, early | {"note": "later"}), "file.jsonl").total == 2


@pytest.mark.parametrize("last", [1, 526])
def test_lists_of_label_ids(last):
    records = {"labels": [0, last], "predictions": [last]}, {"labels": [], "predictions": [0]}
    cm = read(lines(*records), "file.jsonl", multilabel=True)
    assert (cm.classes, cm.tp.tolist(), cm.fp.tolist()) == ([0, last], [0, 1], [1, 0])
    with pytest.raises(cmdl.CmdlError, match="multilabel=True"):
        read(lines(*records), "file.jsonl")


def test_sentences_of_tags():
    first = {"labels": ["B-PER", "I-PER"], "predictions": ["B-PER", "O"]}
    second = {"labels": ["B-LOC"], "predictions": ["B-LOC"]}
    assert read(lines(first, second), "file.jsonl", scheme="IOB2").score("micro_f1") == 0.5


def test_multi_hot_arrays_need_to_be_declared():
    truth, pred = np.random.default_rng(0).integers(2, size=(2, 3, 10))
    np.savez("hot.npz", y_true=truth, y_pred=pred)
    with pytest.raises(cmdl.CmdlError, match="multilabel=True"):
        cmdl.read_predictions("hot.npz")
    cm = cmdl.read_predictions("hot.npz", multilabel=True)
    assert np.array_equal(cm.counts, metrics.multilabel_confusion_matrix(truth, pred))


def test_damaged_and_doubtful_archives():
    Path("cut.csv.gz").write_bytes(gzip.compress(FRAME.to_csv().encode())[:-12])
    with zipfile.ZipFile("two.zip", "w") as archive:
        for name in "a.csv", "b.csv":
            archive.writestr(name, FRAME.to_csv())
    Path("a.parquet").write_text(FRAME.to_csv())
    Path("deep.json").write_text("[" * 100_000)
    causes = {"cut.csv.gz": "unpacked", "two.zip": "2 files", "a.parquet": "whole Parquet"}
    for name, cause in (causes | {"deep.json": "nested too deeply"}).items():
        with pytest.raises(cmdl.CmdlError, match=cause):
            cmdl.read_predictions(name)


def test_a_password_in_a_url_is_not_shown():
    with pytest.raises(cmdl.CmdlError, match=r"^memory://bucket/a.csv: There is no such file.$"):
        cmdl.read_predictions("memory://user:hunter2@bucket/a.csv?signature=hunter2")


def test_all_formats_agree():
    truth, logits = classified(50, 3)
    names = np.array(["cat", "dog", "fox"])
    np.savez("scores.npz", Y_TRUE=truth, y_pred=logits)
    np.savez("rows.npz", labels=np.eye(3)[truth], logits=logits)
    np.savez("names.npz", y_true=names[truth], y_pred=names[logits.argmax(1)])
    pd.DataFrame({"label": truth, "scores": logits.tolist()}).to_json(
        "lists.jsonl", orient="records", lines=True
    )
    rows = [
        {"label": names[t], "scores": dict(zip(names, s, strict=True))}
        for t, s in zip(truth, logits.tolist(), strict=True)
    ]
    Path("named.jsonl").write_text("\n\n".join(map(json.dumps, rows)))
    pd.DataFrame(logits).add_prefix("logit_").assign(target=truth).to_csv("table.tsv", sep="\t")
    for path in Path().iterdir():
        assert np.array_equal(
            cmdl.read_predictions(path).counts, oracle(truth, logits.argmax(1), 3)
        ), path
    assert cmdl.read_predictions("table.tsv", curves=True).score("macro_roc_auc") > 0.8


def test_multilabel():
    cm = read('{"labels": [1, 0], "probs": [0.9, 0.8]}', "file.jsonl", multilabel=True)
    assert cm.counts.tolist() == [[[0, 0], [0, 1]], [[0, 1], [0, 0]]]


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ("{oops", "line 3 is not one JSON object"),
        ("[1, 2]", "line 3 is not one JSON object"),
        ('{"label": 1}', "line 3 has no 'pred'"),
        ('{"label": null, "pred": 1}', "line 3 has no 'label'"),
        ('{"label": 1, "pred": [1]}', "line 3.*another form"),
    ],
)
def test_doubtful_json_lines(second, message):
    with pytest.raises(cmdl.CmdlError, match=message):
        read(f'{{"label": 0, "pred": 0}}\n\n{second}\n', "file.jsonl")


def test_doubtful_arrays():
    np.savez("short.npz", y_true=[0, 1], y_pred=[0])
    np.savez("pickled.npz", y_true=np.array(["a"], object), y_pred=["a"])
    for name, message in ("short.npz", "differ in length"), ("pickled.npz", "str arrays"):
        with pytest.raises(cmdl.CmdlError, match=message):
            cmdl.read_predictions(name)


def test_a_pipe():
    reading_end, writing_end = os.pipe()
    os.write(writing_end, FRAME.to_csv().encode())
    os.close(writing_end)
    assert_is_the_frame(cmdl.read_predictions(f"/dev/fd/{reading_end}", slices="site"))
    os.close(reading_end)


def test_a_long_file_is_counted_in_batches(monkeypatch):
    monkeypatch.setattr("cmdl.files.predictions.counting._ROWS_AT_ONCE", 7)
    truth, logits = classified(50, 3)
    weights = np.arange(1.0, 51)
    frame = pd.DataFrame({"label": truth, "pred": logits.argmax(1), "sample_weight": weights})
    frame = frame.assign(id=np.arange(50)[::-1], site=truth % 2)
    cm = cmdl.read_predictions(frame, slices="site")
    assert np.array_equal(cm.counts, oracle(truth, frame.pred, 3, sample_weight=weights))
    assert cm.predictions.ids.tolist() == frame.id.tolist()
    assert cm.by("site")[1].total == weights[truth == 1].sum()
    frame.loc[31, "pred"] = 9
    with pytest.raises(cmdl.CmdlError, match=r"row 31: .*found 9"):
        cmdl.read_predictions(frame, 3)


def test_numbered_scores_go_by_their_numbers():
    frame = pd.DataFrame({"label": ["a", "b"], "p_2": [0.1, 0.9], "p_1": [0.9, 0.1]})
    assert cmdl.read_predictions(frame, ["a", "b"]).accuracy == 1


def test_multilabel_scores_beside_labels():
    text = lines({"labels": [1, 0, 1], "pred": [1, 0, 0], "probs": [0.9, 0.1, 0.4]})
    assert read(text, "file.jsonl", multilabel=True).exact_match == 0
    assert read(text, "file.jsonl", multilabel=True, threshold=0.3).exact_match == 1


def test_an_archive_may_list_its_classes():
    np.savez("a.npz", y_true=[7, 3, 5], scores=np.eye(3), classes=[7, 3, 5])
    cm = cmdl.read_predictions("a.npz")
    assert (cm.classes, cm.accuracy) == ([7, 3, 5], 1)
