import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xgboost as xgb

import xgbcodegen
from tests import handmade
from tests.training import KINDS, train, trained

A, B, C, D = ((at % 3, at, -1.0, (1, 5, 0.5, at + 1.0)) for at in range(4))


def diff(old, new, data=None):
    return xgbcodegen.diff(handmade.saved(old), handmade.saved(new), data)


def test_one_model_in_two_files_is_no_difference(saved_case):
    for file in saved_case.model_files:
        other = xgbcodegen.load(file, rounds="all", missing=saved_case.facts.get("missing"))
        difference = xgbcodegen.diff(saved_case.model, other)
        if saved_case.name == "1.0.2-base-score" and file.suffix == ".bin":
            assert "base_score" in difference.settings  # that release's JSON rounds it
        else:
            assert difference.identical, file.name


@pytest.mark.parametrize("kind", ["binary", "softprob", "pruned", "category_names"])
@pytest.mark.parametrize("form", ["text", "json"])
def test_a_model_and_its_dump_are_no_difference(kind, form, run):
    booster = trained(kind).booster
    booster.save_model("m.ubj")
    booster.dump_model("dump", dump_format=form)
    Path("config.json").write_text(booster.save_config())
    for pair in (("m.ubj", "dump"), ("dump", "m.ubj")):
        assert run("diff", *pair, "--config", "config.json").startswith("No difference")


@pytest.mark.parametrize(
    ("new", "fates"),
    [
        ([A, B, C, D], {"identical": [0, 1, 2], "appended": [3]}),
        ([A, B], {"identical": [0, 1], "removed": [2]}),
        ([B, C], {"identical": [0, 1], "removed": [0]}),
        ([A, D, B, C], {"identical": [0, 2, 3], "appended": [1]}),
        ([A, D, C, A], {"identical": [0, 2], "changed": [1], "appended": [3]}),
        ([A, B, C, C], {"identical": [0, 1, 2], "appended": [3]}),
        ([], {"removed": [0, 1, 2]}),
    ],
)
def test_trees_line_up(new, fates):
    difference = diff([A, B, C], new)
    assert {fate: trees for fate, trees in difference.trees.items() if trees} == fates
    assert not difference.identical


@pytest.mark.parametrize("names", [["z", "unused", "a", "spare"], ["f0", "f1", "f2", "f3"]])
def test_a_dump_says_nothing_of_unused_features_or_their_order(names):
    booster = handmade.booster([(2, 1.5, 0.0, (0, 2.5, 3.0, 4.0))], names=names)
    settings = {"objective": "reg:squarederror", "base_score": 0.5}
    assert xgbcodegen.diff(booster, booster.get_dump(), **settings).identical
    assert xgbcodegen.diff(booster.get_dump(), booster, **settings).identical
    with pytest.raises(xgbcodegen.OptionError, match="only for a dump"):
        xgbcodegen.diff(booster, booster, **settings)


def test_continued_training_only_appends():
    made = trained("softprob")
    trees = xgbcodegen.diff(made.booster[:4], made.booster).trees
    assert (trees["identical"], trees["appended"]) == (list(range(16)), list(range(16, 24)))


@pytest.mark.parametrize(
    ("subtree", "node", "old", "new"),
    [
        ((1, 5.0000005, 0.5, 2.0), 2, "b < 5 (missing: no)", "b < 5.0000005 (missing: no)"),
        ((1, 5, 0.5, 2.0, "left"), 2, "b < 5 (missing: no)", "b < 5 (missing: yes)"),
        ((2, 5, 7.0, 8.0), 2, "b < 5 (missing: no)", "c < 5 (missing: no)"),
        ((1, 5, 0.5, 2.0000002), 4, "leaf 2", "leaf 2.0000002"),
        (0.5, 2, "b < 5 (missing: no)", "leaf 0.5"),
    ],
)
def test_a_change_is_found_down_to_its_node(subtree, node, old, new):
    difference = diff([A, B], [A, (*B[:3], subtree)])
    assert [(change["new"]["tree"], change["new"]["id"]) for change in difference.nodes] == [
        (1, node)
    ]
    assert str(difference).endswith(f"1     {node}  {old}  {new}")


def test_settings():
    old = handmade.model([A], missing=0)
    new = handmade.model([A], base_score=0.25, objective="binary:logitraw")
    assert xgbcodegen.diff(old, new).to_dict()["settings"] == {
        "objective": {"old": "reg:squarederror", "new": "binary:logitraw"},
        "base_score": {"old": [0.5], "new": [0.25]},
        "missing_marker": {"old": 0, "new": None},
    }


