"""A user's script type-checks, and the public names explain themselves."""

import importlib
import inspect
from pathlib import Path

import pytest

from tests.helpers import ROOT, SOURCES, python

SCRIPT = """
from typing import assert_type

import numpy as np
from numpy.typing import NDArray

import cmdl
from cmdl.torch import ConfusionMatrixMetric

cm = cmdl.ConfusionMatrix(["cat", "dog"], ignore_index=-1, keep_predictions=True)
cm.update([0, 1], [0, 0], clusters=[1, 2], slices={"site": ["a", "b"]})
assert_type(cm.accuracy, float)
assert_type(cm.recall, NDArray[np.float64])
assert_type(cm.interval("accuracy").low, float)
assert_type(cm.report(), cmdl.Report)
assert_type(cm.mistakes(), cmdl.Predictions)
assert_type(cm.by("site")["a"].mcc, float)
assert_type(cm + cm, cmdl.ConfusionMatrix)

metric = ConfusionMatrixMetric(3, top_k=2)
assert_type(metric.matrix().accuracy, float)
assert_type(metric.matrix().most_confused()[0].count, float)

run = cmdl.Run.load("runs/a")
assert_type(run["val"][-1].score("macro_f1"), float)
assert_type(run["val"][-1].report(), cmdl.Report)
assert_type(cmdl.compare(run, run).verdict, str)

# With --strict, each of these comments is an error unless its line is one.
cmdl.ConfusionMatrix(2, ignore_idx=0)  # type: ignore[call-arg]
metric.matrix().acuracy  # type: ignore
run["val"][-1].acuracy  # type: ignore
"""


def test_a_users_script_type_checks():
    Path("script.py").write_text(SCRIPT)
    # The libraries are left out, as checking them takes a minute.
    Path("mypy.ini").write_text(
        "[mypy]\nstrict = True\nfollow_imports = silent\nignore_missing_imports = True\n"
        "[mypy-torch.*,torchmetrics.*,matplotlib.*,pandas.*,scipy.*,narwhals.*,jinja2.*,numba.*,"
        "lightning.*,accelerate.*,mlflow.*,wandb.*,tensorboard.*,polars.*,IPython.*]\n"
        "follow_imports = skip\nfollow_imports_for_stubs = True\n"
    )
    assert "Success" in python("-m", "mypy", "script.py", MYPYPATH=SOURCES)


HOOKS = "on_", "set_model", "setup", "teardown"  # which only a framework calls


def public_modules():
    loose = (path.stem for path in (ROOT / "cmdl").glob("[a-z]*.py"))
    return ["cmdl", *sorted(f"cmdl.{name}" for name in loose)]


def members_of(public_class):
    """What cmdl itself defines, and not what a framework's base class does."""
    for owner in public_class.__mro__:
        if owner.__module__.startswith("cmdl"):
            yield from (name for name in vars(owner) if not name.startswith("_"))


@pytest.mark.parametrize("module_name", public_modules())
def test_every_public_name_has_a_docstring_that_names_its_parameters(module_name):
    module = importlib.import_module(module_name)
    public = {name: getattr(module, name) for name in module.__all__}
    for name, value in list(public.items()):
        if inspect.isclass(value):
            public |= {f"{name}.{each}": getattr(value, each) for each in members_of(value)}

    lacking = []
    for name, value in public.items():
        if not (inspect.isroutine(value) or inspect.isclass(value) or isinstance(value, property)):
            continue
        docstring = inspect.getdoc(value) or ""
        is_hook = name.split(".")[-1].startswith(HOOKS)
        if is_hook:
            continue
        parameters = inspect.signature(value).parameters if inspect.isfunction(value) else []
        unnamed = [each for each in parameters if each != "self" and each not in docstring]
        if not docstring or unnamed:
            lacking.append((name, unnamed))
    assert not lacking, lacking
