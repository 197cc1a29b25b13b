"""What only CUDA has: pinned memory, graphs, several devices, and an account of its memory."""

import numpy as np
import pytest
import torch

import cmdl
from cmdl.torch import ConfusionMatrixMetric

pytestmark = pytest.mark.gpu

EVERYTHING = {"top_k": 2, "curves": True, "keep_predictions": True, "from_logits": True}


@pytest.mark.parametrize("size", [100, 1_000_000])
def test_a_pinned_buffer_can_be_reused_at_once(size):
    metric = ConfusionMatrixMetric(3)
    truth = torch.zeros(size, dtype=torch.long).pin_memory()
    preds = torch.zeros(size, dtype=torch.long, device="cuda")
    torch.cuda._sleep(10**8)  # the copies wait behind this
    for label in range(3):
        metric.update(preds, truth.fill_(label))
    assert metric.matrix().counts[:, 0].tolist() == [size] * 3


@pytest.mark.parametrize("earlier_updates", [0, 3])
def test_an_update_inside_a_graph_is_refused(earlier_updates):
    metric, labels = ConfusionMatrixMetric(3), torch.zeros(8, dtype=torch.long, device="cuda")
    for _ in range(earlier_updates):
        metric.update(labels, labels)
    with torch.cuda.graph(torch.cuda.CUDAGraph()):
        labels.add_(0)
        with pytest.raises(cmdl.CmdlError, match="CUDA graph"):
            metric.update(labels, labels)
    assert metric.matrix().total == 8 * earlier_updates


def test_batches_may_come_from_every_device():
    metric, size = ConfusionMatrixMetric(3, keep_predictions=True), 300_000
    for step in range(9):
        device = torch.device("cuda", step % torch.cuda.device_count())
        labels = torch.full((size,), step % 3, device=device)
        metric.update(labels, labels)
    assert np.array_equal(metric.matrix().predictions.truth, np.repeat(np.arange(9) % 3, size))


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((2, 19, 1024, 1024), EVERYTHING),
        ((2, 19, 1024, 1024), {"per_input": True, "from_logits": False}),
        ((4096, 50_000), {"keep_predictions": True, "top_k": 5, "from_logits": True}),
    ],
)
def test_an_update_takes_no_more_memory_than_its_input_or_256_mb(shape, options):
    size, classes, *grid = shape
    scores = torch.rand(shape, device="cuda")
    truth = torch.randint(classes, (size, *grid), device="cuda")
    metric = ConfusionMatrixMetric(classes, **options)
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    metric.update(scores, truth)
    extra = torch.cuda.max_memory_allocated() - before
    assert extra <= max(scores.nbytes + truth.nbytes, 256e6)
    assert metric.matrix().total == truth.numel()