def test_features_are_matched_by_name():
    old = handmade.model([(0, 1, 0.0, (1, 2, 3.0, 4.0))], names=["a", "b", "gone"])
    new = handmade.model([(2, 1, 0.0, (1, 2, 3.0, 4.0))], names=["fresh", "b", "a"])
    rows = pd.DataFrame({"a": [0, 5], "b": [9, 9], "gone": [1, 1], "fresh": [2, 2]})
    found = xgbcodegen.diff(old, new, rows).to_dict()
    assert found["features"] == {"added": ["fresh"], "dropped": ["gone"], "reordered": True}
    assert (found["identical"], found["trees"]["identical"]) == (False, [0])
    assert found["predictions"]["n_moved"] == 0
    with pytest.raises(xgbcodegen.DataError, match="one array cannot suit both"):
        xgbcodegen.diff(old, new, np.zeros((1, 3)))


def test_categories_are_matched_by_name():
    cities = ["oslo", "rome", "lima"] * 20

    def fit(order):
        frame = pd.DataFrame({"city": pd.Categorical(cities, order)})
        matrix = xgb.DMatrix(frame, [city == "rome" for city in cities], enable_categorical=True)
        return xgb.train({"max_depth": 1, "max_cat_to_onehot": 9}, matrix, 2)

    old, new = fit(["oslo", "rome", "lima", "bern"]), fit(["rome", "pisa", "oslo", "lima"])
    found = xgbcodegen.diff(old, new, pd.DataFrame({"city": cities})).to_dict()
    assert found["categories"] == {
        "city": {"added": ["pisa"], "dropped": ["bern"], "reordered": True}
    }
    assert (found["trees"]["identical"], found["predictions"]["n_moved"]) == ([0, 1], 0)


@pytest.mark.parametrize("kind", ["binary", "softprob", "softmax", "multi_label", "linear_classes"])
def test_a_retrain_is_told_by_its_predictions(kind):
    old, new = trained(kind), train(*KINDS[kind][:2], seed=1)
    difference = xgbcodegen.diff(old.booster, new.booster, old.rows)
    (before, was), (after, now) = old.classify(old.rows), new.classify(old.rows)
    sizes, moved = np.abs(after - before).max(axis=1), difference.predictions
    assert moved.n_flipped == (was != now).reshape(len(was), -1).any(axis=1).sum() > 0
    assert moved.shift["mean"] == pytest.approx(sizes.mean(), abs=1e-6)
    listed = [row.row for row in moved.most_moved]
    assert sizes[listed] == pytest.approx(np.sort(sizes)[::-1][:10], abs=1e-6)
    text = str(difference)
    assert text.index("Labels flipped") < text.index("Shifts in importance") < text.index("Changed")
    assert json.loads(difference.to_json())["predictions"]["n_flipped"] == moved.n_flipped


def test_importance_shifts_come_largest_first():
    old, new = trained("regression").booster, train("real", {}, seed=1).booster
    shifts = xgbcodegen.diff(old, new).importance
    gains = new.get_score(importance_type="total_gain")
    for name, gain in gains.items():
        assert shifts[name].new == pytest.approx(gain / sum(gains.values()))
    sizes = [abs(shift.new - shift.old) for shift in shifts.values()]
    assert sizes == sorted(sizes, reverse=True)


def test_models_with_different_outputs_are_not_compared_row_by_row():
    old, new = trained("regression"), trained("softprob")
    difference = xgbcodegen.diff(old.model, new.model, old.rows)
    assert difference.predictions.n_moved is None
    assert "different numbers of outputs" in str(difference)


def test_the_command(run):
    Path("old.json").write_bytes(handmade.saved([A]))
    Path("new.json").write_bytes(handmade.saved([A, (2, 1, 0.0, 0.25)]))
    Path("rows.csv").write_text("c,a,b\n0,0,0\n2,0,0\n")
    assert run("diff", "old.json", "old.json", "--json")["identical"]
    found = run("diff", "old.json", "new.json", "--data", "rows.csv", "--json", status=1)
    (moved,) = found["predictions"]["most_moved"]
    assert (moved["row"], moved["old"], moved["new"]) == (1, 1, 1.25)
    assert "Trees appended   1 (numbered 1)" in run("diff", "old.json", "new.json", status=1)
    assert "absent.json" in run("diff", "old.json", "absent.json", status=2)
    assert "save it to a file" in run("diff", "old.json", "new.json", "--data", "-", status=2)


def test_rows_with_a_category_that_one_model_lacks_are_counted_and_left_out(tmp_path):
    def fit(names, targets):
        frame = pd.DataFrame({"tier": pd.Categorical(names * 9)})
        regressor = xgb.XGBRegressor(n_estimators=3, enable_categorical=True)
        return regressor.fit(frame, targets * 9)

    old, new = fit(["a", "b", "c"], [1, 2, 3]), fit(["b", "c", "gold"], [2, 9, 5])
    (tmp_path / "rows.csv").write_text("tier\ngold\nb\na\nc\n")
    moved = xgbcodegen.diff(old, new, tmp_path / "rows.csv").predictions
    assert (moved.n_rows, moved.n_left_out) == (2, 2)
    most, c = moved.most_moved[0], pd.DataFrame({"tier": pd.Categorical(["c"])})
    assert (most.row, most.old, most.new) == (3, old.predict(c)[0], new.predict(c)[0])
