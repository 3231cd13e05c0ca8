"""Floats as the integers that the kernel compares and stores."""

import numpy as np
from numpy.typing import ArrayLike

from xgbcodegen.ir import Bools, Floats, Ints

READ_AHEAD = 32  # a vector look-up loads this many words, however small its table


def order_keys(values: ArrayLike) -> Ints:
    """Signed 32-bit integers that are ordered as these floats are. Both zeros give 0."""
    bits = np.asarray(values, np.float32).view(np.int32).astype(np.int64)
    return np.where(bits < 0, -(bits & 0x7FFFFFFF), bits)


def bounds(thresholds: Floats) -> Ints:
    """For each threshold, the largest key that goes left."""
    return order_keys(thresholds) - 1


def arcs(thresholds: Floats, missing_left: Bools) -> tuple[Ints, Ints]:
    """For each threshold, the first key that goes right, and how many do. NaN gives none.

    Modulo 2^32, keys form a circle on which the NaNs lie between infinity and minus infinity.
    """
    first = order_keys(thresholds)
    end = np.where(missing_left, order_keys(np.inf) + 1, order_keys(-np.inf) + (1 << 32))
    return first % (1 << 32), np.where(np.isnan(thresholds), 0, end - first)


def float_words(values: Floats) -> Ints:
    """The floats' bit patterns, which compilers read several times faster than decimals."""
    return np.ascontiguousarray(values).view(np.uint32).astype(np.int64)
