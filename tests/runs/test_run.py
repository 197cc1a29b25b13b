import copy
import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import cmdl
from cmdl import CmdlError, CmdlWarning, ConfusionMatrix, Run
from tests.helpers import ROOT, classified

FORMAT_1 = ROOT / "tests" / "fixtures" / "format-1"


def of_size(total):
    return ConfusionMatrix.from_counts([[total, 0], [0, 0]])


def filled(*totals, run=None):
    run = Run("log") if run is None else run
    for total in totals:
        run.record("val", of_size(total))
    return run


def totals(path="log"):
    return [matrix.total for matrix in Run.load(path)["val"]]


def test_in_memory_it_writes_nothing_and_copies():
    run, cm = Run(), of_size(1)
    run.record("val", cm)
    cm.update([0], [0])
    assert (run["val"][-1].total, list(run), list(Path().iterdir())) == (1, ["val"], [])
    with pytest.raises(KeyError, match="'val'"):
        run["test"]


def test_everything_comes_back():
    truth, logits = classified(50, 3)
    options = {"top_k": 2, "curves": True, "from_logits": True, "keep_predictions": True}
    cm = ConfusionMatrix(["a", "ü", "c"], ignore_index="a", costs=1 - np.eye(3), **options)
    cm.update(truth, logits, np.linspace(1, 2, 50), ids=[f"s{at}" for at in range(50)])
    run = Run("log")
    run.record("val", cm, epoch=3, step=70)
    record = Run.load("log").find()
    assert record == ("val", 3, 70, cm)
    assert record.matrix.report().to_json() == cm.report().to_json()
    assert repr(record.matrix.predictions) == repr(cm.predictions)
    names = sorted(path.name for path in (run.path / "val").iterdir())
    assert names == [f"epoch-0003.{kind}" for kind in ("curves.png", "npz", "png", "txt")]


def test_format_1_always_opens():
    run = Run.load(FORMAT_1)
    first, second = run["val"]
    assert first.counts.tolist() == [[50, 10], [5, 100]]
    assert (second.classes, second.unanswered.tolist()) == (["no", "yes"], [1, 0])
    assert second.predictions.ids.tolist() == list("abcde")
    assert second.curves.at(0.3).counts.tolist() == [[1, 1], [0, 2]]
    assert [second.score(n) for n in ("roc_auc", "top_1_accuracy", "cost")] == pytest.approx(
        [0.5, 0.4, 1.4]
    )
    assert run["tags/all"][0].counts.tolist() == [[[0, 1.5], [0, 0.5]], [[0, 0], [0, 2]]]
    assert run["tags/all"][0].exact_match == 0.25


def test_choosing_an_epoch():
    run = Run()
    for errors in 5, 1, 3:
        run.record("val", ConfusionMatrix.from_counts([[10, errors], [0, 10]]))
    choices = "last", "best", "best:macro_f1", "best:error_rate", 0, -1
    assert [run.find(epoch=each).epoch for each in choices] == [2, 1, 1, 1, 0, 2]
    with pytest.raises(CmdlError, match="no epoch 7"):
        run.find(epoch=7)


def test_any_split_name_stays_inside_the_folder():
    names = ["../up", "a/b", "a b", "Val", "val", "", "päivä"]
    run = Run("deep/log")
    for name in names:
        run.record(name, of_size(1))
    assert list(Run.load("deep/log")) == names
    assert {path.parent.parent for path in Path.cwd().rglob("*.npz")} == {run.path}


def test_starting_afresh_keeps_the_earlier_run_apart():
    filled(1, 2, 3)
    filled(7)
    assert (totals(), totals("log/run-001")) == ([7], [1, 2, 3])


def test_resuming_continues_the_history():
    filled(1, 2, 3)
    Run("log").record("test", of_size(5))
    run = filled(9, run=Run.resume("log", 2))
    assert (totals(), totals("log/run-001")) == ([1, 2, 9], [1, 2, 3])
    assert len(list(run.path.glob("val/*.png"))) == 3


