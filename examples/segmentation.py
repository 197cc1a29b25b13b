"""Segmenting scans: Dice over all pixels hides the small lesions that Dice per image shows."""

import numpy as np

import cmdl

CLASSES = ["background", "liver", "lesion"]
rng = np.random.default_rng(0)
rows, columns = np.ogrid[:64, :64]
from_centre = np.hypot(rows - 32, columns - 32)


def masks(liver_radius, lesion_radius):
    """A batch of round livers, each with a round lesion inside."""
    liver = from_centre < liver_radius[:, None, None]
    lesion = from_centre < lesion_radius[:, None, None]
    return np.where(lesion, 2, liver)


cm = cmdl.ConfusionMatrix(CLASSES, per_input=True, background="background")
for first in range(0, 120, 8):
    liver, lesion = rng.uniform(22, 28, 8), rng.choice([2, 3, 12, 14], 8)
    truth = masks(liver, lesion)
    predicted = masks(liver + rng.normal(size=8), lesion + rng.normal(-1, 1, 8))  # the model
    cm.update(truth, predicted, ids=[f"scan-{first + number:03}" for number in range(8)])

print(cm.report(rates=["dice", "iou"], intervals=True), end="\n\n")
for title, name in ("all pixels", "dice[lesion]"), ("each image", "per_input_dice[lesion]"):
    low, high = cm.interval(name)
    print(f"Lesion Dice over {title}: {cm.score(name):.3f} [{low:.3f}, {high:.3f}]")
