"""What an update asks of a device, seen through tensors that hold no data."""

import weakref

import numpy as np
import pytest
import torch
from torch._subclasses import FakeTensorMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from cmdl.torch import ConfusionMatrixMetric
from tests.adapters.torch.test_metric import ROUTES
from tests.helpers import classified, oracle

EVERYTHING = {"top_k": 2, "curves": True, "keep_predictions": True, "from_logits": True}
FEATURES = [{}, EVERYTHING, {"per_input": True}]


@ROUTES
def test_deterministic_mode(kind):
    truth, logits = (torch.from_numpy(x).as_subclass(kind) for x in classified(2000, 1000))
    metric = ConfusionMatrixMetric(1000)
    torch.use_deterministic_algorithms(True)
    try:
        with Operations() as operations:
            metric.update(logits, truth)
            metric.matrix()
    finally:
        torch.use_deterministic_algorithms(False)
    assert operations.largest <= logits.numel()
    assert np.array_equal(metric.matrix().counts, oracle(truth, logits.argmax(1), 1000))


class Operations(TorchDispatchMode):
    """Notes what would be a kernel launch on a GPU."""

    def __init__(self):
        super().__init__()
        self.launched, self.largest = [], 0

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        result = operation(*args, **(kwargs or {}))
        if not operation.is_view:
            self.launched.append(operation)
        if isinstance(result, torch.Tensor):
            self.largest = max(self.largest, result.numel())
        return result


@pytest.mark.parametrize(
    ("scores", "truth", "most"),
    [
        ((128, 10), (128,), 2.1),
        ((4096, 10), (4096,), 2.1),
        ((256, 10_000), (256,), 4.1),
        ((2, 19, 512, 512), (2, 512, 512), 7),
    ],
)
def test_an_update_launches_a_handful_of_kernels(scores, truth, most):
    metric = ConfusionMatrixMetric(scores[1])
    batch = torch.empty(scores, device="meta"), torch.empty(truth, dtype=torch.long, device="meta")
    metric.update(*batch)
    with Operations() as operations:
        for _ in range(256):
            metric.update(*batch)
    assert len(operations.launched) / 256 <= most


@pytest.mark.parametrize("options", FEATURES)
@pytest.mark.parametrize(
    "mode", [lambda: torch.device("meta"), FakeTensorMode], ids=["meta", "fake"]
)
def test_an_update_reads_nothing_back(mode, options):
    """These tensors have no values, so any read would raise."""
    metric = ConfusionMatrixMetric(10, ignore_index=255, **options)
    with mode():
        for size in 8, 50_000, 8:
            batch = metric(
                torch.empty(size, 10), torch.empty(size, dtype=torch.long), torch.empty(size)
            )
    assert batch.shape == (10, 10)
    assert metric.device == batch.device  # it was never moved


class PeakMemory(TorchDispatchMode):
    """Follows the memory of new meta tensors. A copy to the host gets zeros."""

    def __init__(self, *inputs):
        super().__init__()
        self.live = dict.fromkeys((id(each.untyped_storage()) for each in inputs), 0)
        self.peak = 0

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if operation is torch.ops.aten._to_copy.default and str(kwargs.get("device")) == "cpu":
            return torch.zeros((), dtype=args[0].dtype).expand(args[0].shape)
        result = operation(*args, **kwargs)
        for tensor in tree_leaves(result):
            if isinstance(tensor, torch.Tensor) and tensor.is_meta:
                self.follow(tensor.untyped_storage())
        return result

    def follow(self, storage):
        if id(storage) not in self.live:
            self.live[id(storage)] = storage.nbytes()
            weakref.finalize(storage, self.live.pop, id(storage))
            self.peak = max(self.peak, sum(self.live.values()))


def meta(*shape, dtype=torch.float32):
    return torch.empty(shape, dtype=dtype, device="meta")


def labels(*shape):
    return meta(*shape, dtype=torch.uint8)


@pytest.mark.parametrize(
    ("classes", "batch", "options"),
    [
        (19, [meta(2, 19, 512, 1024), labels(2, 512, 1024)], {"curves": True, "from_logits": True}),
        (50_000, [meta(4096, 50_000), meta(4096, dtype=torch.long)], {"keep_predictions": True}),
        (
            32_000,
            [meta(1, 2048, 32_000, dtype=torch.bfloat16), meta(1, 2048, dtype=torch.long)],
            {"class_axis": -1, "top_k": 5, "keep_predictions": True, "from_logits": True},
        ),
        (4, [meta(1, 4, 32, 128, 256), labels(1, 32, 128, 256), meta(1)], EVERYTHING),
        (4, [labels(1, 256, 256, 256), labels(1, 256, 256, 256)], {"per_input": True}),
        (4, [labels(40_000_000), labels(40_000_000), meta(40_000_000)], {"ignore_index": 255}),
        (1000, [meta(50_000, 1000), meta(50_000, 1000)], {"from_logits": False}),
        (1000, [meta(50_000, 1000), meta(50_000, dtype=torch.long)], {"from_logits": False}),
        (2, [meta(10**7), labels(10**7), meta(10**7)], {"curves": True, "from_logits": True}),
        (
            500,
            [meta(20_000, 500), labels(20_000, 500), meta(20_000)],
            {"multilabel": True, "curves": True, "from_logits": True},
        ),
    ],
)
def test_an_update_takes_no_more_memory_than_its_input_or_256_mb(classes, batch, options):
    metric = ConfusionMatrixMetric(classes, **options)
    with PeakMemory(*batch) as memory:
        metric.update(*batch)
    assert 0 < memory.peak <= max(sum(part.nbytes for part in batch), 256e6)


def test_queued_batches_take_no_more_than_256_mb():
    metric = ConfusionMatrixMetric(100, **EVERYTHING)
    batch = meta(2000, 100), meta(2000, dtype=torch.long), meta(2000)
    with PeakMemory(*batch) as memory:
        for _ in range(45):
            metric.update(*batch)
    assert 0 < memory.peak <= 256e6
