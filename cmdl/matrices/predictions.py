"""Single samples: what each was, what the model said, and how sure it was."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from cmdl.common.names import Name, find_class
from cmdl.counting.counts import Columns
from cmdl.tables.spec import Spec
from cmdl.common.errors import CmdlError
from cmdl.rendering.document import Document, Table, number

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PER_SAMPLE = ("index", "truth", "predicted", "confidence", "ids", "weight")


@dataclass(frozen=True, eq=False, repr=False)
class Predictions:
    """Arrays with one entry per sample, or in multilabel one row. Slices and masks select.

    `truth` and `predicted` are positions in `classes`, and a prediction of -1 is unanswered.
    `index` is the sample's place in the data set, where ignored samples also have one.
    """

    classes: tuple[Name, ...]
    index: NDArray[np.int64]
    truth: NDArray[np.int32]
    predicted: NDArray[np.int32]
    confidence: NDArray[np.float32]
    ids: NDArray[Any] | None = None
    weight: NDArray[np.float64] | None = None
    data_size: int = 0
    inputs: Any = field(default=None)

    @classmethod
    def from_kept(cls, spec: Spec, kept: Columns) -> Self:
        nothing = np.zeros((0, spec.size) if spec.multilabel else 0, np.int32)
        truth, predicted, confidence = (kept.get(name, nothing) for name in _PER_SAMPLE[1:4])
        every = cls(
            spec.classes,
            np.arange(len(truth)),
            truth,
            predicted,
            confidence,
            kept.get("id"),
            kept.get("weight"),
            data_size=len(truth),
        )
        return every[_in_any_label(truth >= 0)]

    def __len__(self) -> int:
        return len(self.index)

    def __getitem__(self, which: int | slice | NDArray[Any]) -> Self:
        which = np.array([which]) if isinstance(which, int | np.integer) else which
        columns = {name: getattr(self, name) for name in _PER_SAMPLE}
        return replace(self, **{n: c[which] for n, c in columns.items() if c is not None})

    __iter__ = None  # use the arrays

    @property
    def wrong(self) -> NDArray[np.bool_]:
        return _in_any_label(self._wrong_answers)

    @property
    def _wrong_answers(self) -> NDArray[np.bool_]:
        return (self.truth != self.predicted) & (self.truth >= 0)

    @property
    def sureness(self) -> NDArray[np.float32]:
        """The confidence. In multilabel, that of the surest wrong label."""
        if self.truth.ndim == 1:
            return self.confidence
        return np.fmax.reduce(np.where(self._wrong_answers, self.confidence, np.nan), 1)

    def mistakes(self, true: Name | None = None, predicted: Name | None = None) -> Self:
        """The wrong samples, most confident first.

        In multilabel, `true` is a label that was missed and `predicted` one wrongly given.
        """
        chosen, sureness = self.wrong, self.sureness
        for name, codes in (true, self.truth), (predicted, self.predicted):
            if name is not None:
                at = find_class(self.classes, name)
                if codes.ndim == 1:
                    chosen &= codes == at
                else:
                    chosen &= (codes[:, at] == 1) & self._wrong_answers[:, at]
                    sureness = self.confidence[:, at]
        return self[chosen][np.argsort(-sureness[chosen], kind="stable")]

    def with_inputs(self, inputs: Any) -> Self:
        """Attach the images or texts: anything that `index` can look up, in data-set order."""
        if inputs is not None and len(inputs) != self.data_size:
            raise CmdlError(
                f"There are {len(inputs):,} inputs for {self.data_size:,} samples. Pass the "
                "inputs of this split, in the order in which they were counted."
            )
        return replace(self, inputs=getattr(inputs, "iloc", inputs))

    def names(self, at: int) -> tuple[str, str]:
        """The truth and the prediction of one sample, in words."""

        def words(code: Any) -> str:
            if np.ndim(code):
                return ", ".join(str(self.classes[c]) for c in np.flatnonzero(code == 1)) or "none"
            return str(self.classes[code]) if code >= 0 else "no answer"

        return words(self.truth[at]), words(self.predicted[at])

    def plot(self, inputs: Any = None, *, limit: int = 40, columns: int = 8) -> "Figure":
        """A grid of the first samples' images, each with its truth and prediction."""
        from cmdl.rendering.figures.samples import plot_samples

        shown = self if inputs is None else self.with_inputs(inputs)
        if shown.inputs is None:
            raise CmdlError("The grid needs the images: pass inputs=.")
        return plot_samples(shown[:limit], columns)

    def __repr__(self) -> str:
        first = self[:20]
        labels = first.index if first.ids is None else first.ids
        rows = [
            [str(label), *first.names(at), number(sureness, 3)]
            for at, (label, sureness) in enumerate(zip(labels, first.sureness, strict=True))
        ]
        header = ["index" if self.ids is None else "id", "true", "predicted", "confidence"]
        return Document([Table(header, rows), f"{len(first)} of {len(self):,} samples"]).text()


def _in_any_label(mask: NDArray[np.bool_]) -> NDArray[Any]:
    return mask if mask.ndim == 1 else np.asarray(mask.any(1))
