"""The spare rows and columns that follow the classes in the matrix table.

Every sample lands in exactly one cell, so shapes stay static and nothing is read back from a
device. Each code is an offset from the number of classes.
"""


class Row:
    OUT_OF_RANGE = 0
    FRACTION = 1
    EMPTY_ROW = 2
    MULTI_HOT = 3
    NOT_A_TRUTH_ROW = 4
    BAD_WEIGHT = 5
    LEFT_OUT = 6
    SPARE = 7


class Column:
    UNANSWERED = 0
    OUT_OF_RANGE = 1
    FRACTION = 2
    NOT_A_PROBABILITY = 3
    SPARE = 4
