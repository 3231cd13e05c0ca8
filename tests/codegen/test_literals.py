import ctypes

import numpy as np

from xgbcodegen.codegen.literals import Numbers, shortest, shortest_at_most

_random = np.random.default_rng(0)
_any_bits = _random.integers(2**32, size=20_000, dtype=np.uint32).view(np.float32)
_edges = [0.1, 0.7, 1e-45, 7.038531e-26, 3.4028235e38, 33554436, *(10.0 ** np.arange(-44, 39))]
VALUES = np.concatenate(
    [
        _any_bits[np.isfinite(_any_bits)],
        _random.normal(size=20_000).astype(np.float32),
        np.float32(2.0 ** np.arange(-149, 128)),
        np.float32(_edges),
        -np.float32(_edges),
    ]
)


def test_a_value_reads_back_directly_and_through_a_double():
    strtof = ctypes.CDLL(None).strtof
    strtof.restype = ctypes.c_float
    texts = Numbers("inf").values(VALUES)
    np.testing.assert_array_equal([strtof(text.encode(), None) for text in texts], VALUES)
    np.testing.assert_array_equal(np.float32([float(text) for text in texts]), VALUES)


def test_ordinary_values_are_as_short_as_numpy_prints_them():
    values = VALUES[(np.abs(VALUES) > 1e-6) & (np.abs(VALUES) < 1e6) & (np.frexp(VALUES)[0] != 0.5)]
    np.testing.assert_array_equal(shortest(values), [float(str(value)) for value in values])


def test_a_double_threshold_divides_the_float32s_in_the_same_place():
    doubles = np.float64([float(repr(double)) for double in shortest_at_most(VALUES).tolist()])
    assert (doubles <= VALUES).all()
    with np.errstate(over="ignore"):
        assert (doubles > np.nextafter(VALUES, np.float32("-inf"))).all()
    assert shortest_at_most([0.1, 5.1, 3, 1e10]).tolist() == [0.1, 5.0999999, 3.0, 1e10]


def test_zeros_and_infinities():
    assert Numbers("INF", "f").values([-0.0, np.inf, -np.inf]) == ["-0.0f", "INF", "-INF"]
