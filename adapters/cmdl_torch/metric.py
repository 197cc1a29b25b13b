"""The torchmetrics metric."""

from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Generic, Literal, Unpack, cast, overload

import torch
from torch import Tensor
from torch.compiler import is_compiling
from torch.distributed import ProcessGroup
from torchmetrics import MetricCollection
from typing_extensions import TypeVar

from cmdl.common.errors import CmdlError
from cmdl.common.names import ClassSpec, several
from cmdl.matrices.matrix import ConfusionMatrix
from cmdl.matrices.multilabel import MultilabelConfusionMatrix, as_matrix
from cmdl.rendering.style import HeatmapStyle, Normalize
from cmdl.statistics.registry import find_score, headline_scores
from cmdl.tables.options import Options, make_spec
from cmdl_torch import compiled
from cmdl_torch.base import Column, CountingMetric, read_arguments
from cmdl_torch.batch_counts import BatchCounts, copy_size, counts_shape, matrix_of_counts
from cmdl_torch.loops import lightning
from cmdl_torch.ops import moved, weight_type
from cmdl_torch.score import ScoreMetric, module_key, new_score
from cmdl_torch.shared import SharedCounts

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Item = TypeVar("Item")
Matrix = TypeVar(
    "Matrix", bound=ConfusionMatrix | MultilabelConfusionMatrix, default=ConfusionMatrix
)


