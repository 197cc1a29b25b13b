"""The passes that one callback has under way."""

import weakref

import keras

from cmdl.tables.result import Result
from cmdl_keras.backend import Backend, backend_type
from cmdl_keras.columns import DataColumns, check_order
from cmdl_keras.loops import Loop
from cmdl_keras.one_pass import Pass
from cmdl_keras.order import Order, is_sure_to_shuffle, order_of
from cmdl_keras.readers import OutputReader
from cmdl_keras.reading import Request
from cmdl_keras.tap import Phase


class Passes:
    """At most one pass that trains, and one that validates or evaluates."""

    def __init__(self, request: Request, columns: DataColumns, *, in_order: bool) -> None:
        self._request = request
        self._columns = columns
        self._in_order = in_order
        self._under_way: dict[Phase, Pass] = {}
        self._reader = OutputReader(request)
        self._reader_model: weakref.ref[keras.Model] | None = None
        self._is_new_data = True

    def __getstate__(self) -> dict[str, object]:
        """A copy keeps nothing that is tied to a model."""
        detached = {"_under_way": {}, "_reader": OutputReader(self._request), "_reader_model": None}
        return vars(self) | detached

    @property
    def need_the_data(self) -> bool:
        """Whether a pass must know what the loop runs over. On torch, it may hold duplicates."""
        return self._need_the_order or keras.backend.backend() == "torch"

    @property
    def _need_the_order(self) -> bool:
        return self._request.provisional_spec.follows_inputs or self._columns.are_given

    def begin_fit(self, fit: Loop) -> None:
        self._under_way = {}
        self._is_new_data = True
        has_columns = fit.validates and self._columns.of_split("val") is not None
        if has_columns and is_sure_to_shuffle(fit.validation_x):  # before an epoch is spent
            check_order("val", Order.SHUFFLED)

    def begin(self, model: keras.Model, split: str, loop: Loop) -> None:
        if self._reader_model is None or self._reader_model() is not model:
            self._reader = OutputReader(self._request)
            self._reader_model = weakref.ref(model)
        backend = backend_type()(model, loop)
        phase: Phase = "train" if split == "train" else "test"
        described = self._columns.of_split(split)
        order = self._order(phase, backend)
        self._under_way[phase] = Pass(split, phase, backend, self._reader, described, order)

    def _order(self, phase: Phase, backend: Backend) -> Order:
        if not self._need_the_order:
            return Order.UNKNOWN
        order = order_of(backend.loop.data, is_training=phase == "train")
        if order is Order.UNKNOWN and self._in_order:
            order = Order.KEPT
        return max(order, backend.order_of_shares())

    def before_step(self, phase: Phase) -> None:
        self._under_way[phase].before_step()

    def finish(self, phase: Phase) -> tuple[str, Result]:
        """The split, and its checked counts."""
        done = self._under_way.pop(phase)
        split = done.split
        result = done.finish()
        # Within one fit the data stays the same, although augmentation may change its labels.
        is_new_data = split == "test" or (split == "val" and self._is_new_data)
        if is_new_data and self._columns.of_split(split) is not None:
            self._columns.check_same_data(split, result)
        if split == "val":
            self._is_new_data = False
        return split, result
