"""The time of one update, as a whole epoch divided by its batches."""

import itertools

import numpy as np
import torch

import cmdl
from benchmarks import workloads
from benchmarks.timing import at_least, duration, race, ratio, row, table
from cmdl.torch import ConfusionMatrixMetric

EPOCH_BYTES = 2**29
DISTINCT_BYTES, MOST_DISTINCT = 2**24, 64  # the processor would learn one batch's branches
GPU_TARGET = 3


def run(device, only=""):
    threads = torch.get_num_threads()
    groups = {"Updates": workloads.MAIN, "Other inputs": workloads.VARIANTS}
    groups["Top-k, multilabel and curves"] = workloads.FEATURES
    for title, group in groups.items():
        columns = ["batch", "cmdl", "fastest peer", "reading once", "ratio", "target"]
        last = [f"ratio on {threads} threads"] if device.type == "cpu" else ["of bandwidth"]
        table(title, *columns, *last)
        for work in group:
            if only not in work.name or (work.call == "core" and device.type != "cpu"):
                continue
            torch.set_num_threads(1)
            ours, (peer, theirs), reading = measure(work, device)
            torch.set_num_threads(threads)
            if device.type == "cpu":
                threaded, (_, threaded_peer), _ = measure(work, device)
                target, last = work.target, ratio(threaded_peer / threaded)
            else:
                target, last = GPU_TARGET, f"{reading / ours:.0%}"
            times = duration(ours), f"{duration(theirs)} ({peer})", duration(reading)
            row(work.name, *times, *at_least(theirs / ours, target), last)


def measure(work, device):
    torch.manual_seed(0)
    size = sum(part.nbytes for part in work.make())
    distinct = min(max(DISTINCT_BYTES // size, 1), MOST_DISTINCT)
    batches = [[part.to(device) for part in work.make()] for _ in range(distinct)]
    steps = min(max(EPOCH_BYTES // size, 8), 1000)
    if work.call == "core":
        ours = cmdl.ConfusionMatrix(work.classes, **work.options)
        feed, own_batches = ours.update, [(t.numpy(), p.numpy()) for p, t in batches]
    else:
        ours = ConfusionMatrixMetric(work.classes, **work.options)
        feed, own_batches = ours if work.call == "forward" else ours.update, batches

    def our_epoch():
        ours.reset()
        for batch in itertools.islice(itertools.cycle(own_batches), steps):
            feed(*batch)
        return ours.counted if work.call == "core" else ours.matrix()  # all deferred work too

    def epoch_of(step, count):
        def epoch():
            for batch in itertools.islice(itertools.cycle(batches), count):
                step(*batch[:2])
            if device.type != "cpu":
                torch.accelerator.synchronize()

        return epoch

    # A peer is charged for its updates alone, and a slow one gets a shorter epoch.
    jobs, lengths = {"cmdl": our_epoch}, {"cmdl": steps}
    rivals = {"reading": lambda *parts: [part.max() for part in parts]}
    if device.type == "cpu":
        rivals["reading"] = lambda *parts: [bits(part).argmax() for part in parts]
    for name, peer in work.peers(work.classes, device).items():
        rivals[name] = feeder(name, peer.to(device) if hasattr(peer, "to") else peer, work)
        check_agreement(work, peer, rivals[name], batches[0][:2])
    for name, step in rivals.items():
        once = race({name: epoch_of(step, 1)}, rounds=1)[name]
        lengths[name] = min(max(int(0.03 / once), 1), steps)
        jobs[name] = epoch_of(step, lengths[name])
    times = {name: seconds / lengths[name] for name, seconds in race(jobs, patience=1.5).items()}
    ours, reading = times.pop("cmdl"), times.pop("reading")
    return ours, min(times.items(), key=lambda each: each[1]), reading


def bits(tensor):
    return (tensor.view(torch.int16) if tensor.itemsize == 2 else tensor).numpy()


def feeder(name, peer, work):
    if name == "ignite":
        return lambda preds, target: peer.update((preds, target))
    return peer if work.call == "forward" else peer.update


def check_agreement(work, peer, step, batch):
    ours = ConfusionMatrixMetric(work.classes, **work.options)
    ours.update(*batch)
    step(*batch)
    theirs = peer.compute().cpu().numpy()
    if work.score:
        np.testing.assert_allclose(ours.matrix().score(work.score), theirs, atol=work.tolerance)
    else:
        assert np.array_equal(ours.matrix().counts, theirs), f"{work.name}: the results differ"
