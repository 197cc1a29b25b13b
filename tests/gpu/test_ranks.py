"""Real processes that count on the device."""

import os

import pytest
import torch

from tests.helpers import torch_ranks


def assert_exact(backend, ranks, device):
    visible = os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(map(str, range(ranks))))
    variables = {"CUDA_VISIBLE_DEVICES": visible, "CMDL_BACKEND": backend, "CMDL_DEVICE": device}
    outputs = torch_ranks("device_ranks", ranks, NCCL_SOCKET_IFNAME="lo", **variables)
    assert all(f"exact over {backend}" in output for output in outputs)


def test_two_ranks_on_one_device():
    assert_exact("gloo", 2, os.environ.get("CMDL_DEVICE", "lazy"))


@pytest.mark.gpu
def test_nccl():
    """NCCL takes one rank for each GPU."""
    assert_exact("nccl", min(torch.cuda.device_count(), 2), "cuda")
