"""One of two ranks. Every way of loading 21 samples must count each once, or say why not."""

import copy
import warnings
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.utils.data import DataLoader, IterableDataset
from transformers import Trainer, default_data_collator

from cmdl import CmdlError, CmdlWarning, ConfusionMatrix, Run
from cmdl.transformers import attach
from tests.adapters.transformers import models
from tests.helpers import oracle

warnings.simplefilter("error", CmdlWarning)
ROWS = models.texts()
TRUTH, PREDICTED = models.truth_and_predictions(models.bert(), ROWS)


class Stream(IterableDataset):
    def __iter__(self):
        return iter(ROWS)


class SizedStream(Stream):
    def __len__(self):
        return len(ROWS)


class Unprepared(Trainer):
    def get_eval_dataloader(self, eval_dataset=None):
        return DataLoader(ROWS, 4, collate_fn=default_data_collator)


def evaluated(model=None, data=ROWS, options=None, **changes):
    job = models.trainer(model, data, ddp_backend="gloo", **changes)
    run = attach(job, verbose=False, **options or {}).run
    logged = job.evaluate()
    assert job.args.world_size == 2
    assert logged["eval_macro_f1"] == run["val"][0].score("macro_f1")
    return run["val"][0]


def check(cm, count=21):
    assert cm.counts.tolist() == oracle(TRUTH[:count], PREDICTED[:count], 3).tolist(), cm.total


def check_pickling():
    """Ray Tune sends trainers to its workers. Accelerate allows that only before any loop."""
    job = models.trainer(ddp_backend="gloo")
    attach(job, verbose=False)
    twin = copy.deepcopy(job)
    twin.evaluate()
    check(twin.callback_handler.callbacks[-1].run["val"][0])
    assert not job.callback_handler.callbacks[-1].run


def check_loaders():
    undispatched = {"accelerator_config": {"dispatch_batches": False}}
    for count in 21, 16, 3, 1:
        check(evaluated(data=ROWS[:count]), count)
    check(evaluated(data=Stream()))
    check(evaluated(data=SizedStream()))
    check(evaluated(accelerator_config={"split_batches": True}))
    check(evaluated(kind=Unprepared))
    check(evaluated(eval_use_gather_object=True))
    check(evaluated(**models.GROUP_BY_LENGTH))
    check(evaluated(parts={"compute_metrics": lambda output: {"rows": len(output.label_ids)}}))
    for stream in Stream(), SizedStream():
        with pytest.raises(CmdlError, match="dispatch_batches=True"):
            evaluated(data=stream, **undispatched)
    with pytest.warns(CmdlWarning, match="leaves 5 samples"):
        check(evaluated(dataloader_drop_last=True), 16)

    rows = [{**row, "site": "ab"[at % 5 > 0]} for at, row in enumerate(ROWS)]
    at_first_site = evaluated(data=rows, options={"slices": "site"}).by("site")["a"]
    assert at_first_site.counts.tolist() == oracle(TRUTH[::5], PREDICTED[::5], 3).tolist()

    kept = evaluated(options={"keep_predictions": True}).predictions
    assert (kept.index.tolist(), kept.predicted.tolist()) == (list(range(21)), PREDICTED.tolist())


def check_tokens():
    model, rows = models.bert("TokenClassification", models.TAGS), models.sentences()
    truth = np.concatenate([row["labels"] for row in rows])
    predicted = np.concatenate(models.logits_of(model, rows)).argmax(1)
    parts = {"data_collator": models.pad}
    cm = evaluated(model, rows, parts=parts)
    assert cm.counts.tolist() == oracle(truth[truth >= 0], predicted[truth >= 0], 5).tolist()

    alone = ConfusionMatrix(models.TAGS, scheme="IOB2", ignore_index=-100)
    for row, logits in zip(rows, models.logits_of(model, rows), strict=True):
        alone.update([row["labels"]], logits[None])
    entities = evaluated(model, rows, {"scheme": "IOB2"}, parts=parts)
    assert entities.counts.tolist() == alone.counts.tolist()


def restore_on_cpu(storage, location):
    """On several ranks, the oldest Trainer resumes onto "cpu:0", which torch does not know."""
    return storage if location.startswith("cpu") else None


def check_training():
    torch.serialization.register_package(11, lambda storage: None, restore_on_cpu)
    each_epoch = {"eval_strategy": "epoch", "save_strategy": "epoch", "num_train_epochs": 2}
    for checkpoint in None, "out/checkpoint-2":
        job = models.trainer(ddp_backend="gloo", metric_for_best_model="mcc", **each_epoch)
        confusion = attach(job, log_dir="log", verbose=False)
        job.train(checkpoint)
        torch.distributed.barrier()
        assert [cm.total for cm in confusion.run["val"]] == [21, 21]
    assert sorted(path.name for path in Path("log").iterdir()) == ["run-001", "run-002"]
    expected = oracle(*models.truth_and_predictions(job.model, ROWS), 3)
    assert Run.load("log")["val"][-1].counts.tolist() == expected.tolist()


if __name__ == "__main__":
    check_pickling()
    check_loaders()
    check_tokens()
    check_training()
    torch.distributed.barrier()
    torch.distributed.destroy_process_group()
    print("exact")
