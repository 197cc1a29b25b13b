"""Does a 95% interval hold the population's score?"""

from functools import cache, partial

import numpy as np
from scipy import special

import cmdl
from benchmarks.calibration.populations import (
    Classifier,
    EntityTagger,
    Ranker,
    Scorer,
    Segmenter,
    Tagger,
)
from benchmarks.calibration.rows import Kind, Row


def row(case, name, count, truth, **flags):
    """`count(rng)` gives a matrix, and `truth()` the population's score."""
    truth = cache(truth)

    def trial(rng):
        try:
            low, high = count(rng).interval(name)
        except cmdl.CmdlError:
            return None
        return bool(low <= truth() <= high)

    return Row(Kind.COVERAGE, f"`{name}`, {case}", trial, **flags)


def rows_of(population, case, names, count, quick=(), may_decline=False, **options):
    return [
        row(
            case,
            name,
            count,
            partial(population.truth, name, **options),
            quick=name in quick,
            may_decline=may_decline,
        )
        for name in names.split()
    ]


def independent(case, model, samples, names, quick=(), may_decline=False, **options):
    def count(rng):
        labels = model.sample(rng, samples)
        return cmdl.ConfusionMatrix.from_predictions(*labels, model.size, **options)

    return rows_of(
        model, f"{samples:,} samples, {case}", names, count, quick, may_decline, **options
    )


def patients(case, model, sizes, correlation, names, quick=(), by="clusters", **design):
    def count(rng):
        truth, predicted, patient = model.patients(rng, sizes(rng), correlation, **design)
        cm = cmdl.ConfusionMatrix(model.size)
        cm.update(truth, predicted, **{by: patient})
        return cm

    return rows_of(model, case, names, count, quick)


def alike(count, each):
    return lambda rng: np.full(count, each)


def weighted(case, model, samples, weigh, names, quick=()):
    """The weights are drawn without regard to the samples, so the true scores stay."""

    def count(rng):
        labels = model.sample(rng, samples)
        weights = weigh(rng, samples)
        return cmdl.ConfusionMatrix.from_predictions(*labels, model.size, sample_weight=weights)

    return rows_of(model, f"{samples:,} samples, {case}", names, count, quick)


def undersampled(names):
    population = Classifier.binary(0.02, 0.8, 0.95)
    drawn = Classifier.binary(0.3, 0.8, 0.95)

    def count(rng):
        truth, predicted = drawn.sample(rng, 400)
        weights = (population.shares / drawn.shares)[truth]
        return cmdl.ConfusionMatrix.from_predictions(truth, predicted, 2, sample_weight=weights)

    return rows_of(population, "400 samples, weighted back to 2% positives", names, count)


def multilabel(tagger, samples, names, quick=()):
    def count(rng):
        return cmdl.MultilabelConfusionMatrix.from_predictions(*tagger.sample(rng, samples))

    case = f"{samples} samples, {tagger.labels} labels correlated {tagger.correlation}"
    return rows_of(tagger, case, names, count, quick)


def area(name, scorer, positives, negatives, each=1, quick=False):
    def count(rng):
        truth, logits, patient = scorer.sample(rng, positives, negatives, each, 0.5 * (each > 1))
        curves = cmdl.Curves(2, from_logits=True)
        curves.update(truth, logits, clusters=patient if each > 1 else None)
        return curves

    truth = scorer.auc
    if name == "average_precision":
        truth = scorer.average_precision(positives / (positives + negatives))
    case = f"{truth:.2f} with {positives} positives in {positives + negatives:,}"
    if each > 1:
        case += f" patients of {each} samples"
    if scorer.spread_of_positives != 1:
        case += ", widely spread"
    return row(case, name, count, lambda: truth, quick=quick)


