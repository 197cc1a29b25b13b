from pathlib import Path

import pytest

import cmdl
from tests.helpers import torch_ranks


@pytest.mark.parametrize("ranks", [2, 3])
def test_torch_distributed_and_lightning_ddp(ranks):
    first, *others = torch_ranks("torch_ranks", ranks)
    assert "Largest confusions" in first
    assert not any("Largest confusions" in output for output in others)
    for folder in "plain", "lightning":
        assert [path.name for path in Path(folder).iterdir()] == ["run-001"]
        assert cmdl.Run.load(folder)["val"][-1].total == 101


def test_accelerate():
    outputs = torch_ranks("accelerate_ranks", 2)
    assert all("3 gathered_with_duplicates False 4" in output for output in outputs)
