"""A Hugging Face evaluation's memory and time as its data grows tenfold.

The rival is the usual `compute_metrics`, for which the Trainer holds every logit.
"""

import contextlib
import io
import tempfile
import tracemalloc
import weakref
from functools import partial

import numpy as np
import torch
from sklearn.metrics import f1_score
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves
from transformers import BertConfig, BertForTokenClassification, Trainer, TrainingArguments

from benchmarks.timing import duration, race, row, table
from cmdl.transformers import attach

rng = np.random.default_rng()


class TensorMemory(TorchDispatchMode):
    """The most bytes that new tensors held at once: on a GPU, this would be device memory."""

    def __init__(self):
        super().__init__()
        self.held = self.peak = 0
        self.storages = weakref.WeakSet()

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        outputs = function(*args, **kwargs or {})
        for output in tree_leaves(outputs):
            if isinstance(output, torch.Tensor):
                self.follow(output.untyped_storage())
        return outputs

    def follow(self, storage):
        if storage not in self.storages:
            self.storages.add(storage)
            self.add(storage.nbytes())
            weakref.finalize(storage, self.add, -storage.nbytes())

    def add(self, size):
        self.held += size
        self.peak = max(self.peak, self.held)


def usual_metrics(output):
    predicted = output.predictions.argmax(-1)
    return {"macro_f1": f1_score(output.label_ids.ravel(), predicted.ravel(), average="macro")}


def make_trainers(model, sentences, length, folder):
    tokens = rng.integers(model.config.vocab_size, size=(sentences, length))
    data = [{"input_ids": each, "labels": each % model.num_labels} for each in tokens]
    arguments = TrainingArguments(
        folder, per_device_eval_batch_size=32, report_to="none", disable_tqdm=True
    )
    trainers = {
        "loss only": Trainer(model, arguments, eval_dataset=data),
        "cmdl": Trainer(model, arguments, eval_dataset=data),
        "usual": Trainer(model, arguments, eval_dataset=data, compute_metrics=usual_metrics),
    }
    attach(trainers["cmdl"], verbose=False)
    return trainers


def evaluate(trainer):
    with contextlib.redirect_stdout(io.StringIO()):
        return trainer.evaluate()


def peak_megabytes(trainer):
    """Tensors, and also what NumPy and Python allocate."""
    tracemalloc.start()
    with TensorMemory() as tensors:
        evaluate(trainer)
    _, others = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return (tensors.peak + others) / 1e6


def main():
    tags, length, fewest = map(int, rng.integers([60, 48, 150], [120, 80, 250]))
    sizes = {"hidden_size": 24, "num_hidden_layers": 1, "intermediate_size": 24}
    model = BertForTokenClassification(BertConfig(vocab_size=1000, num_labels=tags, **sizes))
    table(
        f"Hugging Face evaluation: {tags} tags, {length} tokens a sentence",
        "Sentences",
        "Memory, cmdl",
        "Memory, `compute_metrics`",
        "Time, cmdl",
        "Time, `compute_metrics`",
        "Time, loss only",
    )
    for sentences in fewest, 10 * fewest:
        with tempfile.TemporaryDirectory() as folder:
            trainers = make_trainers(model, sentences, length, folder)
            ours, theirs = (evaluate(trainers[name])["eval_macro_f1"] for name in ("cmdl", "usual"))
            assert np.isclose(ours, theirs), "the results differ"
            memory = [f"{peak_megabytes(trainers[name]):.0f} MB" for name in ("cmdl", "usual")]
            jobs = {name: partial(evaluate, trainer) for name, trainer in trainers.items()}
            times = race(jobs, rounds=3)
        row(
            f"{sentences:,}", *memory, *(duration(times[n]) for n in ("cmdl", "usual", "loss only"))
        )


if __name__ == "__main__":
    main()
