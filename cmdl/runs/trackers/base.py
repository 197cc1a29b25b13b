"""What every tracker is."""

import io
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from cmdl.runs.renderings import Renderings

if TYPE_CHECKING:
    from PIL.Image import Image


class Tracker(ABC):
    """A destination for each record's scores, report and pictures. Subclass it to add one.

    Attributes:
        in_background: Whether `write` is called on a background thread, one record after another.
            Set it to False if `write` must keep its order with the training thread's own calls.
        takes_scores: False if the scores reach the destination another way.

    Example:
        >>> import cmdl
        >>> class Printer(cmdl.trackers.Tracker):
        ...     in_background = False
        ...
        ...     def write(self, scores, renderings, step, run_path):
        ...         print(step, scores["val_accuracy"], list(renderings.pictures))
        >>> run = cmdl.Run(trackers=Printer())
        >>> run.record("val", cmdl.ConfusionMatrix.from_counts([[3, 1], [0, 4]]))
        0 0.875 ['heatmap']
    """

    in_background = True
    takes_scores = True

    def pinned(self) -> "Tracker":
        """The tracker for the next record, chosen on the training thread.

        Override it if the destination depends on that thread, or may change before `write`.
        """
        return self

    @abstractmethod
    def write(
        self,
        scores: Mapping[str, float],
        renderings: Renderings,
        step: int,
        run_path: Path | str | None,
    ) -> None:
        """Send one record. An exception becomes a warning, and training goes on.

        Args:
            scores: The values by log key, such as "val_macro_f1".
            renderings: The `record`, its `report`, and its `pictures` as PNG files by name.
            step: The record's step, or its epoch if it has none.
            run_path: The run's numbered folder, if it is saved.
        """


def as_image(picture: bytes) -> "Image":
    import PIL.Image

    return PIL.Image.open(io.BytesIO(picture))
