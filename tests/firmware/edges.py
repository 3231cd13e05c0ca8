"""Models and rows at the edges of float32 and of the compact tables, with XGBoost's answers."""

import json
from functools import cache

import numpy as np
import xgboost as xgb

import xgbcodegen
from tests import handmade
from tests.targets import Expected
from tests.training import Trained, train

INF = np.inf
EDGES = (-INF, -3.4028235e38, -1, -1.1754944e-38, -1e-45, -0.0, 0.0, 1e-45, 1e-40, 0.5, 3e38, INF)
ODD_CODES = (-1, -0.5, -1e-45, -0.0, 0.9, 7.9, 2**24, 2**24 - 2, 2**32, 1e30, INF, -INF, np.nan)


def _handmade(title, trees, values, missing=np.nan, base_score=0.0):
    """Each row has one value in all its columns. Only inplace_predict takes infinities."""
    rows = np.repeat(np.array(values, np.float32), 3).reshape(-1, 3)
    booster = handmade.booster(trees, base_score=base_score)
    margins = booster.inplace_predict(rows, missing=missing, validate_features=False)[:, None]
    model = xgbcodegen.load(booster, missing=None if np.isnan(missing) else missing)
    return Expected(title, model, rows, margins, margins)


def _stumps(tests):
    """Each adds its own power of two, so that a margin shows every answer."""
    return [
        (2 - at % 2, test, 0.0, 2.0**at, *["left"] * (at % 3 == 0)) for at, test in enumerate(tests)
    ]


def _sets(title, sets):
    near = [code + step for codes in sets for code in codes for step in (-1, 0, 1, 8)]
    return _handmade(title, _stumps(sets), [*near, *ODD_CODES])


def margins_are_features(target, parameters, rows):
    """A linear model whose weights are an identity matrix."""
    booster = train(target, {"booster": "gblinear", "max_depth": None, **parameters}).booster
    saved = json.loads(booster.save_raw("json"))
    saved["learner"]["gradient_booster"]["model"]["weights"] = (
        np.eye(7, rows.shape[1]).ravel().tolist()
    )
    saved["learner"]["learner_model_param"]["base_score"] = "0"
    booster = xgb.Booster(model_file=bytearray(json.dumps(saved).encode()))
    rows = np.pad(rows, ((0, 0), (0, 6 - rows.shape[1])))
    return Expected.of_trained(f"margins as given, {parameters}", Trained(booster, rows))


def near_ties(n_rows, n_classes=4):
    """Margins so close that rounding decides whether their probabilities are equal."""
    random = np.random.default_rng(0)
    rows = random.integers(-6, 7, size=(n_rows, n_classes)) * 2.0**-26
    if n_classes > 2:
        rows -= random.exponential(2, rows.shape) * (random.random(rows.shape) < 0.4)
    parameters = {"objective": "multi:softprob", "num_class": n_classes}
    return margins_are_features("binary", parameters, rows)


@cache
def edge_models():
    edges = np.array(EDGES, np.float32)
    with np.errstate(over="ignore"):
        values = [*edges, *np.nextafter(edges, -INF), *np.nextafter(edges, INF), np.nan, -np.nan]
    tiny = [(0, 0, 1e-45, -3e-39), (0, 1, 1.1e-38, -1.2e-38), (1, 0.5, 7e-42, 2e-38), -0.0]
    huge = [(0, 0, -3e38, 3e38), (0, 1, -3e38, 4.1e37), (1, 0.5, 3e38, -3e38)]
    linear = train("reals", {"booster": "gblinear", "max_depth": None}, missing=0.0)
    scales = 10.0 ** np.arange(-44, 38, 3)[:, None]
    return [
        _handmade("edge thresholds", _stumps(EDGES), values),
        *(_handmade(f"marker {m}", _stumps(EDGES), values, m) for m in (-0.0, -1.0, INF, 1e-45)),
        _handmade("subnormal leaves", tiny, [-1, 0, 0.5, 1, np.nan], base_score=-0.0),
        _handmade("sums that overflow", huge, [-1, 0, 0.5, 1, np.nan]),
        _handmade("300 thresholds", [handmade.chain(900)], np.arange(0, 902, 11)),
        _sets("bitmaps", [set(range(0, 30, 2)), {0}, set(range(7, 17))]),
        _sets("large codes", [{0, 5, 70_000}, {2**24 - 1}, {255, 256, 65_535, 65_536}]),
        Expected.of_trained("tiny and huge products", linear, linear.rows[: len(scales)] * scales),
        margins_are_features(
            "binary",
            {"objective": "multi:softprob", "num_class": 3},
            np.array([[0, -90, -103], [3e38, -3e38, 0], [-200, 0, 0], [1e-45, 0, 2e-45]]),
        ),
        near_ties(40),
        near_ties(20, n_classes=2),
    ]
