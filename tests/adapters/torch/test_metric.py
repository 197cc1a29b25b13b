import copy
import pickle
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
import torchmetrics
from sklearn.metrics import confusion_matrix
from torch._dynamo.testing import CompileCounterWithBackend

import cmdl
from cmdl.torch import ConfusionMatrixMetric
from tests.adapters.torch.interfaces import NotPlain
from tests.definitions import dice_by_input
from tests.helpers import classified, oracle

TRUTH, LOGITS = map(torch.from_numpy, classified(60, 3))
EXPECTED = torch.from_numpy(oracle(TRUTH, LOGITS.argmax(1), 3))
ROUTES = pytest.mark.parametrize("kind", [torch.Tensor, NotPlain], ids=["host", "device"])


def updated(**options):
    metric = ConfusionMatrixMetric(3, **options)
    metric.update(LOGITS, TRUTH)
    return metric


def test_it_is_a_torchmetrics_metric():
    metric = updated()
    assert isinstance(metric, torchmetrics.Metric)
    assert torch.equal(
        metric(LOGITS[:1], TRUTH[:1]), torch.from_numpy(oracle(TRUTH[:1], LOGITS[:1].argmax(1), 3))
    )
    assert (metric.compute().sum(), metric.compute().dtype, metric.update_count) == (
        61,
        torch.int64,
        2,
    )
    metric.merge_state(updated())
    assert metric.matrix().total == 121
    metric.reset()
    assert not metric.compute().any()


@ROUTES
@pytest.mark.parametrize("copies", [0, 1, 3000])
def test_a_call_returns_its_own_batch_and_keeps_the_order(kind, copies):
    metric = ConfusionMatrixMetric(3, keep_predictions=True)
    metric.update(LOGITS[:5].as_subclass(kind), TRUTH[:5].as_subclass(kind))
    logits, truth = LOGITS.repeat(copies, 1), TRUTH.repeat(copies)
    own = metric(logits.as_subclass(kind), truth.as_subclass(kind))
    assert (own.dtype, own.tolist()) == (torch.int64, (EXPECTED * copies).tolist())
    assert metric.matrix().predictions.truth.tolist() == [*TRUTH[:5], *truth.tolist()]


@ROUTES
@pytest.mark.parametrize("classes", [3, 500, 3000])
def test_the_callers_tensors_can_be_reused(kind, classes):
    metric = ConfusionMatrixMetric(classes, keep_predictions=classes > 500)
    logits, truth = (
        torch.zeros(600, classes, requires_grad=True),
        torch.zeros(600, dtype=torch.long),
    )
    weight = torch.ones(600, dtype=torch.float64)
    metric.update(*(x.as_subclass(kind) for x in (logits, truth, weight)))
    logits.data[:, 1], truth[:], weight[:] = 1, 2, 5
    assert [part.tolist() for part in metric.matrix().cells()] == [[0], [0], [600]]


