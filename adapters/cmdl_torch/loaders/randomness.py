"""Calling users' samplers and data sets without changing the random numbers that training gets."""

import random
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from types import ModuleType

import numpy as np
import torch

_DEPTH = 6  # a subset of a data set with a list of transforms, each with a generator
_LONGEST_LIST = 64  # a longer one holds data


@contextmanager
def random_state_kept(*owners: object) -> Iterator[None]:
    """Afterwards, restore the global generators and those that the owners hold."""
    with ExitStack() as restore:
        restore.callback(random.setstate, random.getstate())
        restore.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        restore.callback(torch.set_rng_state, torch.get_rng_state())
        if torch.cuda.is_initialized():
            restore.callback(torch.cuda.set_rng_state, torch.cuda.get_rng_state())
        for held in _reachable(owners):
            _remember(held, restore.callback)
        yield


def _remember(held: object, later: Callable[..., object]) -> None:
    if isinstance(held, random.Random) and not isinstance(held, random.SystemRandom):
        later(held.setstate, held.getstate())
    elif isinstance(held, np.random.RandomState | torch.Generator):
        later(held.set_state, held.get_state())
    elif isinstance(held, np.random.Generator):
        later(setattr, held.bit_generator, "state", held.bit_generator.state)


def _reachable(owners: tuple[object, ...]) -> list[object]:
    found: dict[int, object] = {}
    level = list(owners)
    for _ in range(_DEPTH):
        new = {id(each): each for each in level if id(each) not in found}
        found |= new
        level = [part for each in new.values() for part in _parts(each)]
    return list(found.values())


def _parts(owner: object) -> list[object]:
    if isinstance(owner, type | ModuleType):
        return []
    if isinstance(owner, dict) and len(owner) <= _LONGEST_LIST:
        return list(owner.values())
    if isinstance(owner, list | tuple) and len(owner) <= _LONGEST_LIST:
        return list(owner)
    attributes = getattr(owner, "__dict__", {})
    return [*attributes.values(), getattr(owner, "__self__", None)]
