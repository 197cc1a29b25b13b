"""How much a page holds, so that it opens quickly at any size. It says what it left out."""

from typing import NamedTuple

CLASSES = 25_000
WHOLE_UP_TO = 30  # the page opens on all classes up to this many
OPENING_CLASSES = 20  # and otherwise on this many
EPOCHS = 200
SLICES = 60
MODELS = 24
MODELS_SHOWN = 3  # of more, the reader picks two
LIST_LENGTH = 1000
NAME_LENGTH = 200  # of a sample's id
TEXT_LENGTH = 400  # of an input that is a text
PICTURE_SIDE = 64
GALLERY_PICTURE_SIDE = 96


class Budget(NamedTuple):
    """What one split may hold. The judged counts are always held, and do not draw on it."""

    cells: int = 400_000  # of other epochs, and again of slices
    curve_steps: int = 600_000  # of the judged counts, and again of the others
    samples: int = 40_000  # of the judged counts; other epochs get half as many
    inputs: int = 3000
    input_bytes: int = 6 * 2**20

    def divided(self, parts: int) -> "Budget":
        return Budget(*(amount // parts for amount in self))
