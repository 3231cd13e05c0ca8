"""CSV files as DuckDB reads them, with what spreadsheets add to them."""

import glob
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from xgbcodegen.errors import DataError
from xgbcodegen.ir import Ensemble, Floats, Ints
from xgbcodegen.tables.arrays import to_numpy
from xgbcodegen.tables.cells import CellError, read_cells
from xgbcodegen.tables.heading import find_heading, line_of
from xgbcodegen.tables.sources import Source, unreadable
from xgbcodegen.tables.staging import Staged

_SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "temp_directory": "",
    "threads": 1,  # more would read ahead, without a bound, to keep the rows in order
}
_GROUPED = r"\s*[+-]?[1-9]\d{0,2}[.,]\d{3}\s*"  # a fraction, or thousands
_FRACTION = r"\s*[+-]?\d*[.,]\d+([eE][+-]?\d+)?\s*"
_TOTAL = r"(?i)\s*((grand )?totals?|sum):?\s*"
_FOOTNOTE = r"(?is)\s*((data )?sources?\s*:|notes?\s*:|\*+\s).*"
_ROWS_SAMPLED = 2048


class _Csv(Source):
    """Its columns are c0, c1, ... of the SQL table `_scan`."""

    def __init__(self, model: Ensemble, database: Any, file: Staged, keep: Sequence[str]) -> None:
        self._database = database
        self._path = path = file.path
        self._heading = heading = find_heading(model, path, keep)
        self.expected_rows = max(0, file.n_lines - heading.n_records)
        self._all = [f"c{at}" for at in range(len(heading.columns.names))]
        self._sums = np.zeros(model.n_features)  # of the blocks so far
        self._is_whole = cache(self._ask_if_whole)
        self._scan = f"""read_csv(
            {_file_literal(path)}, auto_detect = false, header = false, hive_partitioning = false,
            skip = {heading.n_records}, sep = '{heading.separator}', quote = '"', escape = '"',
            columns = {dict.fromkeys(self._all, "VARCHAR")}, buffer_size = 4000000,
            allow_quoted_nulls = {len(self._all) > 1}, compression = 'none',
            new_line = {file.line_end!r})"""
        super().__init__(model, heading.columns)

    @property
    def _is_empty(self) -> str:
        """Whether a line has no cell filled, or only a footnote where a row has its id."""
        cells = list(self._all)
        if 0 not in self.columns.features.values():
            cells[0] = f"CASE WHEN NOT regexp_full_match(c0, '{_FOOTNOTE}') THEN c0 END"
        return f"coalesce({', '.join(cells[::-1])}) IS NULL"

    def _batches(self, n_rows: int) -> tuple[Any, Iterator[Any]]:
        reader = self._run(
            f"SELECT {''.join(f'c{at}, ' for at in self.columns.wanted)}"
            f"({self._is_empty})::TINYINT AS empty, "
            f"coalesce(regexp_full_match(c0, '{_TOTAL}'), false)::TINYINT AS total "
            f"FROM {self._scan}"
        ).to_arrow_reader(n_rows)
        return reader.schema, reader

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
        if 0 in self.columns.features.values():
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
        if not self.columns.only_features or len(self._all) == 1:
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
        gap = " OR ".join(f"c{at} IS NULL" for at in self.columns.features.values())
        return self._ask(
            f"SELECT coalesce(bool_or(gap), true), max(row) FROM (SELECT {gap} AS gap, "
            f"{self._is_empty} AS empty, row_number() OVER () - 1 AS row FROM {self._scan}) "
            "WHERE NOT empty"
        )

    def _numbers(self, feature: int, at: int, cells: Any) -> Any:
        if cells.null_count and "" in (self._model.features[feature].categories or ()):
            problem = 'could be missing or the category ""; write NA or a space to tell which'
            raise CellError(cells.fill_null(""), cells.is_null(), problem)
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
        features, places = self._model.features, self.columns.features
        numeric = [self._all[at] for f, at in places.items() if not features[f].categories]
        usual, rival = (",", ".") if self._heading.separator == ";" else (".", ",")
        if not (fraction := self._first_fraction(numeric, plain=False)):
            return usual
        if plain := self._first_fraction(numeric, plain=True):
            return "," if "," in plain else "."
        others = [name for at, name in enumerate(self._all) if at not in places.values()]
        if usual in fraction and rival in (other := self._first_fraction(others, plain=True)):
            raise DataError(
                f"{fraction!r} could be thousands, since another column holds {other!r}; save the "
                "file without thousands separators, and with one decimal mark throughout"
            )
        return usual

    def _first_fraction(self, columns: list[str], *, plain: bool) -> str:
        """The first cell with a decimal mark, or nothing. A plain one cannot be thousands."""
        limit = f"LIMIT {_ROWS_SAMPLED}" if self._heading.separator == "," else ""
        found = columns and self._ask(
            f"SELECT cell FROM (SELECT unnest([{', '.join(columns)}]) AS cell "
            f"FROM (FROM {self._scan} {limit})) WHERE regexp_full_match(cell, '{_FRACTION}') "
            + f"AND NOT regexp_full_match(cell, '{_GROUPED}') " * plain
            + "LIMIT 1"
        )
        return str(found[0]) if found else ""

    def _place(self, row: int) -> str:
        return f"line {line_of(self._path, self._heading, row)}"

    def _ask(self, query: str) -> Any:
        return next(iter(self._run(query).fetchall()), None)

    def _run(self, query: str) -> Any:
        """On a cursor of its own, so that a question does not end the reading of the rows."""
        cursor = self._database.cursor()
        cursor.execute("SET enable_progress_bar = false")
        return cursor.sql(query)


@contextmanager
def open_csv(model: Ensemble, file: Staged, keep: Sequence[str]) -> Iterator[Source]:
    try:
        with duckdb.connect(config=_SETTINGS) as database:
            yield _Csv(model, database, file, keep)
    except (duckdb.Error, OSError) as error:  # Arrow passes DuckDB's errors on as OSError
        raise DataError(_explained(getattr(error, "strerror", None) or str(error))) from None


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
    return unreadable(message)
