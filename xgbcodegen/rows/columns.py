"""One feature's values, in whichever library's column, as float32 numbers or category codes.

pandas, polars and pyarrow are found in `sys.modules`: a user who has such a column has loaded it.
"""

import sys
from collections.abc import Sequence
from numbers import Real
from types import NoneType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xgbcodegen.errors import DataError
from xgbcodegen.ir import Feature, Floats
from xgbcodegen.phrases import some

NUMBER_KINDS = "biuf"
_POLARS_NUMBERS = {
    *("Float32", "Float64"),
    *(f"{kind}{bits}" for kind in ("Int", "UInt") for bits in (8, 16, 32, 64)),
}


def is_a(value: Any, library: str, *classes: str) -> bool:
    """`isinstance`, without importing the library."""
    module = sys.modules.get(library)
    return module is not None and isinstance(value, tuple(getattr(module, c) for c in classes))


@np.errstate(over="ignore")
def narrow(numbers: NDArray[Any]) -> Floats:
    """Cast straight to float32, as XGBoost does; by way of a double, an int64 could round twice."""
    if type(numbers) is not np.ndarray and isinstance(numbers, np.ma.MaskedArray):
        numbers = numbers.astype(np.float32).filled(np.nan)
    floats = np.asarray(numbers, np.float32, order="C")
    return floats if floats.flags.aligned else floats.copy()


def plain_numbers(cells: NDArray[Any]) -> NDArray[Any]:
    """An array of objects as doubles, if it holds only None and numbers that doubles hold."""
    if cells.dtype.kind != "O" or not set(map(type, cells.flat)) <= {float, int, bool, NoneType}:
        return cells
    try:
        doubles = cells.astype(np.float64)
    except OverflowError:
        return cells
    return cells if (np.abs(doubles) >= 2**53).any() else doubles


