import gzip
import json
import pickle

import numpy as np
import pytest
import xgboost as xgb

from tests.cases import BUNDLED
from tests.checks import assert_same_bits, assert_within_4_ulp
from tests.readers.documents import booster_of, document, tree_of, ubjson
from tests.training import KINDS, train, trained
from xgbcodegen import ModelError, evaluate, load, render
from xgbcodegen.readers.document import Table
from xgbcodegen.readers.ubjson import parse_ubjson
from xgbcodegen.rows import as_matrix


def margins(model, rows):
    return evaluate.margins(model, as_matrix(model, rows))


def test_every_saved_form_answers_as_xgboost(saved_case):
    case, facts = saved_case, saved_case.facts
    for path in case.model_files:
        model = load(path, rounds="all", missing=facts.get("missing"))
        found = margins(model, case.rows)
        if path.suffix == ".bin" and "margin_bin" in facts:
            np.testing.assert_allclose(found, case.floats("margin_bin"), rtol=0, atol=1e-6)
            continue
        if case.added_base_last:
            np.testing.assert_allclose(found, case.margins, rtol=0, atol=1e-6)
        else:
            assert_same_bits(found, case.margins)
        predictions = evaluate.outputs(model.transform, case.floats("margin"))
        assert_within_4_ulp(predictions, case.floats("prediction"))
        assert model.sha256 == case.model.sha256
        if leaves := facts.get("leaves"):
            nodes = evaluate.leaves(model, as_matrix(model, case.rows[: len(leaves)]))
            assert model.forest.node_id[nodes].tolist() == leaves


def test_names_rounds_and_labels_are_kept(saved_case):
    case, facts, path = saved_case, saved_case.facts, saved_case.model_files[0]
    model = case.model
    if model.origin.named_features:
        assert list(model.feature_names) == facts["feature_names"]
    if "named_rows" in facts:
        named = [
            [cell if cell is None or not f.categories else str(cell) for f, cell in pairs]
            for pairs in (zip(model.features, row, strict=True) for row in facts["named_rows"])
        ]
        assert_same_bits(margins(model, named), case.floats("named_margin"))
    if "margin_range" in facts:
        part = load(path, rounds=facts["iteration_range"])
        assert_same_bits(margins(part, case.rows), case.floats("margin_range"))
    if "margin_best" in facts:
        best = load(path, rounds="best")
        assert_same_bits(margins(best, case.rows), case.floats("margin_best"))
        assert load(path).n_rounds == (best if "sklearn" in case.name else model).n_rounds
    if "labels" in facts:
        default = load(path)
        classes = evaluate.classes(default, margins(default, case.rows))[:, 0]
        labels = default.classifier.labels or range(default.n_probabilities)
        assert [labels[number] for number in classes] == facts["labels"]


@pytest.mark.parametrize("kind", KINDS)
def test_every_way_to_hand_over_a_booster_gives_the_same_code(kind):
    example = trained(kind)
    booster = example.booster
    model, text = load(booster), bytes(booster.save_raw("json"))
    snapshot = booster.__getstate__()["handle"]
    for source in (text, booster.save_raw("ubj"), snapshot, pickle.dumps(booster)):
        other = load(source)
        assert render(other, lang="python") == render(model, lang="python")
        assert other.origin.saved in (text, model.origin.saved)


REFORMATTINGS = {
    "indented": lambda d: json.dumps(d, indent=2).replace("\n", "\r\n").encode(),
    "byte-order mark": lambda d: json.dumps(d, ensure_ascii=False).encode("utf-8-sig"),
    "UTF-16": lambda d: json.dumps(d).encode("utf-16"),
    "integers for floats": lambda d: json.dumps(d).replace(".0,", ",").encode(),
    "floats for integers": lambda d: json.dumps(json.loads(json.dumps(d), parse_int=float)),
    "snapshot": lambda d: json.dumps({"Config": {}, "Model": d}).encode(),
    "gzip": lambda d: gzip.compress(json.dumps(d).encode()),
    "dictionary": lambda d: d,
    "other UBJSON": ubjson,
}


