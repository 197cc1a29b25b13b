"""Lists on their way from a device to the host's tally. On CUDA they go in the background."""

from collections import deque
from collections.abc import Mapping
from typing import NamedTuple

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map_only

from cmdl.common.errors import CmdlError
from cmdl.counting.cells import Additions
from cmdl.counting.joining import join_additions, join_kept
from cmdl.counting.ops import Array
from cmdl.counting.tally import Tally
from cmdl.tables.arrays import Values
from cmdl.tables.inputs import Inputs
from cmdl_torch.about import Key, filled_in

_MOST_WAITING_BYTES = 2**24
_SMALLEST_ALLOCATION = 2048  # bytes, with its Python object


class Parcel(NamedTuple):
    """What one piece of a batch adds. Its tensors must share no memory with the caller's.

    Attributes:
        additions: What has not been added on the device.
        kept: With `keep_predictions`, its samples.
        inputs: The inputs that end with this piece, if they matter.
        columns: Those of their columns that are on the device.
        is_partial: Whether its one input goes on in the next parcel.
    """

    additions: Additions
    kept: dict[str, Array] | None
    inputs: Inputs | None
    columns: Mapping[Key, Array]
    is_partial: bool


class Transit:
    """Parcels gather on the device, leave together, and reach the tally in their order."""

    def __init__(self, tally: Tally) -> None:
        self._tally = tally
        self._waiting: list[Parcel] = []
        self._waiting_bytes = 0
        self._devices: set[torch.device] = set()
        self._sent: deque[tuple[list[Parcel], list[torch.cuda.Event]]] = deque()
        self._partial: list[Parcel] = []

    def put(self, parcel: Parcel) -> None:
        self._waiting.append(parcel)
        for leaf in tree_leaves(parcel):
            if isinstance(leaf, Tensor):
                self._waiting_bytes += max(leaf.nbytes, _SMALLEST_ALLOCATION)
                self._devices.add(leaf.device)
        if self._waiting_bytes > _MOST_WAITING_BYTES:
            self._send()
            self._receive(wait=False)

    def drain(self) -> None:
        """Wait until everything has reached the tally."""
        if self._waiting:
            self._send()
        self._receive(wait=True)

    def _send(self) -> None:
        copies = tree_map_only(Tensor, _to_host, self._waiting)
        gpus = [device for device in self._devices if device.type == "cuda"]
        arrivals = [torch.cuda.current_stream(device).record_event() for device in gpus]
        self._sent.append((copies, arrivals))
        self._waiting, self._waiting_bytes, self._devices = [], 0, set()

    def _receive(self, *, wait: bool) -> None:
        while self._sent:
            _, arrivals = self._sent[0]
            if wait:
                for arrival in arrivals:
                    arrival.synchronize()
            elif not all(arrival.query() for arrival in arrivals):
                return
            parcels, _ = self._sent.popleft()
            for parcel in tree_map_only(Tensor, _as_array, parcels):
                self._deliver(parcel)

    def _deliver(self, parcel: Parcel) -> None:
        if parcel.is_partial:
            self._partial.append(parcel)
            return
        if parcel.inputs is None:
            self._tally.add(parcel.additions)
            return
        parts, self._partial = [*self._partial, parcel], []
        inputs = parcel.inputs
        try:
            inputs = filled_in(inputs, parcel.columns)
        except CmdlError as error:
            self._tally.refuse(str(error))
        additions = join_additions([part.additions for part in parts])
        self._tally.add_inputs(additions, join_kept([part.kept for part in parts]), inputs)


def _to_host(tensor: Tensor) -> Tensor:
    """Only CUDA can say when a background copy has arrived."""
    return tensor.to("cpu", non_blocking=tensor.is_cuda)


def _as_array(tensor: Tensor) -> Values:
    if tensor.dtype == torch.bfloat16:
        tensor = tensor.float()
    return tensor.numpy()
