"""The `data` of a public function: the path of a CSV or Parquet file, or rows in memory."""

import os
from typing import Any

from xgbcodegen import rows, tables
from xgbcodegen.errors import DataError, OptionError
from xgbcodegen.ir import Ensemble, Floats


def is_path(data: Any) -> bool:
    return isinstance(data, str | os.PathLike)


def all_rows(model: Ensemble, data: Any) -> Floats:
    return tables.read_matrix(model, data) if is_path(data) else rows.as_matrix(model, data)


def one_row(model: Ensemble, data: Any, number: int | None) -> Floats:
    """A matrix of one row. The others are not converted."""
    if is_path(data):
        if number is not None:
            return tables.read_row(model, data, number)[None]
        data = tables.read_matrix(model, data)
    source = rows.open_rows(model, data)
    if number is None and source.count > 1:
        raise OptionError(f"the data has {source.count:,} rows; choose one by its number, from 0")
    number = number or 0
    if not 0 <= number < source.count:
        raise DataError(f"there is no row {number}; the data has {source.count:,}, counted from 0")
    return source.convert(slice(number, number + 1))