def calibration(samples, overconfidence, each=1, quick=False):
    def draw(rng, count):
        logits = rng.normal(0, 2.5, count // each).repeat(each)
        chance = rng.random(count // each).repeat(each)
        chance = np.where(rng.random(count) < 0.6, chance, rng.random(count))
        return chance < special.expit(logits / overconfidence), logits

    def count(rng):
        curves = cmdl.Curves(2, from_logits=True)
        clusters = np.arange(samples) // each if each > 1 else None
        curves.update(*draw(rng, samples), clusters=clusters)
        return curves

    logits = 2.5 * special.ndtri((np.arange(10_000) + 0.5) / 10_000)
    stated = special.expit(logits)
    gaps = np.bincount((15 * stated).astype(int), stated - special.expit(logits / overconfidence))
    truth = abs(gaps).sum() / len(logits)
    case = f"{truth:.3f} on {samples:,} samples" + f", {each} to a patient" * (each > 1)
    return row(case, "calibration_error", count, lambda: truth, quick=quick)


def ranked(ranker, samples, names, each=1, **options):
    case = f"{samples:,} samples, {ranker.classes} {'labels' if ranker.multilabel else 'classes'}"
    if each > 1:
        case += f", {each} to a patient"
    if options.get("keep_predictions"):
        case += ", kept"
    count = partial(ranker.count, count=samples, each=each, **options)
    return rows_of(ranker, case, names, count, **options)


def images(case, segmenter, count, names, quick=()):
    counted = partial(segmenter.count, images=count)
    return rows_of(segmenter, f"{count} images{case}", names, counted, quick)


def worst_slice():
    model = Classifier.even(3, 0.85)

    def count(rng):
        cm = cmdl.ConfusionMatrix(3)
        cm.update(*model.sample(rng, 800), slices={"site": rng.integers(8, size=800)})
        return cm

    return row("800 samples, 8 equal sites", "worst_accuracy[site]", count, lambda: 0.85)


def uneven(rng):
    return np.ceil(rng.lognormal(2.5, 1.2, 40)).astype(int)


def lognormal(rng, count):
    return rng.lognormal(0, 1, count)


TWO, FIVE = Classifier.binary(0.3, 0.8, 0.85), Classifier.even(5, 0.8)
RARE = Classifier.binary(0.03, 0.8, 0.98)
MISSES_COST_50 = {"costs": [[0, 1], [50, 0]]}

ROWS = [
    *independent("2 classes", TWO, 200, "accuracy f1 f2 mcc", quick=["f1"]),
    *independent("1% errors", Classifier.even(2, 0.99), 150, "f1 balanced_accuracy mcc", ["mcc"]),
    *independent("3% positives", RARE, 300, "f1 macro_f1 balanced_accuracy kappa mcc"),
    *independent("3% positives", RARE, 300, "cost", ["cost"], **MISSES_COST_50),
    *independent(
        "5 classes", FIVE, 300, "macro_f1 quadratic_kappa baseline_accuracy", ["macro_f1"]
    ),
    *independent("100 classes", Classifier.even(100, 0.7), 2000, "macro_f1 macro_precision mcc"),
    *independent("250 classes", Classifier.even(250, 0.7), 1000, "macro_f1"),
    *independent("250 classes", Classifier.even(250, 0.7), 1200, "weighted_precision"),
    *independent("15 classes", Classifier.even(15, 0.7), 30, "macro_f1 weighted_precision"),
    *independent("500 classes", Classifier.even(500, 0.7), 1000, "macro_f1", may_decline=True),
    *independent(
        "40 classes with a long tail",
        Classifier.long_tailed(40, 0.75),
        1000,
        "macro_f1 macro_precision weighted_f1",
    ),
    *independent(
        "specificity 0.99",
        Classifier.binary(0.3, 0.8, 0.99),
        200,
        "positive_likelihood_ratio negative_likelihood_ratio",
        ["positive_likelihood_ratio"],
    ),
    *patients("50 patients of 5", TWO, alike(50, 5), 0.2, "accuracy"),
    *patients("50 patients of 20", TWO, alike(50, 20), 0.2, "accuracy f1 mcc", ["accuracy", "mcc"]),
    *patients("30 patients of 100", TWO, alike(30, 100), 0.2, "accuracy positive_likelihood_ratio"),
    *patients("6 patients of 100", TWO, alike(6, 100), 0.2, "accuracy macro_f1"),
    *patients("1,000 patients of 5", TWO, alike(1000, 5), 0.4, "accuracy"),
    *patients("50 ids that each repeat 20 times", FIVE, alike(50, 20), 0.2, "macro_f1", by="ids"),
    *patients("40 patients of very different sizes", FIVE, uneven, 0.2, "accuracy macro_f1"),
    *patients(
        "20 patients of 50, a few of whom have most errors",
        Classifier.even(2, 0.96),
        alike(20, 50),
        0.4,
        "accuracy mcc",
    ),
    *patients("12 patients of 200, 1% errors", Classifier.even(2, 0.99), alike(12, 200), 0.2, "f1"),
    *patients(
        "60 patients of 30, 2% errors", Classifier.even(5, 0.98), alike(60, 30), 0.5, "accuracy"
    ),
    *patients(
        "40 patients of 20, each of one class",
        TWO,
        alike(40, 20),
        0.3,
        "recall precision balanced_accuracy",
        one_class_each=True,
    ),
    *weighted("log-normal weights", TWO, 300, lognormal, "accuracy f1 mcc", ["accuracy"]),
    *weighted("log-normal weights", Classifier.even(30, 0.8), 2000, lognormal, "macro_f1"),
    *undersampled("accuracy precision f1 mcc"),
    *multilabel(Tagger(20, 0.2), 300, "micro_f1"),
    *multilabel(Tagger(20, 0.5), 300, "micro_f1 macro_f1 hamming_loss", ["micro_f1"]),
    *multilabel(Tagger(10, 0.8, accuracy=0.98), 100, "macro_f1 hamming_loss"),
    *images("", Segmenter(), 30, "macro_iou per_input_dice dice[1]", ["per_input_dice"]),
    *images(", 5% failing", Segmenter(0.05), 30, "macro_dice per_input_dice"),
    *images(", 5% failing", Segmenter(0.05), 400, "macro_dice per_input_dice"),
    *rows_of(
        EntityTagger(),
        "entities in 100 sentences",
        "micro_f1 f1[LOC]",
        lambda rng: EntityTagger().count(rng, 100),
    ),
    worst_slice(),
    *ranked(Ranker(20, 2.5), 600, "top_5_accuracy macro_top_5_recall", each=20, top_k=5),
    area("roc_auc", Scorer(0.85), 20, 200, quick=True),
    area("roc_auc", Scorer(0.99), 20, 200),
    area("roc_auc", Scorer(0.9, 3), 20, 1000),
    area("roc_auc", Scorer(0.85), 15, 25, each=20),
    area("average_precision", Scorer(0.995), 50, 200, quick=True),
    area("average_precision", Scorer(0.8), 20, 1000),
    area("average_precision", Scorer(0.85), 15, 25, each=20),
    *ranked(Ranker(10, 2), 300, "macro_roc_auc micro_roc_auc macro_average_precision", curves=True),
    *ranked(Ranker(40, 3), 600, "macro_average_precision", curves=True),
    *ranked(Ranker(6, 2), 250, "macro_roc_auc", curves=True, keep_predictions=True),
    *ranked(Ranker(5, 2), 600, "macro_roc_auc weighted_average_precision", each=20, curves=True),
    *ranked(Ranker(8, 2, True), 200, "macro_roc_auc macro_average_precision", curves=True),
    calibration(1000, 1, quick=True),
    calibration(5000, 1.1),
    calibration(1000, 2),
    calibration(1000, 1, each=20),
]
