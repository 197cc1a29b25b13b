"""The package as users get it: built, and installed away from the checkout."""

import shutil
import subprocess
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.helpers import ROOT, python

FRAMEWORKS = [
    "torch",
    "keras",
    "tensorflow",
    "jax",
    "lightning",
    "pytorch_lightning",
    "torchmetrics",
    "transformers",
]


def git(*arguments):
    return subprocess.check_output(["git", *arguments], text=True)


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A repository of the working tree as it is now."""
    copy = tmp_path_factory.mktemp("source")
    for name in "cmdl", "adapters":
        shutil.copytree(ROOT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in "pyproject.toml", "README.md", "LICENSE":
        shutil.copy(ROOT / name, copy)
    identity = (
        "-c",
        "user.name=tests",
        "-c",
        "user.email=tests@example.invalid",
        "-c",
        "commit.gpgsign=false",
    )
    for command in ["init"], ["add", "."], [*identity, "commit", "-m", "Snapshot"]:
        git("-C", copy, *command)
    return copy


def installed(requirement):
    """A new environment that borrows this one's libraries, but not its cmdl."""
    venv.create("env", symlinks=True)
    executable = Path("env/bin/python").absolute()
    python("-m", "pip", "--python", executable, "install", "--no-deps", requirement)
    site = next(Path("env").glob("lib/*/site-packages"))
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    where = python("-c", "import cmdl; print(cmdl.__file__)", executable=executable, PYTHONPATH="")
    assert where.startswith(str(site.absolute()))
    return executable


def test_the_demo_runs_from_a_wheel(source):
    python("-m", "build", "--outdir", "dist", source)
    executable = installed(next(Path("dist").glob("*.whl")))
    assert len(list(Path("env").rglob("site-packages/cmdl*/py.typed"))) == 7
    demo = shutil.copytree(ROOT / "examples", "examples") + "/compare_frameworks.py"
    output = python(demo, "--epochs", 1, executable=executable, PYTHONPATH="")
    assert output.count("Largest confusions") == 2
    assert "Paired by position on 2,000 samples" in output
    assert all(Path("runs", name).exists() for name in ("comparison.html", "comparison.png"))
    assert "keras" in subprocess.check_output(
        ["env/bin/cmdl", "compare", "runs/keras", "runs/lightning"], text=True
    )


def test_an_example_runs_from_a_git_url(source):
    executable = installed(f"git+{source.as_uri()}")
    output = python(
        ROOT / "examples/train_torch.py", "--epochs", 1, executable=executable, PYTHONPATH=""
    )
    assert "beats the baseline" in output


def test_importing_loads_only_numpy():
    heavy = [*FRAMEWORKS, "matplotlib", "scipy", "pandas", "jinja2", "PIL", "numba"]
    code = f"import sys; from cmdl import *; print([m for m in {heavy} if m in sys.modules])"
    assert python("-c", code).strip() == "[]"


def test_the_core_needs_no_framework():
    code = f"""
import importlib, sys
class Missing:
    def find_spec(self, name, *rest):
        if name in {FRAMEWORKS}:
            raise ModuleNotFoundError(f"No module named {{name!r}}", name=name)
sys.meta_path.insert(0, Missing())
import cmdl.command_line.main
cmdl.Run("log").record("val", cmdl.ConfusionMatrix.from_predictions([0, 1], [0, 0]))
assert cmdl.command_line.main.main(["compare", "log", "log", "--html", "page.html"]) == 0
for extra in {FRAMEWORKS[:5]}:
    try:
        importlib.import_module(f"cmdl.{{extra}}")
    except ImportError as error:
        print(error)
"""
    output = python("-c", code)
    assert all(f'pip install ".[{extra}]"' in output for extra in FRAMEWORKS[:5])
