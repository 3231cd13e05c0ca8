"""Rows as users pass them, turned into the float32 matrix that scoring takes."""

from typing import Any

import numpy as np

from xgbcodegen.errors import DataError
from xgbcodegen.ir import Ensemble, Floats


@np.errstate(over="ignore")
def as_matrix(model: Ensemble, data: Any) -> Floats:
    """A C-ordered (rows, features) matrix, with NaN for missing and categories as codes."""
    matrix = np.atleast_2d(np.ascontiguousarray(data, np.float32))
    if matrix.shape[1:] != (model.n_features,):
        raise DataError(f"the model takes {model.n_features} features, not {matrix.shape[1]}")
    return matrix


def as_base_margin(model: Ensemble, base_margin: Any, n_rows: int) -> Floats | None:
    """A (rows, margins) matrix, or None for the model's own base."""
    if base_margin is None:
        return None
    return np.asarray(base_margin, np.float32).reshape(n_rows, model.n_margins)
