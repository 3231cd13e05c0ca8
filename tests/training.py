"""One small model of every kind, trained by the installed XGBoost, with its answers."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
import xgboost as xgb

import xgbcodegen

CITIES = ["paris", "New York", "oslo", 'the "bay"', "a\\b", "rio */", "1", "lima,pe", "it's"]


@dataclass(frozen=True)
class Trained:
    booster: xgb.Booster
    rows: np.ndarray  # float64 rows that it was not trained on, with categories as codes
    missing: float = np.nan

    @property
    def model(self):
        return xgbcodegen.load(
            self.booster, missing=None if np.isnan(self.missing) else self.missing
        )

    def predict(self, rows=None, base_margin=None, **options):
        """XGBoost's answer, always as a matrix."""
        rows = self.rows if rows is None else rows
        matrix = xgb.DMatrix(rows, missing=self.missing, base_margin=base_margin)
        return self.booster.predict(matrix, validate_features=False, **options).reshape(
            len(rows), -1
        )

    def margins(self, rows=None, base_margin=None):
        return self.predict(rows, base_margin, output_margin=True)

    def classify(self, rows):
        """XGBClassifier's probabilities and classes."""
        classifier = xgb.XGBClassifier()
        classifier.load_model(self.booster.save_raw())
        classifier.set_params(missing=self.missing)
        classifier._can_use_inplace_predict = lambda: False  # before 3.3, inexact for DART
        answer = {"X": rows, "validate_features": False}
        return classifier.predict_proba(**answer), classifier.predict(**answer)


def _signal(rows):
    filled = np.nan_to_num(rows, nan=0.7)
    return np.sin(2 * filled[:, 0]) + filled[:, 1] * filled[:, 2] / 3 + np.cos(filled[:, 3])


TARGETS = {
    "real": _signal,
    "positive": lambda rows: np.exp(np.clip(_signal(rows), -3, 3) / 2),
    "binary": lambda rows: _signal(rows) > 0.8,
    "classes": lambda rows: np.digitize(_signal(rows), [0, 0.7, 1.4]),
    "reals": lambda rows: np.column_stack([_signal(np.roll(rows, n, axis=1)) for n in range(3)]),
    "labels": lambda rows: TARGETS["reals"](rows) > 0.5,
}
_LOGISTIC = {"objective": "binary:logistic"}
_SOFTPROB = {"objective": "multi:softprob", "num_class": 4}
_DROPOUT = {"booster": "dart", "rate_drop": 0.4}
_VECTOR = {"multi_strategy": "multi_output_tree"}
_LINEAR = {"booster": "gblinear", "max_depth": None}

# kind: (target, parameters, how the data is made)
KINDS = {
    "regression": ("real", {}, {}),
    "binary": ("binary", _LOGISTIC, {}),
    "logitraw": ("binary", {"objective": "binary:logitraw"}, {}),
    "hinge": ("binary", {"objective": "binary:hinge"}, {}),
    "poisson": ("positive", {"objective": "count:poisson"}, {}),
    "softprob": ("classes", _SOFTPROB, {}),
    "softprob_of_two": ("binary", {**_SOFTPROB, "num_class": 2}, {}),
    "softmax": ("classes", {**_SOFTPROB, "objective": "multi:softmax"}, {}),
    "quantiles": (
        "real",
        {"objective": "reg:quantileerror", "quantile_alpha": [0.4, 0.5, 0.6]},
        {},
    ),
    "multi_output": ("reals", {}, {}),
    "multi_label": ("labels", _LOGISTIC, {}),
    "vector_leaves": ("reals", _VECTOR, {}),
    "vector_classes": ("classes", _SOFTPROB | _VECTOR, {}),
    "forest": ("classes", {**_SOFTPROB, "num_parallel_tree": 3, "subsample": 0.7}, {"rounds": 2}),
    "dart": ("binary", _LOGISTIC | _DROPOUT, {}),
    "linear": ("real", _LINEAR, {}),
    "linear_classes": ("classes", _SOFTPROB | _LINEAR, {}),
    "pruned": ("real", {"tree_method": "exact", "gamma": 4, "max_depth": 6}, {}),
    "root_only": ("real", {"gamma": 1e9}, {}),
    "no_rounds": ("real", {"base_score": 0.25}, {"rounds": 0}),
    "leaf_wise": ("real", {"grow_policy": "lossguide", "max_depth": 0, "max_leaves": 60}, {}),
    "deep": ("real", {"max_depth": 14, "min_child_weight": 0, "lambda": 0}, {"rounds": 2}),
    "marker": ("binary", _LOGISTIC, {"missing": -999.0}),
    "zero_marker": ("real", {}, {"missing": 0.0}),
    "category_codes": ("real", {"max_cat_to_onehot": 1}, {"categories": "codes"}),
    "category_names": ("binary", _LOGISTIC, {"categories": "names"}),
    "category_one_hot": (
        "classes",
        {**_SOFTPROB, "max_cat_to_onehot": 99},
        {"categories": "names"},
    ),
}
if tuple(map(int, xgb.__version__.split(".")[:2])) >= (3, 3):
    _EXPECTILES = {"objective": "reg:expectileerror", "expectile_alpha": [0.2, 0.5, 0.8]}
    KINDS["expectiles"] = ("real", _EXPECTILES, {})


def train(target, parameters, *, rounds=6, missing=np.nan, categories=None, seed=0):
    random = np.random.default_rng(seed)
    rows = random.normal(size=(900, 6))
    rows[:, 1] = rows[:, 1].round(1)
    if categories:
        rows[:, 0] = random.integers(len(CITIES), size=len(rows))
        rows[:, 3] = random.integers(70, size=len(rows))
    rows[random.random(rows.shape) < 0.1] = np.nan
    labels = TARGETS[target](rows[:600])
    if not np.isnan(missing):
        rows[random.random(rows.shape) < 0.1] = missing
    data, types = rows[:600], None
    if categories == "codes":
        types = ["c", "q", "q", "c", "q", "q"]
    if categories == "names":
        data = pd.DataFrame(
            data, columns=["city", "size (m2)", "age", "shop", "class", "unit price"]
        )
        for column, names in (("city", CITIES), ("shop", range(100, 170))):
            data[column] = pd.Categorical.from_codes(
                data[column].fillna(-1).astype(int), list(names)
            )
    matrix = xgb.DMatrix(
        data, labels, missing=missing, feature_types=types, enable_categorical=True
    )
    booster = xgb.train({"max_depth": 4, "seed": seed, "verbosity": 0} | parameters, matrix, rounds)
    return Trained(booster, rows[600:], missing)


@cache
def trained(kind):
    target, parameters, data_options = KINDS[kind]
    return train(target, parameters, **data_options)
