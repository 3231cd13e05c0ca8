"""`generate` and `verify` for SQL, as users call them."""

import sqlite3
from contextlib import closing

import pytest
from click.testing import CliRunner

import xgbcodegen
from tests.checks import assert_same_bits
from tests.training import trained
from xgbcodegen.cli.generate import generate
from xgbcodegen.errors import OptionError, ToolchainError
from xgbcodegen.running.sql import engines, postgres


def test_the_defaults_are_stated_and_work(tmp_path):
    example = trained("binary")
    example.booster.save_model(tmp_path / "model.json")
    arguments = [str(tmp_path / "model.json"), "-o", str(tmp_path / "score.sql")]
    said = CliRunner().invoke(generate, arguments).stderr
    assert "SQLite (--dialect)" in said
    assert '"features" (--table)' in said
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE TABLE features (f0, f1, f2, f3, f4, f5)")
        database.executemany("INSERT INTO features VALUES (?,?,?,?,?,?)", example.rows.tolist())
        cursor = database.execute((tmp_path / "score.sql").read_text("utf-8"))
        assert [column[0] for column in cursor.description] == ["margin", "prediction"]
        assert_same_bits([margin for margin, _ in cursor], example.margins())


@pytest.mark.parametrize("dialect", ["sqlite", "duckdb"])
def test_verify_runs_a_query_file(tmp_path, dialect):
    booster, file = trained("category_names").booster, tmp_path / "score.sql"
    options = {"dialect": dialect, "table": "bank.loans", "keep": ["id", "AGE"]}
    xgbcodegen.generate(booster, file, **options)
    assert xgbcodegen.verify(booster, code=file, **options).ok
    with pytest.raises(OptionError, match="that it was generated with"):
        xgbcodegen.verify(booster, code=file, dialect=dialect)
    file.write_text(file.read_text("utf-8").replace(" >= ", " < ", 1), "utf-8")
    assert not xgbcodegen.verify(booster, code=file, **options).ok


@pytest.mark.parametrize(
    ("dialect", "package"), [("duckdb", "duckdb"), ("postgres", "psycopg"), ("spark", "pyspark")]
)
def test_a_missing_package_is_named(dialect, package, monkeypatch):
    monkeypatch.setattr(engines, "find_spec", lambda _: None)
    with pytest.raises(ToolchainError, match=f"pip install '?{package}"):
        xgbcodegen.verify(trained("root_only").booster, lang="sql", dialect=dialect)


def test_a_missing_server_is_named(monkeypatch):
    monkeypatch.setattr(postgres.shutil, "which", lambda *_, **__: None)
    with pytest.raises(ToolchainError, match="initdb and pg_ctl were not found"):
        postgres.find_binaries()
