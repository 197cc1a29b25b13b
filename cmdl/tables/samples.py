"""The one schema of what `keep_predictions` keeps for each sample."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from cmdl.common import limits
from cmdl.tables.arrays import Indices, Mask, Values
from cmdl.tables.spec import Spec

LEFT_OUT = UNANSWERED = -1

COLUMN_TYPES = {
    "truth": np.int32,
    "predicted": np.int32,
    "confidence": np.float32,
    "weight": np.float64,
    "rank": np.int32,
    "bins": np.int32,
}


@dataclass(frozen=True, eq=False)
class Samples:
    """One entry for each sample, left-out ones included, input after input.

    In multilabel, the first three columns have a row for each sample, with an entry for each label.

    Attributes:
        truth: The true class's position, or `LEFT_OUT`.
        predicted: The predicted class's position, or `UNANSWERED`.
        confidence: The predicted class's score. It is NaN for predicted labels.
        weight: The sample's weight, if there were any.
        rank: With `top_k`, the true class's rank from 0, capped at the largest k.
        bins: With `curves`, the histogram bin of the score. Unless there are two classes, it is a
            row with an entry for each. Past `limits.KEPT_CURVE_SCORES` entries it is dropped.
    """

    truth: Values
    predicted: Values
    confidence: Values
    weight: Values | None = None
    rank: Values | None = None
    bins: Values | None = None

    @staticmethod
    def copied_from(columns: Mapping[str, Values]) -> "Samples":
        """In the types that are stored, and sharing no memory with the caller's batch."""
        return Samples(**{name: np.array(columns[name], COLUMN_TYPES[name]) for name in columns})

    @staticmethod
    def empty(spec: Spec) -> "Samples":
        nothing = np.zeros((0, *spec.task.sample_shape(spec.size)))
        return Samples.copied_from({"truth": nothing, "predicted": nothing, "confidence": nothing})

    @staticmethod
    def join(parts: Sequence["Samples"]) -> "Samples":
        """One or more parts end to end, with the columns that all of them have."""
        filled = [part for part in parts if len(part)] or [parts[0]]
        if len(filled) == 1:
            return filled[0]
        limits.check_kept(sum(part.truth.size for part in filled))
        tables = [part.columns() for part in filled]
        if any("weight" in columns for columns in tables):
            for columns in tables:
                columns.setdefault("weight", np.ones(len(columns["truth"])))

        shared = [name for name in tables[0] if all(name in columns for columns in tables)]
        if (
            "bins" in shared
            and sum(each["bins"].size for each in tables) > limits.KEPT_CURVE_SCORES
        ):
            shared.remove("bins")
        return Samples(**{name: np.concatenate([each[name] for each in tables]) for name in shared})

    def __len__(self) -> int:
        return len(self.truth)

    def columns(self) -> dict[str, Values]:
        """The columns that are there, by name."""
        every = {name: getattr(self, name) for name in COLUMN_TYPES}
        return {name: column for name, column in every.items() if column is not None}

    def take(self, rows: Indices | Mask | slice) -> "Samples":
        return Samples(**{name: column[rows] for name, column in self.columns().items()})
