"""Screening for a rare disease: choose a threshold on validation data, report on test data."""

import numpy as np

import cmdl

CLASSES = ["healthy", "ill"]
COSTS = [[0, 1], [50, 0]]  # a needless follow-up costs 1, and a missed case 50
rng = np.random.default_rng(0)


def screen(people, prevalence=0.01):
    """Simulated patients, and a well-calibrated model's logit for each."""
    ill = rng.random(people) < prevalence
    marker = rng.normal(2.5 * ill, 1)
    curves = cmdl.Curves(CLASSES, from_logits=True)
    curves.update(ill, 2.5 * marker - 2.5**2 / 2 + np.log(prevalence / (1 - prevalence)))
    return curves


validation, test = screen(100_000), screen(100_000)
for area in "roc_auc", "average_precision":
    print(f"{area}: {test.score(area):.3f}")

choices = {
    "default": 0.5,
    "lowest cost": validation.best_threshold(costs=COSTS),
    "95% recall": validation.best_threshold(min_recall=0.95),
}
for name, threshold in choices.items():
    cm = test.at(threshold)
    rates = ", ".join(f"{s} {cm.score(s):.3f}" for s in ("accuracy", "recall", "precision"))
    print(f"{name:>11}: threshold {threshold:.3f}, {rates}, cost {cm.cost(COSTS):.3f}")

clinic = test.at(choices["lowest cost"]).at_prevalence(0.2)
print(f"Lowest cost, where 1 in 5 is ill: precision {clinic.score('precision'):.3f}")
