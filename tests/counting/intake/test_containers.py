"""A label keeps its identity, its order and its missingness in any container."""

import datetime
import decimal
import enum

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import torch
from sklearn import metrics

from cmdl import CmdlError, CmdlWarning, ConfusionMatrix
from cmdl.counting.intake import describe_inputs, read_batch, to_numpy

count = ConfusionMatrix.from_predictions

COLUMNS = {
    "list": list,
    "tuple": tuple,
    "object array": lambda x: np.array(x, object),
    "pandas": pd.Series,
    "pandas nullable": lambda x: pd.Series(x).convert_dtypes(),
    "pandas array": pd.array,
    "pandas index": pd.Index,
    "pandas categorical": pd.Categorical,
    "pandas on Arrow": lambda x: pd.Series(pd.arrays.ArrowExtensionArray(pa.array(x))),
    "pandas frame": lambda x: pd.DataFrame({"y": x}),
    "polars": pl.Series,
    "polars frame": lambda x: pl.DataFrame({"y": x}),
    "Arrow": pa.array,
    "Arrow chunks": lambda x: pa.chunked_array([pa.array(x)[:2], pa.array(x)[2:]]),
    "Arrow dictionary": lambda x: pa.array(x).dictionary_encode(),
}
every_column = pytest.mark.parametrize("column", COLUMNS.values(), ids=COLUMNS)
every_kind = pytest.mark.parametrize("names", [["nan", "b", "a"], [30, 10, 20], [True, False]])


@every_column
@every_kind
def test_labels_count_as_in_scikit_learn(column, names):
    codes = np.random.default_rng(0).integers(len(names), size=(2, 40))
    truth, pred = np.array(names)[codes].tolist()
    cm = count(column(truth), column(pred))
    assert cm.classes == sorted(names)
    assert np.array_equal(cm.counts, metrics.confusion_matrix(truth, pred))


@every_column
@every_kind
def test_a_missing_truth_is_refused_and_a_missing_answer_is_wrong(column, names):
    whole = [names[0], names[0], names[1], names[1]]
    gappy = [names[0], None, names[1], names[1]]
    with pytest.raises(CmdlError, match="missing"):
        count(column(gappy), column(whole))
    with pytest.warns(CmdlWarning):
        cm = count(column(whole), column(gappy))
    assert (len(cm.classes), cm.accuracy, cm.unanswered.sum()) == (2, 0.75, 1)


@pytest.mark.parametrize("gap", [float("nan"), np.float32("nan"), pd.NA, pd.NaT, None])
@pytest.mark.parametrize("at", [0, 1])
def test_a_gap_among_text_is_no_class(gap, at):
    truth = ["a", "b"]
    truth.insert(at, gap)
    with pytest.raises(CmdlError, match="missing"):
        count(truth, ["a", "a", "b"])


@pytest.mark.parametrize("options", [{"from_logits": True}, {"from_logits": False}])
def test_labels_with_a_gap_are_not_read_as_scores(options):
    cm = ConfusionMatrix(["no", "yes"], threshold=0.9, **options)
    with pytest.warns(CmdlWarning):
        cm.update(["no", "yes", "yes"], ["no", "yes", None])
    assert (cm.counts.tolist(), cm.unanswered.tolist()) == ([[1, 0], [0, 1]], [0, 1])


class Size(enum.Enum):
    SMALL = 1
    MID = 2
    BIG = 3


Pet = enum.Enum("Pet", {"CAT": "cat", "DOG": "dog"}, type=str)


@pytest.mark.parametrize("column", [list, pd.Series, lambda x: np.array(x, object)])
def test_enum_members_are_their_classes_in_their_order(column):
    pets = count(column([Pet.CAT, Pet.DOG]), column([Pet.DOG, Pet.DOG]))
    assert (pets.classes, pets.counts.tolist()) == (["cat", "dog"], [[0, 1], [0, 1]])
    sizes = count(column([Size.BIG, Size.SMALL]), column([Size.BIG, Size.MID]))
    assert (sizes.classes, sizes.accuracy) == (["SMALL", "MID", "BIG"], 0.5)


GRADES = ["low", "mid", "high"]


@pytest.mark.parametrize(
    "ranked",
    [
        lambda x: pd.Categorical(x, GRADES, ordered=True),
        lambda x: pd.Series(pd.Categorical(x, GRADES, ordered=True)),
        lambda x: pd.CategoricalIndex(x, GRADES, ordered=True),
        lambda x: pl.Series(x, dtype=pl.Enum(GRADES)),
        lambda x: pa.array(pd.Categorical(x, GRADES, ordered=True)),
    ],
)
def test_ordered_categories_keep_their_order(ranked):
    truth, pred = ["high", "low", "mid", "mid"], ["mid", "low", "high", "mid"]
    cm = count(ranked(truth), ranked(pred))
    kappa = metrics.cohen_kappa_score(truth, pred, labels=GRADES, weights="quadratic")
    assert (cm.classes, cm.quadratic_kappa) == (GRADES, pytest.approx(kappa))
    for unnamed in np.eye(3)[[0, 1, 2, 2]], [0, 1, 2, 2]:
        with pytest.raises(CmdlError, match=r"own order.*sorted.*classes="):
            count(ranked(truth), unnamed)
    named = pd.DataFrame(np.eye(3)[[0, 1, 2, 2]], columns=sorted(GRADES))
    assert (count(ranked(truth), named).classes, count(ranked(truth), named).accuracy) == (
        GRADES,
        1,
    )


