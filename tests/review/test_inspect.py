import json
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import xgboost as xgb

import xgbcodegen
from tests import handmade
from tests.training import KINDS, trained


def test_a_tree_as_text():
    model = handmade.model([0.25, (0, 1.1, -1.5, (2, {1, 4}, 2.0, 3.0, "left"))])
    assert str(model.trees[1]) == (
        "tree 1 (round 1): depth 2, 3 leaves\n"
        "node 0: a < 1.1  (gain 1, cover 30)\n"
        "  yes -> leaf 1: -1.5  (cover 10)\n"
        "  no or missing -> node 2: c in {1, 4}  (gain 1, cover 20)\n"
        "    no or missing -> leaf 3: 2  (cover 10)\n"
        "    yes -> leaf 4: 3  (cover 10)"
    )
    assert str(model.trees[0]) == "tree 0 (round 0): depth 0, 1 leaf\nleaf 0: 0.25  (cover 10)"


@pytest.mark.parametrize("kind", ["softprob", "pruned", "category_codes", "category_names"])
def test_a_tree_as_json_holds_what_xgboosts_dump_does(kind):
    made = trained(kind)
    dumps = made.booster.get_dump(with_stats=True, dump_format="json")
    for tree, dump in zip(made.model.trees, dumps, strict=True):
        ours = {node["id"]: node for node in json.loads(tree.to_json())["nodes"]}
        theirs = [json.loads(dump)]
        for node in theirs:
            theirs += node.get("children", [])
            mine = ours.pop(node["nodeid"])
            assert mine.get("feature") == node.get("split")
            mine["split_condition"] = mine.get("codes", mine.get("threshold"))
            for key in node.keys() - {"nodeid", "children", "depth", "split"}:
                assert mine[key] == pytest.approx(node[key], rel=1e-7)
        assert not ours


def test_categories_are_shown_by_name():
    made = trained("category_names")
    text = str(xgbcodegen.inspect(made.booster, all_trees=True))
    assert "city in {" in text
    assert "oslo" in text


def test_the_summary(run):
    Path("m.json").write_bytes(handmade.saved([(0, 1, 0.0, (0, 2, 1.0, 2.0)), 0.5], base_score=3))
    summary = run("inspect", "m.json", "--json")
    expected = {
        "objective": "reg:squarederror",
        "base_score": [3],
        "n_rounds": 2,
        "trees_per_margin": [2],
        "depth": {"min": 0, "mean": 1, "max": 2},
        "n_nodes": 6,
        "n_leaves": 4,
        "saved_bytes": Path("m.json").stat().st_size,
        "unused_features": ["b", "c"],
    }
    assert {key: summary[key] for key in expected} == expected
    assert summary["importance"]["total_cover"] == {"a": 50}
    text = run("inspect", "m.json")
    assert "Unused features  b, c" in text
    assert "Depth            0 to 2, mean 1.0" in text


def test_trees_and_rounds_go_by_their_numbers_in_the_whole_model(run):
    trained("softprob").booster.save_model("m.json")
    sliced = ("inspect", "m.json", "--rounds", "2:4")
    assert run(*sliced, "--tree", 9) == run("inspect", "m.json", "--tree", 9)
    assert run(*sliced, "--tree", 9).startswith("tree 9 (round 2, class 1)")
    found = run(*sliced, "--round", 3, "--json")
    assert [(tree["tree"], tree["margins"]) for tree in found["trees"]] == [
        (12 + k, [k]) for k in range(4)
    ]
    assert found["importance"]["weight"] == trained("softprob").booster[3].get_score()
    assert "8 to 15" in run(*sliced, "--tree", 0, status=2)
    assert "2 to 3" in run(*sliced, "--round", -1, status=2)
    assert "not several" in run(*sliced, "--round", 2, "--tree", 8, status=2)


def test_a_picture_is_valid_svg_whatever_the_names(run):
    Path("m.json").write_bytes(handmade.hostile())
    for tree in range(len(handmade.HOSTILE) - 1):
        run("inspect", "m.json", "--tree", tree, "--svg", "tree.svg")
        picture = ElementTree.parse("tree.svg").getroot()
        tags = {element.tag.partition("}")[2] for element in picture.iter()}
        assert tags == {"svg", "title", "rect", "text", "path", "g"}
    assert f"{handmade.HOSTILE[-1]} < 1" in picture.itertext()
    assert "--tree" in run("inspect", "m.json", "--svg", "tree.svg", status=2)
    assert "inputs" in run("inspect", "m.json", "--tree", 0, "--svg", "m.json", status=2)


def test_names_cannot_act_on_a_terminal_or_a_notebook():
    model, row = xgbcodegen.load(handmade.hostile()), [np.nan, 3] * 4
    results = [
        model,
        *model.trees,
        xgbcodegen.inspect(model, all_trees=True),
        xgbcodegen.explain(model, row),
        xgbcodegen.diff(model, handmade.hostile(0.5), [row]),
        xgbcodegen.diff(model, handmade.saved([1.0])),
    ]
    for result in results:
        assert str(result).replace("\n", "").isprintable()
        assert "\nc" not in str(result)
        assert not any(tag in result._repr_html_() for tag in ("<script", "<img", "<!--"))
    assert r"\u202eevil" in str(results[-4])
    assert json.loads(results[-4].to_json())["features"] == handmade.HOSTILE


def test_json_is_strict_about_infinity(run):
    Path("m.json").write_bytes(handmade.saved([(0, np.inf, 1.0, (1, -np.inf, 2.0, 3.0))]))
    nodes = run("inspect", "m.json", "--tree", 0, "--json")["trees"][0]["nodes"]
    assert [node["threshold"] for node in nodes if "feature" in node] == ["Infinity", "-Infinity"]


def review_in_every_way(model, row, folder):
    summary = xgbcodegen.inspect(model, all_trees=True)
    changed = xgbcodegen.diff(trained("regression").model, model)
    for result in (summary, xgbcodegen.explain(model, row), changed):
        assert json.loads(result.to_json())
        assert "<table" in result._repr_html_() or result.identical
        assert str(result)
    assert len(summary.to_dict()["trees"]) == len(model.trees)
    assert xgbcodegen.diff(model, model, [row]).predictions.n_moved == 0
    for tree in model.trees[-1:]:
        boxes = ElementTree.fromstring(tree.to_svg()).findall("{*}g")
        assert len(boxes) == 2 * tree.n_leaves - 1
    page = xgbcodegen.report(model, folder / "report.html", data=[row]).read_text("utf-8")
    assert model.sha256 in page


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_model(kind, tmp_path):
    review_in_every_way(trained(kind).model, trained(kind).rows[0], tmp_path)


def test_every_saved_case(saved_case, tmp_path):
    review_in_every_way(saved_case.model, saved_case.rows[0], tmp_path)


def test_depth_300(tmp_path):
    review_in_every_way(handmade.model([handmade.chain(300)]), [400, 400, 400], tmp_path)


def test_200_classes(tmp_path):
    rows = np.random.default_rng(0).normal(size=(600, 3))
    parameters = {"objective": "multi:softprob", "num_class": 200, "min_child_weight": 0}
    booster = xgb.train(parameters | {"max_depth": 2}, xgb.DMatrix(rows, np.arange(600) % 200), 2)
    review_in_every_way(xgbcodegen.load(booster), rows[0], tmp_path)
    assert max(map(len, str(xgbcodegen.inspect(booster)).splitlines())) < 300
