"""Models that each reach one corner of the fast layout, with rows and XGBoost's margins."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import xgboost as xgb

from tests import handmade
from tests.training import Trained, train, trained

N_ROWS = 1100  # two blocks and a part
INF, TINY, HUGE = float("inf"), 1e-45, 3.4028235e38
EDGES = [-INF, -HUGE, -1.0, -TINY, -0.0, 0.0, TINY, 1.0, HUGE, INF]
CODES = [0, 1, 31, 32, 255, 256, 700, 5000, 5001, 70_000]


@dataclass(frozen=True)
class Example:
    model: object
    rows: np.ndarray
    margins: np.ndarray

    @classmethod
    def of(cls, example, rows):
        """Only `inplace_predict` takes infinite values."""
        margins = example.booster.inplace_predict(
            rows, predict_type="margin", missing=example.missing, validate_features=False
        )
        return cls(example.model, rows.astype(np.float32), margins)


@cache
def of_kind(kind):
    example = trained(kind)
    random = np.random.default_rng(0)
    rows = np.column_stack([random.choice(column, N_ROWS) for column in example.rows.T])
    return Example(example.model, rows.astype(np.float32), example.margins(rows))


def _random_tree(random, n_leaves, split, lean=None):
    """A tree of so many leaves. `lean` is the share that goes left; by default it is random."""
    if n_leaves == 1:
        return float(np.float32(random.normal()))
    left = random.integers(1, n_leaves) if lean is None else max(1, int(n_leaves * lean))
    children = (_random_tree(random, n, split, lean) for n in (left, n_leaves - left))
    return (*split(random), *children, *["left"][: random.integers(2)])


def _handmade(shapes, split, values, n_features=5, missing=np.nan, n_rows=N_ROWS):
    random = np.random.default_rng(1)
    trees = [_random_tree(random, n_leaves, split, lean) for n_leaves, lean in shapes]
    booster = handmade.booster(trees, names=[f"f{column}" for column in range(n_features)])
    rows = random.choice(np.array(values, np.float32), (n_rows, n_features))
    return Example.of(Trained(booster, rows, missing), rows)


def _on(thresholds, n_features=5):
    return lambda random: (int(random.integers(n_features)), float(random.choice(thresholds)))


def _on_sets_or(split, codes):
    def either(random):
        feature, threshold = split(random)
        members = set(random.choice(codes, random.integers(1, 6)).tolist())
        return (feature, members if feature % 3 == 0 else threshold)

    return either


def _comb(depth):
    """Each split has one leaf, and rows end at every depth."""
    tree = -1.0
    for level in reversed(range(depth)):
        tree = (level % 2, float(level), float(np.float32(np.sin(level))), tree)
    rows = np.random.default_rng(0).integers(-1, depth + 2, (N_ROWS, 1)) * np.ones(2)
    rows[::9, 0] = np.nan
    return Example.of(Trained(handmade.booster([tree] * 2, names=["a", "b"]), rows), rows)


def _large_vector_trees():
    """Trees of 3 margins that are cut at each of the crown's limits."""
    random = np.random.default_rng(0)
    rows = random.normal(size=(3000, 4))
    matrix, booster = xgb.DMatrix(rows, random.normal(size=(3000, 3)) + rows[:, :3]), None
    for depth in (9, 13):
        settings = {"multi_strategy": "multi_output_tree", "max_depth": depth, "lambda": 0}
        booster = xgb.train(settings, matrix, 1, xgb_model=booster)
    return Example.of(Trained(booster, rows), random.normal(size=(N_ROWS, 4)))


def _many_classes():
    rows = np.random.default_rng(0).normal(size=(N_ROWS, 3))
    settings = {"objective": "multi:softmax", "num_class": 200, "max_depth": 2}
    matrix = xgb.DMatrix(rows[:400], np.arange(400) % 200)
    return Example.of(Trained(xgb.train(settings | {"min_child_weight": 0}, matrix, 2), rows), rows)


