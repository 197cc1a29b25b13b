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

_OWNERS: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
_NUMBERS = itertools.count()


def new_handle(owner: Any) -> Tensor:
    number = next(_NUMBERS)
    _OWNERS[number] = owner
    with torch.inference_mode(False):
        return torch.tensor([number], device="cpu")


@torch.library.custom_op("cmdl::update", mutates_args=["handle"], tags=[torch.Tag.cudagraph_unsafe])
def update(
    handle: Tensor,
    preds: Tensor,
    target: Tensor,
    weight: Tensor | None,
    ids: Tensor | None,
    result_shape: list[int],
) -> Tensor:
    """With a `result_shape`, also return the batch's own counts, as `forward` does."""
    metric = _OWNERS[int(handle)]
    if result_shape:
        return metric.forward(preds, target, weight, ids=ids).contiguous()
    metric.update(preds, target, weight, ids=ids)
    return preds.new_empty((), dtype=_result_type(weight))


@update.register_fake
def _(
    handle: Tensor,
    preds: Tensor,
    target: Tensor,
    weight: Tensor | None,
    ids: Tensor | None,
    result_shape: list[int],
) -> Tensor:
    return preds.new_empty(result_shape, dtype=_result_type(weight))


def _result_type(weight: Tensor | None) -> torch.dtype:
    return torch.int64 if weight is None else torch.float64
