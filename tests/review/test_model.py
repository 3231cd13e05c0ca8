import itertools
import math
import runpy

import numpy as np
import pytest
import xgboost as xgb

import xgbcodegen
from tests import handmade
from tests.checks import assert_same_bits, assert_within_4_ulp
from tests.training import KINDS, train, trained

KINDS_WITH_TREES = [kind for kind in KINDS if "linear" not in kind and kind != "no_rounds"]
IMPORTANCES = ("weight", "gain", "cover", "total_gain", "total_cover")
VECTOR_SHAP = tuple(map(int, xgb.__version__.split(".")[:2])) >= (3, 3)


def predict(booster, made, base_margin=None, **options):
    """In XGBoost's own shape."""
    matrix = xgb.DMatrix(made.rows, missing=made.missing, base_margin=base_margin)
    return booster.predict(matrix, validate_features=False, **options)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("offset", [False, True])
def test_scores_have_xgboosts_values_and_shapes(kind, offset):
    made = trained(kind)
    model, rows = made.model, made.rows
    base = np.random.default_rng(0).normal(size=(len(rows), model.n_margins)) if offset else None
    margins = predict(made.booster, made, base, output_margin=True)
    predictions = predict(made.booster, made, base)
    assert model.predict_margin(rows, base).shape == margins.shape
    assert model.predict(rows, base).shape == predictions.shape
    assert_same_bits(model.predict_margin(rows, base), margins)
    if kind == "expectiles":  # a sum of steps, whose last bits grow where it passes near zero
        np.testing.assert_allclose(model.predict(rows, base), predictions, atol=1e-6)
    else:
        assert_within_4_ulp(model.predict(rows, base), predictions)
    if VECTOR_SHAP or "vector" not in kind:
        expected = predict(made.booster, made, base, pred_contribs=True)
        assert model.predict_contribs(rows, base).shape == expected.shape
        np.testing.assert_allclose(model.predict_contribs(rows, base), expected, atol=1e-5, rtol=0)
    total = model.predict_contribs(rows, base).sum(axis=-1)
    np.testing.assert_allclose(total, margins, atol=1e-5, rtol=0)


@pytest.mark.parametrize(
    "kind", ["binary", "logitraw", "softprob", "softmax", "softprob_of_two", "multi_label"]
)
def test_classes_are_the_classifiers(kind):
    made = trained(kind)
    probabilities, classes = made.classify(made.rows)
    np.testing.assert_allclose(made.model.predict_proba(made.rows), probabilities, atol=1e-6)
    assert made.model.predict_class(made.rows).tolist() == classes.tolist()


@pytest.mark.parametrize("kind", KINDS_WITH_TREES)
def test_rounds_are_xgboosts_slices(kind):
    made = trained(kind)
    for index in (0, 1, slice(1, made.model.n_rounds), slice(None, 2)):
        ours, theirs = made.model.rounds[index], made.booster[index]
        assert_same_bits(ours.predict_margin(made.rows), predict(theirs, made, output_margin=True))
        leaves = predict(theirs, made, pred_leaf=True)
        assert ours.predict_leaves(made.rows).tolist() == leaves.tolist()
        for importance in IMPORTANCES:
            assert ours.importance(importance) == theirs.get_score(importance_type=importance)


def test_importance_is_that_of_the_release_that_saved_the_model(saved_case):
    model = xgbcodegen.load(saved_case.model, feature_names=saved_case.facts.get("feature_names"))
    for kind, scores in (saved_case.facts.get("importance") or {}).items():
        if scores and not model.linear:
            assert model.importance(kind) == pytest.approx(scores, rel=1e-4)


@pytest.mark.parametrize("kind", ["linear", "linear_classes"])
def test_a_linear_model_has_coefficients_and_nothing_of_trees(kind):
    made = trained(kind)
    assert made.model.importance() == made.booster.get_score()
    assert list(made.model.trees) == []
    with pytest.raises(xgbcodegen.OptionError, match="only the 'weight'"):
        made.model.importance("gain")
    with pytest.raises(xgbcodegen.OptionError, match="no leaves"):
        made.model.predict_leaves(made.rows)


