"""A matrix as a report, a frame, single samples or a notebook cell."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from cmdl.common.names import Name
from cmdl.matrices.predictions import Predictions
from cmdl.matrices.streaming import Streaming
from cmdl.rendering.document import Document
from cmdl.rendering.matching import Lookup
from cmdl.rendering.report import Report

if TYPE_CHECKING:
    import pandas

_MOST_CLASSES_IN_A_CELL = 30


class Displayed(Streaming):
    """The ways to show a matrix that do not depend on its task."""

    def report(
        self,
        *,
        rates: Sequence[str] | None = None,
        digits: int = 3,
        intervals: bool = False,
        limit: int | None = None,
        scores: Sequence[str] | None = None,
    ) -> Report:
        """A table of rates by class, and findings in plain sentences.

        Args:
            rates: The columns of the table. By default precision, recall and F1, and the rates
                that options and `scores` add.
            digits: How many decimals to print.
            intervals: Whether every rate gets its 95% interval. Where none holds, the report says
                why.
            limit: Print only this many classes, the weakest by F1.
            scores: Scores to list under the table, such as those that you log.

        Returns:
            A snapshot of the counts so far, to print or to convert.

        Raises:
            CmdlError: If these counts do not have a rate or score of that name.
        """
        return Report(
            self.result, rates=rates, digits=digits, intervals=intervals, limit=limit, scores=scores
        )

    @property
    def predictions(self) -> Predictions:
        """Each counted sample. Needs `keep_predictions=True`."""
        return Predictions.of(self.result)

    def mistakes(
        self,
        true: Name | None = None,
        predicted: Name | None = None,
        *,
        inputs: Lookup | None = None,
    ) -> Predictions:
        """The wrong samples, most confident first. Needs `keep_predictions=True`.

        Args:
            true: Only those of this class. In multilabel, those in which this label was missed.
            predicted: Only those taken for this class. In multilabel, those that were wrongly
                given this label.
            inputs: Images, paths of images or texts, for `plot()` on what is returned. Give them
                in the order of the data set, or as a dict by id.

        Raises:
            CmdlError: If no predictions were kept, or the inputs cannot be matched to them.
        """
        return self.predictions.with_inputs(inputs).mistakes(true, predicted)

    def to_frame(self) -> "pandas.DataFrame":
        """The counts as a pandas frame, with true classes in rows and predictions in columns.

        A last column, "unanswered", is there if any samples were. In multilabel there is a row for
        each label, and the columns are `tn`, `fp`, `fn` and `tp`.

        Raises:
            CmdlError: If a full table of so many classes would be too large.
        """
        from cmdl.rendering.frames import counts_frame

        return counts_frame(self.result)

    def to_latex(self) -> str:
        """`to_frame()` as a LaTeX `tabular`, for a document that loads booktabs.

        Raises:
            CmdlError: If there are more classes than any page could hold.
        """
        from cmdl.rendering.frames import counts_table

        return Document([counts_table(self.result)]).latex()

    def _repr_html_(self) -> str:
        from cmdl.rendering.notebook import heatmap_and_report

        return heatmap_and_report(self.result, self.report(limit=_MOST_CLASSES_IN_A_CELL))
