"""CSV and Parquet files as DuckDB reads them, a block of rows at a time."""

import glob
import re
import zlib
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from xgbcodegen.errors import DataError
from xgbcodegen.files import StrPath
from xgbcodegen.ir import Ensemble, Floats, Ints
from xgbcodegen.tables.arrays import to_numpy
from xgbcodegen.tables.cells import CellError, read_cells
from xgbcodegen.tables.columns import Columns, match_columns
from xgbcodegen.tables.heading import find_heading, line_of
from xgbcodegen.tables.staging import Staged, staged

_SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "temp_directory": "",
    "threads": 1,  # more would read ahead, without a bound, to keep the rows in order
}
_GROUPED = r"\s*[+-]?[1-9]\d{0,2}[.,]\d{3}\s*"  # a fraction, or thousands
_FRACTION = r"\s*[+-]?\d*[.,]\d+([eE][+-]?\d+)?\s*"
_TOTAL = r"(?i)\s*((grand )?totals?|sum):?\s*"
_ROWS_SAMPLED = 2048


class Source:
    """A file whose columns are c0, c1, ... of the SQL table `scan`."""

    expected_rows: int

    def __init__(self, model: Ensemble, database: Any, scan: str, columns: Columns) -> None:
        self._model = model
        self._database = database
        self._scan = scan
        self._columns = columns

    def blocks(self, n_rows: int) -> Generator[tuple[Floats, dict[str, Any]], None, None]:
        reader = self._run(f"SELECT {self._selection()} FROM {self._scan}").to_arrow_reader(n_rows)
        passed = 0
        with ThreadPoolExecutor(1) as pool:  # DuckDB reads the next block while this one is used
            ahead = pool.submit(next, reader, None)
            while (batch := ahead.result()) is not None:
                ahead = pool.submit(next, reader, None)
                yield self._block(batch, passed)
                passed += len(batch)
        if not passed:
            nothing = [pa.nulls(0, field.type) for field in reader.schema]
            yield self._block(pa.record_batch(nothing, reader.schema), 0)

    def _selection(self) -> str:
        return ", ".join(f"c{at}" for at in self._columns.wanted) or "c0"

    def _block(self, batch: Any, first_row: int) -> tuple[Floats, dict[str, Any]]:
        by_feature = np.full((self._model.n_features, len(batch)), np.nan, np.float32)
        faults = []
        for feature, at in self._columns.features.items():
            try:
                numbers = self._numbers(feature, at, batch[f"c{at}"])
            except CellError as fault:
                faults.append((fault.row, at, str(fault)))
                continue
            with np.errstate(over="ignore"):
                by_feature[feature] = to_numpy(numbers)
        if faults:
            row, at, problem = min(faults)
            name = self._columns.names[at]
            raise DataError(f"{self._place(first_row + row)}, column {name!r}: {problem}")
        kept = {self._columns.names[at]: batch[f"c{at}"] for at in self._columns.kept}
        return np.ascontiguousarray(by_feature.T), kept

    def _numbers(self, feature: int, at: int, cells: Any) -> Any:
        return read_cells(self._model.features[feature], cells)

    def _place(self, row: int) -> str:
        return f"row {row}"

    def _ask(self, query: str) -> Any:
        return next(iter(self._run(query).fetchall()), None)

    def _run(self, query: str) -> Any:
        """On a cursor of its own, so that a question does not end the reading of the rows."""
        cursor = self._database.cursor()
        cursor.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")
        return cursor.sql(query)


class _Parquet(Source):
    def __init__(self, model: Ensemble, database: Any, file: Staged, keep: Sequence[str]) -> None:
        import pyarrow.parquet

        path = file.path
        with path.open("rb") as stream:
            footer = pyarrow.parquet.ParquetFile(stream)
            self.expected_rows = footer.metadata.num_rows
            names = footer.schema_arrow.names  # DuckDB renames those that differ only in case
        aliases = ", ".join(f"c{at}" for at in range(len(names)))
        scan = f"read_parquet({_file_literal(path)}, hive_partitioning = false) AS file({aliases})"
        super().__init__(model, database, scan, match_columns(model, names, keep))


