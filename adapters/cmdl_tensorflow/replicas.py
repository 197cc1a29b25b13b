"""Values that each replica of a strategy has its own copy of."""

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
import tensorflow as tf
from numpy.typing import DTypeLike

from cmdl.tables.arrays import Values


def replica_variable(initial: tf.Tensor) -> tf.Variable:
    """Each replica writes its own copy, and a read sums them over replicas and workers."""
    return tf.Variable(
        initial,
        trainable=False,
        synchronization=tf.VariableSynchronization.ON_READ,
        aggregation=tf.VariableAggregation.SUM,
    )


def local_copies(variable: tf.Variable) -> tuple[tf.Variable, ...]:
    return tuple(getattr(variable, "values", [variable]))


def gather(strategy: tf.distribute.Strategy, parts: Sequence[Values]) -> Values:
    """One part for each of this worker's replicas, end to end with every other worker's.

    No part may be empty, since gathering empty tensors crashes TensorFlow.
    """
    if len(parts) == strategy.num_replicas_in_sync:
        return np.concatenate(parts)
    return _traced_gather(strategy, len(parts), parts[0].dtype)(list(parts)).numpy()


@lru_cache
def _traced_gather(
    strategy: tf.distribute.Strategy, replicas: int, dtype: DTypeLike
) -> Callable[[list[Values]], tf.Tensor]:
    """An eager gather is traced anew in each call. One trace also keeps the workers in step."""

    @tf.function(input_signature=[[tf.TensorSpec([None], dtype)] * replicas], autograph=False)
    def gathered(parts: list[tf.Tensor]) -> tf.Tensor:
        spread = strategy.experimental_distribute_values_from_function(
            lambda context: parts[context.replica_id_in_sync_group % replicas]
        )
        return strategy.gather(spread, 0)

    return gathered


def local_replica_ids(strategy: tf.distribute.Strategy) -> list[int]:
    ids = strategy.experimental_distribute_values_from_function(
        lambda context: context.replica_id_in_sync_group
    )
    return [int(each) for each in strategy.experimental_local_results(ids)]