def _only_sets():
    def split(random):
        return 0, set(random.choice(40, 9).tolist())

    return _handmade([(12, None)] * 30, split, [*range(-1, 42), np.nan], n_features=1)


def _long_rows(values, missing=np.nan):
    """Few steps among many features, so that each step makes its own key."""
    return _handmade([(9, None)] * 19, _on(EDGES, 4200), values, 4200, missing, n_rows=70)


def _long_rows_of_classes(strategy):
    random = np.random.default_rng(0)
    rows = random.normal(size=(300, 1500))
    settings = {"objective": "multi:softprob", "num_class": 3, "multi_strategy": strategy}
    matrix = xgb.DMatrix(rows, np.arange(300) % 3)
    booster = xgb.train(settings | {"max_depth": 3, "max_bin": 4}, matrix, 7)
    return Example.of(Trained(booster, rows), rows[:70])


def _exact():
    example = train("real", {"tree_method": "exact", "max_depth": 9}, rounds=30)
    return Example.of(example, np.tile(example.rows, (4, 1))[:N_ROWS])


def _with_covers(choices):
    """Covers only order the tables, so none at all, or nonsense, must change no answer."""
    example = _handmade([(300, None), (40, None)], _on(_GRID), _VALUES)
    forest = example.model.forest
    cover = choices and np.random.default_rng(0).choice(np.float32(choices), forest.n_nodes)
    return replace(example, model=replace(example.model, forest=replace(forest, cover=cover)))


_GRID = np.linspace(-3, 3, 3001, dtype=np.float32)
_VALUES = [*_GRID, *[np.nan] * 200]
_ODD_CODES = [*CODES, -0.0, -0.5, -1, 0.5, 31.9, 33, 699, 4999, 2**24, 2**32, INF, -INF, np.nan]
_EVERY_SIZE = [(2**bits, 0.5) for bits in range(12)]
_RAGGED = [(n, None) for n in (3, 9, 33, 127, 128, 129, 255, 256, 257, 700)]

SHAPES = {
    "complete_trees": lambda: _handmade(_EVERY_SIZE, _on(_GRID), _VALUES),
    "ragged_trees": lambda: _handmade(_RAGGED, _on(_GRID, 11), _VALUES, n_features=11),
    "depth_300": lambda: _comb(300),
    "exact": _exact,
    "no_covers": lambda: _with_covers(None),
    "odd_covers": lambda: _with_covers([*EDGES, np.nan]),
    "edge_values": lambda: _handmade([(9, None)] * 20, _on(EDGES), [*EDGES, np.nan]),
    "infinite_marker": lambda: _handmade(
        [(9, None)] * 20, _on(EDGES, 3), [*EDGES, np.nan], n_features=3, missing=-INF
    ),
    "odd_codes": lambda: _handmade(
        [(20, None)] * 50 + [(600, None)], _on_sets_or(_on(CODES), CODES), _ODD_CODES, missing=31
    ),
    "only_sets": _only_sets,
    "large_vector_trees": _large_vector_trees,
    "200_classes": _many_classes,
    "long_rows": lambda: _long_rows([*EDGES, np.nan, -np.nan]),
    "long_rows_zero_marker": lambda: _long_rows([*EDGES, np.nan], missing=0.0),
    "long_rows_negative_marker": lambda: _long_rows([*EDGES, np.nan], missing=-1.0),
    "long_rows_of_classes": lambda: _long_rows_of_classes("one_output_per_tree"),
    "long_rows_of_vectors": lambda: _long_rows_of_classes("multi_output_tree"),
    "long_rows_in_blocks": lambda: _handmade(
        [(8, 0.5)] * 9 + [(600, None)],
        _on_sets_or(_on(CODES), CODES),
        _ODD_CODES,
        n_features=1000,
        n_rows=520,
    ),
    "40000_features": lambda: _handmade(
        [(8, 0.5), (400, None)],
        _on_sets_or(_on(CODES, 40_000), CODES[:5]),
        _ODD_CODES,
        n_features=40_000,
        n_rows=520,
    ),
}


@cache
def of_shape(shape):
    return SHAPES[shape]()
