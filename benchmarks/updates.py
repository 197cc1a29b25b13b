"""The time of one update, as a whole epoch divided by its batches.

`python -m benchmarks.updates` times sizes drawn at random. `--all` adds the fixed ones.
"""

import argparse
import itertools
import os
import random
from dataclasses import replace
from importlib.util import find_spec
from typing import NamedTuple

import numpy as np
import torch

import cmdl
from benchmarks import workloads
from benchmarks.timing import at_least, at_most, duration, race, ratio, row, table
from cmdl.torch import ConfusionMatrixMetric

DISTINCT_BYTES, MOST_DISTINCT = 2**24, 64  # the processor would learn one batch's branches
GPU_TARGET = 3
PER_INPUT_TARGET = 1.3


class Effort(NamedTuple):
    epoch_bytes: int
    most_steps: int
    patience: float  # seconds for each rival


THOROUGH, QUICK = Effort(2**29, 1000, 1.5), Effort(2**28, 500, 0.25)
REHEARSAL = Effort(1, 2, 0.01)


def run(device, only="", seed=None, is_thorough=True):
    seed = random.randrange(10**6) if seed is None else seed
    print(f"\nSizes are drawn with --seed {seed}.")
    groups = workloads.drawn(random.Random(seed), smallest=device.type == "lazy")
    effort = QUICK
    if is_thorough:
        fixed = {"Updates": workloads.MAIN, "Other inputs": workloads.VARIANTS}
        groups = {**fixed, "Top-k, multilabel and curves": workloads.FEATURES, **groups}
        effort = THOROUGH
    if device.type == "lazy":
        print("This is a rehearsal: `lazy` runs on the CPU, and its times mean nothing.")
        effort = REHEARSAL

    for title, group in groups.items():
        chosen = [work for work in group if only in work.name and can_run(work, device)]
        if chosen:
            compare(title, chosen, device, effort)
    by_image = [work for work in groups["Dice of each image"] if only in work.name]
    if by_image:
        table("What `per_input` adds", "batch", "without", "with", "ratio", "target")
    for work in by_image:
        batches, steps = make_batches(work, device, effort)
        plain = replace(work, options={})
        epochs = {
            "without": our_epoch(plain, batches, steps),
            "with": our_epoch(work, batches, steps),
        }
        without, with_it = (
            each / steps for each in race(epochs, patience=effort.patience).values()
        )
        times = duration(without), duration(with_it)
        row(work.name, *times, *at_most(with_it / without, PER_INPUT_TARGET))


def can_run(work, device):
    suits_device = work.call != "core" or device.type == "cpu"
    return suits_device and bool(work.peers(min(work.classes, 10), device))


def compare(title, group, device, effort):
    threads = torch.get_num_threads()
    last = f"ratio on {threads} threads" if device.type == "cpu" else "of bandwidth"
    table(title, "batch", "cmdl", "fastest peer", "reading once", "ratio", "target", last)
    for work in group:
        torch.set_num_threads(1)
        ours, (peer, theirs), reading = measure(work, device, effort)
        torch.set_num_threads(threads)
        if device.type == "cpu":
            threaded, (_, threaded_peer), _ = measure(work, device, effort)
            target, last = work.target, ratio(threaded_peer / threaded)
        else:
            target, last = GPU_TARGET, f"{reading / ours:.0%}"
        times = duration(ours), f"{duration(theirs)} ({peer})", duration(reading)
        row(work.name, *times, *at_least(theirs / ours, target), last)


