"""Simulated outputs of two models or recipes on one test set.

The second is better by `gain`. With a gain of 0 they differ, but are equally good on new data.
"""

from typing import NamedTuple

import numpy as np
from scipy import special


class Outputs(NamedTuple):
    """The truth, and each side's predictions or scores."""

    truth: np.ndarray
    first: np.ndarray
    second: np.ndarray


def normal_pair(rng, shape, correlation):
    """Two standard normal arrays."""
    shared = rng.normal(size=shape)
    own = rng.normal(size=(2, *shared.shape))
    return np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * own


def answer(rng, truth, is_right, classes):
    """The truth where it is right, and else any other class."""
    others = (truth + rng.integers(1, classes, is_right.shape)) % classes
    return np.where(is_right, truth, others)


def labels(rng, gain=0.0, size=1000, classes=10):
    truth = rng.integers(classes, size=size)
    hardness = normal_pair(rng, size, 0.7)
    is_right = hardness < special.ndtri([[0.8], [0.8 + gain]])
    return Outputs(truth, *answer(rng, truth, is_right, classes))


def recipe(rng, truth, hardness, seeds, accuracy=0.8, seed_spread=0.01):
    """Each seed's answers. The seeds share the recipe's strengths, and each has its own luck."""
    luck = rng.normal(scale=seed_spread, size=(seeds, 1))
    own = np.sqrt(0.85) * hardness + np.sqrt(0.15) * rng.normal(size=(seeds, len(truth)))
    return answer(rng, truth, own < special.ndtri(accuracy + luck), 4)


def recipes(rng, seeds, gain=0.0, size=600):
    truth = rng.integers(4, size=size)
    hardness = normal_pair(rng, size, 0.8)
    first = recipe(rng, truth, hardness[0], seeds, 0.8, 0.005)
    return Outputs(truth, first, recipe(rng, truth, hardness[1], seeds, 0.8 + gain, 0.005))


def equal_precision(rng, size):
    """One side flags 3% of the samples and the other 40%, both with a precision of 0.8."""
    truth = rng.random(size) < 0.4
    shares = np.array([[0.03], [0.4]])
    chances = np.where(truth, shares * 0.8 / 0.4, shares * 0.2 / 0.6)
    return Outputs(truth, *(rng.random((2, size)) < chances))


def rare_positives(rng, positives):
    truth = np.arange(200) < positives
    is_wrong = rng.random((2, 200)) < np.where(truth, 0.4, 0.01)
    return Outputs(truth, *(truth ^ is_wrong))


def tags(rng, gain=0.0, size=400, count=8):
    """Multilabel, with a sample's labels, and a model's errors on it, correlated by 0.5."""
    leaning = np.sqrt(0.5) * (rng.normal(size=(size, 1)) + rng.normal(size=(size, count)))
    truth = leaning > 0.5
    hardness = np.sqrt(0.5) * (
        normal_pair(rng, (size, 1), 0.7) + normal_pair(rng, truth.shape, 0.7)
    )
    is_wrong = hardness > special.ndtri([0.85, 0.85 + gain])[:, None, None]
    return Outputs(truth, *(truth ^ is_wrong))


def patients(rng, each, gain=0.0, count=30):
    """Samples in order of their patient, on whom each model may do well or badly."""
    truth = rng.integers(2, size=count * each)
    of_patient = normal_pair(rng, count, 0.6).repeat(each, 1)
    hardness = np.sqrt(0.3) * of_patient + np.sqrt(0.7) * normal_pair(rng, len(truth), 0.6)
    is_right = hardness < special.ndtri([[0.8], [0.8 + gain]])
    return Outputs(truth, *answer(rng, truth, is_right, 2))


def masks(rng, gain=0.0, count=40, pixels=100):
    """Objects of many sizes, and errors that come image by image."""
    truth = np.arange(pixels) < rng.integers(5, 60, size=(count, 1))
    error_rates = special.expit(normal_pair(rng, (count, 1), 0.7) - 2.5)
    error_rates[1] *= 1 - gain
    is_wrong = rng.random((2, count, pixels)) < error_rates
    return Outputs(truth.astype(int), *(truth ^ is_wrong).astype(int))


def sentences(rng, count=60, words=12):
    """The tags O, B and I, with errors that come sentence by sentence."""
    truth = rng.choice(3, (count, words), p=[0.6, 0.25, 0.15])
    error_rates = special.expit(1.5 * normal_pair(rng, (count, 1), 0.5) - 2.5)
    return Outputs(truth, *answer(rng, truth, rng.random((2, count, words)) > error_rates, 3))


def binary_logits(rng, gain=0.0, size=600, prevalence=0.3):
    truth = rng.random(size) < prevalence
    logits = normal_pair(rng, size, 0.95) + truth * np.array([[1.5], [1.5 + gain]])
    return Outputs(truth, *logits)


def equal_areas(rng, area=0.97):
    """20 positives. The first model ranks a few of them very low, and the second all alike."""
    truth = np.arange(300) < 20
    spreads = np.array([[3], [0.3]])
    noise = normal_pair(rng, 300, 0.3)
    of_positives = special.ndtri(area) * np.hypot(1, spreads) + spreads * noise
    return Outputs(truth, *np.where(truth, of_positives, noise))


def class_logits(rng, gain=0.0, size=600, classes=20):
    truth = rng.integers(classes, size=size)
    skills = np.array([1.2, 1.2 + gain])[:, None, None]
    logits = normal_pair(rng, (size, classes), 0.9) + skills * np.eye(classes)[truth]
    return Outputs(truth, *logits)


def calibrated(rng, size=500):
    """Two perfectly calibrated models: one that knows much, and one that knows nothing."""
    chances = rng.random(size)
    return Outputs(rng.random(size) < chances, chances, np.full(size, 0.5))


def cross_validation(rng, repeats, gain=0.0, size=200, folds=5):
    """Two nearest-mean classifiers, really trained, each on its own four features.

    Returns:
        For each fold, the ids of its samples and its outputs.
    """
    truth = rng.integers(2, size=size)
    distances = np.array([0.6, 0.6 + gain])[:, None, None]
    features = normal_pair(rng, (size, 4), 0.5) + distances * truth[:, None]
    found = []
    for _ in range(repeats):
        for ids in np.array_split(rng.permutation(size), folds):
            is_training = ~np.isin(np.arange(size), ids)
            means = [features[:, is_training & (truth == label)].mean(1) for label in (0, 1)]
            away = [((features[:, ids] - mean[:, None]) ** 2).sum(-1) for mean in means]
            found.append((ids, Outputs(truth[ids], *(away[1] < away[0]))))
    return found
