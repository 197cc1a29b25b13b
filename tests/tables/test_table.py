"""Sparse tables against the same operations on dense arrays."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from cmdl.tables.arrays import factorize, factorize_rows, ranges
from cmdl.tables.groups import BUCKETS, hash_into_buckets
from cmdl.tables.table import Table

seeds = st.integers(0, 2**32 - 1)
shapes = st.sampled_from([(3, 4), (2, 3, 5), (40, 70, 2)])


def entries(shape, seed):
    """A table of random weights, and its dense sums and sums of squares."""
    rng = np.random.default_rng(seed)
    coordinates = tuple(rng.integers(length, size=50) for length in shape)
    weights = rng.random(50) + 0.1
    sums, squares = np.zeros(shape), np.zeros(shape)
    np.add.at(sums, coordinates, weights)
    np.add.at(squares, coordinates, weights**2)
    return Table.gather(shape, coordinates, weights, weights**2), sums, squares


def assert_holds(table, sums, squares):
    np.testing.assert_allclose(table.dense(), sums)
    np.testing.assert_allclose(table.with_values(table.squares).dense(), squares)
    assert np.array_equal(table.coordinates, sums.nonzero())


@given(shapes, seeds)
def test_sums_parts_and_concatenation(shape, seed):
    table, sums, squares = entries(shape, seed)
    other, other_sums, other_squares = entries(shape, seed + 1)
    assert_holds(table, sums, squares)
    assert_holds(table.part(1), sums[1], squares[1])
    assert_holds(table.summed(1), sums.sum(1), squares.sum(1))
    assert_holds(Table.total([table, other]), sums + other_sums, squares + other_squares)
    stacked = np.r_[sums, other_sums], np.r_[squares, other_squares]
    assert_holds(Table.concatenate([table, other]), *stacked)


@given(shapes, seeds)
def test_moving_merges_and_drops(shape, seed):
    table, sums, squares = entries(shape, seed)
    targets = np.random.default_rng(seed).integers(-1, 2, shape[0])
    expected = (
        np.stack([each[targets == new].sum(0) for new in (0, 1)]) for each in (sums, squares)
    )
    assert_holds(table.moved(targets, 2), *expected)


def test_squares_stay_unknown_once_any_part_lacks_them():
    known, _, _ = entries((3, 4), 0)
    assert Table.total([known, Table.from_dense(np.ones((3, 4)))]).squared_weights is None


@given(st.lists(st.integers(-(2**63), 2**63 - 1) | st.integers(-5, 5), min_size=1))
def test_factorize_is_unique_with_an_inverse(values):
    distinct, codes = factorize(np.array(values))
    assert distinct.tolist() == sorted(set(values))
    assert distinct[codes].tolist() == values


@given(st.lists(st.tuples(st.sampled_from(["a", "b", 1]), st.integers(0, 2)), min_size=1))
def test_rows_get_one_number_each(rows):
    first, second = zip(*rows, strict=True)
    examples, numbers = factorize_rows([np.array(first, object), np.array(second)], len(rows))
    assert len(examples) == len(set(rows))
    assert [rows[example] for example in examples[numbers]] == rows


def test_ranges():
    assert ranges(np.array([5, 0, 9]), np.array([2, 0, 3])).tolist() == [5, 6, 9, 10, 11]


def test_a_value_has_one_bucket_in_any_type_of_column():
    numbers = np.array([-3, 0, 7, 1000])
    buckets = hash_into_buckets(numbers)
    for dtype in "int16", "float64", object:
        assert np.array_equal(hash_into_buckets(numbers.astype(dtype)), buckets)


def test_serial_numbers_spread_over_the_buckets():
    for step in 1, 2, 10, 100, 1000, 1024:
        buckets = hash_into_buckets(np.arange(10_000) * step)
        assert np.bincount(buckets).max() < 2 * 10_000 / BUCKETS
