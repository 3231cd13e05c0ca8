"""Floats as the integers that the kernel compares and stores. A float's key is its rank."""

import numpy as np

from xgbcodegen.ir import Bools, Floats, Ints
from xgbcodegen.lowering.ranks import rank_of

READ_AHEAD = 32  # a vector look-up loads this many words, however small its table


def bounds(thresholds: Floats) -> Ints:
    """For each threshold, the largest key that goes left."""
    return rank_of(thresholds) - 1


def arcs(thresholds: Floats, missing_left: Bools) -> tuple[Ints, Ints]:
    """For each threshold, the first key that goes right, and how many do. NaN gives none.

    Modulo 2^32, keys form a circle on which the NaNs lie between infinity and minus infinity.
    """
    first = rank_of(thresholds)
    end = np.where(missing_left, rank_of(np.inf) + 1, rank_of(-np.inf) + (1 << 32))
    return first % (1 << 32), np.where(np.isnan(thresholds), 0, end - first)


def float_words(values: Floats) -> Ints:
    """The floats' bit patterns, which compilers read several times faster than decimals."""
    return np.ascontiguousarray(values).view(np.uint32).astype(np.int64)
