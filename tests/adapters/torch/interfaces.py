"""The ways to give a shared case to the torch metric, and the devices to do it on."""

import contextlib
import os
from functools import cache

import torch

from cmdl.torch import ConfusionMatrixMetric


class NotPlain(torch.Tensor):
    """A subclass takes the route of an accelerator's tensors, even on the CPU."""


@cache
def accelerator():
    """The device under test: `CMDL_DEVICE`, or else `lazy`, which every build of torch has."""
    device = torch.device(os.environ.get("CMDL_DEVICE", "lazy"))
    if device.type == "lazy":
        from torch._lazy import ts_backend

        ts_backend.init()
    return device


def on_device(values):
    tensor = torch.as_tensor(values)
    if accelerator().type == "mps" and tensor.dtype == torch.float64:
        tensor = tensor.float()
    return tensor.to(accelerator())


def not_plain(values):
    return torch.as_tensor(values).as_subclass(NotPlain)


@contextlib.contextmanager
def syncs_forbidden():
    """Only CUDA can tell."""
    if accelerator().type != "cuda":
        yield
        return
    torch.cuda.set_sync_debug_mode("error")
    try:
        yield
    finally:
        torch.cuda.set_sync_debug_mode("default")


def for_torch(batches, options):
    """torch has its classes on axis 1 unless told otherwise."""
    pred = batches[0][1]
    if pred.ndim > 2 and (pred.dtype.kind == "f" or options.get("multilabel")):
        return {"class_axis": -1, **options}
    return options


def torch_batches(batches, convert=torch.from_numpy):
    return [[convert(part) for part in (pred, truth, *rest)] for truth, pred, *rest in batches]


def metric(classes, batches, options, convert=torch.from_numpy, feed=lambda metric: metric.update):
    counted = ConfusionMatrixMetric(classes, **for_torch(batches, options))
    update, tensors = feed(counted), torch_batches(batches, convert)
    with syncs_forbidden():
        for batch in tensors:
            update(*batch)
    return counted.matrix()


def metric_on_device(classes, batches, options):
    return metric(classes, batches, options, on_device)


def metric_called(classes, batches, options):
    return metric(classes, batches, options, feed=lambda metric: metric)


def metric_compiled(classes, batches, options):
    torch.compiler.reset()

    def feed(metric):
        return torch.compile(metric.update, fullgraph=True, backend="aot_eager")

    return metric(classes, batches, options, feed=feed)
