"""Getting records to a tracker without holding up training."""

from collections.abc import Mapping
from functools import partial

from cmdl.common.errors import survive
from cmdl.runs import background
from cmdl.runs.location import Location
from cmdl.runs.renderings import Renderings
from cmdl.runs.trackers import Tracker

_PATIENCE = 3  # failures in a row


class Delivery:
    """A server that is down can take minutes to say so, so it is tried ever more rarely."""

    def __init__(self, tracker: Tracker) -> None:
        self.tracker = tracker
        self._unreached = 0  # records since the destination was last found
        self._missed = 0  # records since one last arrived

    def send(
        self, scores: Mapping[str, float], renderings: Renderings, folder: Location | None
    ) -> None:
        description = f"send {renderings.record.title} to {type(self.tracker).__name__}"
        if not self.tracker.takes_scores:
            scores = {}
        with survive(description):
            tracker = self._pinned()
            if tracker is None:
                return
            attempt = partial(self._attempt, tracker, scores, renderings, folder)
            if tracker.in_background:
                background.TRACKERS.submit(background.Job(description, attempt))
            else:
                attempt()

    def _pinned(self) -> Tracker | None:
        self._unreached += 1
        if not _is_due(self._unreached):
            return None
        tracker = self.tracker.pinned()
        self._unreached = 0
        return tracker

    def _attempt(
        self,
        tracker: Tracker,
        scores: Mapping[str, float],
        renderings: Renderings,
        folder: Location | None,
    ) -> None:
        self._missed += 1
        if not _is_due(self._missed):
            return
        record = renderings.record
        step = record.epoch if record.step is None else record.step
        tracker.write(scores, renderings, step, None if folder is None else folder.address)
        self._missed = 0


def _is_due(attempt: int) -> bool:
    is_power_of_two = attempt.bit_count() == 1
    return attempt <= _PATIENCE or is_power_of_two
