"""Timing rivals in turn, and printing Markdown tables."""

import statistics
import time

ROUNDS = 7


def race(jobs, rounds=ROUNDS, patience=3.0):
    """The median seconds of each job. They take turns, so that drift hits them alike.

    A job stops after `patience` seconds in all. The first round warms up, unless it is the only.
    """
    times = {name: [] for name in jobs}
    for _ in range(rounds + 1):
        for name, job in jobs.items():
            if sum(times[name]) < patience:
                start = time.perf_counter()
                job()
                times[name].append(time.perf_counter() - start)
    return {name: statistics.median(found[1:] or found) for name, found in times.items()}


def side_by_side(bare, counted, rounds):
    """The seconds of two jobs that time themselves and differ by less than a machine drifts.

    So the second is the first's median, times the median ratio of runs that came back to back.
    """
    pairs = []
    for _ in range(rounds):  # each side goes first as often
        pairs.append((bare(), counted()))
        pairs.append((counted(), bare())[::-1])
    usual = statistics.median(without for without, _ in pairs)
    return usual, usual * statistics.median(with_it / without for without, with_it in pairs)


def repeated(job, times):
    def run():
        for _ in range(times):
            job()

    return run


def duration(seconds):
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{seconds * scale:.3g} {unit}".replace("1e+03", "1000")


def ratio(value):
    return f"{value:,.0f}x" if value >= 20 else f"{value:.1f}x" if value >= 1.5 else f"{value:.2f}x"


def at_least(value, target):
    if target is None:
        return ratio(value), ""
    return ratio(value), f"{target:,}x" + ("" if value >= target else " **missed**")


def at_most(value, target):
    return f"{value:.2f}x", f"at most {target}x" + ("" if value <= target else " **missed**")


def table(title, *columns):
    print(f"\n### {title}\n")
    row(*columns)
    print("|:--|" + "--:|" * (len(columns) - 1))


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)
