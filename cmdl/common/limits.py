"""The sizes past which cmdl refuses, before it allocates anything."""

from cmdl.common.errors import CmdlError

CLASSES = 1_000_000
DENSE_CLASSES = 32_768  # a full table of 8.6 GB
CURVE_CLASSES = 5_000
TOP_K = 100
KEPT_PREDICTIONS = 100_000_000
KEPT_CURVE_SCORES = 2**24  # samples × curves; past this, the samples are kept without them
SLICES = 100_000  # combinations of slice values
WEIGHT = 1e15  # its square must fit float32, in which JAX sums
FILE_BYTES = 4 * 2**30


def refuse_above(limit: int, amount: int, what: str, fix: str) -> None:
    """Raise `CmdlError` if there are more than `limit` of `what`."""
    if amount > limit:
        raise CmdlError(f"{amount:,} {what} are over the limit of {limit:,}. {fix}")


def check_slices(count: int) -> None:
    fix = "Slice by a column with fewer values. For ids, pass clusters= instead."
    refuse_above(SLICES, count, "different slices", fix)


def check_kept(count: int) -> None:
    fix = "Turn keep_predictions off: the counts do not need it."
    refuse_above(KEPT_PREDICTIONS, count, "kept predictions", fix)
