"""Tiny models from a configuration, and data for them."""

import numpy as np
import torch
import transformers
from transformers import Trainer, TrainingArguments

NAMES = ["bad", "fair", "good"]
TAGS = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]
SIZES = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}
GROUP_BY_LENGTH = {"group_by_length": True}
if "train_sampling_strategy" in TrainingArguments.__dataclass_fields__:
    GROUP_BY_LENGTH = {"train_sampling_strategy": "group_by_length"}


def bert(head="SequenceClassification", names=NAMES, **settings):
    torch.manual_seed(0)
    config = transformers.BertConfig(
        vocab_size=20, id2label=dict(enumerate(names)), initializer_range=1.0, **SIZES, **settings
    )
    return getattr(transformers, f"BertFor{head}")(config)


def texts(count=21, seed=0, classes=3):
    rng = np.random.default_rng(seed)
    tokens = rng.integers(1, 20, (count, 5))
    return [{"input_ids": row.tolist(), "labels": int(row[0] % classes)} for row in tokens]


def sentences(count=21):
    """Of different lengths, with -100 for the first token and for some pieces of words."""
    rng = np.random.default_rng(0)
    rows = []
    for length in rng.integers(3, 12, count):
        labels = np.where(rng.random(length) < 0.2, -100, rng.integers(len(TAGS), size=length))
        tokens = rng.integers(1, 20, length).tolist()
        rows.append({"input_ids": tokens, "labels": [-100, *labels[1:].tolist()]})
    return rows


def pad(rows):
    def padded(name, value):
        parts = [torch.tensor(row[name]) for row in rows]
        return torch.nn.utils.rnn.pad_sequence(parts, batch_first=True, padding_value=value)

    tokens = padded("input_ids", 0)
    return {"input_ids": tokens, "attention_mask": tokens > 0, "labels": padded("labels", -100)}


def logits_of(model, rows, name="input_ids"):
    """One row at a time, with no Trainer."""
    model.eval()
    with torch.no_grad():
        return [model(torch.as_tensor(row[name])[None]).logits[0].numpy() for row in rows]


def truth_and_predictions(model, rows, name="input_ids"):
    return [row["labels"] for row in rows], np.argmax(logits_of(model, rows, name), -1)


def arguments(**changes):
    settings = {
        "output_dir": "out",
        "use_cpu": True,
        "report_to": [],
        "disable_tqdm": True,
        "save_strategy": "no",
        "per_device_eval_batch_size": 4,
        "per_device_train_batch_size": 7,
        "learning_rate": 0.05,
    }
    return TrainingArguments(**settings | changes)


def trainer(model=None, data=None, kind=Trainer, parts=None, **changes):
    data = texts() if data is None else data
    parts = {"train_dataset": texts(), "eval_dataset": data} | (parts or {})
    return kind(model or bert(), arguments(**changes), **parts)


class Echo(torch.nn.Module):
    """Returns its input as its logits."""

    def __init__(self):
        super().__init__()
        self.unused = torch.nn.Linear(1, 1)

    def forward(self, scores, labels=None):
        return {"loss": torch.zeros(()), "logits": scores}
