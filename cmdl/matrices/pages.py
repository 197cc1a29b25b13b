"""A matrix as an interactive page."""

import math
from dataclasses import replace

import numpy as np

from cmdl.matrices.predictions import Predictions
from cmdl.matrices.streaming import Streaming
from cmdl.rendering.document import counted, number, printable
from cmdl.rendering.matching import Lookup
from cmdl.rendering.page import Page, budget
from cmdl.rendering.page.content import Listing, Track
from cmdl.tables.result import Result


class Paged(Streaming):
    """Gives a matrix its page."""

    def page(self, *, inputs: Lookup | None = None, title: str = "Confusion matrix") -> Page:
        """One interactive HTML page: the scores, the matrix and the samples behind each cell.

        With `curves=True` it has a threshold control, with slices a table of them, and with
        `per_input=True` the worst images.

        Args:
            inputs: Images, paths of images or texts in the order of the data set, or a dict of
                them by id. Showing them needs `keep_predictions=True` or `per_input=True`.
            title: What the page calls this matrix.

        Returns:
            The page, to `save()` or to leave as the last value of a notebook cell.

        Raises:
            CmdlError: If the inputs cannot be those that were counted.

        Example:
            >>> import cmdl
            >>> cm = cmdl.ConfusionMatrix.from_counts([[50, 10], [5, 100]])
            >>> "Accuracy 0.909 on 165 samples" in cm.page().html
            True
        """
        from cmdl.rendering.page.build import build_page
        from cmdl.rendering.page.single import single_split

        title = printable(str(title))
        split = single_split(title, title, title, Track(self.result, None, {}))
        return build_page([replace(split, inputs=inputs)])


def listing_of(title: str, note: str, call: str, result: Result, samples: Predictions) -> Listing:
    """Some of a result's samples, for the page. Pixels and tokens are listed by their input."""
    assert result.inputs is not None
    if (result.inputs.sizes != 1).any():
        rows, counts = np.unique(samples.input_rows, return_counts=True)
        first = np.argsort(-counts, kind="stable")[: budget.LIST_LENGTH]
        word = result.spec.task.sample_word
        captions = [counted(count, word) for count in counts[first].tolist()]
        note += f" They are {counted(len(samples), word)} of these inputs, those with most first."
        return Listing(title, note, call, len(rows), result, rows[first], captions)

    shown = samples[: budget.LIST_LENGTH]
    captions = []
    for at, sureness in enumerate(shown.sureness.tolist()):
        true, predicted = shown.names(at)
        confidence = "" if math.isnan(sureness) else f" ({number(sureness, 3)})"
        captions.append(printable(f"{true} → {predicted}{confidence}"))
    if not np.isnan(shown.sureness).all():
        note += " The most confident come first."
    return Listing(title, note, call, len(samples), result, shown.input_rows, captions)
