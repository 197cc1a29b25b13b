"""A few trials of some of the simulations that `nox -s calibration` runs in full."""

import pytest

from benchmarks.calibration.rows import Kind, Row, measure
from benchmarks.calibration.single_models import ROWS


@pytest.mark.parametrize("row", [row for row in ROWS if row.quick], ids=lambda row: row.case)
def test_claims_hold(row):
    measured = measure(row, trials=100)
    assert measured.passes(standard_errors=2), measured.share


@pytest.mark.parametrize(
    ("kind", "chance", "passes"),
    [
        (Kind.COVERAGE, 0.95, True),
        (Kind.COVERAGE, 0.89, False),
        (Kind.FALSE_CLAIMS, 0.04, True),
        (Kind.FALSE_CLAIMS, 0.09, False),
        (Kind.POWER, 0.78, True),
        (Kind.POWER, 0.70, False),
    ],
)
def test_a_row_that_misses_its_standard_fails(kind, chance, passes):
    reference = (lambda rng: rng.random() < 0.8) if kind is Kind.POWER else None
    row = Row(kind, "a coin", lambda rng: rng.random() < chance, reference)
    assert measure(row).passes() == passes


def test_declining_is_a_miss_unless_the_row_allows_it():
    assert not measure(Row(Kind.COVERAGE, "silent", lambda rng: None), 10).passes()
    assert measure(Row(Kind.COVERAGE, "silent", lambda rng: None, may_decline=True), 10).passes()


def test_each_row_has_its_own_name():
    assert len({(row.kind, row.case) for row in ROWS}) == len(ROWS)
