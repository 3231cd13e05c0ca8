"""Models that are large in one way each still generate, build and score right."""

import numpy as np
import pytest
import xgboost as xgb

from tests import handmade
from tests.targets import TARGETS, Expected, check_target
from tests.training import Trained, train


def chain(depth):
    """One tree that is a single path, and rows that leave it at every level."""
    tree = 1.0
    for level in reversed(range(depth)):
        tree = (level % 2, level, np.sin(level), tree, *["left"] * (level % 25 == 24))
    rows = np.repeat(np.r_[np.arange(-1, depth + 1, 0.5), np.nan], 2).reshape(-1, 2)
    return Trained(handmade.booster([tree], names=("f0", "f1")), rows)


@pytest.fixture(scope="module")
def big_models():
    random = np.random.default_rng(0)
    wide = random.normal(size=(60, 10_000))
    sampled = {"colsample_bytree": 0.02, "max_depth": 3, "eta": 0.01, "max_bin": 16}
    narrow = random.normal(size=(1000, 3))
    classes = {
        "objective": "multi:softprob",
        "num_class": 200,
        "max_depth": 2,
        "min_child_weight": 0,
    }
    examples = {
        "3,000 trees": train("real", {"max_depth": 1, "eta": 0.02, "subsample": 0.3}, rounds=3000),
        "depth 300": chain(300),
        "10,000 features": Trained(xgb.train(sampled, xgb.DMatrix(wide, wide[:, -1]), 30), wide),
        "200 classes": Trained(
            xgb.train(classes, xgb.DMatrix(narrow, np.arange(1000) % 200), 2), narrow[:50]
        ),
    }
    assert examples["depth 300"].model.forest.depth.max() == 300
    return [Expected.of_trained(title, example) for title, example in examples.items()]


@pytest.mark.parametrize(("lang", "layout"), TARGETS)
def test_big_models(big_models, lang, layout):
    check_target(big_models, lang, layout)
