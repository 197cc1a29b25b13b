"""The rows about comparisons and rankings."""

from functools import partial

import numpy as np

from benchmarks.calibration import comparison_data as data
from benchmarks.calibration import comparison_references as references
from benchmarks.calibration.comparison_trials import (
    COSTS,
    best_epochs,
    by_cost,
    by_image,
    by_patient,
    class_claims,
    difference_is_covered,
    first_site,
    folds,
    folds_reference,
    found_by,
    hits_of,
    in_top_five,
    noisy_against_steady,
    other_test_sets,
    patients,
    recipe_is_covered,
    reversed_slices,
    seeds,
    sliced,
    sweep,
    tag_matrix,
    two_models,
    weighted,
)
from benchmarks.calibration.rows import Kind, Row

CURVES = {"curves": True, "from_logits": True}
IMAGES = {"classes": 2, "per_input": True, "keep_predictions": False}
ENTITIES = {"classes": ["O", "B-X", "I-X"], "scheme": "IOB2", "keep_predictions": False}
TAGS = {"make": tag_matrix, "keep_predictions": True}
NOT_KEPT = {"keep_predictions": False}

false_wins = partial(Row, Kind.FALSE_CLAIMS)


def power(case, simulate, test, score=None, quick=False, **options):
    trial = two_models(simulate, score, **options)
    return Row(Kind.POWER, case, trial, found_by(test, simulate), quick=quick)


def seeds_power(number):
    trial = partial(seeds, number=number, gain=0.035)
    simulate = partial(data.recipes, seeds=number, gain=0.035)
    reference = found_by(hits_of(references.seeds_and_samples), simulate)
    return Row(Kind.POWER, f"{number} seeds a side, against seeds and samples", trial, reference)


