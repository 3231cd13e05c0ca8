"""Sizes and places, for whole columns at once."""

import numpy as np

from xgbcodegen.ir import Forest, Ints


def bit_lengths(values: Ints) -> Ints:
    lengths: Ints = np.frexp(values)[1].astype(np.int64)
    return lengths


def starts_of(lengths: Ints) -> Ints:
    """Where runs of these lengths start when they are laid end to end."""
    return np.cumsum(lengths) - lengths


def places_in(lengths: Ints) -> Ints:
    """0, 1, ... within each of the runs."""
    return np.arange(lengths.sum()) - np.repeat(starts_of(lengths), lengths)


def heights(forest: Forest) -> Ints:
    """The depth of each tree's deepest leaf."""
    return np.maximum.reduceat(forest.depth, forest.roots)
