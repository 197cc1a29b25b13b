"""Every shortcut on the host gives scikit-learn's counts, with the `fast` extra and without."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cmdl
from cmdl.counting import fast, pair_adding, pairs
from tests.cases import CASES
from tests.helpers import oracle, python

seeds = st.integers(0, 2**32 - 1)


@pytest.fixture(params=["0", "1"], ids=["numpy", "numba"], autouse=True, scope="module")
def setting(request):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CMDL_FAST", request.param)
        yield request.param


def masks(classes, shape, run_length, seed=0):
    """Labels that come in runs, with predictions whose runs end elsewhere."""
    rng = np.random.default_rng(seed)
    size = np.prod(shape)
    truth, pred = (
        np.repeat(rng.integers(classes, size=size), length)[:size].reshape(shape)
        for length in (run_length, run_length + run_length // 3)
    )
    return truth, pred


def test_the_setting_decides_which_code_runs(setting):
    counter = pairs.PairCounter(cmdl.ConfusionMatrix(3).result.spec)
    adder = counter._adder_for(*masks(3, (40_000,), 100), None)
    assert adder is (pair_adding.add_runs if setting == "0" else fast._load().add_pairs)


@pytest.mark.parametrize("length", [2048, 2049, 2111, 2112, 2113, 16_384 + 64, 16_384 + 65])
@pytest.mark.parametrize("run_length", [2, 3, 64, 10**5])
def test_runs_that_cross_or_end_on_a_boundary(length, run_length):
    truth, pred = masks(5, (length,), min(run_length, length))
    assert np.array_equal(
        cmdl.ConfusionMatrix.from_predictions(truth, pred, 5).counts, oracle(truth, pred, 5)
    )


@pytest.mark.parametrize("classes", [2, 10, 11])
def test_a_long_stream_of_few_classes_read_on_the_way(classes):
    """Up to 10 classes, positions are bytes that are added two at a time."""
    truth, pred = np.random.default_rng(0).integers(classes, size=(2, 50_001))
    cm = cmdl.ConfusionMatrix(classes)
    for rounds in 1, 2:
        for _ in range(8):
            cm.update(truth, pred)
        assert np.array_equal(cm.counts, 8 * rounds * oracle(truth, pred, classes))


@settings(max_examples=25)
@given(
    st.sampled_from([2, 19, 150]),
    st.sampled_from([(3001,), (70_001,), (3, 150, 161)]),
    st.sampled_from([1, 7, 45, 1000]),
    st.sampled_from([("uint8", 255), ("int64", -100)]),
    st.booleans(),
    seeds,
)
def test_labels(classes, shape, run_length, padding, ignores_a_class, seed):
    dtype, ignored = padding
    truth, pred = (side.astype(dtype) for side in masks(classes, shape, run_length, seed))
    truth[..., 100:140] = pred[..., 110:140] = ignored
    ignore_index = [ignored, 1] if ignores_a_class else [ignored]
    counted = ~np.isin(truth, ignore_index)
    cm = cmdl.ConfusionMatrix(classes, ignore_index=ignore_index)
    for _ in range(2):
        cm.update(truth, pred)
    assert np.array_equal(cm.counts, 2 * oracle(truth[counted], pred[counted], classes))


@pytest.mark.parametrize("side", [0, 1], ids=["truth", "predictions"])
@pytest.mark.parametrize("value", [5, -1, 2**40, -(2**63)])
def test_a_stray_label_raises_and_changes_nothing(side, value):
    good = masks(5, (60_000,), 100)
    bad = [labels.copy() for labels in good]
    bad[side][-7] = value
    cm = cmdl.ConfusionMatrix(5, ignore_index=255)
    cm.update(*good)
    with pytest.raises(cmdl.CmdlError, match=f"found {value}"):
        cm.update(*bad)
    cm.update(*good)
    assert np.array_equal(cm.counts, 2 * oracle(*good, 5))


def test_unknown_answers_among_many():
    truth, pred = masks(5, (60_000,), 100)
    pred[:250] = 9
    cm = cmdl.ConfusionMatrix.from_predictions(truth, pred, 5, unknown="unanswered")
    assert np.array_equal(cm.unanswered, np.bincount(truth[:250], minlength=5))
    assert np.array_equal(cm.counts, oracle(truth[250:], pred[250:], 5))


def test_images_keep_their_own_counts_and_their_order():
    """Large images take the shortcut, and small or weighted ones between them do not."""
    shapes = [(2, 200, 200), (3, 5, 5), (1, 190, 210), (2, 200, 200)]
    batches = [masks(4, shape, 60, seed) for seed, shape in enumerate(shapes)]
    cm = cmdl.ConfusionMatrix(4, per_input=True)
    for number, (truth, pred) in enumerate(batches):
        cm.update(truth, pred, np.ones(2) if number == 3 else None)
    expected = [oracle(*image, 4) for batch in batches for image in zip(*batch, strict=True)]
    assert np.array_equal(cm.result.input_counts["matrix"].dense()[..., :4], expected)
    assert np.array_equal(cm.counts, sum(expected))


def test_slices_of_images():
    truth, pred = masks(4, (4, 200, 200), 60)
    cm = cmdl.ConfusionMatrix.from_predictions(truth, pred, 4, slices={"site": list("abba")})
    assert np.array_equal(cm.by("site")["b"].counts, oracle(truth[1:3], pred[1:3], 4))


@pytest.mark.filterwarnings("ignore:Some scores are NaN")
@pytest.mark.parametrize("classes", [2, 7, 8, 13, 63, 64, 47, 100, 200, 201])
@pytest.mark.parametrize("offset", [0, -50], ids=["logits", "all negative"])
def test_ties_zeros_infinities_and_nans_among_scores(classes, offset):
    rng = np.random.default_rng(classes)
    scores = rng.normal(offset, size=(4100, classes)).astype("float32")
    for value in np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0, 3e38, -3e38, 1e-45, 9:
        rows = rng.integers(4100, size=(30, 1))
        scores[rows, rng.integers(classes, size=(30, 2))] = value
        scores[rng.integers(4100)] = value
    scores[0, :], scores[0, :2] = -1, (-0.0, 0.0)
    truth = rng.integers(classes, size=4100)
    answers = np.where(np.isnan(scores).any(1), classes, scores.argmax(1))
    cm = cmdl.ConfusionMatrix.from_predictions(truth, scores, classes)
    expected = oracle(truth, answers, classes + 1)[:classes]
    assert np.array_equal(np.column_stack([cm.counts, cm.unanswered]), expected)


THRESHOLDS = (
    "host.FEWEST_LABELS",
    "pairs._FEWEST_IN_NUMPY",
    "argmax._FEW_VALUES",
    "argmax._SCANNED_VALUES",
    "numpy_ops._FEWEST_AS_BYTES",
    "running_table._FEWEST_IN_TWOS",
)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_shared_cases_with_every_shortcut_taken(case, monkeypatch):
    for name in THRESHOLDS:
        monkeypatch.setattr(f"cmdl.counting.{name}", 1)

    def count(classes, batches, options):
        multilabel = options.pop("multilabel", False)
        kind = cmdl.MultilabelConfusionMatrix if multilabel else cmdl.ConfusionMatrix
        cm = kind(classes, **options)
        for batch in batches:
            cm.update(*batch)
        return cm

    case.check(count)


SHORT_JOB = """
import sys, numpy as np, cmdl
labels = np.zeros(2**24, "uint8")
cm = cmdl.ConfusionMatrix(3)
for batches in 1, 32:
    for _ in range(batches):
        cm.update(labels, labels)
    print("numba" in sys.modules)
"""


def test_only_a_long_job_loads_numba(setting):
    loaded = python("-c", SHORT_JOB, CMDL_FAST="" if setting == "1" else "0").split()
    assert loaded == ["False", str(setting == "1")]


BESIDE_FRAMEWORKS = """
import jax, numpy as np, tensorflow as tf, torch, cmdl
jax.jit(lambda x: x + 1)(1.0), tf.function(lambda x: x + 1, jit_compile=True)(tf.ones(1))

def total(_):
    labels = np.arange(5000) % 8
    return cmdl.ConfusionMatrix.from_predictions(labels, np.eye(8, dtype="f4")[labels]).total + (
        cmdl.ConfusionMatrix.from_predictions(labels, labels).total
    )

forked = {"num_workers": 1, "multiprocessing_context": "fork", "collate_fn": total}
print(total(0), *torch.utils.data.DataLoader(range(2), **forked), float(jax.numpy.ones(3).sum()))
"""


def test_numba_beside_tensorflow_jax_and_forked_loaders(setting):
    if setting == "1":
        assert python("-c", BESIDE_FRAMEWORKS).splitlines()[-1] == "10000 10000 10000 3.0"
