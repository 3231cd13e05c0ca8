"""Small models with what training seldom produces, scored by XGBoost all the same."""

from dataclasses import replace

import numpy as np

from tests import handmade
from tests.targets import Expected
from tests.training import Trained
from xgbcodegen.ir import Feature


def by_hand(title, trees, rows, missing=np.nan, **options):
    example = Trained(handmade.booster(trees, **options), np.array(rows, float), missing)
    return Expected.of_trained(title, example)


def with_features(expected, **features):
    """The same model, with some features named or given category names."""
    model = expected.model
    renamed = tuple(features.get(feature.name, feature) for feature in model.features)
    return replace(expected, model=replace(model, features=renamed))


def sets_of_every_shape():
    shapes = [{3}, {0, 5}, {1, 2, 7}, {0, 2, 4, 6}, set(range(0, 40, 3)), set(range(30))]
    shapes += [set(range(40)) - {0}, set(range(40)) - {4, 9, 38}]
    trees = [
        (0, codes, 2.0**at, -(2.0**at) / 3, *side)
        for at, codes in enumerate(shapes)
        for side in ((), ("left",))
    ]
    trees = [(*tree[:2], tree[2] * (1 + at % 2 / 7), *tree[3:]) for at, tree in enumerate(trees)]
    values = [*np.arange(-1.5, 42, 0.5), -0.0, np.nan, 2.0**24, 2.0**31, 2.0**32 + 512, 3e38]
    return by_hand("sets", trees, [[value, 0, 0] for value in values])


def edge_models():
    sets = sets_of_every_shape()
    names = tuple(f"town {code}" for code in range(40))
    extremes = [1e-45, -1e-45, 1.1754944e-38, 3.4028235e38, -3.4028235e38, 0.0, -0.0, np.pi]
    numbers = [(0, edge, 1.0 + at, np.e, "left") for at, edge in enumerate(extremes)]
    rows = [[value, 0, 0] for value in [*extremes, np.nan]]
    zeros = {"base_score": 0.5, "objective": "reg:logistic"}
    return {
        "Sets": sets,
        "NamedSets": with_features(sets, a=Feature("a", True, names)),
        "NumberedSets": with_features(sets, a=Feature("a", True, tuple(range(40, 0, -1)))),
        "Extremes": by_hand("extremes", numbers, rows),
        "Tiny": by_hand("tiny leaves", [(0, 0.0, 1e-45, 3e-45)] * 2, rows, base_score=0),
        "Zeros": by_hand("negative zeros", [(0, 0.0, -0.0, 0.0)], rows, **zeros),
        "Marker": by_hand("an infinite marker", numbers, [[np.inf, 0, 0], *rows], np.inf),
    }
