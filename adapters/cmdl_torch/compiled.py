"""Updates inside `torch.compile`.

The update is one opaque operator, so it makes one graph whatever the options, and runs the same
code as outside. A handle tensor says which metric it is for; marking that as written to keeps the
compiler from dropping or reordering the call.
"""

import itertools
import weakref
from typing import Any

import torch
from torch import Tensor
from torchmetrics import Metric

_OWNERS: weakref.WeakValueDictionary[int, Metric] = weakref.WeakValueDictionary()
_NUMBERS = itertools.count()
_SEPARATOR = "\x1f"  # an operator takes one string, but no list of them


def new_handle(owner: Metric) -> Tensor:
    number = next(_NUMBERS)
    _OWNERS[number] = owner
    with torch.inference_mode(False):
        return torch.tensor([number], device="cpu")


def call(
    handle: Tensor,
    preds: Tensor,
    target: Tensor,
    weight: Any,
    ids: Any,
    clusters: Any,
    slices: Any,
    result: tuple[list[int], torch.dtype] | None = None,
) -> Tensor:
    """The owner's `update` or, given the shape and type of its result, its `forward`."""
    columns = list(slices.values()) if isinstance(slices, dict) else [slices]
    given = [part for part in (weight, ids, clusters, *columns) if part is not None]
    if not all(isinstance(part, Tensor) for part in given):  # names or lists break the graph
        return _eagerly(handle, preds, target, weight, ids, clusters, slices, result is not None)
    shape, dtype = ([], torch.int64) if result is None else result
    return _operator(
        handle,
        preds.detach(),
        target.detach(),
        None if weight is None else weight.detach(),
        ids,
        clusters,
        _SEPARATOR.join(slices or ()),
        columns if slices else [],
        result is not None,
        shape,
        dtype,
    )


def _run(
    handle: Tensor,
    preds: Tensor,
    target: Tensor,
    weight: object,
    ids: object,
    clusters: object,
    slices: object,
    returns: bool,
) -> Any:
    owner = _OWNERS[int(handle)]
    method = owner.forward if returns else owner.update
    return method(preds, target, weight, ids=ids, clusters=clusters, slices=slices)


_eagerly = torch.compiler.disable(_run)


@torch.library.custom_op("cmdl::update", mutates_args=["handle"], tags=[torch.Tag.cudagraph_unsafe])
def _operator(
    handle: Tensor,
    preds: Tensor,
    target: Tensor,
    weight: Tensor | None,
    ids: Tensor | None,
    clusters: Tensor | None,
    slice_names: str,
    slice_values: list[Tensor],
    returns: bool,
    shape: list[int],
    dtype: torch.dtype,
) -> Tensor:
    slices = None
    if slice_values:
        slices = dict(zip(slice_names.split(_SEPARATOR), slice_values, strict=True))
    result = _run(handle, preds, target, weight, ids, clusters, slices, returns)
    if not returns:
        return preds.new_empty(shape, dtype=dtype)
    return result.to(preds.device, dtype).contiguous()


@_operator.register_fake
def _(handle: Tensor, preds: Tensor, *rest: Any) -> Tensor:
    *_, shape, dtype = rest
    return preds.new_empty(shape, dtype=dtype)
