"""The one door through which users' labels, scores and ids become arrays."""

from cmdl.counting.intake.batches import read_batch
from cmdl.counting.intake.containers import to_numpy
from cmdl.counting.intake.descriptions import describe_inputs, to_column
from cmdl.counting.intake.sequences import sequence_lengths

__all__ = ["describe_inputs", "read_batch", "sequence_lengths", "to_column", "to_numpy"]