class _Csv(Source):
    def __init__(self, model: Ensemble, database: Any, file: Staged, keep: Sequence[str]) -> None:
        self._path = path = file.path
        self._heading = heading = find_heading(model, path, keep)
        self.expected_rows = max(0, file.n_lines - heading.n_records)
        self._all = [f"c{at}" for at in range(len(heading.columns.names))]
        self._sums = np.zeros(model.n_features)  # of the blocks so far
        self._is_whole = cache(self._ask_if_whole)
        scan = f"""read_csv(
            {_file_literal(path)}, auto_detect = false, header = false, hive_partitioning = false,
            skip = {heading.n_records}, sep = '{heading.separator}', quote = '"', escape = '"',
            columns = {dict.fromkeys(self._all, "VARCHAR")}, buffer_size = 4000000,
            allow_quoted_nulls = {len(self._all) > 1}, compression = 'none',
            new_line = {file.line_end!r})"""
        super().__init__(model, database, scan, heading.columns)

    @property
    def _is_empty(self) -> str:
        return f"coalesce({', '.join(self._all)}) IS NULL"

    def _selection(self) -> str:
        return (
            f"{super()._selection()}, ({self._is_empty})::TINYINT AS empty, "
            f"coalesce(regexp_full_match(c0, '{_TOTAL}'), false)::TINYINT AS total"
        )

    def _block(self, batch: Any, first_row: int) -> tuple[Floats, dict[str, Any]]:
        matrix, kept = super()._block(batch, first_row)
        self._refuse_totals(matrix, np.flatnonzero(to_numpy(batch["total"])), first_row)
        empty = np.flatnonzero(to_numpy(batch["empty"]))
        if not len(empty) or self._scores_empty_rows(first_row + int(empty[0])):
            return matrix, kept
        filled = pc.invert(batch["empty"].cast(pa.bool_()))
        kept = {name: cells.filter(filled) for name, cells in kept.items()}
        return np.delete(matrix, empty, axis=0), kept

    @np.errstate(invalid="ignore")
    def _refuse_totals(self, matrix: Floats, labelled: Ints, first_row: int) -> None:
        """A row may well be named Total, but not one that also adds up the rows above it."""
        if 0 in self._columns.features.values():
            return
        values = np.where(np.isnan(matrix), np.float32(0), matrix)
        if len(labelled):
            above = self._sums + np.cumsum(values, 0, np.float64)[labelled] - values[labelled]
            adds_up = np.isclose(values[labelled], above, 1e-5, 0) & (above != 0)
            for row in labelled[adds_up.any(axis=1) & (first_row + labelled > 1)]:
                place = self._place(first_row + row)
                raise DataError(f"{place} is the total of the rows above it; delete it")
        self._sums += values.sum(0, np.float64)

    def _scores_empty_rows(self, row: int) -> bool:
        """A line of separators is a spreadsheet's empty row, or a row with every value missing."""
        if not self._columns.only_features or len(self._all) == 1:
            return False  # a real row would have its id or label, or be written as ""
        has_gaps, last_filled = self._gaps_and_end
        if not has_gaps and row < last_filled:
            raise DataError(
                f"{self._place(row)} has no values; delete it if it is not a row, or write NA in "
                "a cell to score it with every value missing"
            )
        return bool(has_gaps)

    @cached_property
    def _gaps_and_end(self) -> Any:
        gap = " OR ".join(f"c{at} IS NULL" for at in self._columns.features.values())
        return self._ask(
            f"SELECT coalesce(bool_or(gap), true), max(row) FROM (SELECT {gap} AS gap, "
            f"{self._is_empty} AS empty, row_number() OVER () - 1 AS row FROM {self._scan}) "
            "WHERE NOT empty"
        )

    def _numbers(self, feature: int, at: int, cells: Any) -> Any:
        numbers = read_cells(self._model.features[feature], cells, self._decimal_mark)
        # pandas keeps a column of integers as such, and XGBoost rounds them once, not twice.
        extremes = pc.min_max(numbers).as_py()
        if max(-(extremes["min"] or 0), extremes["max"] or 0) >= 2**53 and self._is_whole(at):
            digits = pc.utf8_trim(cells, " +")
            return digits.cast(pa.int64() if extremes["min"] < 0 else pa.uint64())
        return numbers

    def _ask_if_whole(self, at: int) -> bool:
        number = f"try_cast(c{at} AS HUGEINT)"
        whole, least, most = self._ask(
            f"SELECT bool_and(coalesce(regexp_full_match(c{at}, ' *[+-]?\\d{{1,20}} *'), false)), "
            f"min({number}), max({number}) FROM {self._scan} WHERE NOT {self._is_empty}"
        )
        return bool(whole and least >= -(2**63) and most < 2 ** (63 if least < 0 else 64))

    @cached_property
    def _decimal_mark(self) -> str:
        """The mark of the first number that cannot be read as thousands, such as 0,5 or 1.25."""
        features, separator = self._model.features, self._heading.separator
        numeric = [
            f"c{at}" for f, at in self._columns.features.items() if not features[f].categories
        ]
        if not numeric:
            return "."
        limit = f"LIMIT {_ROWS_SAMPLED}" if separator == "," else ""
        fractions = (
            f"SELECT cell FROM (SELECT unnest([{', '.join(numeric)}]) AS cell "
            f"FROM (FROM {self._scan} {limit})) WHERE regexp_full_match(cell, '{_FRACTION}')"
        )
        if plain := self._ask(f"{fractions} AND NOT regexp_full_match(cell, '{_GROUPED}') LIMIT 1"):
            return "," if "," in plain[0] else "."
        return "," if separator == ";" else "."

    def _place(self, row: int) -> str:
        return f"line {line_of(self._path, self._heading, row)}"