@pytest.mark.parametrize("name", REFORMATTINGS)
def test_reformatting_changes_nothing(name):
    original = load(BUNDLED / "3.4.1-names-odd" / "model.ubj")
    assert load(REFORMATTINGS[name](document())).sha256 == original.sha256


@pytest.mark.parametrize(
    ("text", "bits"),
    [
        ("7.038531E-26", 0x15AE43FD),
        ("1.000000059604644775390625", 0x3F800000),
        ("1.000000059604644775390625001", 0x3F800001),
        ("-1.000000178813934326171874999", 0xBF800001),
        ("Infinity", 0x7F800000),
    ],
)
def test_a_decimal_is_rounded_once(text, bits):
    model = document()
    tree_of(model)["split_conditions"][0] = "here"
    threshold = load(json.dumps(model).replace('"here"', text)).forest.threshold
    assert threshold.view(np.uint32)[0] == bits


def test_a_backslash_before_u_which_xgboost_leaves_unescaped():
    booster = trained("regression").booster.copy()
    booster.feature_names = ["a\\user", "b\\\\up", "c\\", "d\x01", "e", "f"]
    assert list(load(booster.save_raw("json")).feature_names) == booster.feature_names


@pytest.mark.parametrize("kind", ["category_one_hot", "vector_leaves", "pruned"])
def test_the_shortcut_through_ubjson_trees_agrees_with_json(kind):
    target, parameters, options = KINDS[kind]
    example = train(target, parameters | {"max_depth": 2}, **options, rounds=130)
    parsed, _ = parse_ubjson(bytes(example.booster.save_raw("ubj")))
    assert isinstance(booster_of(parsed)["model"]["trees"], Table)
    assert example.model.sha256 == load(example.booster.save_raw("json")).sha256
    assert_same_bits(margins(example.model, example.rows), example.margins())


@pytest.mark.parametrize("objective", ["binary:logistic", "count:poisson"])
def test_no_rounds_and_no_base_score(objective):
    example = train("binary", {"objective": objective}, rounds=0)
    assert_same_bits(margins(example.model, example.rows), example.margins())


def test_scalar_trees_continued_with_vector_leaves():
    rows = np.random.default_rng(0).normal(size=(100, 4))
    data = xgb.DMatrix(rows, rows[:, :3])
    first = xgb.train({}, data, 2)
    booster = xgb.train({"multi_strategy": "multi_output_tree"}, data, 2, xgb_model=first)
    expected = booster.predict(xgb.DMatrix(rows), output_margin=True)
    assert_same_bits(margins(load(booster), rows), expected)


def test_differences_between_releases_are_named():
    def difference(case):
        return load(BUNDLED / case / "model.json").origin.release_difference

    assert "logit" in difference("1.0.2-binary-logitraw")
    assert "sorts" in difference("3.2.0-reg-quantile-multi")
    assert difference("1.3.3-dart") is difference("3.4.1-names-odd") is None


def test_category_names_that_old_releases_garbled_are_dropped():
    model = document("3.4.1-cat-strings-unicode")
    sound = load(model)
    model["version"] = [3, 2, 0]
    garbled = load(model)
    assert sound.features[0].categories
    assert (garbled.features[0].categorical, garbled.features[0].categories) == (True, None)
    assert "category names" in garbled.origin.notes[0]


@pytest.mark.parametrize(
    "place",
    [booster_of, lambda d: booster_of(d)["model"], tree_of, lambda d: tree_of(d)["tree_param"]],
)
@pytest.mark.parametrize("write", [json.dumps, ubjson])
def test_an_unknown_field_is_refused_by_name_unless_allowed(place, write):
    model = document()
    place(model)["leaf_scale"] = "2"
    with pytest.raises(ModelError, match=r"leaf_scale.*--allow-unknown-fields"):
        load(write(model))
    allowed = load(write(model), allow_unknown_fields=True)
    assert allowed.sha256 == load(document()).sha256
    assert "leaf_scale" in allowed.origin.caveats[0]


def test_a_newer_release_just_works():
    model = document() | {"version": [9, 0, 0], "comment": "new"}
    model["learner"]["attributes"]["note"] = "new"
    assert load(model).sha256 == load(document()).sha256