ROWS: list[Row] = [
    false_wins("Equal recipes, 3 seeds", partial(seeds, number=3)),
    false_wins("Equal recipes, 5 seeds", partial(seeds, number=5)),
    false_wins("Equal recipes, 10 seeds", partial(seeds, number=10), quick=True),
    false_wins("Equal recipes, 10 seeds, samples not kept", partial(seeds, number=10, **NOT_KEPT)),
    false_wins("One noisy run against five steady ones", partial(noisy_against_steady, number=1)),
    false_wins("Two noisy runs against five steady ones", partial(noisy_against_steady, number=2)),
    false_wins(
        "Three noisy runs against five steady ones", partial(noisy_against_steady, number=3)
    ),
    false_wins("Seeds on different test sets, with ids", partial(other_test_sets, with_ids=True)),
    false_wins("Seeds on different test sets, no ids", partial(other_test_sets, with_ids=False)),
    false_wins("Best of 3 against best of 30 epochs, 5 seeds", best_epochs),
    false_wins("5 folds, by their ids", partial(folds, repeats=1)),
    false_wins("10 × 5 folds, by their ids", partial(folds, repeats=10)),
    false_wins("10 × 5 folds, declared", partial(folds, repeats=10, with_ids=False, declared=5)),
    false_wins("10 × 5 folds, neither", partial(folds, repeats=10, with_ids=False)),
    false_wins(
        "Precision, flagging 3% against 40% of 2,000",
        two_models(partial(data.equal_precision, size=2000), "precision"),
        quick=True,
    ),
    false_wins(
        "Precision, flagging 3% against 40% of 300",
        two_models(partial(data.equal_precision, size=300), "precision"),
    ),
    false_wins("F1, 6 positives", two_models(partial(data.rare_positives, positives=6), "f1")),
    false_wins(
        "Balanced accuracy, 3 positives",
        two_models(partial(data.rare_positives, positives=3), "balanced_accuracy"),
    ),
    false_wins("Macro F1, 10 classes", two_models(data.labels, "macro_f1")),
    false_wins("Multilabel micro F1, correlated labels", two_models(data.tags, "micro_f1", **TAGS)),
    false_wins(
        "Multilabel micro F1, samples not kept", two_models(data.tags, "micro_f1", make=tag_matrix)
    ),
    false_wins("30 patients of 20 samples", patients(20), quick=True),
    false_wins("30 patients of 100 samples", patients(100)),
    false_wins("30 patients of 100 samples, not kept", patients(100, **NOT_KEPT)),
    false_wins("Log-normal weights", weighted),
    false_wins("Log-normal weights, samples not kept", partial(weighted, **NOT_KEPT)),
    false_wins("Pooled Dice, 40 images", two_models(data.masks, "dice", **IMAGES)),
    false_wins("Per-image Dice, 40 images", two_models(data.masks, "per_input_dice", **IMAGES)),
    false_wins("Entity F1, 60 sentences", two_models(data.sentences, **ENTITIES)),
    false_wins("ROC AUC", two_models(data.binary_logits, "roc_auc", **CURVES)),
    false_wins("ROC AUC of 0.97, 20 positives", two_models(data.equal_areas, "roc_auc", **CURVES)),
    false_wins("Average precision", two_models(data.binary_logits, "average_precision", **CURVES)),
    false_wins("Top-5 accuracy", two_models(data.class_logits, "top_5_accuracy", top_k=5)),
    false_wins("Cost", two_models(partial(data.labels, classes=2), "cost", costs=COSTS)),
    false_wins(
        "Calibration error, both calibrated",
        two_models(data.calibrated, "calibration_error", curves=True, from_logits=False),
    ),
    false_wins("Any of 20 classes differs", class_claims),
    false_wins(
        "Any of 20 classes differs, 30 clusters",
        partial(class_claims, clusters=np.arange(600) // 20),
    ),
    false_wins(
        "The leader is worse in any of 10 slices",
        partial(reversed_slices, simulate=partial(data.labels, size=2000)),
    ),
    false_wins("Any of 12 equal runs is behind", sweep),
    power(
        "Accuracy, against McNemar", partial(data.labels, gain=0.035), hits_of(references.mcnemar)
    ),
    power(
        "Macro F1, against a jackknife",
        partial(data.labels, gain=0.035),
        references.macro_f1,
        "macro_f1",
    ),
    power(
        "ROC AUC, against DeLong",
        partial(data.binary_logits, gain=0.09),
        references.delong,
        "roc_auc",
        quick=True,
        **CURVES,
    ),
    power(
        "Average precision, against a jackknife",
        partial(data.binary_logits, gain=0.09),
        references.average_precision,
        "average_precision",
        **CURVES,
    ),
    power(
        "Top-5 accuracy, against McNemar",
        partial(data.class_logits, gain=0.15),
        in_top_five,
        "top_5_accuracy",
        top_k=5,
    ),
    power(
        "Multilabel micro F1, against a jackknife",
        partial(data.tags, gain=0.025),
        references.micro_f1,
        "micro_f1",
        **TAGS,
    ),
    power(
        "Cost, against a paired t-test",
        partial(data.labels, gain=0.045, classes=2),
        by_cost,
        "cost",
        costs=COSTS,
    ),
    power(
        "Per-image Dice, against a paired t-test",
        partial(data.masks, gain=0.28),
        by_image,
        "per_input_dice",
        **IMAGES,
    ),
    Row(
        Kind.POWER,
        "30 patients, against a paired t-test",
        patients(20, 0.08),
        found_by(by_patient, partial(data.patients, each=20, gain=0.08)),
    ),
    Row(
        Kind.POWER,
        "Log-normal weights, against a linearised test",
        partial(weighted, gain=0.05),
        partial(weighted, gain=0.05, reference=True),
    ),
    seeds_power(3),
    seeds_power(5),
    Row(
        Kind.POWER,
        "2 × 5 folds, against Nadeau and Bengio",
        partial(folds, repeats=2, gain=0.35),
        partial(folds_reference, repeats=2, gain=0.35),
    ),
    Row(
        Kind.POWER,
        "A reversed slice among 10, against McNemar",
        partial(reversed_slices, loss=0.11),
        found_by(first_site, partial(sliced, loss=0.11)),
    ),
    Row(Kind.COVERAGE, "Difference in macro F1, paired", difference_is_covered, quick=True),
    Row(
        Kind.COVERAGE,
        "Difference in macro F1, unpaired",
        partial(difference_is_covered, **NOT_KEPT),
    ),
    Row(
        Kind.COVERAGE,
        "Difference in macro F1, paired, 5 samples a class",
        partial(difference_is_covered, gain=0.15, classes=200),
    ),
    Row(Kind.COVERAGE, "A recipe's accuracy, from 3 seeds", recipe_is_covered),
]
