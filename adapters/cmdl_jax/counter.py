"""Counting inside a custom JAX loop."""

import copy
from typing import Any, Self, Unpack

import jax

from cmdl.common.names import ClassSpec
from cmdl.counting.counts import merge
from cmdl.counting.layout import Batch
from cmdl.tables.spec import Options, Spec, check_weighted, make_loop_spec
from cmdl.runs.recorder import checked_matrix
from cmdl_jax import tables
from cmdl_jax.ops import locate_arrays


@jax.tree_util.register_pytree_node_class
class ConfusionCounter:
    """Counts as a pytree, to carry through `jit` or `scan`. `update` returns the new counts.

    @jax.jit
    def step(counter, x, y):
        return counter.update(y, model(x))

    counter = step(ConfusionCounter(10), x, y)
    print(counter.matrix().report())
    """

    def __init__(
        self,
        classes: ClassSpec,
        *,
        multilabel: bool = False,
        weighted: bool = False,
        **options: Unpack[Options],
    ) -> None:
        self.spec, self._weighted = make_loop_spec(classes, options, multilabel), weighted
        self._tables = tables.zeros(self.spec, weighted)

    def update(
        self, y_true: Any, y_pred: Any, sample_weight: Any = None, *, mask: Any = None
    ) -> Self:
        """These counts plus the batch. Where `mask` is false, samples are left out."""
        check_weighted(self._weighted, sample_weight)
        located = locate_arrays(self.spec, Batch(y_true, y_pred, sample_weight, mask))
        return self._holding(tables.add(self._tables, located))

    def reset(self) -> Self:
        """An empty counter that compiled functions take for this one."""
        return self._holding(tables.zeros(self.spec, self._weighted))

    def _holding(self, counts: tables.Tables) -> Self:
        other = copy.copy(self)
        other._tables = counts
        return other

    def matrix(self) -> Any:
        """A core matrix of the counts. Those stacked by `pmap` or `vmap` are summed."""
        rows = jax.tree.map(lambda x: x.reshape(-1, x.shape[-1]), jax.device_get(self._tables))
        copies = range(len(rows["matrix"][0]))
        parts = (tables.read(jax.tree.map(lambda x, at=at: x[at], rows)) for at in copies)
        return checked_matrix(self.spec, merge(parts))

    def tree_flatten(self) -> tuple[list[tables.Tables], tuple[Spec, bool]]:
        return [self._tables], (self.spec, self._weighted)

    @classmethod
    def tree_unflatten(cls, fixed: tuple[Spec, bool], leaves: list[tables.Tables]) -> Self:
        counter = cls.__new__(cls)
        (counter.spec, counter._weighted), counter._tables = fixed, leaves[0]
        return counter
