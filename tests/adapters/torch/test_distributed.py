from pathlib import Path

import cmdl
from tests.helpers import torch_ranks


def assert_one_run(folder):
    assert [path.name for path in Path(folder).iterdir()] == ["run-001"]
    assert cmdl.Run.load(folder)["val"][-1].total == 101


def test_plain_loops_and_lightning_on_two_ranks():
    first, second = torch_ranks("torch_ranks", 2)
    assert "Largest confusions" in first
    assert "Largest confusions" not in second
    assert_one_run("plain")
    assert_one_run("lightning")


def test_plain_loops_on_three_ranks():
    torch_ranks("torch_ranks", 3)
    assert_one_run("plain")


def test_accelerate():
    outputs = torch_ranks("accelerate_ranks", 2)
    assert all("3 gathered_with_duplicates False 4" in output for output in outputs)