@ROUTES
@pytest.mark.parametrize("grid", [(), (4,)])
@pytest.mark.parametrize("classes", [3, 100, 3000])
def test_a_queue_that_fills_many_times_loses_nothing(kind, classes, grid):
    generator = torch.Generator().manual_seed(0)
    metric, seen = ConfusionMatrixMetric(classes), []
    for size in torch.randint(min(40_000 // classes, 3000), (300,), generator=generator).tolist():
        logits = torch.randn(size, classes, *grid, generator=generator)
        truth = torch.randint(classes, (size, *grid), generator=generator)
        weight = torch.randint(3, truth.shape, generator=generator).double()
        metric.update(*(x.as_subclass(kind) for x in (logits, truth, weight)))
        seen.append([x.flatten().numpy() for x in (truth, logits.argmax(1), weight)])
    truth, answer, weight = map(np.concatenate, zip(*seen, strict=True))
    expected = confusion_matrix(truth, answer, labels=range(classes), sample_weight=weight)
    assert np.array_equal(metric.matrix().counts, expected)


@ROUTES
def test_changing_shapes_types_and_modes(kind):
    metric = ConfusionMatrixMetric(3)
    logits, truth = LOGITS.as_subclass(kind), TRUTH.as_subclass(kind)
    with torch.inference_mode():
        metric.update(logits[:7], truth[:7])
        metric.update(logits.argmax(1).repeat(5000), truth.repeat(5000))
    metric.update(logits[7:].double(), truth[7:].int())
    metric.update(logits.argmax(1).repeat(5000), truth.repeat(5000))
    metric.update(logits[:0], truth[:0])
    metric.update(logits.T[None], truth[None])
    assert torch.equal(metric.compute(), EXPECTED * 10_002)


def test_a_bad_label_raises_on_each_read_until_reset():
    metric = updated()
    metric.update(LOGITS[:1], torch.tensor([3]))
    for read in metric.compute, metric.matrix:
        with pytest.raises(cmdl.CmdlError, match="out of range"):
            read()
    metric.reset()
    assert metric.matrix().total == 0


def test_labels_that_half_precision_has_rounded_are_refused():
    with pytest.raises(cmdl.CmdlError, match="integer labels"):
        ConfusionMatrixMetric(300).update(torch.zeros(1, 300), torch.tensor([299.0]).bfloat16())


def test_a_collection_keeps_its_members_apart():
    members = {"low": ConfusionMatrixMetric(2, from_logits=False, threshold=0.2)}
    members |= {"high": ConfusionMatrixMetric(2, from_logits=False, threshold=0.8)}
    collection = torchmetrics.MetricCollection(
        members | {"theirs": torchmetrics.Accuracy("binary")}
    )
    for score in 0.9, 0.5:
        collection.update(torch.tensor([score]), torch.tensor([1]))
    results = collection.clone().compute()
    assert (results["low"][1].tolist(), results["high"][1].tolist()) == ([0, 2], [1, 1])


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_copies_are_independent(clone):
    metric = updated()
    metric.score("accuracy")
    other = clone(metric)
    torch.compile(other.update, backend="eager", fullgraph=True)(LOGITS, TRUTH)
    assert torch.equal(other.compute(), 2 * metric.compute())
    other.update(LOGITS, LOGITS.argmax(1))
    assert other.score("accuracy").compute() > metric.score("accuracy").compute()


@pytest.mark.parametrize("backend", ["aot_eager", "inductor"])
def test_twenty_compiled_steps_make_one_graph(backend):
    torch.compiler.reset()
    metric, compiles = ConfusionMatrixMetric(3), CompileCounterWithBackend(backend)

    @torch.compile(fullgraph=True, backend=compiles)
    def step(logits, truth):
        metric.update(logits, truth)
        metric.update(logits, truth)
        return metric(logits, truth)

    for _ in range(20):
        assert torch.equal(step(LOGITS, TRUTH), EXPECTED)
    assert compiles.frame_count == 1
    assert torch.equal(metric.compute(), 60 * EXPECTED)


@ROUTES
def test_memory_does_not_grow_with_the_batches(kind):
    metric, labels = ConfusionMatrixMetric(21_841), torch.arange(20_000).as_subclass(kind)
    tracemalloc.start()
    peaks = []
    for _ in range(3):
        for _ in range(400):  # enough for two lists to be on their way to the host at once
            metric.update(labels, labels)
        peaks.append(tracemalloc.get_traced_memory()[1])
    tracemalloc.stop()
    assert peaks[2] < 1.2 * peaks[0] < 100e6
    assert metric.matrix().tp[19_999] == 1200


def test_a_model_that_holds_it_can_be_scripted():
    model = torch.nn.Linear(1, 1)
    model.confusion = updated()
    model.confusion.score("accuracy")
    assert torch.jit.script(model)(torch.ones(1)) == model(torch.ones(1))


@ROUTES
@pytest.mark.parametrize("options", [{}, {"keep_predictions": True}])
def test_threads_share_one_metric(kind, options):
    metric = ConfusionMatrixMetric(3, **options)
    logits, truth = LOGITS.as_subclass(kind), TRUTH.as_subclass(kind)

    def work(thread):
        for step in range(100):
            metric.update(logits, truth)
            metric.update(logits.argmax(1), truth)
            if step % 50 == thread:
                metric.compute()

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(work, range(4)))
    finally:
        sys.setswitchinterval(interval)
    assert torch.equal(metric.compute(), EXPECTED * 800)


def test_inputs_that_are_not_plain_tensors():
    metric = ConfusionMatrixMetric(3)
    metric.update(LOGITS.to_sparse(), torch.eye(3)[TRUTH].to_sparse())
    metric.update(LOGITS.to_sparse(), torch.eye(3)[TRUTH].to_sparse())
    metric.update(list(LOGITS.clone().requires_grad_()), TRUTH.tolist())
    metric.update(LOGITS.numpy()[::-1], TRUTH.numpy()[::-1])
    for row, label in zip(LOGITS, TRUTH, strict=True):
        metric.update(row.argmax(), label)
    assert torch.equal(metric.compute(), 5 * EXPECTED)
    with pytest.raises(cmdl.CmdlError, match="positions among the classes"):
        metric.update(["a"], ["b"])


@pytest.mark.parametrize("options", [{"threshold": 0.2}, {"ignore_index": 0}, {"costs": np.eye(2)}])
def test_only_what_was_counted_alike_merges(options):
    metric = ConfusionMatrixMetric(2, from_logits=False)
    with pytest.raises(cmdl.CmdlError, match=next(iter(options))):
        metric.merge_state(ConfusionMatrixMetric(2, from_logits=False, **options))


def test_large_half_precision_images_keep_their_order():
    truth, logits = map(torch.from_numpy, classified((5, 300, 300), 3))
    logits = logits.movedim(-1, 1).bfloat16()
    metric = ConfusionMatrixMetric(3, per_input=True)
    metric.update(logits, truth, ids=list("abcde"))
    expected = dice_by_input(truth.numpy(), logits.argmax(1).numpy(), 3)
    np.testing.assert_allclose(metric.matrix().per_input("dice"), expected)
    assert metric.matrix().result.inputs.ids.tolist() == list("abcde")


def test_a_batch_that_is_refused_changes_nothing():
    metric = ConfusionMatrixMetric(3)
    metric.update(LOGITS, TRUTH, clusters=TRUTH)
    for _ in range(2):
        with pytest.raises(cmdl.CmdlError, match="Some batches have clusters"):
            metric.update(LOGITS, TRUTH)
    with pytest.raises(cmdl.CmdlError, match="one for each input"):
        metric.update(LOGITS, TRUTH, clusters=TRUTH[1:])
    assert torch.equal(metric.compute(), EXPECTED)
    assert metric.update_count == 1


def test_compiled_updates_take_clusters_and_slices():
    torch.compiler.reset()
    metric, site = ConfusionMatrixMetric(3), torch.arange(60) % 2

    def step(site):
        metric.update(LOGITS, TRUTH, clusters=torch.arange(60), slices={"site": site})

    torch.compile(step, fullgraph=True, backend="aot_eager")(site)
    torch.compile(step, backend="aot_eager")(site.tolist())
    expected = oracle(TRUTH[1::2], LOGITS[1::2].argmax(1), 3)
    assert np.array_equal(metric.matrix().by("site")[1].counts, 2 * expected)


@pytest.mark.parametrize("fast", ["0", "1"])
def test_a_call_returns_the_counts_of_smooth_masks(fast, monkeypatch):
    monkeypatch.setenv("CMDL_FAST", fast)
    truth = torch.arange(100_000) // 1000 % 3
    pred = truth.roll(70)
    assert np.array_equal(ConfusionMatrixMetric(3)(pred, truth), oracle(truth, pred, 3))
