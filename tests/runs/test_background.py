"""Training waits for the counts, and for nothing else."""

import threading
from pathlib import Path

import pytest

from cmdl import CmdlWarning, Run
from cmdl.runs import background
from cmdl.trackers import Tracker
from tests.helpers import python
from tests.runs.filling import filled, of_size


class Gated(Tracker):
    """A server that answers only while its gate is open."""

    def __init__(self):
        self.gate = threading.Event()
        self.gate.set()
        self.steps = []

    def write(self, scores, renderings, step, run_path):
        assert self.gate.wait(60)
        self.steps.append(step)


def names(pattern):
    return sorted(path.name for path in Path("log").rglob(pattern))


def test_counts_are_on_disk_before_anything_is_drawn():
    run = filled(1)
    with background.NO_FORK:  # keeps the background from drawing
        run.record("val", of_size(2))
        assert names("epoch-0001.*") == ["epoch-0001.npz"]
    assert (run.path / "val/epoch-0001.png").exists()


def test_a_slow_tracker_holds_up_nothing_until_its_backlog_is_full():
    tracker = Gated()
    run = filled(1, run=Run("log", trackers=tracker))
    tracker.gate.clear()
    for _ in range(background.MOST_WAITING):
        run.record("val", of_size(1))
    background.FILES.wait()
    assert (len(names("*.png")), tracker.steps) == (background.MOST_WAITING + 1, [0])

    one_more = threading.Thread(target=run.record, args=("val", of_size(1)))
    one_more.start()
    one_more.join(0.2)
    was_held_up = one_more.is_alive()
    tracker.gate.set()
    one_more.join()
    run.flush()
    assert was_held_up
    assert tracker.steps == list(range(background.MOST_WAITING + 2))


def test_a_failure_in_the_background_warns_on_the_training_thread():
    run = filled(1)
    (run.path / "val/epoch-0001.png/in the way").mkdir(parents=True)
    with pytest.warns(CmdlWarning, match="pictures of val, epoch 1"):
        filled(2, run=run)
    filled(3, run=run)
    assert names("epoch-0002.*") == [f"epoch-0002.{kind}" for kind in ("npz", "png", "txt")]


def test_everything_is_written_and_every_failure_told_before_python_exits():
    code = """
import atexit, pathlib, cmdl
cm = cmdl.ConfusionMatrix.from_counts([[5, 1], [2, 3]])
run = cmdl.Run("log")
run.record("val", cm)
(run.path / "val/epoch-0005.png/in the way").mkdir(parents=True)
atexit.register(run.record, "late", cm)
for _ in range(5):
    run.record("val", cm)
raise SystemExit
"""
    assert "could not write the report and pictures of val, epoch 5" in python("-c", code)
    assert len([path for path in Path("log").rglob("*.png") if path.is_file()]) == 6


def test_forked_workers_neither_hang_nor_repeat_nor_share_the_work():
    code = """
import multiprocessing, cmdl
from cmdl.runs.recorder import Recorder
cm = cmdl.ConfusionMatrix.from_counts([[5, 1], [2, 3]])
recorder = Recorder("log", None, False)
def work():
    cm.report()
    recorder.record("child", cm.result, epoch=0)
for epoch in range(3):
    recorder.record("val", cm.result, epoch=epoch)
    worker = multiprocessing.get_context("fork").Process(target=work)
    worker.start()
    worker.join(100)
    assert worker.exitcode == 0
"""
    python("-c", code)
    pictures = [len(list(folder.rglob("*.png"))) for folder in sorted(Path("log").iterdir())]
    assert pictures == [3, 2, 3, 4]


def test_an_epoch_loads_no_plotting_library():
    code = """
import sys, cmdl
cm = cmdl.ConfusionMatrix(3, curves=True, from_logits=True)
cm.update([0, 1], [[1.0, 0, 0], [0, 0, 1.0]])
cmdl.Run("log").record("val", cm)
print(sorted({"matplotlib", "pandas", "fsspec", "scipy.stats"} & set(sys.modules)))
"""
    assert python("-c", code).strip() == "[]"
