"""The sort by several columns, against NumPy's `lexsort`."""

import numpy as np
import pytest

from gpulink.graph.row_order import row_order, sort_rows


@pytest.mark.parametrize("n_rows", [0, 1, 2, 7, 3000])
def test_it_is_the_stable_order_by_each_column_in_turn(device, n_rows):
    rng = np.random.default_rng(n_rows)
    pools = [
        np.array([5]),
        np.arange(-3, 40),
        np.array([0, 1, 2**62, 2**62 + 1, -(2**62)]),  # These differ only in their first or last bits.
        np.array([-1e300, -1.5, -0.0, 0.0, 5e-324, 1, np.nextafter(1, 2), 1e300]),
        np.array([-2.0, 0, 3, 2**52]),
        rng.random(n_rows + 1),
    ]
    for _ in range(30):
        columns = [
            rng.choice(pools[pool], n_rows) for pool in rng.integers(0, len(pools), rng.integers(1, 4))
        ]
        order = row_order(device, [device.asarray(column) for column in columns])
        np.testing.assert_array_equal(device.to_host(order), np.lexsort(columns[::-1]))


@pytest.mark.parametrize("n_bits", [1, 6, 55, 63])
@pytest.mark.parametrize("n_rows", [0, 1, 3000])
def test_rows_are_sorted_even_if_their_keys_do_not_fit_beside_their_places(device, n_bits, n_rows):
    rng = np.random.default_rng(n_bits)
    keys = rng.choice(rng.integers(0, 2**n_bits - 1, 200, endpoint=True), n_rows) ^ rng.integers(0, 2, n_rows)
    for times in (np.sort(rng.integers(0, 500, n_rows)) / 4, rng.random(n_rows)):
        table = [keys, times, rng.random(n_rows)]
        ours, *columns = (device.asarray(column.copy()) for column in table)
        in_order = sort_rows(device, ours, n_bits, columns)
        expected = np.array(table, object)[:, np.lexsort(table[::-1])]
        assert [device.to_host(column).tolist() for column in (ours, *in_order)] == expected.tolist()
