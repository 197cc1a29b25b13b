"""The JAX counter on four devices, however they are arranged."""

import contextlib
import itertools
import math
import re

import jax
import numpy as np
from jax.sharding import AxisType, NamedSharding, PartitionSpec

import cmdl
from cmdl.jax import ConfusionCounter
from tests.helpers import classified, oracle

CLASSES = 100
TRUTH, LOGITS = classified(16, CLASSES, skill=3)
WEIGHTS = np.arange(16, dtype="float32")
EXPECTED = oracle(TRUTH, LOGITS.argmax(1), CLASSES, sample_weight=WEIGHTS)
COLLECTIVE = re.compile(r"= (.*) (?:all-reduce|all-gather|all-to-all|collective-permute)\(")


def largest_transfer(program):
    shapes = re.findall(r"\[([\d,]+)\]", " ".join(COLLECTIVE.findall(program)))
    return max(math.prod(map(int, shape.split(","))) for shape in shapes)


def check_mesh(axis_types, is_set, options):
    mesh = jax.make_mesh((2, 2), ("data", "model"), axis_types)
    by_row = NamedSharding(mesh, PartitionSpec("data"))
    by_class_too = NamedSharding(mesh, PartitionSpec("data", "model"))
    batch = jax.device_put((TRUTH, LOGITS, WEIGHTS), (by_row, by_class_too, by_row))
    with jax.set_mesh(mesh) if is_set else contextlib.nullcontext():
        counter = ConfusionCounter(CLASSES, weighted=True, **options)
        step = jax.jit(lambda counter, *batch: counter.update(*batch), donate_argnums=0)
        assert largest_transfer(step.lower(counter, *batch).compile().as_text()) < CLASSES**2 / 4
        counter = step(counter, *batch).update(*batch)
        assert np.array_equal(counter.matrix().counts, 2 * EXPECTED)


for kind, is_set in itertools.product([AxisType.Auto, AxisType.Explicit], [False, True]):
    check_mesh((kind, kind), is_set, {})
check_mesh((AxisType.Explicit, AxisType.Auto), True, {"top_k": 2})

mesh = jax.make_mesh((4,), ("data",))
tags = np.eye(CLASSES, dtype="int32")[TRUTH]
sharded = jax.device_put((tags, LOGITS), NamedSharding(mesh, PartitionSpec("data")))
options = {"from_logits": True, "curves": True}
labels = ConfusionCounter(CLASSES, multilabel=True, **options).update(*sharded).matrix()
assert labels == cmdl.MultilabelConfusionMatrix.from_predictions(tags, LOGITS, **options)


@jax.shard_map(mesh=mesh, in_specs=PartitionSpec("data"), out_specs=PartitionSpec("data"))
def count_each_shard(truth, logits):
    counter = ConfusionCounter(CLASSES).update(truth, logits)
    return jax.tree.map(lambda table: table[None], counter)


sharded = jax.device_put((TRUTH, LOGITS), NamedSharding(mesh, PartitionSpec("data")))
counts = jax.jit(count_each_shard)(*sharded).matrix().counts
assert np.array_equal(counts, oracle(TRUTH, LOGITS.argmax(1), CLASSES))
