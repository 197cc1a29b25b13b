"""The data behind the page's heatmaps. Budgets keep the page quick to open at any size."""

import base64
import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cmdl.comparing.sides import Side
from cmdl.page import ordering
from cmdl.predictions import Predictions
from cmdl.reporting.document import json_ready
from cmdl.thumbnails import input_at, thumbnail

OUTCOMES = ["true positive", "false negative", "false positive", "true negative"]

_CELLS = 400_000
_SAMPLES = 60_000
_PER_CELL = 24
_INPUT_BYTES = 6 * 2**20
_THUMBNAIL_SIDE = 64
_LONGEST_TEXT = 300


class Explorer:
    def __init__(self, sides: Sequence[Side], inputs: Any) -> None:
        self._sides, self._inputs = sides, inputs
        self._samples_left = _SAMPLES
        self._pictured: list[tuple[int, int]] = []  # how much each input is wanted, and its index

    def data(self, lists: dict[str, Predictions]) -> dict[str, Any]:
        """`lists` are further named lists of samples."""
        matrices = [side.pooled for side in self._sides]
        spec = matrices[0].spec
        if spec.multilabel:
            ranked = order = np.argsort(matrices[0].f1, kind="stable").tolist()
        else:
            pairs = ordering.confused_pairs(matrices)
            ranked, order = (
                f(spec.size, pairs) for f in (ordering.most_confused_first, ordering.side_by_side)
            )
        named = {
            name: [
                [*self._sample(some, at, some.sureness[at], 0), " → ".join(some.names(at))]
                for at in range(min(len(some), 4 * _PER_CELL))
            ]
            for name, some in lists.items()
        }
        views: list[dict[str, Any]] = [
            {"name": side.name, "chosen": self._frame(side.pooled, side.records[0].epoch)}
            for side in self._sides
        ]
        for view, side in zip(views, self._sides, strict=True):
            view["frames"] = self._other_frames(side)
        return {
            "classes": [str(name) for name in spec.classes],
            "outcomes": OUTCOMES if spec.multilabel else None,
            "ranked": ranked,
            "order": order,
            "views": views,
            "lists": named,
            "inputs": self._render_inputs(),
        }

    def _other_frames(self, side: Side) -> list[dict[str, Any]]:
        epochs = side.by_epoch()
        if len({record.epoch for record in side.records}) == 1:
            del epochs[side.records[0].epoch]
        each = len(side.pooled.counted.table("matrix").keys) * len(self._sides)
        count = min(len(epochs), _CELLS // max(each, 1), 200)
        numbers = list(epochs)
        picked = [numbers[at] for at in np.linspace(len(numbers) - 1, 0, count).astype(int)]
        return [self._frame(side.pool(epochs[epoch]), epoch, later=True) for epoch in picked]

    def _frame(self, matrix: Any, epoch: int, later: bool = False) -> dict[str, Any]:
        scores = matrix.scoring
        if matrix.spec.multilabel:
            o = scores.outcomes
            table = np.stack([o.tp, o.fn, o.fp, o.tn], 1)
            rows, columns = table.nonzero()
            values = table[rows, columns]
        else:
            rows, columns, values = scores.rows, scores.columns, scores.values
        listed = matrix.counted.kept and self._samples_left > 0
        return {
            "epoch": epoch,
            "cells": [rows.tolist(), columns.tolist(), values.tolist()],
            "kept": bool(matrix.counted.kept),
            "samples": self._samples_by_cell(matrix.predictions, later) if listed else {},
        }

    def _samples_by_cell(self, samples: Predictions, later: bool) -> dict[str, list[Any]]:
        """The most confident samples of each cell. Errors get the budget before the rest."""
        samples.with_inputs(self._inputs)  # checks their number
        truth: NDArray[Any]
        said: NDArray[Any]
        confidence: NDArray[Any]
        truth, said = samples.truth.astype(np.int64), samples.predicted
        if truth.ndim == 1:
            width = len(samples.classes) + 1
            members, cells = np.arange(len(truth)), truth * width + said % width
            right, confidence = truth == said, samples.confidence
        else:
            width, (members, labels) = len(OUTCOMES), (truth >= 0).nonzero()
            truth, said, confidence = (
                each[members, labels] for each in (truth, said, samples.confidence)
            )
            right = truth == said
            cells = labels * width + np.where(truth == 1, 1 - right, 2 + right)
        order = np.lexsort((-confidence, cells))
        ranks = _ranks(cells[order])
        order, ranks = order[ranks < _PER_CELL], ranks[ranks < _PER_CELL]
        urgency = ranks + _PER_CELL * (right[order] + 2 * later)
        budget = self._samples_left // (1 if later else len(self._sides))
        chosen = np.sort(np.argsort(urgency, kind="stable")[:budget])
        self._samples_left -= len(chosen)
        found: dict[str, list[Any]] = {}
        for at, wanted in zip(order[chosen].tolist(), urgency[chosen].tolist(), strict=True):
            row, column = divmod(cells.item(at), width)
            found.setdefault(f"{row},{column}", []).append(
                self._sample(samples, members[at], confidence[at], wanted)
            )
        return found

    def _sample(self, samples: Predictions, at: int, confidence: float, urgency: int) -> list[Any]:
        index = samples.index.item(at)
        self._pictured.append((urgency, index))
        name = None if samples.ids is None else str(samples.ids[at])
        return [index, json_ready(round(float(confidence), 4)), name]

    def _render_inputs(self) -> dict[int, dict[str, str]]:
        shown: dict[int, dict[str, str]] = {}
        bytes_left = _INPUT_BYTES
        for _, index in sorted(self._pictured) if self._inputs is not None else []:
            if index not in shown and bytes_left > 0:
                shown[index] = _shown(input_at(getattr(self._inputs, "iloc", self._inputs), index))
                bytes_left -= sum(map(len, shown[index].values()))
        return shown


def _ranks(cells: NDArray[np.int64]) -> NDArray[np.int64]:
    """Each entry's position within its run of equal cells."""
    return np.arange(len(cells)) - cells.searchsorted(cells)


def _shown(item: Any) -> dict[str, str]:
    if isinstance(item, str):
        return {"text": item[:_LONGEST_TEXT]}
    buffer = io.BytesIO()
    thumbnail(item, _THUMBNAIL_SIDE).save(buffer, "png")
    return {"image": data_url(buffer.getvalue())}


def data_url(png: bytes) -> str:
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"
