"""What every engine offers, and the two that run inside this process."""

import json
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from xgbcodegen.errors import ToolchainError

TABLE = "xgbcodegen_rows"


@dataclass(frozen=True)
class Column:
    name: str  # quoted
    type: str  # DOUBLE, TEXT, BIGINT, or any other type of the engine
    values: Sequence[Any]  # None is NULL


@dataclass(frozen=True)
class Engine:
    load: Callable[[Sequence[Column]], None]  # makes these the columns of TABLE
    fetch: Callable[[str], list[Any]]  # the rows that a statement gives


def require(module: str, package: str, title: str) -> None:
    if not find_spec(module):
        raise ToolchainError(f"running {title} needs {module}; `pip install {package}`")


@contextmanager
def reporting(title: str, error_class: type[Exception]) -> Iterator[None]:
    try:
        yield
    except error_class as error:
        raise ToolchainError(f"{title} failed: {str(error).strip()[:1000]}") from None


def rows_of(columns: Sequence[Column]) -> Iterator[tuple[Any, ...]]:
    return zip(*(column.values for column in columns), strict=True)


def write_texts(columns: Sequence[Column], path: Path) -> None:
    """JSON lines whose fields c0, c1, ... are text, which keeps NaN and NULL apart."""
    with path.open("w", encoding="utf-8") as file:
        for row in rows_of(columns):
            fields = {f"c{at}": str(value) for at, value in enumerate(row) if value is not None}
            print(json.dumps(fields), file=file)


@contextmanager
def sqlite(_folder: Path) -> Iterator[Engine]:
    def load(columns: Sequence[Column]) -> None:
        fetch(f"DROP TABLE IF EXISTS {TABLE}")
        fetch(f"CREATE TABLE {TABLE} ({', '.join(f'{c.name} {c.type}' for c in columns)})")
        slots = ", ".join("?" * len(columns))
        connection.executemany(f"INSERT INTO {TABLE} VALUES ({slots})", rows_of(columns))

    def fetch(statement: str) -> list[Any]:
        with reporting("SQLite", sqlite3.Error):
            return connection.execute(statement).fetchall()

    with closing(sqlite3.connect(":memory:", cached_statements=0)) as connection:
        with reporting("This SQLite has no math functions (3.35 and later do); it", sqlite3.Error):
            connection.execute("SELECT exp(0)")
        yield Engine(load, fetch)


@contextmanager
def duckdb(folder: Path) -> Iterator[Engine]:
    require("duckdb", "duckdb", "DuckDB")
    import duckdb

    def load(columns: Sequence[Column]) -> None:
        write_texts(columns, folder / "rows.json")
        casts = ", ".join(f"c{at}::{c.type} AS {c.name}" for at, c in enumerate(columns))
        fields = {f"c{at}": "TEXT" for at in range(len(columns))}
        fetch(
            f"CREATE OR REPLACE TABLE {TABLE} AS SELECT {casts} "
            f"FROM read_json(?, columns = {fields}, records = true)",
            str(folder / "rows.json"),
        )

    def fetch(statement: str, *parameters: str) -> list[Any]:
        with reporting("DuckDB", duckdb.Error):
            return list(connection.execute(statement, parameters).fetchall())

    settings = {"temp_directory": str(folder / "spill"), "autoinstall_known_extensions": False}
    with duckdb.connect(config=settings) as connection:
        fetch("SET enable_progress_bar = false")
        yield Engine(load, fetch)