def test_bins_and_dates_are_labels():
    bins = pd.cut([1, 7, 15], [0, 5, 10, 20])
    assert count(bins, bins).classes == ["(0, 5]", "(5, 10]", "(10, 20]"]
    assert count(bins, np.eye(3)).accuracy == 1
    days = pd.Series(pd.to_datetime(["2024-01-02", "2024-01-01"]))
    assert count(days, days.to_numpy()).counts.tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize(
    "convert",
    [
        lambda x: list(torch.tensor(x, requires_grad=True)),
        lambda x: [list(row) for row in torch.tensor(x, requires_grad=True)],
        lambda x: torch.tensor(x).to_sparse(),
        lambda x: pd.Series(list(x)),
        lambda x: pl.Series(x),
        lambda x: pl.DataFrame(x),
        lambda x: pa.array(x.tolist()),
        lambda x: pa.record_batch(list(x.T), names=["u", "v", "w"]),
        lambda x: [[decimal.Decimal(str(value)) for value in row] for row in x],
    ],
)
def test_scores_in_any_container(convert):
    scores = np.array([[0.7, 0.3, 0], [0, 0.4, 0.6], [0.5, 0, 0.2], [0, 1, 0]])
    cm = count([0, 2, 1, 1], convert(scores))
    assert cm.counts.tolist() == [[1, 0, 0], [1, 1, 0], [0, 0, 1]]


@pytest.mark.parametrize("column", [list, pd.array, pl.Series])
def test_a_gap_does_not_round_large_labels(column):
    with pytest.warns(CmdlWarning):
        cm = count([2**60 + 1, 2**60], column([2**60 + 1, None]))
    assert cm.counts.tolist() == [[0, 0], [0, 1]]


def test_single_tensors_in_a_list():
    truth = list(torch.tensor([0, 1, 1]))
    scores = list(torch.tensor([0.2, 0.9, 0.4], requires_grad=True))
    assert count(truth, scores, from_logits=False).counts.tolist() == [[1, 0], [1, 1]]


@pytest.mark.parametrize(
    "scores",
    [
        pd.DataFrame([[0.9, 0.1], [None, 0.5], [0.2, 0.8]], dtype="Float64"),
        pl.DataFrame({"u": [0.9, None, 0.2], "v": [0.1, 0.5, 0.8]}),
        [[0.9, 0.1], None, [0.2, 0.8]],
        [[0.9, 0.1], [pd.NA, 0.5], [0.2, 0.8]],
    ],
)
def test_a_missing_score_is_unanswered(scores):
    with pytest.warns(CmdlWarning):
        cm = count([0, 0, 1], scores)
    assert (cm.counts.tolist(), cm.unanswered.tolist()) == ([[1, 0], [0, 1]], [1, 0])


def test_plain_arrays_pass_untouched():
    truth, scores = np.zeros(3, int), np.ones((3, 2))
    batch = read_batch(ConfusionMatrix(2).result.spec, truth, scores)
    assert batch.truth is truth
    assert batch.pred is scores


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({0, 1}, "which sample is which"),
        ([[0], [1, 2]], "rectangular"),
        (pl.LazyFrame({"y": [0]}), "collect"),
        (np.ma.masked_equal([0, 1], 1), "Masked"),
        (pd.DataFrame([[0, 1]], columns=["a", "a"]), "one name"),
    ],
)
def test_what_cannot_be_an_array(values, message):
    with pytest.raises(CmdlError, match=message):
        to_numpy(values)


@pytest.mark.parametrize(
    ("ids", "expected"),
    [
        (["a", 1, "1"], ["a", 1, "1"]),
        ([1.0, 2.0, 3.0], [1, 2, 3]),
        ([2**63 + 1, 2**63, -1], [2**63 + 1, 2**63, -1]),
        (np.array([b"a", b"b", b"c"]), ["a", "b", "c"]),
        (pl.Series(["007", "7", "x"]), ["007", "7", "x"]),
        ([datetime.date(2024, 1, day) for day in (1, 2, 3)], [f"2024-01-0{n}" for n in "123"]),
    ],
)
def test_ids_keep_their_identity(ids, expected):
    inputs = describe_inputs(np.ones(3, int), ids, ids, {"site": ids})
    for column in inputs.ids, inputs.clusters, inputs.slices["site"]:
        assert column.tolist() == expected


@pytest.mark.parametrize(
    ("described", "message"),
    [
        ({"ids": [1, 2]}, "2 values in ids for 3 inputs"),
        ({"clusters": [1, None, 2]}, "Input 1 has no value in clusters"),
        ({"slices": pd.DataFrame({"site": ["a", "b", None]})}, "Input 2 .* the slice 'site'"),
        ({"slices": ["a", "b", "c"]}, "dict of columns"),
    ],
)
def test_bad_descriptions(described, message):
    with pytest.raises(CmdlError, match=message):
        describe_inputs(np.ones(3, int), **described)


@pytest.mark.parametrize("dtype", [int, float, object])
def test_descriptions_are_copies(dtype):
    ids = np.array([1, 2], dtype)
    inputs = describe_inputs(np.ones(2, int), ids)
    ids[:] = 0
    assert inputs.ids.tolist() == [1, 2]
