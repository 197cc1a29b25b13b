"""What a page tells of each kind of result: samples, images or entities."""

import numpy as np

from cmdl.rendering.document import counted, printable
from cmdl.rendering.page.content import Listing, Section
from cmdl.rendering.report import entities
from cmdl.statistics.scores import Scores
from cmdl.statistics.worst_inputs import worst_inputs
from cmdl.tables.result import Note, Result
from cmdl.tables.tasks import ENTITIES

_MOST_WORST_INPUTS = 48
_DICE_RATES = ["precision", "recall", "dice", "iou"]


class Telling:
    """Plain samples, which are judged by the task's first headline score.

    Attributes:
        score: The score of the verdict.
        title: What the verdict calls it.
        rates: The columns of the class table, but for the areas under curves.
    """

    def __init__(self, result: Result) -> None:
        self.result = result
        self.score = result.spec.task.headline[0]
        self.title = result.spec.task.accuracy_title.capitalize()
        self.rates = ["precision", "recall", "f1"]
        if Note.GROUPED in result.notes:
            self.rates = _DICE_RATES

    def extent(self, scores: Scores) -> str:
        """What the verdict's score was taken over."""
        return self._on(scores.total.item())

    def sections(self, scores: Scores, digits: int) -> list[Section]:
        return []

    def galleries(self) -> list[Listing]:
        return []

    def _on(self, total: float) -> str:
        word = self.result.spec.task.sample_word
        return f"on {counted(total, word, self.result.matrix.is_weighted)}"


class _OfImages(Telling):
    """The accuracy of pixels is mostly that of the background, so images are judged by Dice."""

    def __init__(self, result: Result) -> None:
        super().__init__(result)
        self.score, self.title = "macro_dice", "Macro Dice"
        if result.spec.binary:
            self.score, self.title = "dice", "Dice"
        self.rates = _DICE_RATES
        assert result.inputs is not None
        self._inputs = counted(len(result.inputs), "input")

    def extent(self, scores: Scores) -> str:
        return f"pooled over {self._inputs}"

    def galleries(self) -> list[Listing]:
        result = self.result
        worst = [each for each in worst_inputs(result, _MOST_WORST_INPUTS) if each.value < 1]
        if not worst:
            return []
        captions = [
            printable(f"Dice {each.value:.3f}, weakest: {result.spec.classes[each.weakest]}")
            for each in worst
        ]
        note = (
            f"The {len(worst):,} of {self._inputs} with the lowest Dice of their own, the worst "
            "first. In Python, per_input('dice') has every input."
        )
        rows = np.array([each.row for each in worst])
        return [Listing("Worst inputs", note, "worst_inputs()", len(worst), result, rows, captions)]


class _OfEntities(Telling):
    def __init__(self, result: Result) -> None:
        super().__init__(result)
        self.title = "Entity F1"
        self.rates = ["precision", "recall", "f1"]

    def extent(self, scores: Scores) -> str:
        """The total also has the entities that were only predicted, so this leaves those out."""
        return self._on(scores.outcomes.positives[:-1].sum().item())

    def sections(self, scores: Scores, digits: int) -> list[Section]:
        return [Section("What became of each entity", entities.tables(scores, digits))]


def telling_of(result: Result) -> Telling:
    if result.spec.task is ENTITIES:
        return _OfEntities(result)
    if result.input_counts is not None:
        return _OfImages(result)
    return Telling(result)