def test_a_tree_is_a_model_that_exports(tmp_path):
    made = trained("dart")
    tree, expected = made.model.trees[4], predict(made.booster[4], made, output_margin=True)
    assert_same_bits(tree.predict_margin(made.rows), expected)
    assert tree.importance("gain") == made.booster[4].get_score(importance_type="gain")
    (file,) = xgbcodegen.generate(tree, tmp_path / "tree.py")
    scorer = runpy.run_path(str(file))
    assert "tree_4" in scorer
    assert_same_bits([scorer["predict_margin"](row) for row in made.rows.tolist()], expected)


def test_the_leaves_add_up_to_the_margin():
    made = trained("forest")
    sums = np.tile(made.model.base_margin, (len(made.rows), 1))
    for tree in made.model.trees:
        sums[:, tree.output] += tree.leaf_values(made.rows)
    assert_same_bits(sums, made.margins())


def test_slices_keep_their_numbers():
    model = trained("softprob").model
    tree = model.rounds[2:].rounds[1:].trees[-3]
    assert (tree.number, tree.round, tree.output) == (21, 5, 1)
    assert str(tree) == str(model.trees[21])
    assert [tree.number for tree in model.rounds[-1].trees[::2]] == [20, 22]
    assert (len(model.rounds), len(model.trees), len(model.rounds[4:2].trees)) == (6, 24, 0)
    assert repr(model.rounds[1]) == (
        "<Model multi:softprob, gbtree, 4 trees, 6 features, rounds: 1:2 of 6>"
    )
    with pytest.raises(IndexError, match="no tree 24"):
        model.trees[24]
    with pytest.raises(xgbcodegen.OptionError, match="step"):
        model.rounds[::2]
    with pytest.raises(xgbcodegen.OptionError, match="total_gain"):
        model.importance("gini")


def test_a_dump_without_statistics_says_so():
    made = trained("regression")
    model = xgbcodegen.load(made.booster.get_dump(), config=made.booster.save_config())
    assert model.importance() == made.booster.get_score()
    for ask in (lambda: model.importance("gain"), lambda: model.predict_contribs(made.rows)):
        with pytest.raises(xgbcodegen.OptionError, match="no gain or cover statistics"):
            ask()
    explanation = xgbcodegen.explain(model, made.rows[0])
    assert_same_bits(explanation.margin, made.margins()[0])
    for result in (explanation, xgbcodegen.inspect(model), xgbcodegen.inspect(model, tree=1)):
        assert "no gain or cover statistics" in str(result)


def test_contributions_are_shapley_values_on_a_path_of_depth_300():
    """By their definition, since XGBoost's own sums lose digits on so long a path."""
    tree, n = handmade.chain(300, n_features=4), 4

    def worth(node, row, known):
        if not isinstance(node, tuple):
            return node, 1
        (left, n_left), (right, n_right) = (worth(child, row, known) for child in node[2:])
        if node[0] in known:
            return left if row[node[0]] < node[1] else right, n_left + n_right
        return (left * n_left + right * n_right) / (n_left + n_right), n_left + n_right

    model = handmade.model([tree], names="abcd")
    for row in ([400, 400, 400, 400], [250, 120, np.nan, 299], [0, 0, 0, 0]):
        expected = [
            sum(
                (worth(tree, row, {*known, feature})[0] - worth(tree, row, known)[0])
                / (n * math.comb(n - 1, size))
                for size in range(n)
                for known in itertools.combinations(set(range(n)) - {feature}, size)
            )
            for feature in range(n)
        ]
        np.testing.assert_allclose(model.predict_contribs([row])[0, :-1], expected, atol=1e-6)


def test_contributions_do_not_depend_on_how_the_work_is_cut():
    made = train("classes", {"objective": "multi:softprob", "num_class": 4}, rounds=60)
    expected = predict(made.booster, made, pred_contribs=True)
    for count in (0, 1, 300):
        found = made.model.predict_contribs(made.rows[:count])
        np.testing.assert_allclose(found, expected[:count], atol=1e-5, rtol=0)
