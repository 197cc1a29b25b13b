"""Picking the output to count."""

from typing import NamedTuple

import keras

from cmdl.common.errors import CmdlError
from cmdl.common.names import listing
from cmdl.counting.layout import Batch
from cmdl_keras.tap import NESTED, LossCall, Nest


class Output(NamedTuple):
    """One of a model's outputs, by the name or position that the user gave."""

    wanted: str | int | None
    names: tuple[str, ...]  # of all the model's outputs, if they have names

    @staticmethod
    def of(model: keras.Model, wanted: str | int | None) -> "Output":
        return Output(wanted, tuple(getattr(model, "output_names", ())))

    def pick(self, nest: Nest) -> Nest:
        """This output's entry. Something that is not nested holds for every output."""
        if not isinstance(nest, NESTED):
            return nest
        return nest[self._key_in(nest)]  # type: ignore[index]

    def batch(self, call: LossCall) -> Batch:
        own = Batch(*map(self.pick, call))
        if own.truth is None or own.pred is None:
            raise CmdlError("compute_loss got no labels for this output. Give the data a y.")
        return own

    def _key_in(self, nest: Nest) -> str | int:
        is_named = isinstance(nest, dict)
        keys: list[str | int] = list(nest) if is_named else list(range(len(nest)))
        if self.wanted is None and len(keys) == 1:
            return keys[0]
        if self.wanted is not None and self.wanted in keys:
            return self.wanted

        for position, name in enumerate(self.names):
            if self.wanted not in (position, name):
                continue
            if name in keys:
                return name
            if not is_named and len(keys) == len(self.names):
                return position

        choices = keys if is_named or not self.names else self.names
        raise CmdlError(
            f"Pass output= to say which of the model's outputs to count: {listing(choices)}."
        )
