import enum
import itertools

import numpy as np
import pytest

from cmdl import CmdlError, ConfusionMatrix
from cmdl.common.names import class_names, find_class, is_renumbered, plain_name


def test_a_name_is_looked_up_before_a_position():
    assert find_class(("cat", "dog"), 1) == find_class(("cat", "dog"), "dog") == 1
    assert find_class((3, 1, 2), 1) == find_class((3, 1, 2), "1") == 1
    with pytest.raises(CmdlError, match="no class 0"):
        find_class((3, 1, 2), 0)


def test_a_number_that_could_be_a_name_or_a_position_is_refused_everywhere():
    classes = ["0", "1", "10", "2"]
    attempts = [
        lambda: ConfusionMatrix(classes).select([2]),
        lambda: ConfusionMatrix(classes, ignore_index=2),
        lambda: ConfusionMatrix(classes, background=2),
    ]
    for attempt in attempts:
        with pytest.raises(CmdlError, match="Give the name as text"):
            attempt()
    assert ConfusionMatrix(classes).select(["2", 1]).classes == ["2", "1"]


def test_labels_become_plain_values():
    Pet = enum.Enum("Pet", ["cat", "dog"])
    Size = enum.StrEnum("Size", {"SMALL": "s"})
    values = [np.int8(1), 2.0, b"x", np.str_("y"), Pet.dog, Size.SMALL]
    assert [plain_name(value) for value in values] == [1, 2, "x", "y", "dog", "s"]


def test_integer_names_out_of_place():
    assert not is_renumbered((0, 1, "other"))
    assert is_renumbered((1, 2, "other"))


@pytest.mark.parametrize("classes", [10**9, range(10**9), itertools.count()])
def test_too_many_classes_are_refused_before_they_are_listed(classes):
    with pytest.raises(CmdlError, match="over the limit"):
        class_names(classes)
