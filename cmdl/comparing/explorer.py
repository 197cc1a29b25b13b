"""The data behind the page's heatmaps. Budgets keep the page quick to open at any size."""

import base64
import io
from collections.abc import Sequence
from typing import Any

import numpy as np

from cmdl.comparing.pairing import pair
from cmdl.comparing.sides import Side
from cmdl.rendering.page import ordering
from cmdl.matrices.predictions import Predictions
from cmdl.rendering.document import json_ready
from cmdl.rendering.thumbnails import input_at, thumbnail

OUTCOMES = ["true positive", "false negative", "false positive", "true negative"]

_CELLS = 400_000
_SAMPLES = 60_000
_PER_CELL = 24
_ANSWERS = 10**6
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
            "samples": self._samples_by_cell(matrix, later) if listed else {},
        }

    def _samples_by_cell(self, matrix: Any, later: bool) -> dict[str, list[Any]]:
        """The most confident samples of each cell. Errors get the budget before the rest."""
        # The inputs are in the first side's order. Samples that do not match it get none.
        pairs = pair(self._sides[0].matrices[0], matrix)
        samples = matrix.predictions if isinstance(pairs, str) else pairs.b
        members, cells, width, right, confidence = _entries(samples)
        order = np.lexsort((-confidence, cells))
        ranks = np.arange(len(order)) - cells[order].searchsorted(cells[order])
        order, ranks = order[ranks < _PER_CELL], ranks[ranks < _PER_CELL]
        urgency = ranks + _PER_CELL * (right[order] + 2 * later)
        budget = self._samples_left // (1 if later else len(self._sides))
        chosen = np.sort(np.argsort(urgency, kind="stable")[:budget])
        self._samples_left -= len(chosen)
        found: dict[str, list[Any]] = {}
        for at, wanted in zip(order[chosen].tolist(), urgency[chosen].tolist(), strict=True):
            row, column = divmod(cells.item(at), width)
            pictured = None if isinstance(pairs, str) else wanted
            sample = self._sample(samples, members[at], confidence[at], pictured)
            found.setdefault(f"{row},{column}", []).append(sample)
        return found

    def _sample(self, samples: Predictions, at: int, sure: float, urgency: int | None) -> list[Any]:
        """Its input's index if it has one, its confidence, and its name."""
        index = samples.index.item(at)
        if urgency is not None:
            self._pictured.append((urgency, index))
        name = f"#{index}" if samples.ids is None else str(samples.ids[at])
        return [None if urgency is None else index, json_ready(round(float(sure), 4)), name]

    def _render_inputs(self) -> dict[int, dict[str, str]]:
        shown: dict[int, dict[str, str]] = {}
        if self._inputs is None or not self._pictured:
            return shown
        inputs = self._sides[0].matrices[0].predictions.with_inputs(self._inputs).inputs
        bytes_left = _INPUT_BYTES
        for _, index in sorted(self._pictured):
            if index not in shown and bytes_left > 0:
                shown[index] = _shown(input_at(inputs, index))
                bytes_left -= sum(map(len, shown[index].values()))
        return shown


def _entries(samples: Predictions) -> tuple[Any, ...]:
    """Each answer's sample, its cell in a grid of some width, if it is right, and how sure."""
    truth, said = samples.truth, samples.predicted
    if truth.ndim == 1:
        width = len(samples.classes) + 1
        cells = truth.astype(np.int64) * width + said % width
        return np.arange(len(truth)), cells, width, truth == said, samples.confidence
    # Of very many answers nearly all are true negatives, which no one would page through.
    listed = (truth >= 0) if truth.size <= _ANSWERS else (truth > 0) | ((truth == 0) & (said != 0))
    members, labels = listed.nonzero()
    right, width = truth[listed] == said[listed], len(OUTCOMES)
    cells = labels * width + np.where(truth[listed] == 1, 1 - right, 2 + right)
    return members, cells, width, right, samples.confidence[listed]


def _shown(item: Any) -> dict[str, str]:
    if isinstance(item, str):
        return {"text": item[:_LONGEST_TEXT]}
    buffer = io.BytesIO()
    thumbnail(item, _THUMBNAIL_SIDE).save(buffer, "png")
    return {"image": data_url(buffer.getvalue())}


def data_url(png: bytes) -> str:
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"
