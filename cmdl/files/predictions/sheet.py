"""What every reader gives, and what the user asked of it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from cmdl.common.errors import CmdlError
from cmdl.common.names import ClassSpec
from cmdl.counting.intake.discovery import Categories
from cmdl.files.predictions.roles import Roles, Wanted
from cmdl.tables.arrays import Values
from cmdl.tables.options import Options


class Request(NamedTuple):
    wanted: Wanted
    classes: ClassSpec | None
    multilabel: bool
    encoding: str
    options: Options


@dataclass
class Sheet:
    """Named columns. Each is loaded when it is first needed.

    Attributes:
        header: The columns' names.
        roles: What each column holds.
        load: Gives the column at a position, with an entry for each row. It may be a pandas
            categorical.
        place: Names a row as the user would find it, such as "line 7".
        is_typed: Whether text is surely text. In a text file, "1" and "1.0" are one number.
        decimal_comma: Whether numbers are written as 0,5.
        categories: What the type of the truth says of the classes.
        classes: The classes, if the file lists them.
    """

    header: list[str]
    roles: Roles
    load: Callable[[int], Values]
    place: Callable[[int], str]
    is_typed: bool = False
    decimal_comma: bool = False
    categories: Categories = field(default_factory=Categories)
    classes: Values | None = None
    _loaded: dict[int, Values] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self[self.roles.truth])

    def __getitem__(self, at: int) -> Values:
        if at not in self._loaded:
            self._loaded[at] = self.load(at)
        column = self._loaded[at]
        if at != self.roles.truth and len(column) != len(self):
            raise CmdlError(
                f"The arrays differ in length: {self.header[self.roles.truth]} has "
                f"{len(self):,}, and {self.header[at]} has {len(column):,}."
            )
        return column

    def error(self, row: int, problem: str) -> CmdlError:
        return CmdlError(f"{self.place(int(row))}: {problem}")
