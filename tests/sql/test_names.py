"""Any table, column or category name stays a name, or is refused with the reason."""

import pytest

import xgbcodegen
from tests import handmade
from tests.checks import assert_same_bits
from tests.codegen.test_names import HOSTILE, renamed
from tests.targets import Expected
from tests.training import CITIES, Trained, trained
from xgbcodegen.codegen.sql.columns import table_parts
from xgbcodegen.codegen.sql.dialects import find_dialect
from xgbcodegen.errors import OptionError, ToolchainError
from xgbcodegen.running.sql.engines import TABLE

OF_SQL = [
    *("margin", "Prediction", "margin_", "s", "total", "true", "source", "select", "null"),
    *("rowid", "a.b", "--", "a;b", "$1", ":x", "?", "'); DROP TABLE t; --", "\\'", "나" * 21),
]


def stumps(names):
    trees = [(at, 0.5, -1.0, at / 7) for at in range(len(names))]
    return handmade.model(trees, names=names)


def test_hostile_feature_names(session):
    fold = find_dialect(session.dialect).fold
    usable = [n for n in HOSTILE + OF_SQL if n and n != "\0" and n != "${x}"]
    names = list({fold(name): name for name in usable}.values())
    plain = [f"x{at}" for at in range(len(names))]
    booster = handmade.booster([(at, 0.5, -1.0, at / 7) for at in range(len(names))], names=plain)
    rows = [[float(at == row) for at in range(len(names))] for row in range(len(names))]
    model = xgbcodegen.load(booster, feature_names=names)
    columns = {name: ("DOUBLE", values) for name, values in zip(names, rows, strict=True)}
    assert_same_bits(session.margins(model, columns), Trained(booster, rows).margins())


def test_hostile_category_names(session):
    cities = [name for name in HOSTILE + OF_SQL if name != "\0"]
    names = ["it's \\ ci\nty", "b", "c", "d", "e", "f"]
    awkward = ["'", "a\r\nb", "a\\", "${env:HOME}", "", "🙂", "\u202eevil", "a_b", "A_B"]
    expected = renamed(names, list(dict.fromkeys(awkward + cities)))
    session.check(expected)


@pytest.mark.parametrize("session", ["sqlite", "duckdb"], indirect=True)
def test_categories_differ_by_case_in_a_column_that_ignores_it(session):
    expected = renamed(list("abcdef"), ["x", "X", "y", "Y", "z", "Z", "w", "W", "v"])
    session.scores(expected.model, expected.rows)
    careless = f"(SELECT a COLLATE NOCASE AS a, b, c, d, e, f FROM {TABLE})"
    query = session.query(expected.model).replace(f'"{TABLE}"', careless)
    margins = [margin for margin, _ in session.engine.fetch(query)]
    assert_same_bits(margins[: len(expected.rows)], expected.margins)


def test_the_marker_can_be_a_category(session):
    example = trained("category_names")
    session.check(Expected.of_trained("marker", Trained(example.booster, example.rows, 2.0)))


@pytest.mark.parametrize(
    ("city", "shop", "complaint"),
    [("Paris", 100, "unknown category of city: Paris"), ("paris", 3, "category of shop: 3")],
)
def test_an_unknown_category_stops_the_query(session, city, shop, complaint):
    model = trained("category_names").model
    columns = {name: ("DOUBLE", [0.0, 0.0]) for name in model.feature_names}
    columns |= {"city": ("TEXT", [CITIES[0], city]), "shop": ("BIGINT", [100, shop])}
    with pytest.raises(ToolchainError, match=complaint):
        session.margins(model, columns)


def test_integer_names_in_a_column_of_doubles(session):
    example = trained("category_names")
    model, rows = example.model, example.rows
    columns = {
        name: ("DOUBLE", rows[:, at].tolist()) for at, name in enumerate(model.feature_names)
    }
    columns["city"] = ("TEXT", [CITIES[int(code)] if code >= 0 else None for code in rows[:, 0]])
    columns["shop"] = ("DOUBLE", (rows[:, 3] + 100).tolist())
    assert_same_bits(session.margins(model, columns), example.margins())


