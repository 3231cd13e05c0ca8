"""SciPy's matrices. An absent entry is missing, while a stored zero is a value."""

from typing import Any

import numpy as np

from xgbcodegen.errors import DataError
from xgbcodegen.ir import Ensemble, Floats
from xgbcodegen.rows.columns import NUMBER_KINDS, is_a, narrow
from xgbcodegen.rows.matching import check_width


def is_sparse(data: Any) -> bool:
    return is_a(data, "scipy.sparse", "sparray", "spmatrix")


def compressed_rows(model: Ensemble, data: Any) -> Any:
    sparse = (data.reshape(1, -1) if data.ndim == 1 else data).tocsr()
    check_width(model, sparse.shape[1])
    if sparse.dtype.kind not in NUMBER_KINDS:
        raise DataError(f"the sparse matrix holds {sparse.dtype}, not real numbers")
    return sparse


def filled_in(compressed: Any, run: slice) -> Floats:
    starts, width = compressed.indptr[run.start : run.stop + 1], compressed.shape[1]
    stored = slice(starts[0], starts[-1])
    matrix = np.full((len(starts) - 1, width), np.nan, np.float32)
    cells = np.repeat(np.arange(0, matrix.size, width), np.diff(starts))
    cells += compressed.indices[stored]
    matrix.ravel()[cells] = narrow(compressed.data[stored])
    return matrix
