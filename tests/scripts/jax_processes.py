"""The JAX counter in one of two processes."""

import os

import jax
import numpy as np
from jax.sharding import NamedSharding, PartitionSpec

from cmdl.jax import ConfusionCounter
from tests.helpers import classified, oracle

RANK = int(os.environ["RANK"])
ADDRESS = f"127.0.0.1:{os.environ['PORT']}"
jax.distributed.initialize(ADDRESS, 2, RANK, coordinator_bind_address=ADDRESS)

truth, logits = classified((2, 32), 3)
expected = oracle(truth, logits.argmax(-1), 3)
own = truth[RANK], logits[RANK]
empty = ConfusionCounter(3)

step = jax.pmap(ConfusionCounter.update)
stacked = jax.tree.map(lambda table: np.asarray(table)[None], empty)
for _ in range(2):
    stacked = step(stacked, *(side[None] for side in own))
assert np.array_equal(stacked.matrix().counts, 2 * expected)

by_row = NamedSharding(jax.make_mesh((2,), ("data",)), PartitionSpec("data"))
spread = [jax.make_array_from_process_local_data(by_row, side) for side in own]
assert np.array_equal(jax.jit(ConfusionCounter.update)(empty, *spread).matrix().counts, expected)

if RANK == 0:  # a counter that never left its process waits for no other
    assert jax.vmap(empty.update)(truth, logits).matrix().total == 64
