"""What a device does differently: queues, copies of tables, and lists that travel to the host."""

import numpy as np
import pytest
import torch

import cmdl
from cmdl.torch import ConfusionMatrixMetric
from tests import definitions
from tests.adapters.torch.interfaces import accelerator, on_device, syncs_forbidden
from tests.cases import assert_counts_by_input
from tests.helpers import classified

TRUTH, LOGITS = classified(60, 3)
EXPECTED = definitions.counts(TRUTH, LOGITS.argmax(1), 3)


def test_the_background_copy_keeps_every_sample_in_order():
    """The caller writes over its tensors at once, and the lists leave many times."""
    classes, size, steps = 3000, 100_000, 12
    rng = np.random.default_rng(0)
    truth, pred = rng.integers(classes, size=(2, steps, size))
    sources = (
        on_device(truth),
        on_device(pred),
        on_device(np.arange(steps * size).reshape(steps, -1)),
    )
    buffers = [torch.empty_like(source[0]) for source in sources]
    metric = ConfusionMatrixMetric(classes, keep_predictions=True)
    with syncs_forbidden():
        for step in range(steps):
            for buffer, source in zip(buffers, sources, strict=True):
                buffer.copy_(source[step])
            metric.update(buffers[1], buffers[0], ids=buffers[2])
    matrix = metric.matrix()
    assert np.array_equal(matrix.predictions.predicted, pred.ravel())
    assert np.array_equal(matrix.predictions.ids, np.arange(steps * size))
    assert np.array_equal(matrix.counts, definitions.counts(truth, pred, classes))


@pytest.mark.parametrize("is_deterministic", [False, True])
@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("per_input", [False, True])
def test_large_images(per_input, is_weighted, is_deterministic):
    truth, logits = classified((3, 301, 299), 4)
    weight = np.array([0.5, 2, 1], "float32") if is_weighted else None
    batch = [on_device(part) for part in (logits, truth, weight) if part is not None]
    metric = ConfusionMatrixMetric(4, class_axis=-1, per_input=per_input)
    torch.use_deterministic_algorithms(is_deterministic)
    try:
        with syncs_forbidden():
            own = metric(*batch)
    finally:
        torch.use_deterministic_algorithms(False)

    weights = None if weight is None else weight.repeat(301 * 299)
    expected = definitions.counts(truth, logits.argmax(-1), 4, weights)
    assert np.array_equal(own.cpu(), expected)
    assert np.array_equal(metric.compute().cpu(), expected)
    assert metric.compute().device.type == accelerator().type
    if per_input:
        assert_counts_by_input(metric.matrix(), truth, logits.argmax(-1))


@pytest.mark.parametrize("options", [{}, {"keep_predictions": True}, {"per_input": True}])
@pytest.mark.parametrize("is_cut", [False, True])
def test_clusters_and_slices_may_be_on_the_device(options, is_cut, monkeypatch):
    if is_cut:
        monkeypatch.setattr("cmdl_torch.pieces._most_samples", lambda *batch: 7)
    metric, expected = ConfusionMatrixMetric(3, **options), cmdl.ConfusionMatrix(3, **options)
    for rows in np.split(np.arange(60), [7, 30]):
        site, sex = rows % 3, ["f" if row % 2 else "m" for row in rows]
        batch = on_device(LOGITS[rows]), on_device(TRUTH[rows])
        clusters, slices = on_device(rows // 2), {"site": on_device(site), "sex": sex}
        with syncs_forbidden():
            metric.update(*batch, clusters=clusters, slices=slices)
        about = {"clusters": rows // 2, "slices": {"site": site, "sex": sex}}
        expected.update(TRUTH[rows], LOGITS[rows], **about)

    matrix = metric.matrix()
    for key, part in expected.by("site", "sex").items():
        assert np.array_equal(matrix.by("site", "sex")[key].counts, part.counts)
    if options:
        assert matrix.result.inputs.clusters.tolist() == (np.arange(60) // 2).tolist()
    else:
        assert np.array_equal(matrix.result.groups.buckets, expected.result.groups.buckets)


def test_a_missing_cluster_on_the_device_raises_when_read():
    metric = ConfusionMatrixMetric(3)
    metric.update(on_device(LOGITS), on_device(TRUTH), clusters=on_device(np.full(60, np.nan)))
    with pytest.raises(cmdl.CmdlError, match="no value in clusters"):
        metric.matrix()


def test_the_parts_of_a_batch_may_be_on_the_host():
    metric = ConfusionMatrixMetric(3, keep_predictions=True)
    logits, truth = on_device(LOGITS), torch.tensor(TRUTH)
    with syncs_forbidden():
        metric.update(logits, truth, np.full(60, 2.0))
    truth.zero_()
    metric.update(torch.tensor(LOGITS[:9]), torch.tensor(TRUTH[:9]), np.zeros(9))
    assert np.array_equal(metric.matrix().counts, 2 * EXPECTED)
    assert metric.matrix().predictions.index.tolist() == list(range(60))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision(dtype):
    logits = torch.tensor(LOGITS).to(dtype)
    metric = ConfusionMatrixMetric(3, keep_predictions=True, from_logits=True)
    metric.update(on_device(logits), on_device(TRUTH))
    assert np.array_equal(metric.matrix().counts, definitions.counts(TRUTH, logits.argmax(1), 3))


def test_scores_of_a_step_and_of_an_epoch():
    scores = ConfusionMatrixMetric(3).scores("accuracy")
    for result in scores(on_device(LOGITS), on_device(TRUTH)), scores.compute():
        assert result["accuracy"].device.type == accelerator().type
        assert result["accuracy"].item() == pytest.approx(EXPECTED.trace() / 60)


def test_a_compiled_step():
    """`lazy` is a compiler of its own, so there the step's tensors stay on the CPU."""
    is_lazy = accelerator().type == "lazy"
    convert = torch.tensor if is_lazy else on_device
    torch.compiler.reset()
    metric, batch = ConfusionMatrixMetric(3), (convert(LOGITS), convert(TRUTH))

    @torch.compile(fullgraph=True, backend="aot_eager" if is_lazy else "inductor")
    def step(logits, truth):
        metric.update(2 * logits, truth)
        return metric(logits, truth)

    step(*batch)
    with syncs_forbidden():
        own = step(*batch)
    assert np.array_equal(own.cpu(), EXPECTED)
    assert np.array_equal(metric.matrix().counts, 4 * EXPECTED)
