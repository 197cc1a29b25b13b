"""Values that each replica of a strategy has its own copy of."""

from collections.abc import Sequence

import tensorflow as tf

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

    def own_part(context: tf.distribute.experimental.ValueContext) -> tf.Tensor:
        return tf.convert_to_tensor(parts[context.replica_id_in_sync_group % len(parts)])

    spread = strategy.experimental_distribute_values_from_function(own_part)
    return strategy.gather(spread, 0).numpy()


def local_replica_ids(strategy: tf.distribute.Strategy) -> list[int]:
    ids = strategy.experimental_distribute_values_from_function(
        lambda context: context.replica_id_in_sync_group
    )
    return [int(each) for each in strategy.experimental_local_results(ids)]
