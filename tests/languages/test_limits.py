"""Models beyond what one method or one class can hold."""

import re
from dataclasses import replace

import numpy as np
import pytest
import xgboost as xgb

import xgbcodegen
from tests.languages.building import run, write_scorers
from tests.languages.edges import by_hand, sets_of_every_shape, with_features
from tests.targets import Expected, check_target
from tests.training import Trained, trained
from xgbcodegen.codegen import groups
from xgbcodegen.errors import OptionError
from xgbcodegen.ir import Feature


def full_tree(depth, random, split):
    if depth == 0:
        return random.normal()
    return (*split(), full_tree(depth - 1, random, split), full_tree(depth - 1, random, split))


def test_java_holds_more_than_a_class_can():
    random = np.random.default_rng(0)
    names = [f"x{column}" for column in range(40_000)]
    wide = random.normal(size=(8, len(names)))
    giant = full_tree(16, random, lambda: (int(random.integers(39_990, 40_000)), random.normal()))
    numbers = by_hand("131,071 numbers in one tree", [giant], wide, names=names)

    codes = [[code, 0, 0] for code in (*range(0, 35_000, 333), np.nan)]
    sets = by_hand("long sets", [(0, set(range(0, 35_000, 2)), 1.0, 2.0)], codes)
    towns = Feature("a", True, tuple(f"town {code}" for code in range(35_000)))

    rows = wide[:, :10_000]
    linear = xgb.train({"booster": "gblinear"}, xgb.DMatrix(rows, rows[:, 0]), 1)
    weights = Expected.of_trained("10,000 weights", Trained(linear, rows))
    check_target([numbers, with_features(sets, a=towns), weights], "java")


def test_java_methods_are_small_enough_to_be_compiled(tmp_path):
    random = np.random.default_rng(0)
    names = [f"x{column}" for column in range(300)]
    costliest = full_tree(9, random, lambda: (299, {40_000, 40_002, 40_004}))
    sparse = (299, set(range(0, 10_000, 5)), 1.0, 2.0)
    rows = random.normal(size=(400, 3))
    vectors = {"multi_strategy": "multi_output_tree", "max_depth": 5}
    wide_leaves = xgb.train(vectors, xgb.DMatrix(rows, random.normal(size=(400, 200))), 1)
    trees = [costliest, sparse, *[(0, 0.0, 1.0, 2.0)] * 1000]
    models = {
        "Sets": by_hand("sets", trees, np.zeros((1, 300)), names=names).model,
        "Vectors": xgbcodegen.load(wide_leaves),
    }
    run("java", tmp_path, "javac", *write_scorers(models, "java", tmp_path))
    listing = run("java", tmp_path, "javap", "-c", "-p", *map(str, tmp_path.glob("*Trees*.class")))
    assert 4000 < max(map(int, re.findall(r"^ +(\d+): [a-z]", listing, re.MULTILINE))) < 8000


@pytest.mark.parametrize("lang", ["java", "csharp"])
def test_a_tree_may_span_classes(lang, monkeypatch):
    monkeypatch.setattr(groups, "_CONSTANTS", 10)
    random = np.random.default_rng(0)
    tree = full_tree(10, random, lambda: (int(random.integers(3)), random.normal()))
    deep = by_hand("deep", [tree], random.normal(size=(200, 3)))
    assert re.search(r"return Trees\d+\.[tT]ree0Node", xgbcodegen.render(deep.model, lang))
    check_target([deep, sets_of_every_shape()], lang)


def test_java_refuses_what_it_cannot_hold():
    model = replace(trained("regression").model, base_margin=np.zeros(3001, np.float32))
    with pytest.raises(OptionError, match="3,001 outputs, and Java can hold 3,000"):
        xgbcodegen.render(model, "java")


@pytest.mark.parametrize(
    ("lang", "package"),
    [("java", "com.int"), ("java", "a;b"), ("go", "a.b"), ("go", "func"), ("csharp", "A..B")],
)
def test_an_illegal_package_is_refused(lang, package):
    with pytest.raises(OptionError, match="cannot name a package"):
        xgbcodegen.render(trained("regression").model, lang, package=package)


def test_a_java_class_is_public_only_in_a_file_of_its_name(tmp_path):
    for file in ("Scorer.java", "risk-model.java"):
        xgbcodegen.generate(trained("regression").model, tmp_path / file)
    assert "\npublic final class Scorer {" in (tmp_path / "Scorer.java").read_text()
    assert "\nfinal class RiskModel {" in (tmp_path / "risk-model.java").read_text()
