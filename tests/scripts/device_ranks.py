"""One rank of a job that counts on an accelerator. It never sets the current device."""

import os
from datetime import timedelta

import numpy as np
import torch
import torch.distributed as dist
from torch.utils.data import DataLoader, DistributedSampler

from cmdl.torch import ConfusionMatrixMetric, UnpaddedSampler
from cmdl_torch import distributed
from tests.adapters.torch.interfaces import accelerator
from tests.adapters.torch.loading import Numbered, assert_whole, padding, sorting

BACKEND = os.environ["CMDL_BACKEND"]
dist.init_process_group(BACKEND, timeout=timedelta(seconds=120))
DEVICE = torch.device("cuda", dist.get_rank()) if BACKEND == "nccl" else accelerator()

JOBS = [
    (Numbered(101), DistributedSampler, padding),
    (Numbered(101), DistributedSampler, sorting),
    (Numbered(1), UnpaddedSampler, padding),  # only rank 0 has a batch
]
for data, sampler, collate in JOBS:
    metric = ConfusionMatrixMetric(3, keep_predictions=True)
    loader = DataLoader(data, 8, sampler=sampler(data), collate_fn=collate)
    for logits, truth, index, _ in metric.unpadded(loader):
        metric.update(logits.to(DEVICE), truth.to(DEVICE), ids=index.to(DEVICE))
    assert_whole(metric.matrix(), data)
    assert sorted(metric.matrix().predictions.ids.tolist()) == list(range(len(data)))

# A lone rank sums nothing, so with one GPU only these calls go through NCCL.
with distributed._communicating(None, DEVICE):
    assert distributed._gather(dist.get_rank(), None) == list(range(dist.get_world_size()))
    assert distributed._all_reduce(np.array([2**40]), None) == 2**40 * dist.get_world_size()
print(f"exact over {BACKEND}")
dist.destroy_process_group()
