"""Large models stay within each engine's limits, or are refused with the reason."""

import re
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import xgboost as xgb

import xgbcodegen
from tests import handmade
from tests.targets import Expected
from tests.training import KINDS, Trained, train, trained
from xgbcodegen.codegen.sql import query
from xgbcodegen.codegen.sql.dialects import find_dialect
from xgbcodegen.errors import OptionError
from xgbcodegen.lowering.probes import probe_rows


def path(depth):
    """Every test that passes leads on to the next, so plain nesting would be this deep."""
    tree = 1.0
    for level in range(depth):
        tree = (0, level + 1, tree, np.sin(level))
    return Trained(handmade.booster([tree], names=["a"]), np.r_[-1 : depth + 1, np.nan][:, None])


def full(depth):
    random = np.random.default_rng(0)

    def grow(level):
        if level == depth:
            return random.normal()
        return (level, 0, grow(level + 1), grow(level + 1), *["left"] * random.integers(2))

    booster = handmade.booster([grow(0)], names=[f"x{level}" for level in range(depth)])
    return Trained(booster, random.choice([-1, 1, np.nan], (3000, depth)))


def wide(features, rounds, **parameters):
    rows = np.random.default_rng(0).normal(size=(400, features))
    labels = np.arange(400) % parameters.get("num_class", 7)
    return Trained(xgb.train(parameters, xgb.DMatrix(rows, labels), rounds), rows[:20])


STUMPS = {"max_depth": 1, "eta": 0.02, "subsample": 0.3, "min_child_weight": 0}
LARGE = {
    "1,500 trees": lambda: train("real", STUMPS, rounds=1500),
    "250 vector trees": lambda: train("reals", KINDS["vector_leaves"][1] | STUMPS, rounds=250),
    "200 classes": lambda: wide(3, 2, objective="multi:softprob", num_class=200, **STUMPS),
    "250 weights": lambda: wide(250, 2, booster="gblinear"),
    "depth 300": lambda: path(300),
    "full depth 12": lambda: full(12),
}


@cache
def large(title):
    return Expected.of_trained(title, LARGE[title]())


@pytest.mark.parametrize("title", LARGE)
def test_large_models(session, title):
    session.check(large(title))


@pytest.mark.parametrize("kind", ["deep", "category_one_hot", "vector_classes"])
@pytest.mark.parametrize("max_nesting", [1, 2])
@pytest.mark.parametrize("session", ["sqlite", "duckdb"], indirect=True)
def test_tight_limits_change_no_score(session, kind, max_nesting, monkeypatch):
    tight = replace(find_dialect(session.dialect), max_nesting=max_nesting, max_columns=12)
    monkeypatch.setattr(query, "find_dialect", lambda _: tight)
    example = trained(kind)
    session.check(Expected.of_trained(kind, example, probe_rows(example.model)))
    assert "\n" + " " * (6 + 2 * max_nesting) + "WHEN" not in session.query(example.model)


@pytest.mark.parametrize("session", ["sqlite"], indirect=True)
def test_the_deepest_nesting_leaves_room_for_a_view_and_a_subquery(session):
    expected = large("full depth 12")
    session.scores(expected.model, expected.rows)
    session.engine.fetch(f"CREATE VIEW deep AS SELECT * FROM ({session.query(expected.model)})")
    margins = session.engine.fetch("SELECT margin FROM deep")[: len(expected.rows)]
    assert np.array_equal(margins, expected.margins)


@pytest.mark.parametrize("kind", ["binary", "softprob", "vector_classes", "quantiles"])
def test_the_planner_keeps_one_copy_of_each_tree(session, kind):
    model = trained(kind).model.select_rounds(0, 2)
    forest = model.forest
    marked = forest.value.copy()
    marked[np.argmax(forest.is_leaf), 0] = 4321.5
    model = replace(model, forest=replace(forest, value=marked))
    session.load({name: ("DOUBLE", [0.0]) for name in model.feature_names})
    text = session.query(model)
    explain = {
        "postgres": f"EXPLAIN VERBOSE {text}",
        "duckdb": f"SELECT json_serialize_plan($${text}$$, optimize := true)",
    }
    plan = session.engine.fetch(explain.get(session.dialect, f"EXPLAIN {text}"))
    without_comments = [row[:6] for row in plan]  # SQLite's can repeat an operand
    high_word = np.float64(4321.5).view(np.int64) >> 32  # as newer SQLite lists a number
    assert len(re.findall(rf"4321\.5|{high_word}", str(without_comments))) == 1


@pytest.mark.parametrize("session", ["postgres"], indirect=True)
def test_postgres_can_share_the_rows_among_workers(session):
    session.engine.fetch("CREATE TABLE many AS SELECT generate_series(1, 1000) AS a")
    text = session.query(handmade.model([(0, 0.5, 1.0, 2.0)]), "many")
    session.engine.fetch(
        "BEGIN; SET LOCAL max_parallel_workers_per_gather = 2; SET LOCAL parallel_setup_cost = 0; "
        "SET LOCAL parallel_tuple_cost = 0; SET LOCAL min_parallel_table_scan_size = 0"
    )
    top, *_ = session.engine.fetch(f"EXPLAIN {text}")
    session.engine.fetch("ROLLBACK")
    assert top[0].startswith("Gather")


@pytest.mark.parametrize(("dialect", "limit"), [("sqlite", "2,000"), ("postgres", "1,664")])
def test_too_many_columns_are_refused(dialect, limit):
    model = wide(2000, 1, booster="gblinear").model
    with pytest.raises(OptionError, match=f"needs 2,002 columns .* allows {limit}"):
        xgbcodegen.render(model, "sql", dialect=dialect)


def test_features_that_no_tree_reads_take_no_column(session):
    example = wide(3000, 2, max_depth=2, colsample_bytree=0.01)
    session.check(Expected.of_trained("3,000 features", example))
