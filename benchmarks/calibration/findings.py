"""Does a report claim only what is so, and does a threshold's floor hold on new data?"""

import numpy as np
from scipy import special, stats

import cmdl
from benchmarks.calibration.populations import Classifier, Scorer, Tagger
from benchmarks.calibration.rows import Kind, Row
from cmdl.statistics import claims

FALSE = Kind.FALSE_CLAIMS


def counted(size, truth, predicted, **columns):
    cm = cmdl.ConfusionMatrix(size)
    cm.update(truth, predicted, **columns)
    return cm


def beats_baseline(cm):
    return claims.against_baseline(cm.result).beats


def random_guesses(rng):
    return beats_baseline(counted(10, *rng.integers(10, size=(2, 1000))))


def coin_for_each_patient(rng):
    truth, predicted = rng.integers(2, size=(2, 30)).repeat(20, 1)
    return beats_baseline(counted(2, truth, predicted, clusters=np.arange(600) // 20))


def as_good_as_the_commonest_class(rng):
    return beats_baseline(counted(2, *Classifier.binary(0.2, 0.6, 0.85).sample(rng, 500)))


def as_good_as_no_labels(rng):
    labels = Tagger(20, 0.5, prevalence=0.3, accuracy=0.7).sample(rng, 200)
    return beats_baseline(cmdl.MultilabelConfusionMatrix.from_predictions(*labels))


def with_recalls(rng, supports, recalls):
    labels = np.repeat(np.arange(len(supports)), supports)
    predicted = Classifier(np.ones(len(supports)), np.array(recalls)).predict(rng, labels)
    return counted(len(supports), labels, predicted)


def calls_an_equal_class_weakest(supports, recall):
    def trial(rng):
        found = claims.weakest_class(with_recalls(rng, supports, [recall] * len(supports)).result)
        return found is not None and found.is_clear

    return trial


def weakest_among_patients(rng):
    model = Classifier.even(4, 0.8)
    truth, predicted, patient = model.patients(rng, np.full(60, 20), 0.3, one_class_each=True)
    return claims.weakest_class(counted(4, truth, predicted, clusters=patient).result).is_clear


def one_weak_class(rng):
    return with_recalls(rng, [200] * 5 + [3] * 15, [0.73] + [0.85] * 19)


def names_the_weakest(rng):
    found = claims.weakest_class(one_weak_class(rng).result)
    return found.position == 0 and found.is_clear


def fisher_finds_the_weakest(rng):
    """It is told which class to test, and corrects for the number of classes."""
    cm = one_weak_class(rng)
    table = [[cm.tp[0], cm.fn[0]], [cm.tp[1:].sum(), cm.fn[1:].sum()]]
    return stats.fisher_exact(table, "less").pvalue < 0.05 / 20


def floor_fails(positives, negatives, each=1, **floors):
    scorer = Scorer(0.95)

    def trial(rng):
        truth, logits, patient = scorer.sample(rng, positives, negatives, each, 0.5 * (each > 1))
        curves = cmdl.Curves(2, from_logits=True)
        curves.update(truth, logits, clusters=patient if each > 1 else None)
        try:
            logit = special.logit(curves.best_threshold(confidence=0.95, **floors))
        except cmdl.CmdlError:
            return None
        recall, specificity = scorer.rates_at(logit)
        precision = scorer.precision_at(logit, positives / (positives + negatives))
        reached = {"min_recall": recall, "min_specificity": specificity, "min_precision": precision}
        return any(reached[name] < floor for name, floor in floors.items())

    wanted = ", ".join(f"{name}={floor}" for name, floor in floors.items())
    case = f"`{wanted}` fails on new data, from {positives} positives in {positives + negatives}"
    if each > 1:
        case += f" patients of {each} samples"
    return Row(FALSE, case, trial, may_decline=True, quick=each > 1)


ROWS = [
    Row(FALSE, "Beats the baseline: random guesses, 10 classes", random_guesses, quick=True),
    Row(FALSE, "Beats the baseline: one guess for each of 30 patients", coin_for_each_patient),
    Row(FALSE, "Beats the baseline: exactly as accurate", as_good_as_the_commonest_class),
    Row(FALSE, "Beats the baseline: multilabel, the same Hamming loss", as_good_as_no_labels),
    Row(
        FALSE,
        "Weakest class: 5 large and 15 tiny classes, all equal",
        calls_an_equal_class_weakest([200] * 5 + [3] * 15, 0.85),
        quick=True,
    ),
    Row(FALSE, "Weakest class: 2 equal classes", calls_an_equal_class_weakest([100, 100], 0.85)),
    Row(FALSE, "Weakest class: 300 equal classes", calls_an_equal_class_weakest([5] * 300, 0.97)),
    Row(FALSE, "Weakest class: 4 equal classes, 60 patients", weakest_among_patients),
    floor_fails(100, 400, min_recall=0.95),
    floor_fails(100, 400, min_specificity=0.95),
    floor_fails(100, 400, min_precision=0.7),
    floor_fails(200, 400, min_recall=0.8, min_specificity=0.8),
    floor_fails(40, 40, each=10, min_recall=0.85),
    Row(
        Kind.POWER,
        "Weakest class: 0.73 among 0.85, beside 15 tiny classes, against Fisher's exact test",
        names_the_weakest,
        reference=fisher_finds_the_weakest,
    ),
]
