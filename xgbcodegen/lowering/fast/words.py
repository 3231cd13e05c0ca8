"""Floats as the integers that the kernel compares and stores."""

import numpy as np
from numpy.typing import ArrayLike

from xgbcodegen.ir import Floats, Ints

READ_AHEAD = 32  # a vector look-up loads this many words, however small its table


def order_keys(values: ArrayLike) -> Ints:
    """Signed 32-bit integers that are ordered as these floats are. Both zeros give 0."""
    bits = np.asarray(values, np.float32).view(np.int32).astype(np.int64)
    return np.where(bits < 0, -(bits & 0x7FFFFFFF), bits)


def bounds(thresholds: Floats) -> Ints:
    """For each threshold, the largest key that goes left."""
    return order_keys(thresholds) - 1


def float_words(values: Floats) -> Ints:
    """The floats' bit patterns, which compilers read several times faster than decimals."""
    return np.ascontiguousarray(values).view(np.uint32).astype(np.int64)
