from tests.helpers import torch_ranks


def test_two_ranks():
    assert all("exact" in output for output in torch_ranks("transformers_ranks", 2))
