"""Peak memory at ImageNet-21k's size, on two ranks. It runs in processes of its own."""

import resource
import sys
import tempfile
import time

import torch
import torch.distributed as dist

import cmdl
from benchmarks.timing import duration, row, table
from cmdl.torch import ConfusionMatrixMetric

CLASSES, SAMPLES, BATCH, RANKS = 21_841, 500_000, 250, 2


def peak_megabytes():
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (1e6 if sys.platform == "darwin" else 1e3)


def rank_main(rank, folder):
    dist.init_process_group("gloo", f"file://{folder}/store", rank=rank, world_size=RANKS)
    torch.manual_seed(rank)
    torch.set_num_threads(1)
    logits = torch.randn(BATCH, CLASSES)
    before, start = peak_megabytes(), time.perf_counter()
    metric = ConfusionMatrixMetric(CLASSES)
    for _ in range(SAMPLES // BATCH // RANKS):  # random truth: nearly every sample is a new cell
        metric.update(logits, torch.randint(CLASSES, (BATCH,)))
    matrix = metric.matrix()
    cmdl.Run(folder).record("val", matrix)
    if rank == 0:
        assert str(matrix.report()) and cmdl.Run.load(folder)["val"][-1].total == SAMPLES
        extra = peak_megabytes() - before
        target = "under 300 MB" + " **missed**" * (extra >= 300)
        row(
            f"{CLASSES:,} classes, {SAMPLES:,} samples",
            duration(time.perf_counter() - start),
            f"{extra:.0f} MB",
            target,
        )
    dist.destroy_process_group()


if __name__ == "__main__":
    table("Many classes", "job", "time", "extra memory", "target")
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.spawn(rank_main, (folder,), RANKS)
