import argparse
import base64
import dataclasses
import enum
import json
import random
import string
from pathlib import Path

import numpy as np
import pytest

from cmdl import CmdlError, Run
from tests.runs.filling import filled

ORDINARY = {
    "lr": 1e-3,
    "seed": 2**62,
    "max_tokens": 512,
    "pad_token_id": 0,
    "key_dim": 64,
    "pin_memory": True,
    "passes": 3,
    "author": "someone",
    "tokenizer": "google-bert/bert-base-multilingual-cased",
    "model": "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
    "backbone": "vit_base_patch16_224.augreg2_in21k_ft_in1k",
    "hub": "timm/resnet18.a1_in1k",
    "chat": "HuggingFaceTB/SmolLM2-135M-Instruct",
    "head": "XLMRobertaForTokenClassification",
    "network": "EfficientNetV2B0ImageNet21k",
    "data": "/data/imagenet/ILSVRC2012/train",
    "bucket": "s3://bucket/data/v2",
    "run": "2024-05-01_12-30-45_lr0.001_bs64",
    "sweep": "lr3_bs64_wd0_ep10_s1_aug2_dp5_mx1",
    "task": "sk-learn",
    "layers": [64, 32],
    "schedule": None,
}


def random_text(alphabet, length, seed=0):
    return "".join(random.Random(seed).choices(alphabet, k=length))


LETTERS_AND_DIGITS = string.ascii_letters + string.digits
SECRET_NAMES = [
    "password", "db.passwd", "hub_token", "push_to_hub_token", "apiKey", "API-KEY", "WANDB_API_KEY",
    "aws_secret_access_key", "credentials.user", "auth", "Authorization", "clientSecret", "key",
    "HFToken", "pwd", "slack_webhook", "sentry_dsn", "tokens",
]  # fmt: skip
SECRET_VALUES = [
    "hf_" + random_text(string.ascii_lowercase, 34),
    "sk-" + random_text(string.ascii_lowercase, 24),
    "ghp_" + random_text(LETTERS_AND_DIGITS, 36),
    "AKIA" + random_text(string.ascii_uppercase, 16),
    random_text("0123456789abcdef", 40),
    "postgresql://me:hunter2@db/x",
    "https://storage.example/x?sv=1&sig=hunter2",
    "Bearer hunter2hunter2",
    "Server=db;Password=hunter2",
    "train.py --token hunter2",
    ["--api-key", "hunter2"],
    ["fine", "hf_" + random_text(string.ascii_lowercase, 34)],
    "-----BEGIN PRIVATE KEY-----",
]


def test_ordinary_settings_are_kept():
    filled(1, run=Run("log", params=ORDINARY))
    assert Run.load("log").params == ORDINARY


def test_settings_become_flat_and_plain():
    @dataclasses.dataclass
    class Optimizer:
        rate: object
        betas: object

    given = argparse.Namespace(
        optimizer=Optimizer(np.float32(0.1), (0.9, 0.99)),
        kind=enum.Enum("Kind", ["WIDE"]).WIDE,
        data=Path("data"),
        clip=float("inf"),
        model=object(),
        weights=np.zeros(1000),
    )
    given.loop = {"again": vars(given)}
    params = Run(params=given).params
    assert {name: value for name, value in params.items() if not name.startswith("loop")} == {
        "optimizer.rate": 0.1,
        "optimizer.betas": [0.9, 0.99],
        "kind": "WIDE",
        "data": "data",
        "clip": "inf",
    }
    with pytest.raises(CmdlError, match="params is a mapping"):
        Run(params=[0.1])


@pytest.mark.parametrize(
    "secret", [{name: "hunter2"} for name in SECRET_NAMES] + [{"x": v} for v in SECRET_VALUES]
)
def test_a_secret_is_never_kept(secret):
    assert Run(params={"lr": 1, **secret, "nested": secret}).params == {"lr": 1}


def test_random_keys_are_recognised_under_any_name():
    keys = [random_text(LETTERS_AND_DIGITS, 32, seed) for seed in range(300)]
    keys += [base64.b64encode(random.Random(seed).randbytes(30)).decode() for seed in range(300)]
    keys += [base64.urlsafe_b64encode(random.Random(s).randbytes(32)).decode() for s in range(300)]
    assert Run(params=dict(enumerate(keys))).params == {}


def test_a_secret_reaches_no_file_and_is_not_read_from_one():
    run = filled(1, run=Run("log", params={"lr": 1, "password": 314159265}))
    header = run.path / "run.json"
    assert "314159265" not in header.read_text()
    header.write_text(json.dumps({"format": 2, "params": {"lr": 1, "api_key": "hunter2"}}))
    assert Run.load("log").params == {"lr": 1}
