"""Float32s counted by rank, their place among all float32s, so that integers can stand for them."""

import numpy as np
from numpy.typing import ArrayLike

from xgbcodegen.ir import Floats, Ints

INFINITE_RANK = 0x7F800000


def rank_of(values: ArrayLike) -> Ints:
    """Each float32's signed distance from zero, counted in float32s. Both zeros have rank 0."""
    bits = np.asarray(values, np.float32).view(np.int32).astype(np.int64)
    return np.where(bits < 0, -(bits & 0x7FFFFFFF), bits)


def value_at(ranks: Ints) -> Floats:
    return np.where(ranks < 0, -ranks | 0x80000000, ranks).astype(np.uint32).view(np.float32)
