"""Where a CSV file's table starts, and what separates its cells.

DuckDB's own guess can take a padded title for the header, or skip real rows as titles. Knowing
the model's names settles both.
"""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TextIO

from xgbcodegen.errors import DataError
from xgbcodegen.ir import Ensemble
from xgbcodegen.tables.cells import BOOLEANS, MISSING, NUMBER
from xgbcodegen.tables.columns import Columns, fold, match_columns

_SEPARATORS = "\t;|,"  # the comma is last, since it may be a decimal mark
_LINES_SEARCHED = 100
_LONGEST_CELL = (1 << 31) - 1


@dataclass(frozen=True)
class Heading:
    separator: str
    n_records: int  # above the first row; a record with a quoted line break has several lines
    columns: Columns


@dataclass(frozen=True)
class _Record:
    cells: list[str]
    number: int  # from 1, counting blank lines too
    line: int  # on which it starts


def find_heading(model: Ensemble, path: Path, keep: Sequence[str]) -> Heading:
    with _open(path) as file:
        lines = list(islice(file, _LINES_SEARCHED))
    if "\0" in "".join(lines):
        raise DataError("it is neither Parquet nor UTF-8 text; save it as CSV UTF-8")
    readings = {
        separator: [r for r in _records(iter(lines), separator) if "".join(r.cells).strip()]
        for separator in _SEPARATORS
    }
    if not readings[","]:
        raise DataError("the file is empty")
    names = set(map(fold, model.feature_names))
    n_named, _, _, separator, header = max(
        (
            (len(names.intersection(map(fold, r.cells))), -r.line, len(r.cells), separator, r)
            for separator, records in readings.items()
            for r in _up_to_first_row(records)
        ),
        key=lambda found: found[:3],
    )
    if n_named >= (1 if model.origin.named_features else model.n_features):
        return Heading(separator, header.number, match_columns(model, header.cells, keep))
    separator = next(
        (s for s, records in readings.items() if records and _splits(records)), _SEPARATORS[-1]
    )
    return _heading_by_shape(model, readings[separator], separator, keep)


def line_of(path: Path, heading: Heading, row: int) -> int:
    """The line, from 1, on which a row that DuckDB gave starts."""
    with _open(path) as file:
        rows = (
            record
            for record in islice(_records(file, heading.separator), heading.n_records, None)
            if record.cells or len(heading.columns.names) == 1
        )
        return next(islice(rows, row, None)).line


def _up_to_first_row(records: list[_Record]) -> Iterator[_Record]:
    """What follows a row of values is no header, or that row would be dropped as a title."""
    below_values = False
    for record in records:
        n_values = sum(map(_is_value, record.cells))
        has_values = n_values > max(1, len(record.cells) / 2)
        if not (has_values and below_values):
            yield record
        if has_values and n_values == sum(map(bool, record.cells)):
            return  # but one with words too may be a title, such as Exported,2024,12
        below_values |= has_values


def _heading_by_shape(
    model: Ensemble, records: list[_Record], separator: str, keep: Sequence[str]
) -> Heading:
    """With no name to go by, the rows start at the first value, and a header is just above."""
    first = next((at for at, record in enumerate(records) if _is_row(record.cells)), len(records))
    if first < len(records) and _numbers_the_columns(model, records[first:]):
        first += 1
    if first and (sum(map(bool, records[first - 1].cells)) > 1 or model.n_features == 1):
        header = records[first - 1]
        return Heading(separator, header.number, match_columns(model, header.cells, keep))
    width = len(records[min(first, len(records) - 1)].cells)
    if keep or width != model.n_features or first == len(records):
        raise DataError(
            "no line names the model's features"
            + ("" if keep else f", and the rows have {width} columns, not {model.n_features}")
            + "; add a header, and separate cells with commas, semicolons or tabs"
        )
    remark = f"The file has no header, so its first row is line {records[first].line}."
    columns = Columns(model.feature_names, {at: at for at in range(width)}, [], remark)
    return Heading(separator, records[first - 1].number if first else 0, columns)


def _numbers_the_columns(model: Ensemble, records: list[_Record]) -> bool:
    """Whether the first record is the header 0, 1, 2, ... that pandas gives to an array."""
    numbers = [str(at) for at in range(model.n_features)]
    cells = records[0].cells
    above_counts = all(cell.isdigit() for row in records[1:] for cell in row.cells)
    if cells == numbers:
        in_doubt = above_counts
    else:  # such as years
        start = int(cells[0]) if re.fullmatch(r"\d{1,4}", cells[0]) else 0
        counts_up = cells == [str(start + at) for at in range(model.n_features)]
        in_doubt = counts_up and len(cells) > 2 and not above_counts
    if in_doubt:
        raise DataError(
            f"line {records[0].line} counts up from {cells[0]}, so it could be a header or a row; "
            "give the columns a header of f0, f1, ..."
        )
    return [cell for cell in cells if _is_value(cell)] == numbers


def _splits(records: list[_Record]) -> bool:
    return 2 * sum(len(record.cells) > 1 for record in records) > len(records)


def _is_row(cells: list[str]) -> bool:
    """A word such as Na or None may be a column's name, so a few of those do not make a row."""
    values = [fold(cell) for cell in cells if _is_value(cell)]
    has_number = not set(values) <= {*MISSING, *BOOLEANS}
    return has_number or (bool(values) and 2 * (len(values) + cells.count("")) >= len(cells))


def _is_value(cell: str) -> bool:
    text = fold(cell)
    number = re.fullmatch(NUMBER, text.replace(",", "."))
    return bool(text and (number or text in MISSING or text in BOOLEANS))


def _open(path: Path) -> TextIO:
    """DuckDB checks the encoding of the rows, and names the line."""
    return path.open(encoding="utf-8-sig", errors="replace", newline="")


def _records(lines: Iterator[str], separator: str) -> Iterator[_Record]:
    csv.field_size_limit(_LONGEST_CELL)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = 1
    for number, cells in enumerate(reader, 1):
        yield _Record(cells, number, line)
        line = reader.line_num + 1
