"""Every shared case on the device, with syncs forbidden where the device can tell."""

import numpy as np
import pytest

from tests.adapters.torch import interfaces
from tests.adapters.torch.interfaces import metric_on_device, on_device
from tests.cases import every_case_with_inputs


@every_case_with_inputs
def test_case(case):
    case.check(metric_on_device)


@every_case_with_inputs
def test_case_in_small_pieces(case, monkeypatch):
    """As a batch of gigabytes is counted: cut up, not queued, and sent to the host bit by bit."""
    samples_each = 40_000 if len(case.truth) > 1000 else 20
    monkeypatch.setattr("cmdl_torch.pieces._most_samples", lambda *batch: samples_each)
    monkeypatch.setattr("cmdl_torch.routes._LARGEST_QUEUED_ON_DEVICE", 0)
    monkeypatch.setattr("cmdl_torch.transit._MOST_WAITING_BYTES", 0)
    case.check_result(lambda: metric_on_device(case.classes, case.batches(1), dict(case.options)))


@pytest.mark.parametrize("convert", [on_device, interfaces.not_plain])
def test_the_cases_take_the_route_of_a_device(convert, monkeypatch):
    monkeypatch.delattr("cmdl.counting.host.count_on_host")
    labels = np.array([0, 1, 1])
    assert interfaces.metric(2, [(labels, labels)], {}, convert).tp.tolist() == [1, 2]
