"""The pictures and texts that a page holds. The budget goes to those that are needed most."""

import base64
import io
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from cmdl.common.progress import progress
from cmdl.rendering.label_check import UnknownOrder
from cmdl.rendering.matching import Lookup, Matched, match_inputs
from cmdl.rendering.names import short_name
from cmdl.rendering.page import budget
from cmdl.rendering.page.reference import NO_INPUT, Reference
from cmdl.rendering.sample_places import as_single_samples, has_one_for_each_sample
from cmdl.tables.arrays import Indices, Values
from cmdl.tables.result import Result

if TYPE_CHECKING:
    from PIL.Image import Image

_SMALL_PNG_BYTES = 1500  # a larger picture is likely a photograph, which JPEG holds in less


class Previews:
    """The user's inputs are matched to one result, and every other result is matched to that one.

    Attributes:
        notes: Why some samples have no input, for the reader.
    """

    def __init__(self, reference: Result, given: Lookup | None) -> None:
        self.notes: list[str] = []
        self._is_by_sample = False
        has_tokens = reference.samples is not None and not reference.spec.tags
        if has_tokens and reference.inputs is not None:
            self._is_by_sample = has_one_for_each_sample(reference.inputs, given)
        reference = self.as_listed(reference)
        self._reference = Reference(reference)
        self._matched: Matched | None = None
        self._wanted_rows: list[Indices] = []
        self._needs: list[Values] = []
        self._large_rows: set[int] = set()
        if given is None:
            return
        if reference.inputs is None:
            self._note("Showing the inputs takes keep_predictions=True when counting.")
            return
        try:
            classes = reference.spec.classes
            self._matched = match_inputs(reference.inputs, given, reference.samples, classes)
        except UnknownOrder as error:
            self._note(f"No inputs are shown. {error}")

    @property
    def is_matched(self) -> bool:
        """Whether the user's inputs were found, which also confirms the samples' order."""
        return self._matched is not None

    def as_listed(self, result: Result) -> Result:
        """If the user gave an input for each token or pixel, each of those is listed by itself."""
        inputs = result.inputs
        if not self._is_by_sample or inputs is None or result.samples is None:
            return result
        repeated = inputs.take(inputs.input_of_each_sample())
        single = replace(as_single_samples(inputs), ids=repeated.ids, slices=repeated.slices)
        return replace(result, inputs=single, input_counts=None)

    def request(self, result: Result, rows: Indices, needs: Values, large: bool = False) -> Indices:
        """Ask for some inputs of a result. Gives each one's key on the page, or `NO_INPUT`."""
        keys = np.full(len(rows), NO_INPUT)
        if self._matched is None or result.inputs is None:
            return keys
        if self._is_by_sample and (result.inputs.sizes != 1).any():
            return keys
        keys = self._reference.rows_of(result, rows)
        is_found = keys != NO_INPUT
        if not is_found.all():
            self._note("Some samples cannot be matched to the inputs, and are listed without.")
        self._wanted_rows.append(keys[is_found])
        self._needs.append(needs[is_found])
        if large:
            self._large_rows.update(keys.tolist())
        return keys

    def render(self, allowance: budget.Budget) -> dict[int, dict[str, str]]:
        """The inputs by their keys, from the most needed down until the budget ends."""
        if self._matched is None or not self._wanted_rows:
            return {}
        try:
            return self._render(self._matched, allowance)
        except UnknownOrder as error:
            self._note(f"No inputs are shown. {error}")
            return {}

    def _render(self, matched: Matched, allowance: budget.Budget) -> dict[int, dict[str, str]]:
        by_need = np.argsort(-np.concatenate(self._needs), kind="stable")
        wanted = np.concatenate(self._wanted_rows)[by_need]
        rows = list(dict.fromkeys(wanted.tolist()))[: allowance.inputs]

        shown = {}
        bytes_left = allowance.input_bytes
        with progress("Reading the inputs", len(rows)) as advance:
            for row in rows:
                is_large = row in self._large_rows
                side = budget.GALLERY_PICTURE_SIDE if is_large else budget.PICTURE_SIDE
                kind, content = _embedded(matched.preview(row, side))
                bytes_left -= len(content)
                if bytes_left < 0:
                    break
                shown[row] = {kind: content}
                advance(1)
        return shown

    def _note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)


def _embedded(preview: "Image | str") -> tuple[str, str]:
    if isinstance(preview, str):
        return "text", clipped(preview, budget.TEXT_LENGTH)
    kind, picture = "png", _encoded(preview, "png")
    if len(picture) > _SMALL_PNG_BYTES and preview.mode in ("RGB", "L"):
        kind, picture = "jpeg", _encoded(preview, "jpeg", quality=80)
    return "image", f"data:image/{kind};base64,{base64.b64encode(picture).decode()}"


def _encoded(picture: "Image", kind: str, **options: int) -> bytes:
    buffer = io.BytesIO()
    picture.save(buffer, kind, **options)
    return buffer.getvalue()


def clipped(text: str, length: int) -> str:
    """A long text with its middle left out."""
    if len(text) <= length:
        return text
    both_ends = text[: 2 * length] + text[2 * length :][-length:]
    return short_name(" ".join(both_ends.split()), length)