@contextmanager
def open_source(model: Ensemble, path: StrPath, keep: Sequence[str]) -> Iterator[Source]:
    """Whatever goes wrong while the source is open becomes a `DataError` that names the file."""
    try:
        with staged(path) as file, duckdb.connect(config=_SETTINGS) as database:
            yield (_Parquet if file.is_parquet else _Csv)(model, database, file, keep)
    except DataError as error:
        raise DataError(f"{_shown(path)}: {error}") from None
    except (duckdb.Error, pa.ArrowException, OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or str(error)
        raise DataError(f"{_shown(path)}: {_explained(cause)}") from None


def _shown(path: StrPath) -> str:
    return "standard input" if path == "-" else repr(str(path))[1:-1]


def _file_literal(path: Path) -> str:
    return "'" + glob.escape(str(path)).replace("'", "''") + "'"


def _explained(message: str) -> str:
    """DuckDB's advice names its own options, which our users cannot set."""
    line = re.search(r"CSV Error on Line: (\d+)", message)
    where = f"line {line[1]}" if line else "a line"
    if counts := re.search(r"Expected Number of Columns: (\d+) Found: (\d+)", message):
        amount = "more" if int(counts[2]) > int(counts[1]) else "fewer"
        return (
            f"{where} has {amount} cells than the table's {counts[1]}; give it one for each "
            "column and quote any that holds a separator, or delete it if it is not a row"
        )
    if "state machine" in message:
        return "its lines end in different ways, or a quote is stray; save it again as CSV"
    if "Invalid unicode" in message:
        return f"{where} is not UTF-8 text; save the file as CSV UTF-8"
    if "unterminated quote" in message:
        return f'{where} has a quote that is not closed; write a quote within a cell as ""'
    return f"it cannot be read: {ascii(message.splitlines()[0])[1:-1]}"
