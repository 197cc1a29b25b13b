"""The shared cases on the core, the torch metric and Lightning, all on the CPU."""

import pytest
import torch

from cmdl.lightning import ConfusionMatrixCallback
from tests.adapters.lightning.models import Echo, trainer
from tests.adapters.torch import interfaces
from tests.adapters.torch.interfaces import for_torch, torch_batches
from tests.cases import core_matrix, every_case


def core(classes, batches, options):
    matrix = core_matrix(classes, options)
    for batch in batches:
        matrix.update(*batch)
    return matrix


def core_with_tensors(classes, batches, options):
    return core(classes, [tuple(map(torch.from_numpy, batch)) for batch in batches], options)


def lightning(classes, batches, options):
    callback = ConfusionMatrixCallback(verbose=False)
    loader = torch.utils.data.DataLoader(torch_batches(batches), None)
    trainer(callback).test(Echo(classes, **for_torch(batches, options)), loader, verbose=False)
    return callback.run["test"][-1]


INTERFACES = [
    core,
    core_with_tensors,
    interfaces.metric,
    interfaces.metric_called,
    interfaces.metric_compiled,
    lightning,
]


@every_case
@pytest.mark.parametrize("interface", INTERFACES)
def test_case(interface, case):
    case.check(interface)