class Column:
    """The values of one feature. In a frame, integers that name categories are names."""

    def __init__(self, feature: Feature, values: Any, *, used: bool, marker: float | None) -> None:
        self._feature, self._used, self._marker = feature, used, marker
        self._codes = {str(name): code for code, name in enumerate(feature.categories or ())}
        self._values = values
        if (view := _numeric_view(values)) is not None:
            self._check_plain_numbers()
            self._values = view

    def convert(self, run: slice) -> NDArray[Any]:
        """The values in this run of rows, as numbers that a cast to float32 makes right."""
        values = self._values
        if isinstance(values, np.ndarray | list | tuple):
            return self._from_sequence(values[run])
        if is_a(values, "pandas", "Series"):
            return self._from_pandas(values.array[run])
        if is_a(values, "polars", "Series"):
            return self._from_polars(values[run])
        if is_a(values, "pyarrow", "Array", "ChunkedArray"):
            return self._from_arrow(values[run])
        if is_a(values, "pandas", "Categorical"):
            return self._from_pandas(values[run])
        return self._from_sequence(list(values[run]))

    def _from_sequence(self, values: Any) -> NDArray[Any]:
        if isinstance(values, np.ndarray):
            if values.ndim > 1 or values.dtype.kind not in NUMBER_KINDS + "OUT":
                raise self._wrong_type(values.dtype if values.ndim == 1 else "a whole table")
            if values.dtype.kind in NUMBER_KINDS:
                return values if type(values) is np.ndarray else narrow(values)
            values = values.tolist()
        kinds = set(map(type, values))
        if kinds <= {float, NoneType}:
            return np.array(values, np.float64)
        if kinds <= {int, bool} and (whole := np.array(values)).dtype.kind in NUMBER_KINDS:
            return whole
        return np.array([self._from_cell(value) for value in values], np.float64)

    def _from_cell(self, value: Any) -> float:
        if isinstance(value, str):
            return self._codes[value] if value in self._codes else self._refuse_name(value)
        if isinstance(value, int | np.integer) and abs(int(value)) < 1 << 63:
            return float(np.int64(value).astype(np.float32))
        if isinstance(value, Real | np.bool_) or is_a(value, "decimal", "Decimal"):
            try:
                return float(value)
            except OverflowError:
                return -np.inf if value < 0 else np.inf
        if value is None or value is getattr(sys.modules.get("pandas"), "NA", None):
            return np.nan
        raise self._wrong_type(type(value).__name__)

    def _from_pandas(self, array: Any) -> NDArray[Any]:
        if hasattr(array, "categories"):
            return self._from_categorical(array.categories.tolist(), array.codes)
        if hasattr(array.dtype, "pyarrow_dtype"):
            return self._from_arrow(array.__arrow_array__())
        if array.dtype.kind in NUMBER_KINDS:
            self._check_plain_numbers()
            if hasattr(array.dtype, "numpy_dtype"):  # nullable
                return np.asarray(array.to_numpy(np.float32, na_value=np.nan))
        return self._from_sequence(np.asarray(array))

    def _from_polars(self, series: Any) -> NDArray[Any]:
        polars = sys.modules["polars"]
        recode = self._from_categorical if series.dtype == polars.Enum else self._from_dictionary
        if series.dtype in (polars.Categorical, polars.String):
            if series.dtype == polars.Categorical and self._used and not self._codes:
                raise self._error(
                    "has no stored category names, and a polars Categorical has no fixed codes; "
                    "pass an Enum of the training categories, or the codes"
                )
            series = series.cast(polars.String)
            series = series.cast(polars.Enum(series.drop_nulls().unique()))
        if series.dtype == polars.Enum:
            codes = series.to_physical().cast(polars.Int64).fill_null(-1).to_numpy()
            return recode(series.dtype.categories.to_list(), codes)
        if series.dtype.is_numeric() or series.dtype == polars.Boolean:
            self._check_plain_numbers()
            return np.asarray(series.cast(polars.Float32).to_numpy())
        return self._from_sequence(series.to_list())

    def _from_arrow(self, array: Any) -> NDArray[Any]:
        types = sys.modules["pyarrow"].types
        recode = self._from_categorical
        if self._codes and (types.is_string(array.type) or types.is_large_string(array.type)):
            array, recode = array.dictionary_encode(), self._from_dictionary
        if types.is_dictionary(array.type):
            array = array.combine_chunks() if hasattr(array, "chunks") else array
            codes = array.indices.cast("int64").fill_null(-1).to_numpy()
            return recode(array.dictionary.to_pylist(), codes)
        if types.is_floating(array.type) or types.is_integer(array.type):
            self._check_plain_numbers()
            if array.null_count:
                array = array.cast("float32", safe=False)
            return np.asarray(array.to_numpy(zero_copy_only=False))
        return self._from_sequence(array.to_pylist())

    def _from_categorical(self, names: Sequence[Any], codes: NDArray[Any]) -> NDArray[Any]:
        """XGBoost looks for the missing marker among a column's own codes, before it recodes."""
        recoded = self._from_dictionary(names, codes)
        if self._marker is not None:
            recoded[recoded == self._marker] += 0.5  # still that code, but no longer the marker
            recoded[codes == self._marker] = np.nan
        return recoded

    def _from_dictionary(self, names: Sequence[Any], codes: NDArray[Any]) -> NDArray[Any]:
        """Recode by name. Where the model stores no names, XGBoost takes the column's codes."""
        if not self._codes:
            if self._used and not self._feature.categorical:
                raise self._wrong_type("categories or text")
            self._check_training_order(names)
            return np.where(codes < 0, np.nan, codes)
        table = [
            np.nan if name is None else self._codes.get(category_text(name), -1) for name in names
        ]
        recoded: Floats = np.array([*table, np.nan], np.float32)[codes]
        if -1 in table and (unknown := recoded == -1).any():
            self._refuse_name(names[codes[np.argmax(unknown)]])
        return recoded

    def _check_training_order(self, names: Sequence[Any]) -> None:
        """Damaged names cannot recode a column, but they can tell that it needs recoding."""
        if self._used and self._feature.damaged_names:
            lengths, start = self._feature.damaged_names
            texts = list(map(str, names))
            if tuple(map(len, texts)) != lengths or not "".join(texts).encode().startswith(start):
                raise self._error(
                    "has category names that its XGBoost release saved damaged, and these are not "
                    "the training categories in their order; give those, or the codes"
                )

    def _check_plain_numbers(self) -> None:
        if self._used and self._feature.has_integer_names:
            raise self._error(
                "has integers as category names, so plain numbers in a frame could be names or "
                "codes; give the column a categorical type, or pass the codes in an array"
            )

    def _refuse_name(self, name: Any) -> float:
        if self._codes:
            known = some(map(repr, self._feature.categories or ()), 8)
            raise self._error(f"has no category {name!r}; it was trained with {known}")
        if not self._used:
            return np.nan
        if self._feature.categorical:
            raise self._error(f"has no stored category names, so give the code of {name!r}")
        raise self._wrong_type(f"the text {name!r}")

    def _wrong_type(self, found: object) -> DataError:
        wanted = "categories" if self._feature.categorical else "numbers"
        return self._error(f"takes {wanted}, not {found}")

    def _error(self, problem: str) -> DataError:
        return DataError(f"feature {self._feature.name!r} {problem}")


def category_text(name: Any) -> str:
    """A category's name as text. pandas turns the integers of a column with gaps into floats."""
    return str(int(name) if isinstance(name, float | np.floating) and name % 1 == 0 else name)


def _numeric_view(values: Any) -> NDArray[Any] | None:
    """A frame's column as a NumPy array, if it holds plain numbers and that takes no copy."""
    if isinstance(values, np.ndarray | list):
        return None
    if is_a(values, "pandas", "Series"):
        plain = isinstance(values.dtype, np.dtype) and values.dtype.kind in NUMBER_KINDS
    elif is_a(values, "polars", "Series"):
        plain = str(values.dtype) in _POLARS_NUMBERS
        plain = plain and values.n_chunks() == 1 and not values.null_count()
    elif is_a(values, "pyarrow", "Array", "ChunkedArray"):
        types = sys.modules["pyarrow"].types
        plain = types.is_floating(values.type) or types.is_integer(values.type)
        plain = plain and getattr(values, "num_chunks", 1) == 1 and not values.null_count
    else:
        return None
    return np.asarray(values.to_numpy()) if plain else None