def make_batches(work, device, effort):
    """Some distinct batches, and how many steps make an epoch."""
    torch.manual_seed(0)
    size = sum(part.nbytes for part in work.make())
    distinct = min(max(DISTINCT_BYTES // size, 1), MOST_DISTINCT, effort.most_steps)
    batches = [[part.to(device) for part in work.make()] for _ in range(distinct)]
    epoch_bytes = effort.epoch_bytes * (1 if device.type == "cpu" else 16)
    return batches, min(max(epoch_bytes // size, 8), effort.most_steps)


def our_epoch(work, batches, steps):
    """cmdl is charged for reading the counts too, as that finishes all deferred work."""
    if work.call == "core":
        ours = cmdl.ConfusionMatrix(work.classes, **work.options)
        batches = [(target.numpy(), preds.numpy()) for preds, target in batches]
    else:
        ours = ConfusionMatrixMetric(work.classes, **work.options)
    feed = ours if work.call == "forward" else ours.update

    def epoch():
        ours.reset()
        for batch in itertools.islice(itertools.cycle(batches), steps):
            feed(*batch)
        return ours.result if work.call == "core" else ours.matrix()

    return epoch


def peer_epoch(update, batches, steps):
    """A peer is charged for its updates alone."""

    def epoch():
        for batch in itertools.islice(itertools.cycle(batches), steps):
            update(*batch[:2])
        wait_for(batches[0][0].device)

    return epoch


def measure(work, device, effort):
    """Seconds for each step: cmdl's, the fastest peer's with its name, and one read's."""
    batches, steps = make_batches(work, device, effort)
    rivals = {"reading": read_once}
    for name, peer in work.peers(work.classes, device).items():
        check_agreement(work, peer, batches[0][:2])
        rivals[name] = peer.update

    jobs, lengths = {"cmdl": our_epoch(work, batches, steps)}, {"cmdl": steps}
    jobs["cmdl"]()  # whatever is compiled on first use must not use up its patience
    for name, update in rivals.items():  # a slow one gets a shorter epoch
        once = race({name: peer_epoch(update, batches, 1)}, rounds=1)[name]
        lengths[name] = min(max(int(0.03 / once), 1), steps)
        jobs[name] = peer_epoch(update, batches, lengths[name])
    seconds = race(jobs, patience=effort.patience)
    times = {name: seconds[name] / lengths[name] for name in jobs}
    ours, reading = times.pop("cmdl"), times.pop("reading")
    return ours, min(times.items(), key=lambda each: each[1]), reading


def read_once(*parts):
    for part in parts:
        if not part.is_cpu:
            part.max()
        elif part.itemsize == 2:  # NumPy is slow with half precision
            part.view(torch.int16).numpy().argmax()
        else:
            part.numpy().argmax()


def wait_for(device):
    if device.type == "lazy":
        torch._lazy.mark_step()
    elif device.type != "cpu":
        torch.accelerator.synchronize()


def check_agreement(work, peer, batch):
    ours = ConfusionMatrixMetric(work.classes, **work.options)
    ours.update(*batch)
    peer.update(*batch)
    theirs = torch.as_tensor(peer.compute()).cpu().numpy()
    if work.options.get("per_input"):
        np.testing.assert_allclose(mean_dice(ours.matrix().result), theirs, atol=work.tolerance)
    elif work.score:
        np.testing.assert_allclose(ours.matrix().score(work.score), theirs, atol=work.tolerance)
    else:
        assert np.array_equal(ours.matrix().counts, theirs), f"{work.name}: the results differ"


def mean_dice(result):
    """From the counts themselves, since cmdl's scores by input need SciPy."""
    tables = result.input_counts["matrix"].dense()[..., :-1]
    with np.errstate(invalid="ignore"):
        dice = 2 * tables.diagonal(axis1=1, axis2=2) / (tables.sum(1) + tables.sum(2))
    return np.nanmean(dice, 1).mean()


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.updates", description=__doc__)
    parser.add_argument("--device", type=torch.device, default="cpu", help="for example cuda")
    parser.add_argument("--only", default="", help="time only the rows with this in their name")
    parser.add_argument("--seed", type=int, help="draw the sizes of an earlier run")
    parser.add_argument("--all", action="store_true", help="add the fixed sizes, and time longer")
    arguments = parser.parse_args()
    if find_spec("numba") is not None:  # or it would be loaded in the middle of some row
        os.environ.setdefault("CMDL_FAST", "1")
    if arguments.device.type == "lazy":
        from torch._lazy import ts_backend

        ts_backend.init()
    run(arguments.device, arguments.only, arguments.seed, arguments.all)


if __name__ == "__main__":
    main()
