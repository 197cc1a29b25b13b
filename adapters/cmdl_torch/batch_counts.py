"""One batch's own counts, which calling a torchmetrics metric returns."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from cmdl.common.errors import CmdlError
from cmdl.counting import flat
from cmdl.counting.ops import Array
from cmdl.counting.rules import Located
from cmdl.matrices.matrix import ConfusionMatrix
from cmdl.matrices.multilabel import MultilabelConfusionMatrix, as_matrix
from cmdl.tables.result import Result
from cmdl.tables.spec import Spec
from cmdl.tables.table import Table
from cmdl_torch.ops import TORCH, weight_type


def counts_shape(spec: Spec) -> list[int]:
    """The shape of a matrix's `counts`."""
    *labels, answers, _ = spec.shapes["matrix"]
    return [*labels, answers, answers]


def copy_size(spec: Spec) -> int:
    """The length of one copy of the flat matrix."""
    return flat.flat_size(spec, "matrix") // flat.copies(spec)


class BatchCounts:
    """Sums the pieces of one batch as they are located, into a table of `copy_size`."""

    def __init__(self, spec: Spec, size: int) -> None:
        self._spec = spec
        self._has_copies = flat.copies(spec) > 1
        self._size = size
        self._table: Array = None

    def add(self, pieces: Iterable[Located]) -> None:
        for piece in pieces:
            positions, amounts = piece.additions["matrix"]
            if self._has_copies:
                positions = positions % self._size
            if isinstance(positions, Tensor):
                self._add_on_device(positions, amounts)
            else:
                self._add_on_host(positions, amounts)

    def _add_on_device(self, positions: Tensor, amounts: Tensor | None) -> None:
        table = TORCH.sum_at(positions, amounts, self._size)
        self._table = table if self._table is None else self._table + table

    def _add_on_host(self, positions: Array, amounts: Array | None) -> None:
        if self._table is None:
            # NumPy gets its zeros from the system untouched, so a large table costs only its cells.
            is_weighted = amounts is not None and amounts.dtype.kind == "f"
            self._table = np.zeros(self._size, np.float64 if is_weighted else np.int64)
        np.add.at(self._table, positions, 1 if amounts is None else amounts)

    def tensor(self, device: torch.device, is_weighted: bool) -> Tensor:
        if self._table is None:
            dtype = weight_type(device) if is_weighted else torch.int64
            return torch.zeros(counts_shape(self._spec), dtype=dtype, device=device)
        counts = flat.batch_matrix(self._spec, self._table)
        return counts if isinstance(counts, Tensor) else torch.from_numpy(counts)


def matrix_of_counts(spec: Spec, counts: Tensor) -> ConfusionMatrix | MultilabelConfusionMatrix:
    """A matrix to draw, from counts such as a metric returns."""
    if not isinstance(counts, Tensor) or list(counts.shape) != counts_shape(spec):
        raise CmdlError(f"val must be one tensor of counts, of shape {tuple(counts_shape(spec))}.")
    answered = Table.from_dense(counts.detach().cpu().numpy())
    empty = Result.empty(spec)
    matrix = replace(answered, shape=spec.shapes["matrix"])
    return as_matrix(replace(empty, tables={**empty.tables, "matrix": matrix}))
