"""Counts as one tensor of bytes, which any checkpoint can hold and `weights_only` can load."""

from typing import Any, NoReturn

import torch
from torch import Tensor

from cmdl.common.errors import CmdlError
from cmdl.files import codec
from cmdl.tables.result import Result
from cmdl.tables.spec import Spec


class _OneRanksCounts(Tensor):
    """A distributed checkpoint would keep one rank's copy, and could load only the same length.

    It looks for the three methods below, and everything else sees a plain tensor.
    """

    __torch_function__ = torch._C._disabled_torch_function_impl  # type: ignore[assignment]

    def __create_write_items__(self, *arguments: object) -> NoReturn:
        raise CmdlError(
            "A distributed checkpoint cannot hold a ConfusionMatrixMetric's counts, which differ "
            "between ranks. Call metric.persistent(False), and save metric.state_dict() for each "
            "rank with torch.save. Lightning's callback saves the counts by itself."
        )

    __create_chunk_list__ = __get_tensor_shard__ = __create_write_items__

    def __reduce_ex__(self, protocol: Any) -> Any:
        return self.as_subclass(Tensor).__reduce_ex__(protocol)

    def __deepcopy__(self, memo: object) -> Tensor:
        return self.clone()


def pack(result: Result) -> Tensor:
    return torch.frombuffer(bytearray(codec.to_bytes(result)), dtype=torch.uint8)


def pack_one_rank(result: Result) -> Tensor:
    return pack(result).as_subclass(_OneRanksCounts)


def unpack(packed: Tensor, spec: Spec) -> Result:
    """Raises `CmdlError` if the counts were made with other classes or options."""
    return codec.from_checkpoint_bytes(packed.cpu().numpy().tobytes(), spec)
