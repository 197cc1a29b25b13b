"""A matrix for each subgroup of the samples."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Generic, TypeVar

from cmdl.common.names import listing, plain_name, several
from cmdl.counting.subsets import SliceKey, split_by
from cmdl.statistics.slicing import Slicing
from cmdl.tables.result import Result

if TYPE_CHECKING:
    import pandas
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from cmdl.rendering.slices_report import SlicesReport
    from cmdl.statistics.subgroups import SliceScores

Matrix = TypeVar("Matrix")


class Slices(Mapping[SliceKey, Matrix], Generic[Matrix]):
    """A mapping from each value of a slice to the matrix of its samples. Get one from `cm.by`.

    The keys are in sorted order. Where columns are crossed, they are tuples. It shows the counts as
    they were when it was made.

    Example:
        >>> import cmdl
        >>> site = ["north", "north", "south", "south"]
        >>> cm = cmdl.ConfusionMatrix(2)
        >>> cm.update([0, 1, 0, 1], [0, 1, 0, 0], slices={"site": site})
        >>> {value: matrix.accuracy for value, matrix in cm.by("site").items()}
        {'north': 1.0, 'south': 0.5}
    """

    def __init__(
        self, result: Result, names: Sequence[str], holding: Callable[[Result], Matrix]
    ) -> None:
        self._slicing = Slicing(result, names)
        self._holding = holding

    @cached_property
    def _parts(self) -> dict[SliceKey, Result]:
        return split_by(self._slicing.result, self._slicing.names)

    @property
    def names(self) -> tuple[str, ...]:
        """The slice columns."""
        return self._slicing.names

    def __getitem__(self, value: object) -> Matrix:
        key = tuple(map(plain_name, value)) if isinstance(value, tuple) else plain_name(value)
        if key not in self._parts:
            raise KeyError(f"There is no slice {value!r}. The slices are {listing(list(self))}.")
        return self._holding(self._parts[key])

    def __iter__(self) -> Iterator[SliceKey]:
        return iter(self._slicing.values)

    def __len__(self) -> int:
        return len(self._slicing)

    def report(
        self,
        scores: str | Sequence[str] | None = None,
        *,
        digits: int = 3,
        limit: int | None = None,
        slicings: int = 1,
    ) -> "SlicesReport":
        """Each slice's scores with 95% intervals, the largest gaps, and the slices that are worse.

        A slice is called worse only if it has more errors than its mix of classes explains, by
        more than chance allows among so many slices.

        Args:
            scores: Names that `score` takes. By default, a few that suit the task.
            digits: How many decimals to print.
            limit: How many slices to print, the worst first.
            slicings: In how many ways you slice these samples in all. The findings allow for it.

        Returns:
            A report to print, or to convert with `to_frame`, `to_dict` and the like.

        Raises:
            CmdlError: If there is no such score.
        """
        from cmdl.rendering.slices_report import SlicesReport

        return SlicesReport(self._scored(scores, slicings), digits=digits, limit=limit)

    def to_frame(self, scores: str | Sequence[str] | None = None) -> "pandas.DataFrame":
        """The report's table as a pandas frame.

        Args:
            scores: Names that `score` takes. By default, a few that suit the task.

        Returns:
            A row for each slice, with each score and the ends of its interval.
        """
        return self.report(scores).to_frame()

    def plot(
        self,
        score: str | None = None,
        *,
        ax: "Axes | None" = None,
        figsize: tuple[float, float] | None = None,
    ) -> "Figure":
        """Each slice's score with its 95% interval, beside the score of all samples.

        Args:
            score: A name that `score` takes. By default, the report's first.
            ax: Axes to draw on. By default a new figure is made.
            figsize: A new figure's width and height, in inches.

        Returns:
            The figure.
        """
        from cmdl.rendering.figures.slices import plot_slices

        return plot_slices(self._scored(score), score, ax=ax, figsize=figsize)

    def _scored(self, scores: str | Sequence[str] | None, slicings: int = 1) -> "SliceScores":
        from cmdl.statistics.subgroups import score_slices

        return score_slices(
            self._slicing.result, self.names, several(scores) or None, slicings=max(slicings, 1)
        )

    def __repr__(self) -> str:
        return f"<Slices by {', '.join(self.names)}: {listing(self._slicing.values)}>"

    def _repr_html_(self) -> str:
        return self.report()._repr_html_()
