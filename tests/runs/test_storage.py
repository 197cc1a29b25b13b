import copy
import errno
import json
import os
import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import fsspec
import numpy as np
import pytest

from cmdl import CmdlError, CmdlWarning, Run
from cmdl.runs.location import Location
from tests.helpers import python
from tests.runs.filling import FIXTURES, filled, of_size, totals


@pytest.fixture
def bucket():
    files = fsspec.filesystem("memory")
    yield files
    files.rm("/bucket", recursive=True)


def test_any_split_name_stays_inside_the_folder():
    names = ["../up", "a/b", "a b", "Val", "val", "", "päivä", "\ud800", "tensorboard"]
    run = Run("deep/log")
    for name in names:
        run.record(name, of_size(1))
    assert list(Run.load("deep/log")) == names
    assert {path.parent.parent for path in Path.cwd().rglob("*.npz")} == {run.path}


def test_two_records_of_one_epoch_are_both_kept():
    run = Run("log")
    for total in 1, 2, 3:
        run.record("val", of_size(total), epoch=0)
    assert totals() == [1, 2, 3]
    assert (run.path / "val/epoch-0000-3.png").exists()


def test_writers_cannot_mix():
    with ThreadPoolExecutor(4) as pool:
        runs = list(pool.map(lambda total: filled(total, total), [1, 2, 3, 4]))
    twin = filled(8, run=copy.deepcopy(runs[0]))
    filled(9, run=runs[0])
    expected = [[1, 1, 9], [2, 2], [3, 3], [4, 4], [1, 1, 8]]
    assert [totals(run.path) for run in [*runs, twin]] == expected


def test_copies_of_an_empty_run_are_different_jobs():
    run = Run("log")
    twin = pickle.loads(pickle.dumps(run))
    filled(1, run=run)
    filled(2, run=twin)
    assert [totals(job) for job in Run.load_all("log")] == [[1], [2]]


def test_a_loaded_run_outlives_its_files():
    filled(1, 2)
    run = Run.load("log")
    shutil.rmtree("log")
    assert totals(run) == [1, 2]


def test_a_deleted_folder_is_written_again():
    run = filled(1, 2)
    shutil.rmtree("log")
    filled(4, run=run)
    assert totals() == [1, 2, 4]
    assert len(list(run.path.glob("val/*.png"))) == 3


def test_a_run_in_a_bucket(bucket):
    url = "memory://bucket/x"
    first = filled(1, 2, run=Run(url, trackers="tensorboard"))
    resumed = filled(9, run=pickle.loads(pickle.dumps(Run.resume(url, 1))))
    assert (first.path, resumed.path, resumed.name) == (f"{url}/run-001", f"{url}/run-002", "x")
    assert (totals(url), totals(first.path)) == ([1, 9], [1, 2])
    assert bucket.cat("/bucket/x/run-002/val/epoch-0000.png").startswith(b"\x89PNG")
    assert len(bucket.ls("/bucket/x/run-001/tensorboard")) == 2
    assert [str(each) for each in Location.of("memory://bucket/*/run-*2").glob()] == [resumed.path]
    assert not list(Path().iterdir())
    with pytest.raises(CmdlError, match="memory://bucket/y does not exist"):
        Run.load("memory://bucket/y")


def test_a_file_url_is_a_local_folder(tmp_path):
    assert filled(1, run=Run(f"file://{tmp_path}/log")).path == tmp_path / "log/run-001"


def test_an_unknown_protocol_fails_at_once_and_shows_no_password():
    with pytest.raises(CmdlError, match="nosuch://place/x cannot be opened"):
        Run("nosuch://me:hunter2@place/x")


def test_a_url_is_shown_without_its_password(bucket):
    run = filled(1, run=Run("memory://bucket/x?sig=hunter2"))
    assert repr(run) == "<Run: val × 1 in memory://bucket/x/run-001>"


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOTSUP, errno.EPERM, errno.EMFILE, None])
def test_a_mount_that_cannot_rename(monkeypatch, code):
    def refuse(*arguments, **options):
        raise OSError(code, "cannot rename")

    monkeypatch.setattr(os, "rename", refuse)
    monkeypatch.setattr(os, "replace", refuse)
    filled(1, 2)
    run = filled(9, run=Run.resume("log", 1))
    assert totals() == [1, 9]
    assert len(list(run.path.glob("val/*.png"))) == 2
    assert not list(Path("log").rglob(".*"))


