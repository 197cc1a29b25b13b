"""The counting operations in TensorFlow, where a dimension can be unknown until run time."""

import tensorflow as tf

from cmdl.common.errors import CmdlError
from cmdl.counting.ops import Array, Ops, Shape
from cmdl.tables.arrays import Values


class TensorFlowOps(Ops):
    def shape(self, x: Array) -> Shape:
        if x.shape.rank is None:
            raise CmdlError("A tensor has an unknown rank. Give the data an output_signature.")
        return tuple(x.shape.as_list())

    def integer(self, x: Array) -> Array:
        return tf.cast(x, tf.int64)

    def real(self, x: Array) -> Array:
        if x.dtype == tf.float64:
            return x
        return tf.cast(x, tf.float32)

    def weights(self, x: Array) -> Array:
        return tf.cast(x, tf.float64)

    def constant(self, values: Values, like: Array) -> Array:
        return tf.constant(values, like.dtype)

    def pick(self, rows: Array, columns: Array) -> Array:
        return tf.gather(rows, columns, batch_dims=1)

    def flat(self, x: Array) -> Array:
        if x.shape.rank == 1:
            return x
        return tf.reshape(x, [-1])

    def rows(self, x: Array, axis: int, width: int) -> Array:
        rank = x.shape.rank
        if axis != rank - 1:
            x = tf.transpose(x, [*range(axis), *range(axis + 1, rank), axis])
        if x.shape[-1] is None:
            x = tf.ensure_shape(x, [*x.shape[:-1], width])
        if rank == 2 and x.shape[1] == width:
            return x
        return tf.reshape(x, [-1, width])

    def spread(self, x: Array, like: Array) -> Array:
        repeats = tf.size(like) // tf.maximum(tf.size(x), 1)
        return tf.reshape(tf.tile(x[:, None], [1, repeats]), [-1])

    def positions(self, count: int, like: Array) -> Array:
        return tf.range(count, dtype=tf.int64)

    def row_numbers(self, x: Array) -> Array:
        return tf.range(tf.shape(x, tf.int64)[0])

    def sum_at(self, positions: Array, amounts: Array | None, size: int) -> Array:
        if amounts is not None:
            return tf.math.unsorted_segment_sum(amounts, positions, size)
        ones = tf.ones_like(positions, tf.float64)  # a GPU has this kernel only for floats
        return self.integer(self.sum_at(positions, ones, size))

    def is_nan(self, x: Array) -> Array:
        return tf.math.is_nan(x)

    def join(self, left: Array, right: Array) -> Array:
        return tf.concat([left, right], -1)

    def where(self, mask: Array, yes: Array, no: Array) -> Array:
        dtype = no.dtype if tf.is_tensor(no) else yes.dtype
        return tf.where(mask, tf.cast(yes, dtype), tf.cast(no, dtype))

    def clip(self, x: Array, low: float, high: float) -> Array:
        return tf.clip_by_value(x, low, high)

    def exp(self, x: Array) -> Array:
        return tf.exp(x)

    def log(self, x: Array) -> Array:
        return tf.math.log(x)

    def ceil(self, x: Array) -> Array:
        return tf.math.ceil(x)

    def max(self, x: Array) -> Array:
        return tf.reduce_max(x, -1)

    def sum(self, x: Array) -> Array:
        return tf.reduce_sum(x, -1)

    def top(self, scores: Array, axis: int, classes: int) -> Array:
        rows = self.real(self.rows(scores, axis, classes))
        # XLA's max can skip a NaN, but a sum cannot.
        has_nan = self.is_nan(self.sum(tf.abs(rows)))
        return self.mark(tf.argmax(rows, 1), has_nan, classes)

    def cell(self, row: Array, column: Array, shape: tuple[int, ...]) -> Array:
        if row.shape.rank == 1:  # unknown sizes must not broadcast
            column = tf.reshape(column, tf.shape(row))
        return super().cell(row, column, shape)


TENSORFLOW = TensorFlowOps()
