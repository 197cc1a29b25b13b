"""Whether a pass meets its inputs in the order of the data set, as the user's ids assume."""

import re
import sys
from collections.abc import Iterator
from enum import IntEnum
from typing import TYPE_CHECKING, cast

import keras
from keras.src.trainers.data_adapters import is_tf_dataset, is_torch_dataloader
from keras.src.trainers.data_adapters.array_data_adapter import ArrayDataAdapter
from keras.src.trainers.data_adapters.py_dataset_adapter import PyDatasetAdapter
from keras.src.trainers.data_adapters.tf_dataset_adapter import TFDatasetAdapter
from keras.src.trainers.data_adapters.torch_data_loader_adapter import TorchDataLoaderAdapter
from keras.src.trainers.epoch_iterator import EpochIterator

if TYPE_CHECKING:
    import tensorflow as tf
    from torch.utils.data import DataLoader


class Order(IntEnum):
    """From best to worst, so that a pipeline has the maximum of its stages."""

    KEPT = 0
    UNKNOWN = 1
    SHARDED = 2  # over processes, in a way that Keras does not know
    SHUFFLED = 3


_STAGE_THAT_KEEPS_ORDER = re.compile(
    "(AssertCardinality|Batch|Cache|Concatenate|Filter|FlatMap|Map|Options|PaddedBatch"
    "|ParallelBatch|ParallelMap|Prefetch|Range|Rebatch|Repeat|Restructured|Shard|Skip|Take"
    "|Tensor|TensorSlice|TextLine|TFRecord|Unbatch|Zip)Dataset"
)


def order_of(data: EpochIterator | None, *, is_training: bool) -> Order:
    """The order in which Keras gets the inputs from the user's data."""
    if data is None:
        return Order.UNKNOWN
    adapter = data.data_adapter
    if is_training and data.steps_per_epoch not in (None, adapter.num_batches):
        return Order.SHUFFLED  # each epoch starts where the last one stopped
    if isinstance(adapter, ArrayDataAdapter):
        return Order.SHUFFLED if adapter._shuffle else Order.KEPT
    if isinstance(adapter, PyDatasetAdapter):
        return Order.SHUFFLED if adapter.shuffle else _order_of_py_dataset(adapter.py_dataset)
    if isinstance(adapter, TFDatasetAdapter):
        return _order_of_tf_dataset(adapter._dataset)
    if isinstance(adapter, TorchDataLoaderAdapter):
        return _order_of_loader(adapter._dataloader)
    return Order.UNKNOWN


def is_sharded_by_keras() -> bool:
    """Whether Keras deals the data out to the processes, so that their steps line up in order."""
    return bool(getattr(keras.distribution.distribution(), "auto_shard_dataset", False))


def is_sure_to_shuffle(x: object) -> bool:
    """For validation data, which Keras wraps only once the first epoch is over."""
    if isinstance(x, keras.utils.PyDataset):
        return _order_of_py_dataset(x) is Order.SHUFFLED
    if is_tf_dataset(x):
        return _order_of_tf_dataset(x) is Order.SHUFFLED
    if is_torch_dataloader(x):
        return _order_of_loader(cast("DataLoader[object]", x)) is Order.SHUFFLED
    return False


def tf_dataset_of(data: EpochIterator | None) -> "tf.data.Dataset | None":
    if data is not None and isinstance(data.data_adapter, TFDatasetAdapter):
        return data.data_adapter._dataset
    return None


def loader_of(data: EpochIterator | None) -> "DataLoader[object] | None":
    """The user's torch loader, as Keras has sharded it."""
    if data is not None and isinstance(data.data_adapter, TorchDataLoaderAdapter):
        return data.data_adapter._dataloader
    return None


def _order_of_py_dataset(dataset: keras.utils.PyDataset) -> Order:
    """By convention, one shuffles in its hooks, if its attribute `shuffle` says so."""
    shuffle = getattr(dataset, "shuffle", None)
    if shuffle is True:
        return Order.SHUFFLED
    if shuffle is False:
        return Order.KEPT
    for hook in "on_epoch_begin", "on_epoch_end":
        if getattr(type(dataset), hook) is not getattr(keras.utils.PyDataset, hook):
            return Order.UNKNOWN
    return Order.KEPT if shuffle is None else Order.UNKNOWN


def _order_of_tf_dataset(dataset: "tf.data.Dataset") -> Order:
    if not isinstance(dataset, sys.modules["tensorflow"].data.Dataset):  # it is distributed
        return Order.UNKNOWN
    order = max(map(_order_of_stage, _stages(dataset)))
    if dataset.options().deterministic is False:
        return max(order, Order.UNKNOWN)
    return order


def _stages(dataset: "tf.data.Dataset") -> Iterator["tf.data.Dataset"]:
    waiting = [dataset]
    while waiting:
        stage = waiting.pop()
        waiting.extend(stage._inputs())
        yield stage


def _order_of_stage(stage: "tf.data.Dataset") -> Order:
    name = type(stage).__name__.removeprefix("_").removesuffix("V2")
    if name == "ShuffleDataset" and stage._reshuffle_each_iteration is not False:
        return Order.SHUFFLED
    is_racing = getattr(stage, "_deterministic", None) == "false"
    reads_in_turns = getattr(stage, "_num_parallel_reads", None) is not None
    if not _STAGE_THAT_KEEPS_ORDER.fullmatch(name) or is_racing or reads_in_turns:
        return Order.UNKNOWN
    for mapped in stage._functions():
        for operation in mapped.function.graph.get_operations():
            if "Shuffle" in operation.type or operation.type == "GeneratorDataset":
                return Order.UNKNOWN
    return Order.KEPT


def _order_of_loader(loader: "DataLoader[object]") -> Order:
    from torch.utils import data

    from cmdl_torch.loaders.collating import Collator
    from cmdl_torch.loaders.schedules import sampler_of

    sampler = sampler_of(loader)
    batch_sampler = loader.batch_sampler
    has_plain_batches = batch_sampler is None or type(batch_sampler) is data.BatchSampler
    if isinstance(sampler, data.DistributedSampler):  # only the torch backend follows its indices
        is_followed = keras.backend.backend() == "torch" and batch_sampler is not None
        if not (is_followed and has_plain_batches and loader.in_order):
            return Order.SHARDED
    elif isinstance(sampler, data.RandomSampler | data.SubsetRandomSampler):
        return Order.SHUFFLED
    elif not (type(sampler) is data.SequentialSampler and has_plain_batches and loader.in_order):
        return Order.UNKNOWN

    if batch_sampler is None or Collator(loader.dataset, loader.collate_fn).keeps_order():
        return Order.KEPT
    return Order.UNKNOWN