class ConfusionMatrixMetric(CountingMetric, Generic[Matrix]):
    """A confusion matrix as a `torchmetrics.Metric`, with true classes in rows.

    It counts on the device of its inputs, so it need not be moved. On several ranks it leaves out
    the samples that a loader repeats, and sums the ranks that hold different data.

    Args:
        classes: How many classes there are, or their names. Labels are positions among them.
        multilabel: Whether each sample has a yes or a no for each class.
        name: Tells several metrics apart in Lightning's logs.
        process_group: The ranks to sum over. By default, all.
        sync_on_compute: With False, each rank reads only its own counts.
        **options: See `cmdl.Options`. Scores have their classes on axis 1 by default.

    Raises:
        CmdlError: If the classes or the options are not valid.

    Example:
        >>> metric = ConfusionMatrixMetric(["cat", "dog"])
        >>> logits = torch.tensor([[2.0, 0.1], [0.3, 1.5], [1.2, 0.4]])
        >>> metric.update(logits, torch.tensor([0, 1, 1]))
        >>> metric.compute().tolist()
        [[1, 0], [1, 1]]
        >>> metric.matrix().recall.tolist()
        [1.0, 0.5]
    """

    higher_is_better = None

    @overload
    def __init__(
        self: "ConfusionMatrixMetric[ConfusionMatrix]",
        classes: ClassSpec,
        *,
        multilabel: Literal[False] = False,
        name: str | None = None,
        process_group: ProcessGroup | None = None,
        sync_on_compute: bool = True,
        **options: Unpack[Options],
    ) -> None: ...

    @overload
    def __init__(
        self: "ConfusionMatrixMetric[MultilabelConfusionMatrix]",
        classes: ClassSpec,
        *,
        multilabel: Literal[True],
        name: str | None = None,
        process_group: ProcessGroup | None = None,
        sync_on_compute: bool = True,
        **options: Unpack[Options],
    ) -> None: ...

    @overload
    def __init__(
        self: "ConfusionMatrixMetric[ConfusionMatrix | MultilabelConfusionMatrix]",
        classes: ClassSpec,
        *,
        multilabel: bool,
        name: str | None = None,
        process_group: ProcessGroup | None = None,
        sync_on_compute: bool = True,
        **options: Unpack[Options],
    ) -> None: ...

    def __init__(
        self,
        classes: ClassSpec,
        *,
        multilabel: bool = False,
        name: str | None = None,
        process_group: ProcessGroup | None = None,
        sync_on_compute: bool = True,
        **options: Unpack[Options],
    ) -> None:
        spec = make_spec(classes, options, multilabel=multilabel)
        super().__init__(SharedCounts(spec, name, process_group, sync_on_compute))
        self.sync_on_compute = sync_on_compute
        self._counts_shape = counts_shape(spec)
        self._copy_size = copy_size(spec)
        self._scores = torch.nn.ModuleDict()

    @torch.jit.unused
    def forward(
        self,
        preds: Tensor,
        target: Tensor,
        sample_weight: Column | None = None,
        ids: Column | None = None,
        clusters: Column | None = None,
        slices: Mapping[str, Column] | None = None,
    ) -> Tensor:
        """Count a batch as `update` does, and return that batch's own counts on this rank.

        Args:
            preds: Predicted labels, or scores with the classes on axis 1.
            target: True labels.
            sample_weight: A weight for each sample or each input.
            ids: What each input is called.
            clusters: For each input, a value that it shares with those that depend on it.
            slices: Named columns that put each input in a subgroup.

        Returns:
            The counts, in the shape of `compute()`, on the batch's device.
        """
        is_weighted = sample_weight is not None
        if is_compiling():
            dtype = weight_type(preds.device) if is_weighted else torch.int64
            given = preds, target, sample_weight, ids, clusters, slices
            return compiled.call(self._handle, *given, (self._counts_shape, dtype))

        counts, spec = self.shared_counts, self.shared_counts.spec
        spec.require_dense("Call update() instead of the metric itself.")
        batch, about = read_arguments(preds, target, sample_weight, ids, clusters, slices)
        if spec.tags:  # entities are found on the host
            counts.update(id(self), batch, about)
            entities = as_matrix(counts.tally.of_batch(batch, about))
            return moved(torch.from_numpy(entities.counts), self.device)
        own = BatchCounts(spec, self._copy_size)
        counts.update(id(self), batch, about, own)
        return own.tensor(self.device, is_weighted)

    @property
    def _forward_cache(self) -> None:
        settings = lightning.log_settings()
        if settings is not None:
            raise CmdlError(
                f"self.log({settings.name!r}, ...) takes one number, and this metric is a whole "
                'matrix. Log one of its scores, such as metric.score("macro_f1").'
            )

    @_forward_cache.setter
    def _forward_cache(self, value: None) -> None:
        """torchmetrics clears it, but it is never stored."""

    def unpadded(self, loader: Iterable[Item]) -> Iterator[Item]:
        """Iterate a loader, so that the samples that it repeats to even out ranks are not counted.

        Every metric that is updated inside the loop leaves them out. This one is also summed over
        the ranks when the loop ends, so afterwards one rank alone can read it.

        Args:
            loader: A data loader, which may be prepared by Accelerate or Fabric, or be inside a
                progress bar.

        Returns:
            The loader's batches, unchanged.
        """
        return self.shared_counts.unpadded(loader, self.device)

    def matrix(self) -> Matrix:
        """The counts of all ranks, with every score, report and figure. Every rank must call it.

        Returns:
            A `cmdl.ConfusionMatrix` or `cmdl.MultilabelConfusionMatrix`, which later updates do
            not change.

        Raises:
            CmdlError: On every rank, if any has had a bad label since the last reset.
        """
        return cast(Matrix, self._matrix())

    @torch.compiler.disable
    def _matrix(self) -> ConfusionMatrix | MultilabelConfusionMatrix:
        return as_matrix(self.shared_counts.total(self.device))

    def compute(self) -> Tensor:
        """`matrix().counts` as a tensor on the metric's device. Every rank must call it."""
        return self._counts()

    @torch.compiler.disable
    def _counts(self) -> Tensor:
        return moved(torch.from_numpy(self._matrix().counts), self.device)

    def score(self, name: str) -> ScoreMetric:
        """One score as a metric, for `self.log` or a `MetricCollection`. It shares these counts.

        Args:
            name: Any name that `cmdl.ConfusionMatrix.score` takes, such as "macro_f1".

        Raises:
            CmdlError: If there is no such score.
        """
        key = f"of_{module_key(name)}"
        if key not in self._scores:
            self._scores[key] = new_score(self.shared_counts, name)
            lightning.forget_known_metrics()
        return cast(ScoreMetric, self._scores[key])

    def scores(
        self,
        names: str | Iterable[str] | Mapping[str, str] | None = None,
        *,
        prefix: str | None = None,
        postfix: str | None = None,
    ) -> MetricCollection:
        """Several scores as a `MetricCollection`, which counts each batch once.

        Calling it gives a dict of one batch's scores, and its `compute()` one of all batches'.

        Args:
            names: The scores, or a mapping from your own keys to them. By default, accuracy and
                macro precision, recall and F1.
            prefix: What goes before each key.
            postfix: What goes after each key.

        Raises:
            CmdlError: If a name is no score.

        Example:
            >>> metrics = ConfusionMatrixMetric(2).scores({"acc": "accuracy"}, prefix="val_")
            >>> metrics(torch.tensor([0, 1, 1, 1]), torch.tensor([0, 1, 1, 0]))
            {'val_acc': tensor(0.7500)}
        """
        spec = self.shared_counts.spec
        if not isinstance(names, Mapping):
            listed: list[str] = several(names)
            listed = listed or headline_scores(spec)
            names = {module_key(find_score(spec, name).log_key): name for name in listed}
        members: dict[str, Any] = {
            key: new_score(self.shared_counts, name) for key, name in names.items()
        }
        return MetricCollection(members, prefix=prefix, postfix=postfix, compute_groups=False)

    def plot(
        self,
        val: Tensor | None = None,
        ax: "Axes | None" = None,
        *,
        normalize: Normalize = None,
        title: str | None = None,
        **style: Unpack[HeatmapStyle],
    ) -> "tuple[Figure, Axes]":
        """Draw the heatmap, as torchmetrics' own metrics do.

        Args:
            val: Counts that `compute` or a call returned. By default, those of all batches.
            ax: Where to draw. By default, in a new figure.
            normalize: Show rates by "row", "column" or "total" instead of counts.
            title: The heading.
            **style: See `cmdl.HeatmapStyle`.

        Returns:
            The figure and the axes.
        """
        matrix = self.matrix() if val is None else matrix_of_counts(self.shared_counts.spec, val)
        if isinstance(matrix, ConfusionMatrix):
            figure = matrix.plot(normalize=normalize, ax=ax, title=title, **style)
        else:
            figure = matrix.plot(ax=ax, title=title, **style)
        return figure, figure.axes[0] if ax is None else ax

    def reset(self) -> None:
        """Forget the counts."""
        self.shared_counts.reset()