def test_kept_columns_come_first_and_unchanged(session):
    keep = ['the "id"`', "a", "total", "true"]
    session.load(
        {"a": ("DOUBLE", [0.1]), **{name: ("TEXT", [name]) for name in keep if name != "a"}}
    )
    query = session.query(handmade.model([(0, 0.5, 1.0, 2.0)], missing=0.1), keep=keep)
    assert session.engine.fetch(query) == [(keep[0], 0.1, "total", "true", 2.5, 2.5)]
    named = f"SELECT q.total, q.margin, q.prediction FROM ({query}) AS q"
    assert session.engine.fetch(named) == [("total", 2.5, 2.5)]


@pytest.mark.parametrize("table", ["inputs", "Trees", "margins"])
def test_a_table_may_be_named_as_a_step_is(session, table):
    session.load({"a": ("DOUBLE", [0.0, 1.0])})
    name = find_dialect(session.dialect).name(table)
    session.engine.fetch(f"CREATE TEMP VIEW {name} AS SELECT * FROM {TABLE}")
    scores = session.engine.fetch(session.query(handmade.model([(0, 0.5, 1.0, 2.0)]), table))
    session.engine.fetch(f"DROP VIEW {name}")
    assert scores == [(1.5, 1.5), (2.5, 2.5)]


def test_a_column_that_is_not_there_is_an_error(session):
    """SQLite would read a lone "b" as a string."""
    with pytest.raises(ToolchainError, match=r"\bb\b"):
        session.margins(stumps(["a", "b"]), {"a": ("DOUBLE", [0.0])})


@pytest.mark.parametrize("session", ["sqlite"], indirect=True)
def test_sqlite_reads_text_as_an_imported_csv_holds_it(session):
    model = handmade.model([(0, 10, 1.0, (0, 20, 2.0, 3.0))])
    margins = session.margins(model, {"a": ("TEXT", ["9", " 1.5e1", "", "NaN", None])})
    assert margins.ravel().tolist() == [1.5, 2.5, 3.5, 3.5, 3.5]
    with pytest.raises(ToolchainError, match="not a number: 1,5"):
        session.margins(model, {"a": ("TEXT", ["1,5"])})


@pytest.mark.parametrize(
    ("table", "parts"),
    [
        ("loans", ["loans"]),
        ("bank.open loans", ["bank", "open loans"]),
        ('lake."a.""b""".`c.d`', ["lake", 'a."b"', "c.d"]),
        ('x"; DROP TABLE y', ['x"; DROP TABLE y']),
    ],
)
def test_tables_may_be_qualified_and_quoted(table, parts):
    assert table_parts(table) == parts


@pytest.mark.parametrize(
    ("dialect", "names", "options", "reason"),
    [
        ("sqlite", ["age", "Age"], {}, "'age' and 'Age' are one name in SQLite, which ignores"),
        ("duckdb", ["age", "Age"], {}, "one name in DuckDB"),
        ("spark", ["é", "É"], {}, "one name in Spark SQL"),
        ("postgres", ["나" * 21 + "a", "나" * 21 + "b"], {}, "only 63 bytes"),
        ("spark", ["${env:HOME}"], {}, "cannot refer to the name"),
        ("duckdb", ["a\0"], {}, "NUL"),
        ("duckdb", ["a"], {"keep": ["Margin"]}, "result columns 'Margin' and 'margin'"),
        ("sqlite", ["a"], {"table": "bank."}, "not a table's name"),
        ("oracle", ["a"], {}, "choose from sqlite, duckdb, postgres, spark"),
    ],
)
def test_refusals(dialect, names, options, reason):
    with pytest.raises(OptionError, match=reason):
        xgbcodegen.render(stumps(names), "sql", dialect=dialect, **options)


@pytest.mark.parametrize("session", ["postgres"], indirect=True)
def test_postgres_tells_case_apart(session):
    columns = {"age": ("DOUBLE", [0.0]), "Age": ("DOUBLE", [1.0])}
    model = handmade.model([(0, 0.5, 1.0, 2.0), (1, 0.5, 4.0, 8.0)], names=list(columns))
    assert session.margins(model, columns).tolist() == [[9.5]]
