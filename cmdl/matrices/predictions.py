"""Single samples: what each was, what the model said, and how sure it was."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

from cmdl.common.errors import CmdlError
from cmdl.common.names import Name, find_class
from cmdl.rendering.document import Block, Document, Table, number
from cmdl.rendering.matching import Lookup, Matched, match_inputs
from cmdl.rendering.names import encodable
from cmdl.rendering.sample_places import (
    as_single_samples,
    has_one_for_each_sample,
    places_of_samples,
)
from cmdl.rendering.style import Size
from cmdl.tables.arrays import Indices, Mask, Values
from cmdl.tables.inputs import Inputs
from cmdl.tables.result import Result
from cmdl.tables.samples import LEFT_OUT, UNANSWERED, Samples

if TYPE_CHECKING:
    import pandas
    from matplotlib.figure import Figure
    from PIL.Image import Image

_PER_SAMPLE = ("index", "truth", "predicted", "confidence", "ids", "weight", "rows", "input_rows")
_MOST_PRINTED = 20


@dataclass(frozen=True, eq=False, repr=False)
class Predictions:
    """Arrays with one entry for each sample, or in multilabel one row.

    Get them from a matrix that was counted with `keep_predictions=True`, as `cm.predictions` or
    `cm.mistakes()`. A position, slice or mask in brackets selects some.

    Attributes:
        classes: The names of the classes.
        index: Each sample's place in the data set, where ignored samples also have one. If
            cmdl did not see the loader, or `is_shuffled`, it is the place in the order of counting.
        truth: The true class's position in `classes`. In multilabel, 1 or 0 for each label.
        predicted: The prediction, likewise. It is -1 where there was no answer.
        confidence: The predicted class's probability if `from_logits` was given, and otherwise
            its score as it came. It is NaN where labels were predicted.
        ids: The id of each sample's input, if there were ids.
        weight: Each sample's weight, if there were weights.
        rows: Each sample's place among those that the matrix has kept.
        input_rows: The place of its input, such as a pixel's image, among the matrix's inputs.

    Example:
        >>> import cmdl
        >>> cm = cmdl.ConfusionMatrix(["cat", "dog"], keep_predictions=True)
        >>> cm.update([0, 0, 1], [[0.9, 0.1], [0.2, 0.8], [0.6, 0.4]], ids=["a", "b", "c"])
        >>> cm.mistakes().ids.tolist()
        ['b', 'c']
    """

    classes: tuple[Name, ...]
    index: Indices
    truth: NDArray[np.int32]
    predicted: NDArray[np.int32]
    confidence: NDArray[np.float32]
    ids: Values | None
    weight: NDArray[np.float64] | None
    rows: Indices
    input_rows: Indices
    _counted: Inputs = field(kw_only=True)
    _samples: Samples = field(kw_only=True)
    _matched: Matched | None = field(default=None, kw_only=True)
    _is_matched_by_sample: bool = field(default=False, kw_only=True)

    @classmethod
    def of(cls, result: Result) -> Self:
        """The samples that a result has kept, without the ignored ones."""
        samples, inputs = result.samples, result.inputs
        if samples is None or inputs is None:
            raise CmdlError("No predictions were kept. Pass keep_predictions=True when counting.")
        input_rows = inputs.input_of_each_sample()
        every = cls(
            classes=result.spec.classes,
            index=places_of_samples(inputs),
            truth=samples.truth,
            predicted=samples.predicted,
            confidence=samples.confidence,
            ids=None if inputs.ids is None else inputs.ids[input_rows],
            weight=samples.weight,
            rows=np.arange(len(samples)),
            input_rows=input_rows,
            _counted=inputs,
            _samples=samples,
        )
        return every[_in_any_label(samples.truth != LEFT_OUT)]

    def __len__(self) -> int:
        return len(self.index)

    def __getitem__(self, which: int | slice | Sequence[int] | Values) -> Self:
        chosen = which if isinstance(which, slice) else _as_array(which)
        columns = {name: getattr(self, name) for name in _PER_SAMPLE}
        taken = {name: column[chosen] for name, column in columns.items() if column is not None}
        return replace(self, **taken)

    __iter__ = None  # use the arrays

    @property
    def is_shuffled(self) -> bool:
        """Whether the samples' places in the data set are unknown, so that only ids name them."""
        return self._counted.is_shuffled and self._counted.places is None

    @property
    def wrong(self) -> Mask:
        """Whether each sample is wrong. In multilabel, whether any of its labels is."""
        return _in_any_label(self._wrong_answers)

    @property
    def _wrong_answers(self) -> Mask:
        return (self.truth != self.predicted) & (self.truth != LEFT_OUT)

    @property
    def sureness(self) -> NDArray[np.float32]:
        """One confidence for each sample. In multilabel, that of its surest wrong label."""
        if self.truth.ndim == 1:
            return self.confidence
        of_wrong_labels = np.where(self._wrong_answers, self.confidence, np.nan)
        return np.fmax.reduce(of_wrong_labels, axis=1)

    def mistakes(self, true: Name | None = None, predicted: Name | None = None) -> Self:
        """The wrong samples, most confident first.

        Args:
            true: Only those of this class. In multilabel, those in which this label was missed.
            predicted: Only those taken for this class. In multilabel, those that were wrongly
                given this label.
        """
        chosen = self.wrong
        sureness = self.sureness
        for name, answers in (true, self.truth), (predicted, self.predicted):
            if name is None:
                continue
            position = find_class(self.classes, name)
            if answers.ndim == 1:
                chosen &= answers == position
            else:
                chosen &= (answers[:, position] == 1) & self._wrong_answers[:, position]
                sureness = self.confidence[:, position]
        rows = np.flatnonzero(chosen)
        return self[rows[np.argsort(-sureness[rows], kind="stable")]]

    def with_inputs(self, inputs: Lookup | None) -> Self:
        """The same samples, with their images or texts attached for `plot`.

        Args:
            inputs: Images, paths of images or texts in the order of the data set, as an array, a
                list, a column or the data set itself. Or a dict of them by id.

        Raises:
            CmdlError: If they cannot be the counted inputs, or if the samples may have been
                shuffled and nothing says which is which.
        """
        if inputs is None:
            return self
        by_sample = has_one_for_each_sample(self._counted, inputs)
        counted = as_single_samples(self._counted) if by_sample else self._counted
        matched = match_inputs(counted, inputs, self._samples, self.classes)
        return replace(self, _matched=matched, _is_matched_by_sample=by_sample)

    def preview(self, at: int, side: int = 160) -> "Image | str":
        """The text of the sample at this position, or its picture within `side` pixels."""
        if self._matched is None:
            raise CmdlError("Showing samples needs their images or texts: pass inputs=.")
        rows = self.rows if self._is_matched_by_sample else self.input_rows
        return self._matched.preview(rows.item(at), side)

    def names(self, at: int) -> tuple[str, str]:
        """The truth and the prediction of the sample at this position, in words."""
        return self._in_words(self.truth[at]), self._in_words(self.predicted[at])

    def _in_words(self, answer: Values) -> str:
        if answer.ndim:
            labels = [str(self.classes[position]) for position in np.flatnonzero(answer == 1)]
            return ", ".join(labels) or "none"
        if answer == UNANSWERED:
            return "no answer"
        return str(self.classes[int(answer)])

    def plot(
        self,
        inputs: Lookup | None = None,
        *,
        limit: int = 40,
        columns: int = 8,
        figsize: Size | None = None,
    ) -> "Figure":
        """A grid of the first samples, each with its truth and prediction.

        Args:
            inputs: The images, paths or texts, as `with_inputs` takes them, unless attached.
            limit: How many samples to show at most.
            columns: How many go in a row.
            figsize: The width and height in inches.
        """
        from cmdl.rendering.figures.samples import Tile, plot_samples

        shown = self.with_inputs(inputs)[:limit]
        tiles = [
            Tile(shown.preview(at), *shown.names(at), sureness)
            for at, sureness in enumerate(shown.sureness.tolist())
        ]
        return plot_samples(tiles, len(self), columns, figsize)

    def to_frame(self) -> "pandas.DataFrame":
        """A pandas frame with a row for each sample, indexed by `index`.

        The columns are `true`, `predicted`, `confidence` and `wrong`, with `id`, `cluster`,
        `weight` and the slices if there were any. In multilabel, `true` and `predicted` hold lists.
        """
        import pandas

        names = np.array([*encodable(self.classes), None], object)  # so that -1 finds None
        columns: dict[str, object] = {"id": self.ids}
        for title, answers in ("true", self.truth), ("predicted", self.predicted):
            if answers.ndim == 1:
                columns[title] = names[answers]
            else:
                columns[title] = [names[:-1][row == 1].tolist() for row in answers]
        columns |= {"confidence": self.sureness, "wrong": self.wrong, "weight": self.weight}

        inputs = self._counted.take(self.input_rows)
        columns["cluster"] = inputs.clusters
        present = {title: column for title, column in columns.items() if column is not None}
        for name, column in inputs.slices.items():
            present[f"slice {name}" if name in present else name] = column
        for title, values in present.items():
            if isinstance(values, np.ndarray) and values.dtype.kind == "O":
                present[title] = np.array(encodable(values), object)
        index = pandas.Index(self.index, name=self._index_title)
        return pandas.DataFrame(present, index).infer_objects()

    @property
    def _index_title(self) -> str:
        is_unconfirmed = self._counted.is_order_unconfirmed and self._matched is None
        return "order counted" if self.is_shuffled or is_unconfirmed else "index"

    def _document(self) -> Document:
        first = self[:_MOST_PRINTED]
        title, labels = self._index_title, first.index
        if first.ids is not None:
            title, labels = "id", first.ids
        rows = [
            [str(label), *first.names(at), number(sureness, 3)]
            for at, (label, sureness) in enumerate(zip(labels, first.sureness, strict=True))
        ]
        blocks: list[Block] = [Table([title, "true", "predicted", "confidence"], rows)]
        return Document([*blocks, f"{len(first)} of {len(self):,} samples"])

    def __repr__(self) -> str:
        return self._document().text()

    def _repr_html_(self) -> str:
        return self._document().html()


def _as_array(which: int | Sequence[int] | Values) -> Values:
    array = np.atleast_1d(which)
    if not array.size:  # NumPy takes an empty list for floats
        return array.astype(np.int64)
    return array


def _in_any_label(mask: Mask) -> Mask:
    if mask.ndim == 1:
        return mask
    return np.asarray(mask.any(axis=1))
