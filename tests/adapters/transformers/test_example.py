import runpy
import sys
from pathlib import Path

from cmdl import Run
from tests.helpers import ROOT


def test_a_pretrained_model_learns_the_topics(monkeypatch):
    monkeypatch.setattr(sys, "argv", ["train_transformers.py", "--epochs", "2"])
    runpy.run_path(ROOT / "examples/train_transformers.py", run_name="__main__")
    run = Run.load("runs/transformers")
    assert run["val"][-1].classes == ["account", "billing", "delivery"]
    assert run["val"][-1].accuracy >= 0.5
    assert run.params["model"] == "sentence-transformers/all-MiniLM-L6-v2"
    assert Path("runs/transformers.html").exists()
