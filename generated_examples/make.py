"""Regenerates the code in these folders from the models beside it.

Run it with `python generated_examples/make.py`. With `--train` it first trains the models again,
which needs XGBoost, scikit-learn and pandas.
"""

import sys
from pathlib import Path

import xgbcodegen

HERE = Path(__file__).parent

# Each folder's files, with their options.
OUTPUTS = {
    "diabetes": {"diabetes.py": {}, "diabetes.c": {}},
    "iris": {
        "iris.py": {},
        "iris.c": {},
        "iris_fast.c": {"layout": "fast"},
        "iris_compact.c": {"layout": "compact", "self_test": True},
    },
    "loans": {
        "loans.py": {},
        "loans.c": {},
        "loans.mjs": {},
        "loans.go": {},
        "loans.rs": {},
        "Loans.java": {},
        "Loans.cs": {},
        **{
            f"loans.{dialect}.sql": {"dialect": dialect, "table": "loans", "keep": ["id"]}
            for dialect in ("sqlite", "duckdb", "postgres", "spark")
        },
    },
}


def examples():
    """Each generated file, with its model and options."""
    for folder, outputs in OUTPUTS.items():
        for file, options in outputs.items():
            yield HERE / folder / "model.json", HERE / folder / file, options


def synthetic_loans():
    """Made-up loans with named categories and missing values, and whether each defaulted."""
    import numpy as np
    import pandas as pd

    random, count = np.random.default_rng(7), 4000
    purposes = {
        "car": -0.8,
        "debt consolidation": 0.9,
        "education": -0.3,
        "home": -1.0,
        "travel": 1.2,
    }
    loans = pd.DataFrame(
        {
            "income": random.lognormal(10.8, 0.4, count).round(-2),
            "debt ratio": random.beta(2, 5, count).round(2),
            "years employed": random.integers(0, 25, count).astype(float),
            "purpose": pd.Categorical(random.choice(list(purposes), count)),
        }
    )
    loans = loans.mask(random.random(loans.shape) < 0.08)
    risk = (
        loans["purpose"].map(purposes).astype(float).fillna(0.5)
        + 5 * (loans["debt ratio"].fillna(0.3) - 0.4)
        - 1.5 * np.log(loans["income"].fillna(25_000) / 50_000)
        - 0.06 * loans["years employed"].fillna(0)
    )
    return loans, risk + random.logistic(size=count) > 0


def train():
    from sklearn.datasets import load_diabetes, load_iris
    from xgboost import XGBClassifier, XGBRegressor

    diabetes = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    iris = load_iris(return_X_y=True, as_frame=True)
    models = {
        "diabetes": XGBRegressor(n_estimators=5, max_depth=3).fit(*diabetes),
        "iris": XGBClassifier(n_estimators=3, max_depth=2).fit(*iris),
        "loans": XGBClassifier(n_estimators=3, max_depth=3, enable_categorical=True).fit(
            *synthetic_loans()
        ),
    }
    for folder, model in models.items():
        (HERE / folder).mkdir(exist_ok=True)
        model.save_model(HERE / folder / "model.json")


if __name__ == "__main__":
    if "--train" in sys.argv:
        train()
    for model_file, output, target in examples():
        xgbcodegen.generate(model_file, output, **target)
