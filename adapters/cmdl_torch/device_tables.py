"""Counting on an accelerator, where the counts stay until they are read."""

import numpy as np
import torch
from torch import Tensor

from cmdl.counting import flat
from cmdl.counting.cells import Addition, Additions
from cmdl.counting.layout import Batch, Layout
from cmdl.counting.rules import Located, locate, sum_by_input
from cmdl.counting.tally import Tally
from cmdl.tables.arrays import Shape
from cmdl_torch.about import Described
from cmdl_torch.batch_counts import BatchCounts
from cmdl_torch.ops import TORCH, add_at, has_64_bits, table_shape
from cmdl_torch.pieces import cut
from cmdl_torch.transit import Parcel, Transit


class DeviceTables:
    """Adds into dense tables. What is too sparse for one, or goes by input, is sent to the host."""

    def __init__(self, tally: Tally) -> None:
        self._tally = tally
        self._spec = tally.spec
        self._tables: dict[tuple[str, Shape, torch.dtype, torch.device], Tensor] = {}
        self._ones: dict[torch.device, Tensor] = {}
        self._transit = Transit(tally)

    def count(
        self, layout: Layout, batch: Batch, described: Described | None, own: BatchCounts | None
    ) -> None:
        """Count a batch whose parts are on one device, and add it to `own` too if given."""
        piece_layout, groups = cut(self._spec, layout, batch)
        if described is not None and len(described.inputs) != len(batch.pred):
            groups = [[piece for group in groups for piece in group]]  # its rows are not inputs
        first_input = 0
        for group in groups:
            of_group = described
            if described is not None and len(groups) > 1:
                of_group = described.take(slice(first_input, first_input + len(group[0].pred)))
                first_input += len(of_group.inputs)
            for piece in group:
                self._count_piece(piece_layout, piece, of_group, piece is not group[-1], own)

    def _count_piece(
        self,
        layout: Layout,
        piece: Batch,
        described: Described | None,
        is_partial: bool,
        own: BatchCounts | None,
    ) -> None:
        located = locate(TORCH, self._spec, layout, piece, self._tally.next_sample)
        self._tally.next_sample += len(located.rows)
        if own is not None:
            own.add([located])

        listed: Additions = {}
        for name, addition in located.additions.items():
            if self._stays(name, addition, described is not None):
                self._add(name, addition)
            else:
                listed[name] = addition
        if described is not None:
            parcel = _parcel(self._shortened(listed, len(described.inputs)), located)
            if not is_partial:
                parcel = parcel._replace(inputs=described.inputs, columns=described.on_device)
            self._transit.put(parcel._replace(is_partial=is_partial))
        elif listed:
            self._transit.put(_parcel(self._shortened(listed, 1), located))

    def _stays(self, name: str, addition: Addition, has_inputs: bool) -> bool:
        """Whether an addition goes into a table on the device."""
        spec = self._spec
        if not has_inputs or name == "notes":
            goes_by_input = False
        elif spec.per_input:
            goes_by_input = not name.startswith("curves")
        else:
            goes_by_input = not spec.keep_predictions
        positions, _ = addition
        return not goes_by_input and flat.may_be_dense(spec, name) and has_64_bits(positions.device)

    def _shortened(self, additions: Additions, input_count: int) -> Additions:
        """Sums of float32 weights would be rounded, so those go to the host one by one."""
        for _, weights in additions.values():
            if weights is not None and weights.dtype != torch.float64:
                return additions
        return sum_by_input(TORCH, self._spec, additions, input_count)

    def _add(self, name: str, addition: Addition) -> None:
        positions, amounts = addition
        device = positions.device
        shape = table_shape(flat.flat_size(self._spec, name), len(positions))
        dtype = torch.int64 if amounts is None else torch.float64
        key = name, shape, dtype, device
        if key not in self._tables:
            with torch.inference_mode(False):  # or training could not update what validation made
                self._tables[key] = torch.zeros(shape, dtype=dtype, device=device)
                self._ones[device] = torch.ones(1, dtype=torch.int64, device=device)
        if amounts is None:
            amounts = self._ones[device].expand(len(positions))
        add_at(self._tables[key], positions, amounts)

    def drain(self) -> None:
        """Move everything to the host. This is the one place that waits for the device."""
        self._transit.drain()
        tables, self._tables = self._tables, {}
        for (name, *_), table in tables.items():
            sums = np.asarray(table.cpu())
            if sums.ndim > 1:
                sums = sums.sum(1)
            positions = np.flatnonzero(sums)
            self._tally.add({name: (positions, sums[positions])})


def _parcel(additions: Additions, located: Located) -> Parcel:
    """Weights and kept columns may still be views of the caller's batch."""
    own: Additions = {}
    for name, (positions, amounts) in additions.items():
        own[name] = positions, None if amounts is None else amounts.clone()
    kept = None
    if located.kept is not None:
        kept = {name: column.clone() for name, column in located.kept.items()}
    return Parcel(own, kept, None, {}, False)
