"""Answers of made-up models on one small test set."""

import numpy as np

import cmdl

TRUTH = np.random.default_rng(0).integers(4, size=600)


def answers(accuracy, seed, truth=TRUTH):
    rng = np.random.default_rng(seed)
    is_right = rng.random(len(truth)) < accuracy
    return np.where(is_right, truth, (truth + rng.integers(1, 4, len(truth))) % 4)


def matrix(pred, truth=TRUTH, keep=True, **options):
    return cmdl.ConfusionMatrix.from_predictions(truth, pred, keep_predictions=keep, **options)


def run(*epochs, log_dir=None, split="val", **params):
    made = cmdl.Run(log_dir, params=params)
    for pred in epochs:
        made.record(split, matrix(pred))
    return made


A, B = answers(0.7, 1), answers(0.8, 2)
