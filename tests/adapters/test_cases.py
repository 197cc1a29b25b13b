"""The shared cases on every interface but the Keras callback, which has a folder of its own."""

import contextlib

import jax
import pytest
import tensorflow as tf
import torch

import cmdl.jax
import cmdl.tensorflow
from cmdl.lightning import ConfusionMatrixCallback
from cmdl.torch import ConfusionMatrixMetric
from tests.cases import core_matrix, every_case, for_torch
from tests.adapters.lightning.models import Echo, trainer


class NotPlain(torch.Tensor):
    """A subclass takes the route of an accelerator's tensors, even on the CPU."""


def core(classes, batches, options):
    matrix = core_matrix(classes, options)
    for batch in batches:
        matrix.update(*batch)
    return matrix


def core_with_tensors(classes, batches, options):
    return core(classes, [tuple(map(torch.from_numpy, batch)) for batch in batches], options)


def torch_batches(batches, convert=torch.from_numpy):
    return [[convert(part) for part in (pred, truth, *rest)] for truth, pred, *rest in batches]


def metric(
    classes,
    batches,
    options,
    convert=torch.from_numpy,
    wrap=lambda m: m.update,
    guard=contextlib.nullcontext,
):
    counted = ConfusionMatrixMetric(classes, **for_torch(batches, options))
    update, tensors = wrap(counted), torch_batches(batches, convert)
    with guard():
        for batch in tensors:
            update(*batch)
    return counted.matrix()


def metric_as_on_a_device(classes, batches, options):
    return metric(classes, batches, options, lambda x: torch.from_numpy(x).as_subclass(NotPlain))


def metric_called(classes, batches, options):
    return metric(classes, batches, options, wrap=lambda m: m)


def metric_compiled(classes, batches, options):
    torch.compiler.reset()
    return metric(
        classes,
        batches,
        options,
        wrap=lambda m: torch.compile(m.update, fullgraph=True, backend="aot_eager"),
    )


@contextlib.contextmanager
def syncs_forbidden():
    torch.cuda.set_sync_debug_mode("error")
    try:
        yield
    finally:
        torch.cuda.set_sync_debug_mode("default")


def metric_on_gpu(classes, batches, options):
    return metric(
        classes, batches, options, lambda x: torch.from_numpy(x).cuda(), guard=syncs_forbidden
    )


def lightning(classes, batches, options):
    callback = ConfusionMatrixCallback(verbose=False)
    loader = torch.utils.data.DataLoader(torch_batches(batches), None)
    trainer(callback).test(Echo(classes, **for_torch(batches, options)), loader, verbose=False)
    return callback.run["test"][-1]


def jax_loop(classes, batches, options):
    counter = cmdl.jax.ConfusionCounter(classes, weighted=len(batches[0]) > 2, **options)
    update = jax.jit(cmdl.jax.ConfusionCounter.update)
    with jax.transfer_guard_device_to_host("disallow"):
        for batch in batches:
            counter = update(counter, *batch)
    return counter.matrix()


def tensorflow_loop(classes, batches, options, jit=False):
    counter = cmdl.tensorflow.ConfusionCounter(classes, weighted=len(batches[0]) > 2, **options)
    signature = [tf.TensorSpec((None, *part.shape[1:]), part.dtype) for part in batches[0]]
    update = tf.function(
        lambda *batch: counter.update(*batch), signature, jit_compile=jit, autograph=False
    )
    for batch in batches:
        update(*batch)
    return counter.matrix()


def tensorflow_xla_loop(classes, batches, options):
    return tensorflow_loop(classes, batches, options, jit=True)


LOOPS = [jax_loop, tensorflow_loop, tensorflow_xla_loop]
INTERFACES = [core, core_with_tensors, metric, metric_as_on_a_device, metric_called]
INTERFACES += [
    metric_compiled,
    lightning,
    *LOOPS,
    pytest.param(metric_on_gpu, marks=pytest.mark.gpu),
]


@every_case
@pytest.mark.parametrize("interface", INTERFACES)
def test_case(interface, case):
    if interface in LOOPS and case.options.get("keep_predictions"):
        with pytest.raises(cmdl.CmdlError, match="cannot keep predictions"):
            case.check(interface)
        case = type(case)(
            **vars(case) | {"options": case.options | {"keep_predictions": False}, "also": None}
        )
    case.check(interface)
