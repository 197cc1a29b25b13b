"""What is kept of the inputs agrees with counting each part by itself."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cmdl
from cmdl.counting import subsets
from cmdl.counting.recounting import tables_by
from tests.helpers import classified, oracle

SCORES = {"from_logits": True, "curves": True}


def assert_same_tables(ours, theirs):
    assert ours.keys() == theirs.keys()
    for name, table in ours.items():
        assert np.array_equal(table.coordinates, theirs[name].coordinates), name
        np.testing.assert_allclose(table.values, theirs[name].values)
        np.testing.assert_allclose(table.squared_weights, theirs[name].squared_weights)


@settings(max_examples=40)
@given(
    kind=st.sampled_from(["binary", "classes", "multilabel"]),
    shape=st.sampled_from([(24,), (24, 3), (24, 150)]),
    keeps=st.sampled_from([{}, {"keep_predictions": True}, {"per_input": True}]),
    weighted=st.booleans(),
    clustered=st.booleans(),
    seed=st.integers(0, 1000),
)
def test_a_slice_equals_its_own_count(kind, shape, keeps, weighted, clustered, seed):
    rng = np.random.default_rng(seed)
    classes = 2 if kind == "binary" else 3
    truth, logits = classified(shape, classes, seed)
    make, options = cmdl.ConfusionMatrix, {**SCORES, "top_k": 2, "ignore_index": -1}
    if kind == "multilabel":
        truth = (logits + rng.normal(size=logits.shape) > 1).astype(int)
        make, options = cmdl.MultilabelConfusionMatrix, {**SCORES, "ignore_index": -1}
    if "per_input" in keeps:
        del options["curves"]
    truth[rng.random(truth.shape) < 0.1] = -1
    weight = rng.random(24) if weighted else None
    site = rng.choice(["north", "south"], 24)

    def count(batches, **more):
        cm = make(classes, **options, **more)
        for rows in batches:
            clusters = rows // 3 if clustered else None
            own_weight = None if weight is None else weight[rows]
            described = {"clusters": clusters, "slices": {"site": site[rows]}}
            cm.update(truth[rows], logits[rows], own_weight, **described)
            if rng.random() < 0.3:
                assert cm.total >= 0
        return cm.result

    whole = count(np.array_split(np.arange(24), 4), **keeps)
    for value, part in subsets.split_by(whole, ["site"]).items():
        assert_same_tables(part.tables, count([np.flatnonzero(site == value)]).tables)
    if whole.groups is not None:
        summed = {name: table.summed() for name, table in whole.groups.tables.items()}
        assert_same_tables(summed, whole.tables)


def test_squared_weights_are_summed_by_cell():
    truth, logits = classified(300, 3)
    weight = np.random.default_rng(0).random(300)
    cm = cmdl.ConfusionMatrix(3)
    cm.update(truth[:200], logits[:200], weight[:200])
    cm.update(truth[200:], logits[200:])
    weight[200:] = 1
    squares = cm.result.matrix.with_values(cm.result.matrix.squares).dense()[:, :3]
    np.testing.assert_allclose(squares, oracle(truth, logits.argmax(1), 3, sample_weight=weight**2))


@pytest.mark.parametrize("column", ["clusters", "ids"])
@pytest.mark.parametrize("name", [int, "patient {}".format])
def test_a_cluster_stays_in_one_bucket_across_batches(column, name):
    cm = cmdl.ConfusionMatrix(40)
    for seed in range(3):
        patients = np.random.default_rng(seed).permutation(40)
        cm.update(patients, patients, **{column: [name(each) for each in patients]})
    by_group = cm.result.groups.tables["matrix"]
    assert by_group.values.tolist() == [3] * 40
    assert len(cm.result.groups) > 30


def test_multilabel_copies_do_not_depend_on_the_batching():
    truth, pred = np.random.default_rng(0).random((2, 100, 4)) < 0.5
    whole = cmdl.MultilabelConfusionMatrix.from_predictions(truth, pred)
    streamed = cmdl.MultilabelConfusionMatrix(4)
    for rows in np.array_split(np.arange(100), 13):
        streamed.update(truth[rows], pred[rows])
    assert_same_tables(streamed.result.groups.tables, whole.result.groups.tables)
    assert len(whole.result.groups) == 32


def test_pixels_of_one_image_make_no_copies():
    masks = np.random.default_rng(0).random((2, 50, 4)) < 0.5
    assert cmdl.MultilabelConfusionMatrix.from_predictions(masks, masks).result.groups is None


def test_kept_samples_give_back_every_table():
    truth, logits = classified(200, 4)
    options = {**SCORES, "top_k": 2, "keep_predictions": True}
    result = cmdl.ConfusionMatrix.from_predictions(truth, logits, **options).result
    recounted = tables_by(result, np.zeros(200, int), 1)
    assert_same_tables({name: table.part(0) for name, table in recounted.items()}, result.tables)


def test_inputs_are_sorted_by_their_places():
    places = np.array([2, 0, 3, 1])
    truth, pred = places % 2, np.minimum(places, 1)
    result = cmdl.ConfusionMatrix.from_predictions(truth, pred, keep_predictions=True).result
    ordered = subsets.in_data_order(replace(result, inputs=replace(result.inputs, places=places)))
    assert ordered.inputs.places.tolist() == [0, 1, 2, 3]
    assert ordered.samples.predicted.tolist() == [0, 1, 1, 1]
    assert ordered.matrix.dense()[:, :2].tolist() == [[1, 1], [0, 2]]


def test_a_slices_samples_keep_their_places():
    slices = {"site": list("abab")}
    cm = cmdl.ConfusionMatrix(2, keep_predictions=True)
    cm.update([0, 0, 0, 0], [0, 0, 1, 1], slices=slices)
    first, second = cm.by("site").values()
    assert second.mistakes().index.tolist() == [3]
    assert sorted((second + first).mistakes().index.tolist()) == [2, 3]
    assert (first + first).result.inputs.is_shuffled


@pytest.mark.parametrize("column", [{"ids": [1]}, {"clusters": [1]}, {"slices": {"site": ["a"]}}])
@pytest.mark.parametrize("given_first", [True, False])
def test_a_column_comes_with_every_batch_or_with_none(column, given_first):
    first, second = (column, {}) if given_first else ({}, column)
    labels = np.array([1])
    cm = cmdl.ConfusionMatrix(2)
    for _ in range(2):
        cm.update(labels, labels, **first)
    with pytest.raises(cmdl.CmdlError, match="with all or with none"):
        cm.update(labels, labels, **second)
    assert cm.total == 2


def test_a_refused_batch_does_not_decide_the_columns():
    cm = cmdl.ConfusionMatrix(2)
    with pytest.raises(cmdl.CmdlError, match="out of range"):
        cm.update([7], [0], clusters=[1])
    cm.update([0], [0])
    assert cm.total == 1


def test_memory_follows_the_slices_and_not_the_samples():
    truth, pred, site = np.random.default_rng(0).integers(5, size=(3, 100_000))
    cm = cmdl.ConfusionMatrix(5)

    def peak_over(batches):
        tracemalloc.start()
        for number in range(batches):
            cm.update(truth, pred, slices={"site": site}, clusters=truth + number)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    assert peak_over(60) < 1.5 * peak_over(12)


@pytest.mark.parametrize("described", [{}, {"slices": {"site": np.arange(3000) % 2}}])
def test_a_vast_batch_takes_little_memory_beside_itself(described):
    tags = np.eye(3000, 8000, dtype=np.int8)
    faulty = tags.copy()
    faulty[-1, -1] = 2
    cm = cmdl.MultilabelConfusionMatrix(8000)
    tracemalloc.start()
    with pytest.raises(cmdl.CmdlError, match="found 2"):
        cm.update(faulty, tags, **described)
    cm.update(tags, tags, **described)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (cm.total, cm.tp.sum()) == (3000, 3000)
    assert peak < 8 * tags.size


def test_too_many_slices_are_refused_and_lose_nothing():
    labels = np.zeros(150_000, int)
    slices = {"site": labels, "row": np.arange(150_000)}
    cm = cmdl.ConfusionMatrix.from_predictions(labels, labels, 2, slices=slices)
    with pytest.raises(cmdl.CmdlError, match="different slices are over the limit"):
        cm.by("row")
    assert cm.by("site")[0].total == 150_000


def test_too_many_kept_predictions_are_refused_at_once():
    labels = np.broadcast_to(np.int8(0), 100_000_001)
    cm = cmdl.ConfusionMatrix(2, keep_predictions=True)
    tracemalloc.start()
    with pytest.raises(cmdl.CmdlError, match="kept predictions are over the limit"):
        cm.update(labels, labels)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10e6
