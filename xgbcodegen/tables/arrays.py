"""To and from Arrow arrays. PyArrow's own ways import pandas, which is slow to start."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray


def texts(*values: str) -> Any:
    data = [value.encode(errors="replace") for value in values]
    ends = np.cumsum([0, *map(len, data)], dtype=np.int32)
    return pa.StringArray.from_buffers(len(data), pa.py_buffer(ends), pa.py_buffer(b"".join(data)))


def from_numpy(values: NDArray[Any]) -> Any:
    if values.dtype.kind not in "iuf":
        return texts(*map(str, values.tolist()))
    buffers = [None, pa.py_buffer(np.ascontiguousarray(values))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def to_numpy(numbers: Any) -> NDArray[Any]:
    """With NaN for null, which makes doubles of integers as it does in pandas."""
    if numbers.null_count:
        nan = from_numpy(np.array([np.nan]))[0]
        numbers = numbers.cast(pa.float64(), safe=False).fill_null(nan)
    return np.from_dlpack(numbers)
