"""Sizes, for whole columns at once."""

import numpy as np

from xgbcodegen.ir import Forest, Ints


def bit_lengths(values: Ints) -> Ints:
    lengths: Ints = np.frexp(values)[1].astype(np.int64)
    return lengths


def heights(forest: Forest) -> Ints:
    """The depth of each tree's deepest leaf."""
    return np.maximum.reduceat(forest.depth, forest.roots)
