"""One simulated comparison of each kind, and whether it made a claim."""

from functools import partial

import numpy as np

import cmdl
from benchmarks.calibration import comparison_data as data
from benchmarks.calibration import comparison_references as references

LEVEL = 0.05
COSTS = np.array([[0, 1], [10, 0]])


def count(truth, predicted, classes=None, **options):
    options.setdefault("keep_predictions", True)
    return cmdl.ConfusionMatrix.from_predictions(truth, predicted, classes, **options)


def compared(outputs, score=None, make=count, **options):
    sides = [make(outputs.truth, predicted, **options) for predicted in outputs[1:]]
    return cmdl.compare(*sides, score=score)


def wins(comparison):
    return comparison.winner is not None


def two_models(simulate, score=None, **options):
    """A trial that says whether one of two models wins."""
    return lambda rng: wins(compared(simulate(rng), score, **options))


def found_by(test, simulate):
    return lambda rng: bool(test(*simulate(rng)) < LEVEL)


def seeds(rng, number, gain=0.0, **options):
    outputs = data.recipes(rng, number, gain)
    sides = [[count(outputs.truth, run, 4, **options) for run in side] for side in outputs[1:]]
    return wins(cmdl.compare(*sides))


def noisy_against_steady(rng, number):
    truth, hardness = rng.integers(4, size=600), rng.normal(size=600)
    noisy = data.recipe(rng, truth, hardness, number, seed_spread=0.04)
    steady = data.recipe(rng, truth, hardness, 5, seed_spread=0.002)
    return wins(cmdl.compare(*([count(truth, run, 4) for run in side] for side in (noisy, steady))))


def other_test_sets(rng, with_ids):
    truth = np.arange(600) % 4
    sides = []
    for first_id in (0, 600):
        ids = first_id + np.arange(600) if with_ids else None
        runs = data.recipe(rng, truth, rng.normal(size=600), 5, seed_spread=0.002)
        sides.append([count(truth, run, 4, ids=ids) for run in runs])
    return wins(cmdl.compare(*sides))


def best_epochs(rng):
    truth, hardness = rng.integers(4, size=300), rng.normal(size=300)
    sides = []
    for epochs in (3, 30):
        sides.append([cmdl.Run() for _ in range(5)])
        for run in sides[-1]:
            for predicted in data.recipe(rng, truth, hardness, epochs, seed_spread=0):
                run.record("val", count(truth, predicted, 4))
    return wins(cmdl.compare(*sides, epoch="best"))


def folds(rng, repeats, gain=0.0, with_ids=True, declared=None):
    sides = [[], []]
    for ids, outputs in data.cross_validation(rng, repeats, gain):
        for side, predicted in zip(sides, outputs[1:], strict=True):
            side.append(count(outputs.truth, predicted, 2, ids=ids if with_ids else None))
    return wins(cmdl.compare(*sides, folds=declared))


def folds_reference(rng, repeats, gain):
    every = [outputs for _, outputs in data.cross_validation(rng, repeats, gain)]
    changes = [(o.second == o.truth).mean() - (o.first == o.truth).mean() for o in every]
    return bool(references.nadeau_bengio(changes, 5) < LEVEL)


def patients(each, gain=0.0, **options):
    clusters = np.arange(30).repeat(each)
    return two_models(partial(data.patients, each=each, gain=gain), clusters=clusters, **options)


def by_patient(truth, first, second):
    return references.paired_t(
        *((side == truth).reshape(30, -1).mean(1) for side in (first, second))
    )


def weighted(rng, gain=0.0, reference=False, **options):
    outputs = data.labels(rng, gain)
    weights = rng.lognormal(size=len(outputs.truth))
    if reference:
        hits = (side == outputs.truth for side in outputs[1:])
        return bool(references.weighted_accuracy(*hits, weights) < LEVEL)
    return wins(compared(outputs, sample_weight=weights, **options))


def by_image(truth, first, second):
    dice = [2 * (truth * side).sum(1) / (truth + side).sum(1) for side in (first, second)]
    return references.paired_t(*dice)


def in_top_five(truth, first, second):
    true_logits = [side[np.arange(len(truth)), truth, None] for side in (first, second)]
    beaten_by = [
        (side > own).sum(1) for side, own in zip((first, second), true_logits, strict=True)
    ]
    return references.mcnemar(beaten_by[0] < 5, beaten_by[1] < 5)


def by_cost(truth, first, second):
    return references.paired_t(*(COSTS[truth, side] for side in (first, second)))


def class_claims(rng, **options):
    outputs = data.labels(rng, size=600, classes=20)
    return bool((compared(outputs, **options).evidence.class_p < LEVEL).any())


def sliced(rng, loss):
    """The second model is better at nine sites, and worse by `loss` at the first."""
    parts = [data.labels(rng, -loss, 200), data.labels(rng, 0.05, 1800)]
    return data.Outputs(*map(np.concatenate, zip(*parts, strict=True)))


def reversed_slices(rng, loss=0.0, simulate=sliced):
    comparison = compared(simulate(rng, loss), slices={"site": np.arange(2000) // 200})
    return any(each.is_reversed for each in comparison.slices)


def first_site(truth, first, second):
    return 10 * references.mcnemar((first == truth)[:200], (second == truth)[:200])


def sweep(rng):
    truth, hardness = rng.integers(4, size=600), rng.normal(size=600)
    runs = data.recipe(rng, truth, hardness, 12, seed_spread=0)
    return len(cmdl.rank([count(truth, run, 4) for run in runs]).tied) < 11


def difference_is_covered(rng, gain=0.03, classes=10, **options):
    """Errors are spread evenly over the classes, so on new data macro F1 equals accuracy."""
    outputs = data.labels(rng, gain, classes=classes)
    comparison = compared(outputs, "macro_f1", classes=classes, **options)
    low, high = comparison.evidence.intervals["macro_f1"]
    return low <= gain <= high


def recipe_is_covered(rng):
    truth = rng.integers(4, size=600)
    runs = []
    for seed, predicted in enumerate(data.recipe(rng, truth, rng.normal(size=600), 3, 0.8, 0.02)):
        runs.append(cmdl.Run(params={"seed": seed}))
        runs[-1].record("val", count(truth, predicted, 4))
    (entry,) = cmdl.rank(runs).entries
    return entry.low <= 0.8 <= entry.high


def hits_of(test):
    return lambda truth, first, second: test(first == truth, second == truth)


def tag_matrix(truth, predicted, **options):
    return cmdl.MultilabelConfusionMatrix.from_predictions(truth, predicted, **options)
