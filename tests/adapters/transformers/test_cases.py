"""The shared cases on the Trainer, whose evaluation has no sample weights."""

import pytest
import torch
from torch.utils.data import DataLoader
from transformers import Trainer

from cmdl.transformers import attach
from tests.adapters.transformers.models import Echo, arguments
from tests.cases import CASES


def through_trainer(classes, batches, options):
    tensors = [
        {"labels": torch.from_numpy(truth), "scores": torch.from_numpy(pred)}
        for truth, pred in batches
    ]

    class Batched(Trainer):
        def get_eval_dataloader(self, eval_dataset=None):
            return DataLoader(tensors, None)

    job = Batched(Echo(), arguments())
    options = {"from_logits": None, "multilabel": False} | options
    run = attach(job, classes, verbose=False, **options).run
    job.evaluate()
    return run["val"][-1]


@pytest.mark.parametrize(
    "case", [case for case in CASES if case.weight is None], ids=lambda case: case.name
)
def test_case(case):
    case.check(through_trainer)