def test_writers_cannot_mix():
    with ThreadPoolExecutor(4) as pool:
        runs = list(pool.map(lambda total: filled(total, total), [1, 2, 3, 4]))
    twin = filled(8, run=copy.deepcopy(runs[0]))
    filled(9, run=runs[0])
    assert [totals(run.path) for run in [*runs, twin]] == [
        [1, 1, 9],
        [2, 2],
        [3, 3],
        [4, 4],
        [1, 1, 8],
    ]


def test_a_kill_at_any_moment_loses_no_finished_epoch():
    """A forked writer dies at its first file operation, the next at its second, and so on."""
    code = """
import itertools, os, sys, cmdl
from cmdl.runs.record import Renderings
Renderings.pictures = {"heatmap": b"quick"}
cm = cmdl.ConfusionMatrix.from_counts([[1]])
for moment in itertools.count():
    if os.fork() == 0:
        calls = itertools.count()
        def die(frame, event, function):
            on_files = getattr(function, "__name__", "") in ("write", "replace", "rename", "mkdir")
            if event == "c_call" and on_files and next(calls) == 3 * moment:
                os.kill(os.getpid(), 9)
        run = cmdl.Run(f"log{moment}")
        for epoch in range(2):
            sys.setprofile(die)
            run.record("val", cm)
            sys.setprofile(None)
            print(moment, epoch + 1, flush=True)
        os._exit(0)
    if os.wait()[1] == 0:
        break
"""
    lines = subprocess.check_output([sys.executable, "-c", code], text=True).splitlines()
    finished = dict(map(int, line.split()) for line in lines)
    assert max(finished) > 20
    for moment in range(max(finished) + 1):
        opened = len(totals(f"log{moment}")) if any(Path(f"log{moment}").glob("run-*")) else 0
        assert opened - finished.get(moment, 0) in (0, 1)


def test_a_full_disk_is_survived_and_caught_up(monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    run = filled(1)
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        with pytest.warns(CmdlWarning, match="No space left"):
            filled(2, run=run)
    assert (totals(), len(run["val"])) == ([1], 2)
    filled(3, run=run)
    assert totals() == [1, 2, 3]


def test_a_failing_plot_is_survived(monkeypatch):
    monkeypatch.setattr(ConfusionMatrix, "plot", lambda *args, **options: 1 / 0)
    with pytest.warns(CmdlWarning, match="pictures.*ZeroDivisionError"):
        run = filled(1)
    assert totals() == [1]
    assert (run.path / "val/epoch-0000.txt").exists()


@pytest.mark.parametrize(
    "damage",
    [lambda data: data[:200], lambda data: b"", lambda data: data[:90] + b"?" * 9 + data[99:]],
)
@pytest.mark.parametrize("name", ["run.json", "val/epoch-0001.npz"])
def test_damage_names_the_file(damage, name):
    file = Path(shutil.copytree(FORMAT_1, "log"), "run-001", name)
    file.write_bytes(damage(file.read_bytes()[:-1]))
    with pytest.raises(CmdlError, match=f"{name} is .*damaged"):
        Run.load("log")


def test_a_pickle_is_never_loaded():
    np.savez(filled(1).path / "val/epoch-0000.npz", meta=np.array([print], object))
    with pytest.raises(CmdlError, match="allow_pickle"):
        Run.load("log")


def test_a_newer_format_is_refused():
    (filled(1).path / "run.json").write_text(json.dumps({"format": 2}))
    with pytest.raises(CmdlError, match=r"run.json is of format 2.*upgrade"):
        cmdl.Run.load("log")


def test_resuming_a_numbered_folder_and_losing_it():
    filled(1, 2)
    run = filled(9, run=Run.resume("log/run-001", 5))
    assert [record.epoch for record in Run.load("log").records()] == [0, 1, 5]
    shutil.rmtree("log")
    filled(4, run=run)
    assert totals() == [1, 2, 9, 4]
