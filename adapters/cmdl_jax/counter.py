"""Counting inside a custom JAX loop."""

from functools import partial
from typing import Generic, Literal, NamedTuple, Self, TypeVar, Unpack, cast, overload

import jax
import jax.numpy as jnp
from jax import Array
from numpy.typing import ArrayLike

from cmdl.common.names import ClassSpec, Name
from cmdl.counting import faults, flat
from cmdl.counting.cells import Additions
from cmdl.counting.layout import Batch, count_inputs, read_layout
from cmdl.counting.loops import check_weighted, make_loop_spec
from cmdl.counting.rules import locate
from cmdl.matrices.matrix import ConfusionMatrix
from cmdl.matrices.multilabel import MultilabelConfusionMatrix, as_matrix
from cmdl.tables.options import Options
from cmdl.tables.spec import Spec
from cmdl_jax import meshes, tables
from cmdl_jax.ops import JAX

Matrix = TypeVar("Matrix", ConfusionMatrix, MultilabelConfusionMatrix)


class _State(NamedTuple):
    tables: tables.Tables
    next_copy: Array  # which copy of the multilabel tables takes the next sample


@jax.tree_util.register_pytree_node_class
class ConfusionCounter(Generic[Matrix]):
    """A confusion matrix as a pytree, to carry through `jit`, `scan`, `vmap` or `pmap`.

    It counts on the device, on any mesh, and is exact without 64-bit mode. Donate it to the
    compiled function, so that it is updated in place.

    Args:
        classes: How many classes there are, or their names. Labels are positions among them.
        multilabel: Count each label as a yes or a no.
        weighted: Hold sums of `sample_weight` instead of whole counts.
        **options: See `cmdl.Options`. The state has a fixed size, so `keep_predictions`,
            `per_input` and `scheme` are refused.

    Example:
        >>> import jax, jax.numpy as jnp
        >>> from cmdl.jax import ConfusionCounter
        >>> step = jax.jit(lambda counter, y, scores: counter.update(y, scores), donate_argnums=0)
        >>> counter = step(ConfusionCounter(3), jnp.array([0, 1, 1]), jnp.eye(3))
        >>> counter.matrix().counts.tolist()
        [[1, 0, 0], [0, 1, 1], [0, 0, 0]]
    """

    @overload
    def __init__(
        self: "ConfusionCounter[ConfusionMatrix]",
        classes: ClassSpec,
        *,
        multilabel: Literal[False] = False,
        weighted: bool = False,
        **options: Unpack[Options],
    ) -> None: ...

    @overload
    def __init__(
        self: "ConfusionCounter[MultilabelConfusionMatrix]",
        classes: ClassSpec,
        *,
        multilabel: Literal[True],
        weighted: bool = False,
        **options: Unpack[Options],
    ) -> None: ...

    def __init__(
        self,
        classes: ClassSpec,
        *,
        multilabel: bool = False,
        weighted: bool = False,
        **options: Unpack[Options],
    ) -> None:
        self._spec = make_loop_spec(classes, options, multilabel)
        self._weighted = weighted
        self._state = _empty_state(self._spec, weighted)

    @property
    def classes(self) -> tuple[Name, ...]:
        """The class names, in label order."""
        return self._spec.classes

    def update(
        self,
        y_true: ArrayLike,
        y_pred: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        mask: ArrayLike | None = None,
    ) -> Self:
        """Count a batch. Bad labels raise only in `matrix`, as a device cannot raise.

        Args:
            y_true: Labels, or one-hot rows.
            y_pred: Labels, or scores with the class axis last.
            sample_weight: One weight for each sample or input. It needs `weighted=True`.
            mask: False for the samples to leave out, such as those that pad a last batch.

        Returns:
            A new counter, with these counts and the batch's.

        Raises:
            CmdlError: If the shapes or types do not fit the classes.
        """
        check_weighted(self._weighted, sample_weight)
        batch = Batch(*map(_as_array, (y_true, y_pred, sample_weight, mask)))
        return self._holding(_updated(self._spec, self._weighted, self._state, batch))

    def reset(self) -> Self:
        """An empty counter with the same options, for which nothing has to be compiled again."""
        return self._holding(_empty_state(self._spec, self._weighted))

    def matrix(self) -> Matrix:
        """Read the counts. The copies that `vmap` or `pmap` has stacked are summed.

        After `pmap` on several processes, every process must call this, and gets the whole sum.

        Returns:
            A `cmdl.ConfusionMatrix`, or a `cmdl.MultilabelConfusionMatrix`.

        Raises:
            CmdlError: If any batch held a bad label, score or weight.
        """
        held = self._state.tables
        result = tables.read(self._spec, jax.tree.map(meshes.to_host, held))
        if jax.process_count() > 1 and meshes.is_stacked_by_pmap(held["matrix"].low):
            result = meshes.sum_over_processes(result)
        return cast(Matrix, as_matrix(faults.checked(result)))

    def _holding(self, state: _State) -> Self:
        return self.tree_unflatten((self._spec, self._weighted), [state])

    def tree_flatten(self) -> tuple[list[_State], tuple[Spec, bool]]:
        """For JAX: the arrays, and what stays fixed."""
        return [self._state], (self._spec, self._weighted)

    @classmethod
    def tree_unflatten(cls, fixed: tuple[Spec, bool], children: list[_State]) -> Self:
        """For JAX: the counter that `tree_flatten` took apart."""
        counter = cls.__new__(cls)
        counter._spec, counter._weighted = fixed
        (counter._state,) = children
        return counter


def _empty_state(spec: Spec, weighted: bool) -> _State:
    return _State(tables.zeros(spec, weighted), jnp.zeros((), jnp.int32))


def _as_array(values: ArrayLike | None) -> Array | None:
    if values is None:
        return None
    return jnp.atleast_1d(jnp.asarray(values))


@partial(jax.jit, static_argnums=(0, 1), inline=True)
def _updated(spec: Spec, weighted: bool, state: _State, batch: Batch) -> _State:
    layout = read_layout(JAX, spec, batch)
    inputs, samples_each = count_inputs(spec, layout, batch.pred.shape)
    if weighted and batch.weight is None:
        batch = batch._replace(weight=jnp.ones(inputs))

    def additions_of(batch: Batch, first: Array) -> Additions:
        return locate(JAX, spec, layout, batch, first).additions

    additions = meshes.replicated(additions_of, batch, state.next_copy)
    next_copy = (state.next_copy + inputs * samples_each) % flat.copies(spec)
    return _State(tables.add(state.tables, additions), next_copy)
