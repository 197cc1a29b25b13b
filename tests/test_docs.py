"""Every example in the docs runs, and every link leads somewhere."""

import re
import shlex

import keras
import lightning
import pytest
import torch

from cmdl.command_line.main import main
from cmdl.statistics.catalogue import WHOLE_SCORES
from cmdl.statistics.rates import RATES
from cmdl.statistics.registry import ALIASES
from tests.adapters.keras.models import X, Y, mlp
from tests.adapters.lightning.models import loader
from tests.helpers import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def what_the_readme_assumes():
    names = {"keras": keras, "model": mlp(), "x": X, "y": Y, "val": (X, Y)}
    names |= {"lightning": lightning, "net": torch.nn.Linear(3, 3), "loader": loader(Y, X)}
    return names | {"class_names": ["cat", "dog", "fox"]}


@pytest.mark.parametrize(
    "page", [p for p in PAGES if "```python" in p.read_text()], ids=lambda p: p.name
)
def test_examples_run(page):
    names = what_the_readme_assumes() if page.name == "README.md" else {}
    names["__name__"] = "__main__"
    for language, code in BLOCK.findall(page.read_text()):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        for line in code.splitlines() if language == "sh" else []:
            if line.startswith("cmdl "):
                assert main(shlex.split(line, comments=True)[1:]) == 0, line


@every_page
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]+)#?([^)]*)\)", page.read_text()):
        target = page.parent / path
        assert target.exists(), path
        if anchor:
            headings = re.findall("^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]


def test_every_score_is_in_the_reference():
    names = [*WHOLE_SCORES, *RATES, *ALIASES]
    reference = (ROOT / "docs/scores.md").read_text()
    assert [name for name in names if f"`{name}`" not in reference] == []
