"""Three ways to find each sample's first highest class on the host, or `classes` for a NaN.

NumPy's argmax mispredicts a few branches in every row, so it is the best way only for wide rows.
"""

import math
from collections.abc import Iterator

import numpy as np

from cmdl.counting.cells import joined
from cmdl.counting.ops import Array, Ops

# Below this many values or samples, the fixed cost of more calls outweighs what they save.
FEW, _FEW_SAMPLES = 4096, 192
_MANY = 2**15
_CACHE_VALUES = 2**17
_BLAS_VALUES = 400_000  # with more, OpenBLAS wakes threads that would vie with the model's
_NARROW_ROWS, _MEDIUM_ROWS = range(56), range(24, 129)
_BITS = {np.dtype(np.float32): np.int32, np.dtype(np.float64): np.int64}


class ArgmaxOps(Ops):
    def top(self, scores: Array, axis: int, classes: int) -> Array:
        if scores.itemsize == 2:
            scores = self.real(scores)
        if scores.size > FEW:
            in_rows = axis == scores.ndim - 1 and scores.flags.c_contiguous
            suits = in_rows and classes in _MEDIUM_ROWS and scores.dtype in _BITS
            if suits and scores.size > _FEW_SAMPLES * classes:
                rows, step = scores.reshape(-1, classes), _BLAS_VALUES // classes
                blocks = (rows[start : start + step] for start in range(0, len(rows), step))
                return joined([self._by_elimination(block) for block in blocks])
            if not suits and (classes in _NARROW_ROWS or scores.strides[axis] > 16):
                return joined([_by_planes(block) for block in _planes(scores, axis)])
        if not axis == 1 == scores.ndim - 1:
            scores = self.rows(scores, axis, classes)
        return self._by_rows(scores)

    def _by_rows(self, rows: Array) -> Array:
        if rows.size <= _MANY and not _has_nan(rows):
            return rows.argmax(1)
        best = rows.argmax(1)
        winners = self.pick(rows, best)  # argmax stops at a NaN, so they alone tell
        if _has_nan(winners):
            best[np.isnan(winners)] = rows.shape[1]
        return best

    def _by_elimination(self, rows: Array) -> Array:
        """If every score but one is below a guess, that one wins. Other rows hold a tie or a NaN.

        The guess is the largest bit pattern, or the smallest in a row of negative scores.
        """
        classes, bits = rows.shape[1], rows.view(_BITS[rows.dtype])
        guess = self.extremes(bits, highest=True)
        if guess.item(guess.argmin()) < 0:
            guess = np.where(guess < 0, self.extremes(bits, highest=False), guess)
        # Any two of these add up to more than any one, and float32 holds their sums exactly.
        marks = np.arange(classes, 2 * classes, dtype=rows.dtype)
        eliminated = self.below(rows, guess.view(rows.dtype)).dot(marks)
        best = (classes * (3 * classes - 3) // 2 - eliminated).astype(np.int64)
        if best.item(best.argmax()) >= classes:
            unclear = (best >= classes).nonzero()[0]
            best[unclear] = self._by_rows(rows[unclear])
        return best

    def extremes(self, rows: Array, *, highest: bool) -> Array:
        """The maximum or the minimum of each row of integers."""
        starts = np.arange(0, rows.size, rows.shape[1])
        return (np.maximum if highest else np.minimum).reduceat(rows.reshape(-1), starts)

    def below(self, rows: Array, limits: Array) -> Array:
        """1.0 where a score is below its row's limit, else 0.0."""
        spread = limits.repeat(rows.shape[1]).reshape(rows.shape)
        return np.less(rows, spread, out=spread)


def _has_nan(x: Array) -> bool:
    return x.size > 0 and math.isnan(x.item(x.argmax()))


def _planes(scores: Array, axis: int) -> Iterator[Array]:
    """Blocks of shape (classes, samples) that fit the cache, in sample order."""
    classes = scores.shape[axis]
    stacks = scores.reshape(math.prod(scores.shape[:axis]), classes, -1)
    samples, per_stack = max(_CACHE_VALUES // classes, 256), stacks.shape[2]
    if 2 * per_stack >= samples:
        for stack in stacks:
            for start in range(0, per_stack, samples):
                yield stack[:, start : start + samples]
    else:
        step = samples // per_stack
        for start in range(0, len(stacks), step):
            yield np.ascontiguousarray(stacks[start : start + step].swapaxes(0, 1))


def _by_planes(block: Array) -> Array:
    """From whole-plane passes. A NaN equals nothing, which leaves `classes`."""
    classes = len(block)
    planes = block.reshape(classes, -1)
    if planes.strides[1] != planes.itemsize:
        planes = planes.copy()
    countdown = np.arange(classes, 0, -1, dtype=np.min_scalar_type(classes))[:, None]
    holds_best = (planes == np.maximum.reduce(planes)).view(np.uint8)
    return (classes - np.maximum.reduce(holds_best * countdown)).astype(np.int64)
