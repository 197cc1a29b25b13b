"""A row of the calibration table: one claim, tried on many simulated test sets."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum

import numpy as np

TRIALS = 1000
LEAST_COVERAGE = 0.92
MOST_FALSE_CLAIMS = 0.065
POWER_SLACK = 0.05

# It simulates one test set, and says whether the event came. None means that cmdl declined.
Trial = Callable[[np.random.Generator], bool | None]


class Kind(Enum):
    """What a trial reports."""

    COVERAGE = "Coverage"  # whether the interval held the truth
    FALSE_CLAIMS = "False claims"  # whether a difference was claimed, where there is none
    POWER = "Power"  # whether a real difference was found


@dataclass(frozen=True)
class Row:
    """One simulation.

    Attributes:
        kind: What the trial reports.
        case: The row's text in the table. It also seeds the trials.
        trial: One simulated test set.
        reference: For power, the same trial with the reference method, on the same seeds. Or the
            power that is wanted, as a share.
        may_decline: Whether cmdl may give no answer here. Otherwise that counts as a miss.
        quick: Whether the tests run a few trials of it.
    """

    kind: Kind
    case: str
    trial: Trial
    reference: Trial | float | None = None
    may_decline: bool = False
    quick: bool = False


@dataclass(frozen=True)
class Measured:
    """How often a row's event came, among the trials that cmdl answered."""

    row: Row
    trials: int
    answered: int
    share: float
    reference: float | None

    def passes(self, standard_errors: float = 0) -> bool:
        """With few trials, allow some standard errors for the simulation's own noise."""
        if not self.answered:
            return self.row.may_decline
        if self.row.kind is Kind.POWER:
            target = (self.reference or 0) - POWER_SLACK
        elif self.row.kind is Kind.COVERAGE:
            target = LEAST_COVERAGE
        else:
            target = MOST_FALSE_CLAIMS
        noise = standard_errors * (max(target * (1 - target), 0) / self.answered) ** 0.5
        if self.row.kind is Kind.FALSE_CLAIMS:
            return self.share <= target + noise
        return self.share >= target - noise


def measure(row: Row, trials: int = TRIALS) -> Measured:
    events = _events(row.case, row.trial, trials)
    if row.may_decline:
        events = [event for event in events if event is not None]
    share = sum(map(bool, events)) / max(len(events), 1)
    reference = row.reference
    if callable(reference):
        reference = sum(map(bool, _events(row.case, reference, trials))) / trials
    return Measured(row, trials, len(events), share, reference)


def _events(case: str, trial: Trial, trials: int) -> list[bool | None]:
    seed = zlib.crc32(case.encode())
    return [trial(np.random.default_rng([seed, number])) for number in range(trials)]
