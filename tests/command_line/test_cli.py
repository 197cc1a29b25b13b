import io
import json
import re
import sys
from pathlib import Path

import fsspec
import numpy as np
import pandas as pd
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
    run.flush()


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
    assert json.loads(command("compare", "a.csv", "b.csv", "run", "--json")[1])["winner"] is None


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


def test_vouching_for_the_order_of_pictures(command):
    cm = cmdl.ConfusionMatrix(2, keep_predictions=True)
    for truth in [0, 1], [1, 0]:
        cm.update(truth, [1, 1])
    cmdl.Run("batches").record("val", cm)
    np.save("images.npy", np.zeros((4, 8, 8), "uint8"))
    for flags in [], ["--in-order"]:
        command("report", "batches", "--html", "page.html", "--inputs", "images.npy", *flags)
        assert ("data:image/png" in Path("page.html").read_text("utf-8")) == bool(flags)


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
        ["report", "a.csv", "--html", "out.pdf", "--plot", "out.pdf"],
        ["report", "a.csv", "--plot", "out.nonsense"],
        ["report", "a.csv", "--by", "nonsense"],
        ["report", "a.csv", "--unknown", "nonsense"],
        ["report", "a.csv", "--encoding", "base64"],
        ["report", "run", "--by", "site"],
        ["report", "run", "--cluster", "patient"],
        ["report", "nonsense://a.csv"],
        ["report", "memory://nowhere"],
        ["compare", "a.csv", "b.csv", "--folds", "0"],
        ["rank", "nowhere"],
    ],
    ids=" ".join,
)
def test_an_error_is_one_line(command, arguments):
    status, out, err = command(*arguments)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert err.startswith("cmdl: error: ")


@pytest.mark.parametrize(
    ("text", "flags", "advice"),
    [
        ("label,p_0,p_1\n0,1,0\n1,-2,3\n", [], "line 3: .*pass --logits"),
        ("label,pred\n0,0.2\n", [], "--probabilities for probabilities, or --logits for"),
        ("label,pred,weight\n0,0,70\n", [], '--weight "weight" .* --no-weight'),
        ("label,pred\na,z\n", ["--classes", "a,b"], "line 2: .*--classes, .*--unknown unanswered"),
        ("classes=,b\n0,1\n", [], "among 'classes=', 'b'.*pass --truth"),
        ("label,pred,sample_weight\n0,0,1e308\n", [], "line 2: a weight"),
    ],
)
def test_advice_names_flags(command, text, flags, advice):
    Path("bad.csv").write_text(text)
    status, _, err = command("report", "bad.csv", *flags)
    assert status == 2
    assert re.search(advice, err)


@pytest.fixture
def patients():
    patient = np.repeat(np.arange(60), 10)
    frame = pd.DataFrame({"patient": patient, "label": np.arange(600) % 2})
    frame["site"] = np.where(patient < 30, "North", "South")
    frame["sex"] = np.where(patient % 2, "f", "m")
    frame["pred"] = np.where((patient >= 30) & (patient % 3 > 0), 1 - frame.label, frame.label)
    frame.to_parquet("patients.parquet")
    return frame


def test_clusters_and_slices(command, patients):
    flags = "--cluster", "patient", "--by", "site", "--by", "site,sex", "--intervals"
    matrix = cmdl.read_predictions(patients, clusters="patient", slices=["site", "sex"])
    content = json.loads(command("report", "patients.parquet", *flags, "--json")[1])
    assert content["intervals"]["accuracy"] == pytest.approx(matrix.interval("accuracy"))
    assert content["slices"]["site"] == matrix.by("site").report(slicings=2).to_dict()
    assert content["slices"]["site"] != matrix.by("site").report().to_dict()
    assert content["slices"]["site,sex"] == matrix.by("site", "sex").report(slicings=2).to_dict()
    status, out, _ = command(
        "report", "patients.parquet", *flags, "--require", "worst_accuracy[site]>0.5"
    )
    assert (status, "South" in out) == (1, True)
    assert "South" in command("report", "patients.parquet", "--by", "site", "--csv")[1]