def shape_of(model):
    return model["learner"]["learner_model_param"]


@pytest.mark.parametrize(
    ("place", "key", "value", "message"),
    [
        (lambda d: d["learner"]["objective"], "name", "reg:new", "unknown objective 'reg:new'"),
        (booster_of, "name", "gbnet", "unknown booster 'gbnet'"),
        (booster_of, "name", "dart", "weight_drop is missing"),
        (booster_of, "weight_drop", [1.0], "weight_drop lists 1"),
        (booster_of, "model", 3, "gradient_booster.model is 3, not an object"),
        (shape_of, "num_feature", "2000000000", "beyond the limit"),
        (shape_of, "num_class", "2000000000", "beyond the limit"),
        (shape_of, "num_feature", "many", "num_feature holds something that is not a whole"),
        (shape_of, "base_score", "[1,2]", "2 base scores for 1 outputs"),
        (lambda d: booster_of(d)["model"]["tree_info"], 0, 2**63 - 1, "does not fit"),
        (tree_of, "id", 1, "order of their ids"),
        (tree_of, "default_left", [0], "tree 0 have unequal lengths: default_left"),
        (lambda d: tree_of(d)["split_type"], 0, 2, "unknown split type 2"),
        (lambda d: tree_of(d)["split_type"], 0, 1, "categories_nodes"),
        (lambda d: tree_of(d)["left_children"], 1, 0, "cycle"),
        (lambda d: tree_of(d)["left_children"], 0, 99, "child outside the tree"),
        (lambda d: tree_of(d)["left_children"], 0, 1.5, "not a whole number"),
        (lambda d: tree_of(d)["split_indices"], 0, 99, "splits on feature 99"),
        (lambda d: tree_of(d)["split_conditions"], 0, None, "not a number"),
        (lambda d: d["learner"]["feature_names"], 0, "\ud800", "not valid Unicode"),
    ],
)
def test_what_is_unknown_or_damaged_is_refused_with_its_cause(place, key, value, message):
    model = document()
    place(model)[key] = value
    with pytest.raises(ModelError, match=message):
        load(model)


def test_children_that_xgboost_would_misread_are_refused():
    model = document()
    tree = tree_of(model)
    tree["left_children"][0], tree["right_children"][0] = 2, 1
    with pytest.raises(ModelError, match="does not follow its left child"):
        load(model)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "empty"),
        (b" \r\n", "empty"),
        (b"age,size\n1,2\n", "not an XGBoost model"),
        (b'{"name": "x"}', "no 'learner'"),
        (b"[1, 2]", "not an XGBoost model"),
        (b'[{"age": 1}]', "not an XGBoost model"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b'{"learner":' + b"[" * 200_000 + b"]" * 200_000 + b"}", "nested too deeply"),
        (b"{i\1a" + b"[" * 200_000, "nesting"),
        (b"{i\1a[$d#L\x10" + bytes(20), "does not fit"),
        (b"{i\1a[#L\x10" + bytes(20), "does not fit"),
        ((BUNDLED / "1.3.3-dart" / "config.json").read_bytes(), "save_config"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_what_is_not_a_model_is_refused(data, message):
    with pytest.raises(ModelError, match=message):
        load(data)


@pytest.mark.parametrize("name", ["model.json", "model.ubj", "model.bin"])
def test_a_truncated_file_is_never_read(name):
    data = (BUNDLED / "2.1.4-binary-logistic" / name).read_bytes()
    for size in [*range(4, len(data), 29), len(data) - 1]:
        with pytest.raises(ModelError, match="truncated"):
            load(data[:size])


def test_a_compression_bomb_is_refused():
    with pytest.raises(ModelError, match="more than the limit"):
        load(gzip.compress(bytes(140 << 20), 1))


@pytest.mark.parametrize("key", ["parents", "base_weights"])
def test_a_column_that_scoring_does_not_read_must_still_be_whole(key):
    model = document()
    tree_of(model)[key].pop()
    with pytest.raises(ModelError, match=f"unequal lengths: {key}"):
        load(model)
