"""Finds the rows in whatever a user passed."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence, Sized
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xgbcodegen.errors import DataError
from xgbcodegen.ir import Ensemble, Floats
from xgbcodegen.rows.columns import (
    NUMBER_KINDS,
    Column,
    category_text,
    is_a,
    narrow,
    plain_numbers,
)
from xgbcodegen.rows.matching import (
    by_fields,
    by_name,
    check_width,
    fields_of,
    match,
    may_have_fields,
)
from xgbcodegen.rows.sparse import compressed_rows, filled_in, is_sparse

_TILE = 1 << 15  # cells to transpose at a time, so that they stay in cache
_PLAIN_NUMBERS = {float, int, bool}


@dataclass(frozen=True)
class Rows:
    """Rows whose columns are matched with the model, but which are not yet converted."""

    count: int
    convert: Callable[[slice], Floats]  # takes a start and a stop within 0 : count
    # For a frame: the same run as one array for each feature, not yet cast or copied.
    columns: Callable[[slice], list[NDArray[Any]]] | None = None

    def whole(self) -> Floats:
        return self.convert(slice(0, self.count))


def open_rows(model: Ensemble, data: Any) -> Rows:
    if isinstance(data, np.ndarray):
        return _array(model, data)
    if fields_of(data) and not _is_many(data[0]):
        return _sequence(model, [data])
    if isinstance(data, list | tuple):
        return _sequence(model, data)
    if isinstance(data, Mapping):
        return _mapping(model, data)
    if is_a(data, "pandas", "DataFrame"):
        return _pandas_frame(model, data)
    if is_a(data, "pandas", "Series"):
        return _pandas_row(model, data)
    if is_a(data, "polars", "DataFrame"):
        return _table(model, data.columns, data.to_series, len(data))
    if is_a(data, "pyarrow", "Table", "RecordBatch"):
        return _table(model, data.column_names, data.column, len(data))
    if is_sparse(data):
        compressed = compressed_rows(model, data)
        return Rows(compressed.shape[0], partial(filled_in, compressed))
    if is_a(data, "polars", "LazyFrame"):
        return open_rows(model, data.collect())
    if is_a(data, "dask.dataframe", "DataFrame"):
        return open_rows(model, data.compute())
    if hasattr(data, "__arrow_c_stream__") and not is_a(data, "polars", "Series"):
        return open_rows(model, _arrow_table(data))
    if hasattr(data, "columns"):  # as an array, it would lose its names
        raise DataError(
            f"cannot match the columns of a {type(data).__module__} {type(data).__name__}; convert "
            "it to pandas, polars or Arrow"
        )
    if hasattr(data, "__array__"):
        return _array(model, np.asarray(data))
    if isinstance(data, Iterable) and not isinstance(data, str | bytes | set):
        return _sequence(model, list(data))
    raise DataError(
        f"cannot take rows from a {type(data).__name__}; pass an array, a data frame, a sparse "
        "matrix, or a list of rows"
    )


def _arrow_table(data: Any) -> Any:
    try:
        import pyarrow

        return pyarrow.table(data)
    except (ImportError, TypeError, ValueError) as error:
        raise DataError(f"cannot read a {type(data).__name__} through pyarrow: {error}") from None


def _array(model: Ensemble, array: Any) -> Rows:
    if names := array.dtype.names:
        records = np.atleast_1d(array)
        return _table(model, names, lambda place: records[names[place]], len(records))
    if array.ndim == 1:
        array = array[:, None] if model.n_features == 1 else array[None]
    if array.ndim != 2:
        raise DataError(f"the rows must have one or two dimensions, not {array.ndim}")
    check_width(model, array.shape[1])

    def convert(run: slice) -> Floats:
        block = plain_numbers(array[run])
        if block.dtype.kind in NUMBER_KINDS:
            return narrow(block)
        return _columns(model, dict(enumerate(block.T)), len(block)).whole()

    return Rows(len(array), convert)


def _sequence(model: Ensemble, rows: Sequence[Any]) -> Rows:
    if not rows:
        return _columns(model, {}, 0)
    if not _is_many(rows[0]):
        rows = [[value] for value in rows] if model.n_features == 1 else [rows]
    if any(map(may_have_fields, set(map(type, rows)))):
        rows = [by_fields(model, row) for row in rows]
    if all(map(_is_labelled, rows)):
        return Rows(len(rows), lambda run: _records(model, rows[run], run.start))

    def convert(run: slice) -> Floats:
        block = rows[run]
        try:
            numbers = plain_numbers(np.array(block))
            if numbers.dtype.kind in NUMBER_KINDS and numbers.shape[1:] == (model.n_features,):
                return narrow(numbers)
        except ValueError:
            pass  # uneven rows, which are named below
        columns = dict(enumerate(map(list, zip(*block, strict=True))))
        return _columns(model, columns, len(block)).whole()

    for number, row in enumerate(rows):
        if type(row) is not list and (not _is_many(row) or _is_labelled(row)):
            raise DataError(f"row {number} is a {type(row).__name__}, unlike the other rows")
        if len(row) != model.n_features:
            check_width(model, len(row), f" (row {number})" if len(rows) > 1 else "")
    return Rows(len(rows), convert)


def _is_many(value: Any) -> bool:
    if type(value) in _PLAIN_NUMBERS or isinstance(value, str | bytes):
        return False
    return isinstance(value, Sized) and getattr(value, "ndim", 1) > 0


def _is_labelled(row: Any) -> bool:
    return hasattr(row, "keys")


def _records(model: Ensemble, records: Sequence[Any], first: int) -> Floats:
    """Rows that each have their own keys."""
    if not all(isinstance(record, Mapping) for record in records):
        return np.concatenate([_record(model, record).whole() for record in records])
    columns, used = {}, set(model.used_features)
    for column, name in enumerate(model.feature_names):
        try:
            columns[column] = [record[name] for record in records]
        except KeyError:
            columns[column] = [record.get(name) for record in records]
            for number, record in enumerate(records if column in used else (), first):
                if name not in record:
                    raise DataError(f"row {number} lacks the feature {name!r}") from None
    return _columns(model, columns, len(records)).whole()


def _record(model: Ensemble, record: Any) -> Rows:
    if is_a(record, "pandas", "Series"):
        return _pandas_row(model, record)
    return _mapping(model, dict(record))


def _mapping(model: Ensemble, data: Mapping[Any, Any]) -> Rows:
    """One row by name, or whole columns by name."""
    values = list(data.values())
    found = {column: values[place] for column, place in by_name(model, list(data)).items()}
    if not any(map(_is_many, found.values())):
        return _row(model, [found.get(column) for column in range(model.n_features)])
    lengths = {len(values) if _is_many(values) else 1 for values in found.values()}
    if len(lengths) > 1 or not all(map(_is_many, found.values())):
        raise DataError(f"the columns are not lists of one length: {sorted(lengths)}")
    if any(isinstance(values, Mapping | set) for values in found.values()):
        raise DataError("each column must be a list or an array, not a mapping or a set")
    return _columns(model, found, lengths.pop())


def _row(model: Ensemble, values: list[Any]) -> Rows:
    return _sequence(model, [values])


def _pandas_frame(model: Ensemble, frame: Any) -> Rows:
    places = match(model, frame.columns.tolist())

    def by_column() -> Rows:
        series = [values for _, values in frame.items()]
        return _columns(model, {column: series[at] for column, at in places.items()}, len(frame))

    # pandas is slow to hand out columns, so a frame of one plain type is first tried whole.
    kind, *others = set(frame.dtypes.tolist()) or {None}
    plain = not others and isinstance(kind, np.dtype) and kind.kind in NUMBER_KINDS
    by_integers = any(feature.has_integer_names for feature in model.features)
    if not plain or len(places) < model.n_features or by_integers:
        return by_column()
    if not np.may_share_memory(frame.iloc[:1].to_numpy(), frame.iloc[:1].to_numpy()):
        return by_column()  # its columns lie apart, so the whole would be a copy
    array, order = frame.to_numpy(), list(places.values())
    chosen = slice(None) if order == list(range(array.shape[1])) else order
    return Rows(
        len(array),
        lambda run: narrow(array[run, chosen]),
        lambda run: [array[run, place] for place in order],
    )


def _pandas_row(model: Ensemble, row: Any) -> Rows:
    if model.n_features == 1 and model.feature_names[0] not in row.index:
        return _columns(model, {0: row}, len(row))
    cells = row.tolist()
    values: list[Any] = [None] * model.n_features
    for column, place in match(model, row.index.tolist()).items():
        value = cells[place]
        # A row has lost its frame's types, and what a frame holds are names.
        if model.features[column].has_integer_names and isinstance(value, Real):
            value = None if math.isnan(value) else category_text(value)
        values[column] = value
    return _row(model, values)


def _table(model: Ensemble, labels: Sequence[Any], at: Callable[[int], Any], count: int) -> Rows:
    places = match(model, labels)
    return _columns(model, {column: at(place) for column, place in places.items()}, count)


def _columns(model: Ensemble, found: Mapping[int, Any], count: int) -> Rows:
    used = set(model.used_features)
    absent = np.broadcast_to(np.float32("nan"), count)
    sources = [
        Column(feature, found.get(column, absent), used=column in used, marker=model.missing)
        for column, feature in enumerate(model.features)
    ]

    def columns(run: slice) -> list[NDArray[Any]]:
        return [source.convert(run) for source in sources]

    @np.errstate(over="ignore")
    def convert(run: slice) -> Floats:
        sideways = np.empty((model.n_features, run.stop - run.start), np.float32)
        for cells, source in zip(sideways, sources, strict=True):
            cells[:] = source.convert(run)
        matrix = np.empty(sideways.shape[::-1], np.float32)
        step = max(16, _TILE // model.n_features)
        for start in range(0, len(matrix), step):
            matrix[start : start + step] = sideways[:, start : start + step].T
        return matrix

    return Rows(count, convert, columns)
