"""Ragged and sparse batches, as the padded ones that the counting rules take."""

import tensorflow as tf

from cmdl.counting.layout import Batch
from cmdl.counting.ops import Array


def is_dense(batch: Batch) -> bool:
    return not any(isinstance(part, tf.RaggedTensor | tf.SparseTensor) for part in batch)


def dense_batch(batch: Batch) -> Batch:
    """Plain tensors, with the padding masked."""
    dense = Batch(*map(_dense, batch))
    ragged = [side for side in (batch.truth, batch.pred) if isinstance(side, tf.RaggedTensor)]
    if not ragged:
        return dense
    if len(ragged) == 2:
        message = "The truth and the predictions are ragged, with rows of other lengths."
        tf.debugging.assert_equal(ragged[0].row_splits, ragged[1].row_splits, message)
    outermost = min(ragged, key=lambda side: side.ragged_rank)
    ones = tf.ones(tf.shape(outermost.flat_values)[:1], tf.bool)
    mask = outermost.with_flat_values(ones).to_tensor(False)
    if dense.mask is not None:  # transposed, their leading axes line up when they broadcast
        given = tf.cast(dense.mask, tf.bool)
        mask = tf.transpose(tf.transpose(mask) & tf.transpose(given))
    return dense._replace(mask=mask)


def _dense(values: Array | None) -> tf.Tensor | None:
    if values is None:
        return None
    if isinstance(values, tf.RaggedTensor):
        return values.to_tensor()
    if isinstance(values, tf.SparseTensor):
        return tf.sparse.to_dense(tf.sparse.reorder(values))
    return tf.convert_to_tensor(values)
