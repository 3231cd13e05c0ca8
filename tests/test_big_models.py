"""Models that are large in one way each still generate, build and score right."""

import json

import numpy as np
import pytest
import xgboost as xgb

from tests.targets import TARGETS, Expected, check_target
from tests.training import Trained, train


def chain(depth):
    """One tree that is a single path. Training rarely goes this deep, so its nodes are set here."""
    booster = xgb.train({}, xgb.DMatrix(np.eye(2), [0, 1]), 1)
    saved = json.loads(booster.save_raw("json"))
    tree = saved["learner"]["gradient_booster"]["model"]["trees"][0]
    nodes = np.arange(2 * depth + 1)
    splits = (nodes % 2 == 0) & (nodes < 2 * depth)
    tree["tree_param"]["num_nodes"] = str(len(nodes))
    columns = {
        "left_children": np.where(splits, nodes + 1, -1),
        "right_children": np.where(splits, nodes + 2, -1),
        "parents": np.where(nodes == 0, 2**31 - 1, (nodes - 1) // 2 * 2),
        "split_conditions": np.where(splits, nodes / 2, np.sin(nodes)),
        "split_indices": splits * (nodes % 4 // 2),
        "default_left": splits * (nodes % 50 == 48) * 1,
        "split_type": nodes * 0,
        **dict.fromkeys(("base_weights", "loss_changes", "sum_hessian"), nodes * 0 + 1.0),
    }
    tree |= {key: column.tolist() for key, column in columns.items()}
    rows = np.repeat(np.r_[np.arange(-1, depth + 1, 0.5), np.nan], 2).reshape(-1, 2)
    return Trained(xgb.Booster(model_file=bytearray(json.dumps(saved).encode())), rows)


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
