import numpy as np
import pytest
import xgboost as xgb
from hypothesis import given, settings
from hypothesis import strategies as st

import xgbcodegen
from tests import handmade
from tests.training import train, trained


def findings(trees, **options):
    return xgbcodegen.inspect(handmade.model(trees, **options)).findings


def test_monotone_constraints_are_proved():
    made = train("real", {"monotone_constraints": "(1,0,0,-1,0,0)", "max_depth": 6}, rounds=30)
    monotone = xgbcodegen.inspect(made.model).findings.monotone
    assert [monotone[name] for name in ("f0", "f3", "f1")] == [
        ["increasing"],
        ["decreasing"],
        ["not proved"],
    ]


@pytest.mark.parametrize(
    ("trees", "direction"),
    [
        ([(0, 1, (1, 1, 0.0, 10.0), (1, 1, 1.0, 11.0))], "increasing"),  # the sides overlap
        ([(0, 1, (1, 1, 0.0, 10.0), (1, 1, 1.0, 11.0, "left"))], "not proved"),  # if b is missing
        ([(0, 1, (1, 1, 0.0, 10.0), (1, 2, 1.0, 11.0))], "not proved"),  # if b is 1.5
        ([(0, 1, 3.0, (0, 0, 9.0, 2.0))], "decreasing"),  # no row reaches the 9
        ([(0, 1, 0.0, 1.0), (0, 2, 1.0, 0.0)], "not proved"),
        ([(0, 1, 2.0, 2.0)], "constant"),
        ([(0, {1}, 0.0, 1.0)], "not proved"),
    ],
)
def test_directions(trees, direction):
    assert findings(trees).monotone["a"] == [direction]


def test_no_direction_is_claimed_at_the_missing_marker():
    assert "-999 is a missing value" in str(xgbcodegen.inspect(trained("marker").model).findings)


def test_a_linear_model():
    made = trained("linear")
    found = xgbcodegen.inspect(made.model).findings
    for name, weight in made.booster.get_score().items():
        assert found.monotone[name] == ["increasing" if weight > 0 else "decreasing"]
        assert found.missing[name].acts_as == "0"
    assert found.margin_bounds == [(-np.inf, np.inf)]


@pytest.mark.parametrize(
    ("splits", "words"),
    [
        ([(1, "left"), (2, "left")], "scores as any value below 1"),
        ([(1, "right"), (2, "right")], "scores as any value of 2 or more"),
        ([(1, "right"), (2, "left")], "scores as any value from 1 to below 2"),
        ([(1, "left"), (2, "right")], "takes yes at 1 split, no at 1"),
        ([({1}, "left"), ({2}, "left")], "scores as an unseen category"),
        ([({1}, "right"), ({2}, "right")], "takes yes at 2 splits, no at 0"),
    ],
)
def test_missing_routes(splits, words):
    assert f"  {words}\n" in str(findings([(0, test, 0.0, 1.0, side) for test, side in splits]))


def test_unreachable_splits():
    dead = (1, 0, 50.0, (2, 0, 60.0, 70.0))
    found = findings([1.0, (0, 5, (0, 7, 1.0, dead), 2.0)])
    assert found.to_dict()["unreachable"] == [
        {"tree": 1, "node": 4, "condition": "a >= 7 or missing", "splits": 2, "leaves": 3}
    ]
    assert "No row can reach 2 splits and 3 leaves." in str(found)
    assert found.margin_bounds == [(2.5, 3.5)]
    assert findings([(0, 5, (0, 7, 1.0, dead), 2.0, "left")]).unreachable == []  # missing gets in


def test_tiny_leaves_are_those_of_xgboosts_table():
    made = trained("deep")
    table = made.booster.trees_to_dataframe()
    tiny = table[(table.Feature == "Leaf") & (table.Cover <= 1)]
    found = xgbcodegen.inspect(made.model).findings
    assert found.n_tiny_leaves == len(tiny) > 10
    assert {f"{leaf.tree}-{leaf.node}" for leaf in found.tiniest_leaves} < set(tiny.ID)


def _split(children):
    sides = st.sampled_from(["left", "right"])
    numeric = st.tuples(st.integers(0, 1), st.integers(1, 3), children, children, sides)
    codes = st.sets(st.integers(0, 2), min_size=1)
    return numeric | st.tuples(st.just(2), codes, children, children, sides)


@settings(max_examples=300)
@given(
    st.lists(st.recursive(st.sampled_from([-0.7, 0.1, 0.3, 2.0]), _split), min_size=1, max_size=2)
)
def test_every_claim_holds_on_every_row(trees):
    """These 125 rows are all that such trees can tell apart, and XGBoost scores them."""
    values = [0, 1, 2, 3, np.nan]
    rows = xgb.DMatrix(np.stack(np.meshgrid(*[values] * 3, indexing="ij"), -1).reshape(-1, 3))
    booster, model = handmade.booster(trees), handmade.model(trees)
    margins = booster.predict(rows, validate_features=False).reshape(5, 5, 5)
    leaves = booster.predict(rows, pred_leaf=True, validate_features=False).reshape(125, -1)
    found = xgbcodegen.inspect(model).findings

    ((low, high),) = found.margin_bounds
    assert low <= margins.min() <= margins.max() <= high
    assert len(trees) > 1 or (low, high) == (margins.min(), margins.max())
    for tree in model.trees:
        dead = sum(branch.leaves for branch in found.unreachable if branch.tree == tree.number)
        assert len(set(leaves[:, tree.number])) == tree.n_leaves - dead
    for name, (direction,) in found.monotone.items():
        along = np.moveaxis(margins, "abc".index(name), 0)
        steps = np.diff(along[:4], axis=0)
        assert direction not in ("increasing", "constant") or (steps >= 0).all()
        assert direction not in ("decreasing", "constant") or (steps <= 0).all()
        if twin := found.missing[name].acts_as:
            numbers = [int(word) for word in twin.split() if word.isdigit()] or [3]
            value = numbers[-1] - 1 if "below" in twin else numbers[0]
            np.testing.assert_array_equal(along[4], along[value])
