"""The IR's kinds of column, and runs of unequal length that lie end to end in one."""

from dataclasses import fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Bools = NDArray[np.bool_]


def starts_of(lengths: Ints) -> Ints:
    """Where runs of these lengths start."""
    return np.cumsum(lengths) - lengths


def spans(starts: Ints, lengths: Ints) -> Ints:
    """Runs that count up from each start."""
    return np.arange(lengths.sum()) + np.repeat(starts - starts_of(lengths), lengths)


def places_in(lengths: Ints) -> Ints:
    """0, 1, ... within each of the runs."""
    return spans(np.zeros_like(lengths), lengths)


def freeze_arrays(instance: Any) -> None:
    """Make every array field of a dataclass read-only."""
    for column in fields(instance):
        if isinstance(array := getattr(instance, column.name), np.ndarray):
            array.flags.writeable = False
