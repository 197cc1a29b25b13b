"""What is said of a batch's inputs, of which some columns may be on a device."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np
import torch
from torch import Tensor

from cmdl.counting.intake import describe_inputs, to_column
from cmdl.tables.arrays import Values
from cmdl.tables.inputs import Inputs, slice_column

Key: TypeAlias = tuple[str, str]  # the argument, and the name of a slice


class About(NamedTuple):
    """Each column has one value for each input. `places` are checked indices in the data set."""

    ids: object = None
    clusters: object = None
    slices: object = None
    places: object = None


class Described(NamedTuple):
    """A batch's inputs. Columns on a device are fetched later, and zeros stand in until then."""

    inputs: Inputs
    on_device: Mapping[Key, Tensor]

    def take(self, rows: slice) -> "Described":
        columns = {key: column[rows] for key, column in self.on_device.items()}
        return Described(self.inputs.take(rows), columns)


def describe(about: About, count: int, size: int) -> Described:
    """Check and copy what is said of `count` inputs with `size` samples each."""
    on_device: dict[Key, Tensor] = {}

    def on_host(values: object, argument: str, name: object = "") -> object:
        if not isinstance(values, Tensor) or values.is_cpu:
            return values
        on_device[argument, str(name)] = values.detach().flatten().clone()
        return np.zeros(values.numel(), np.int64)

    slices = about.slices
    if isinstance(slices, Mapping):
        slices = {name: on_host(values, "slices", name) for name, values in slices.items()}
    ids = on_host(about.ids, "ids")
    clusters = on_host(about.clusters, "clusters")
    inputs = describe_inputs(np.full(count, size, np.int32), ids, clusters, slices)
    if about.places is not None:
        inputs = replace(inputs, places=to_column(on_host(about.places, "places"), "places"))
    return Described(inputs, on_device)


def join_columns(parts: Sequence[Mapping[Key, Tensor]]) -> dict[Key, Tensor]:
    if not parts:
        return {}
    return {key: torch.cat([part[key] for part in parts]) for key in parts[0]}


def filled_in(inputs: Inputs, fetched: Mapping[Key, Values]) -> Inputs:
    """The inputs with their real columns. Raises `CmdlError` if one has a missing value."""
    slices = dict(inputs.slices)
    others = {}
    for (argument, name), values in fetched.items():
        if argument == "slices":
            slices[name] = to_column(values, slice_column(name))
        else:
            others[argument] = to_column(values, argument)
    return replace(inputs, slices=slices, **others)  # type: ignore[arg-type]
