"""Rows as users pass them, turned into the float32 matrix that scoring takes.

A matrix is C-ordered and shaped (rows, features), with NaN for missing and categories as codes.
The model's own missing marker is left in place.
"""

from typing import Any

import numpy as np

from xgbcodegen.errors import DataError
from xgbcodegen.ir import Ensemble, Floats
from xgbcodegen.rows.columns import NUMBER_KINDS, narrow
from xgbcodegen.rows.sources import Rows, open_rows
from xgbcodegen.rows.sparse import compressed_rows, is_sparse

__all__ = ["Rows", "as_base_margin", "as_lean_matrix", "as_matrix", "is_sparse", "open_rows"]

_FLOAT32 = np.dtype(np.float32)


def as_matrix(model: Ensemble, data: Any) -> Floats:
    """All the rows at once. An array that is already right is not copied."""
    if type(data) is np.ndarray and data.dtype is _FLOAT32:
        flags, shape, width = data.flags, data.shape, len(model.features)
        if flags.c_contiguous and flags.aligned and shape and shape[-1] == width:
            if len(shape) == 2:
                return data
            if len(shape) == 1:
                return data[None]
    return open_rows(model, data).whole()


def as_lean_matrix(model: Ensemble, data: Any) -> tuple[Ensemble, Floats]:
    """A model that answers alike, and its rows. Sparse ones keep only the columns that it reads."""
    if is_sparse(data) and 0 < len(model.used_features) < model.n_features:
        data = compressed_rows(model, data)[:, list(model.used_features)]
        model = model.select_features(model.used_features)
    return model, as_matrix(model, data)


def as_base_margin(model: Ensemble, base_margin: Any, n_rows: int) -> Floats | None:
    """A (rows, margins) matrix, or None for the model's own base.

    One number, or one row's margins, serves for every row.
    """
    if base_margin is None:
        return None
    shape = n_rows, model.n_margins
    try:
        values = np.asarray(base_margin)
        values = values if values.dtype.kind in NUMBER_KINDS else values.astype(np.float64)
    except (TypeError, ValueError):
        raise DataError("base_margin must be an array of numbers") from None
    if values.shape in (shape, (n_rows * model.n_margins,)):
        return narrow(values.reshape(shape))
    if values.ndim == 0 or (values.shape == shape[1:] and model.n_margins > 1):
        return narrow(np.broadcast_to(values, shape))
    raise DataError(f"base_margin must be shaped {shape}, for rows and margins, not {values.shape}")
