import io
import json
import sys
from pathlib import Path

import numpy as np
import pytest

import cmdl
from cmdl.command_line.main import main
from cmdl.common.progress import progress


@pytest.fixture(autouse=True)
def files(in_scratch_folder):
    Path("a.csv").write_text("id,y_true,y_pred\n1,cat,cat\n2,dog,cat\n3,dog,cat\n4,dog,dog\n")
    Path("b.csv").write_text("id,y_true,y_pred\n4,dog,dog\n3,dog,dog\n2,dog,dog\n1,cat,cat\n")
    run = cmdl.Run("run")
    for name in "b.csv", "a.csv":
        run.record("val", cmdl.read_predictions(name))


@pytest.fixture
def command(capsys):
    return lambda *arguments: (main(arguments), *capsys.readouterr())


def test_report(command):
    status, out, _ = command("report", "run", "--intervals")
    assert (status, out.splitlines()[0]) == (0, "run: val, epoch 1")
    assert "95% interval" in out
    result = json.loads(command("report", "a.csv", "--json")[1])
    assert (result["classes"], result["counts"], result["accuracy"]) == (
        ["cat", "dog"],
        [[1, 0], [2, 1]],
        0.5,
    )
    assert json.loads(command("report", "run", "--json", "--epoch", "best")[1])["epoch"] == 0
    assert command("report", "run", "--csv")[1].startswith("class,precision")


def test_compare_a_run_with_a_file(command):
    result = json.loads(command("compare", "run", "b.csv", "--json")[1])
    assert (result["mcnemar_p"], result["fixed"], result["broken"]) == (0.5, 2, 0)
    assert "No clear difference" in command("compare", "a.csv", "b.csv", "run")[1]


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (["report", "a.csv", "--require", "accuracy >= 0.5"], 0),
        (["report", "a.csv", "--require", "accuracy>=0.5", "--require", "macro_f1>=0.9"], 1),
        (["compare", "a.csv", "b.csv", "--require", "macro_f1>=0.9"], 0),
        (["compare", "a.csv", "b.csv", "--require", "delta_accuracy<0"], 1),
        (["compare", "a.csv", "b.csv", "--require", "mcnemar_p<0.05"], 1),
    ],
)
def test_requirements_set_the_status(command, arguments, status):
    found, out, err = command(*arguments, "--json")
    assert (found, "requirement failed" in err) == (status, bool(status))
    assert json.loads(out)


def test_pages_and_pictures(command):
    np.save("images.npy", np.zeros((4, 8, 8), "uint8"))
    for arguments in ["report", "run"], ["compare", "run", "b.csv"]:
        status, out, _ = command(
            *arguments,
            "--html",
            "out/page.html",
            "--inputs",
            "images.npy",
            "--plot",
            "plot.pdf",
            "--json",
        )
        assert status == 0
        assert json.loads(out)
        assert '"image":"data:image/png' in Path("out/page.html").read_text()
        assert Path("plot.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["report"],
        ["report", "nowhere"],
        ["report", "run/run-001/val"],
        ["report", "run", "--split", "test"],
        ["report", "run", "--epoch", "9"],
        ["report", "run", "--require", "macro_f1"],
        ["report", "run", "--require", "nonsense>1"],
        ["report", "a.csv", "--truth", "line\nbreak"],
        ["report", "a.csv", "--encoding", "nonsense"],
        ["report", "a.csv", "--html", "a.csv"],
        ["report", "a.csv", "--html", "run"],
        ["compare", "a.csv,b.csv", "run", "--html", "b.csv"],
        ["report", "run", "--positive", "cat"],
        ["report", "a.csv", "--threshold", "0.2"],
        ["report", "a.csv", "--html", "page.html", "--inputs", "b.csv"],
        ["compare", "run", "a.csv", "--score", "nonsense"],
    ],
    ids=" ".join,
)
def test_an_error_is_one_line(command, arguments):
    status, out, err = command(*arguments)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert err.startswith("cmdl: error: ")


@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress_shows_on_a_terminal_only(monkeypatch, is_terminal):
    screen = io.StringIO()
    screen.isatty = lambda: is_terminal
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setattr("cmdl.common.progress._PATIENCE", 0)
    with progress("Reading", 10) as advance:
        advance(5)
    assert ("Reading" in screen.getvalue()) == is_terminal