def test_a_log_dir_that_is_a_file_warns():
    Path("log").touch()
    with pytest.warns(CmdlWarning, match="could not save val, epoch 0"):
        assert totals(filled(1)) == [1]


def test_a_kill_at_any_moment_loses_no_finished_epoch():
    """A forked writer dies at its first file operation, the next at its second, and so on."""
    code = """
import itertools, os, sys, cmdl
cm = cmdl.ConfusionMatrix.from_counts([[1]])
cmdl.Run("warm").record("val", cm)
for moment in itertools.count():
    if os.fork() == 0:
        calls = itertools.count()
        def die(frame, event, function):
            name = getattr(function, "__name__", "")
            on_files = name in ("open", "fsync", "replace", "mkdir", "unlink")
            if event == "c_call" and on_files and next(calls) == moment:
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
    # From 3.12, Python warns of a fork beside threads, which NumPy starts.
    output = python("-W", "ignore::DeprecationWarning", "-c", code)
    finished = dict(map(int, line.split()) for line in output.splitlines())
    assert max(finished) > 12
    for moment in range(max(finished) + 1):
        log_dir = f"log{moment}"
        if moment in finished:
            assert len(totals(log_dir)) - finished[moment] in (0, 1)
        assert totals(filled(7, run=Run(log_dir)).log_dir) == [7]


def test_a_folder_that_was_never_finished_is_passed_over():
    filled(1)
    Path("log/run-002").mkdir()
    Path("log/run-003/val").mkdir(parents=True)
    Path("log/run-003/.unfinished").touch()
    assert totals() == [1]
    assert filled(2).path.name == "run-004"


@pytest.mark.parametrize("saved_before", [(), (1,)])
def test_a_full_disk_is_survived_and_caught_up(monkeypatch, saved_before):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    run = filled(*saved_before)
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        with pytest.warns(CmdlWarning, match="No space left"):
            filled(2, run=run)
    filled(3, run=run)
    assert totals() == totals(run) == [*saved_before, 2, 3]
    assert len(list(Path("log").rglob("*.png"))) == len(totals())


@pytest.mark.parametrize(
    "damage",
    [lambda data: data[:200], lambda data: b"", lambda data: data[:90] + b"?" * 9 + data[99:]],
)
@pytest.mark.parametrize("name", ["run.json", "val/epoch-0001.npz"])
def test_damage_names_the_file(damage, name):
    file = Path(shutil.copytree(FIXTURES / "format-1", "log"), "run-001", name)
    file.write_bytes(damage(file.read_bytes()[:-1]))
    with pytest.raises(CmdlError, match=f"{name} is .*damaged"):
        Run.load("log")


def test_a_missing_header_is_not_passed_over():
    filled(1)
    (filled(2).path / "run.json").unlink()
    with pytest.raises(CmdlError, match=r"run-002.run\.json is missing"):
        Run.load("log")


@pytest.mark.parametrize(
    "header",
    [
        '{"format": 1e999}',
        '{"format": true}',
        "[" * 100_000,
        '{"format": 2, "started": "0001-01-01T00:00+14:00"}',
        '{"format": 2, "params": []}',
        f'{{"format": {"9" * 5000}}}',
    ],
    ids=lambda header: header[:24],
)
def test_a_bad_header_gets_one_line(header):
    (filled(1).path / "run.json").write_text(header)
    with pytest.raises(CmdlError, match=r"^[^\n]*run\.json is missing or damaged[^\n]{,300}$"):
        Run.load("log")


def test_a_pickle_is_never_loaded():
    np.savez(filled(1).path / "val/epoch-0000.npz", meta=np.array([print], object))
    with pytest.raises(CmdlError, match="allow_pickle"):
        Run.load("log")


def test_a_newer_format_is_refused():
    (filled(1).path / "run.json").write_text(json.dumps({"format": 3}))
    with pytest.raises(CmdlError, match=r"run.json is of format 3.*upgrade"):
        Run.load("log")


def test_a_listing_that_is_out_of_date_costs_no_run(monkeypatch):
    filled(1)
    with monkeypatch.context() as patch:
        patch.setattr(Path, "iterdir", lambda folder: iter([]))
        filled(2)
    assert [totals(job) for job in Run.load_all("log")] == [[1], [2]]