def test_a_comparison_by_slice(command, patients):
    patients.assign(id=range(600)).to_csv("first.csv")
    patients.assign(id=range(600), pred=patients.label).to_csv("second.csv")
    out = command("compare", "first.csv", "second.csv", "--by", "site", "--names", "old,new")[1]
    assert ("South" in out, "new" in out) == (True, True)


def test_folds(command, patients):
    for fold, rows in enumerate(np.split(np.arange(600), 3)):
        patients.iloc[rows].to_csv(f"old-{fold}.csv")
        patients.iloc[rows].assign(pred=0).to_csv(f"new-{fold}.csv")
    for flag, design in ("--folds", "folds"), ("--no-folds", "seeds"):
        content = json.loads(command("compare", "old-*.csv", "new-*.csv", flag, "--json")[1])
        assert content["design"] == design


def test_answers_and_background(command):
    Path("llm.csv").write_text("label,pred\nyes,Yes.\nno,dunno\nno,no\n")
    flags = "--unknown", "unanswered", "--background", "no", "--json"
    content = json.loads(command("report", "llm.csv", *flags)[1])
    assert (content["classes"], content["macro_recall"]) == (["no", "yes"], 1)


def test_rank(command):
    for name, rate in ("a", 0.1), ("b", 0.01):
        run = cmdl.Run(f"sweep/{name}", params={"lr": rate})
        run.record("val", cmdl.read_predictions(f"{name}.csv"))
        run.flush()
    status, out, _ = command("rank", "sweep", "--require", "accuracy==1", "--plot", "rank.svg")
    assert (status, out) == (0, f"{cmdl.rank('sweep')}\n")
    assert "<svg" in Path("rank.svg").read_text()


@pytest.mark.parametrize("action", ["report", "compare", "rank"])
def test_every_format(command, action):
    sources = ["a.csv"] if action == "report" else ["a.csv", "b.csv"]
    assert "\\begin{tabular}" in command(action, *sources, "--latex")[1]
    assert "|" in command(action, *sources, "--markdown")[1]
    assert len(pd.read_csv(io.StringIO(command(action, *sources, "--csv")[1]))) >= 2
    assert "findings" in json.loads(command(action, *sources, "--json")[1])


def test_urls(command, tmp_path):
    bucket = f"memory://{tmp_path.name}"
    memory = fsspec.filesystem("memory")
    memory.pipe(f"{bucket}/a.csv", Path("a.csv").read_bytes())
    run = cmdl.Run(f"{bucket}/run")
    run.record("val", cmdl.read_predictions("b.csv"))
    run.flush()
    sources = f"{bucket}/a.csv", f"{bucket}/run"
    status, out, _ = command("compare", *sources, "--json", "--html", f"{bucket}/page.html")
    assert (status, json.loads(out)["fixed"]) == (0, 2)
    assert b"<html" in memory.cat(f"{bucket}/page.html")
    assert command("report", sources[0], "--html", sources[0])[0] == 2
    assert not Path("memory:").exists()


@pytest.mark.parametrize(
    ("flags", "expected"), [([], b"\\u732b"), (["--csv"], "猫".encode())], ids=["text", "csv"]
)
def test_a_console_that_lacks_the_names(monkeypatch, flags, expected):
    Path("cjk.csv").write_text("label,pred\n猫,猫\n犬,猫\n", encoding="utf-8")
    console = io.TextIOWrapper(io.BytesIO(), "cp1252")
    monkeypatch.setattr(sys, "stdout", console)
    assert main(["report", "cjk.csv", *flags]) == 0
    assert expected in console.buffer.getvalue()


@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress_shows_on_a_terminal_only(monkeypatch, is_terminal):
    screen = io.StringIO()
    screen.isatty = lambda: is_terminal
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setattr("cmdl.common.progress._PATIENCE", 0)
    with progress("Reading", 10) as advance:
        advance(5)
    assert ("Reading" in screen.getvalue()) == is_terminal


def test_the_page_of_a_file_lists_its_mistakes(command):
    Path("named.csv").write_text("id,label,pred\nfirst-scan,a,a\nsecond-scan,a,b\n")
    assert command("report", "named.csv", "--html", "page.html")[0] == 0
    assert "second-scan" in Path("page.html").read_text()
