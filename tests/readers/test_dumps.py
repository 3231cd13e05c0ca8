import json

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import xgboost as xgb

from tests.cases import BUNDLED
from tests.checks import assert_same_bits
from tests.training import KINDS, trained
from xgbcodegen import Error, ModelError, OptionError, evaluate, load
from xgbcodegen.rows import as_matrix

PLAIN = {"objective": "reg:squarederror", "base_score": 0}
STUMP = "0:[f0<0.5] yes=1,no=2,missing=1\n\t1:leaf=0.25\n\t2:leaf=-0.100000001\n"
FORMATS = pytest.mark.parametrize("form", ["text", "json"])


def margins(model, rows):
    return evaluate.margins(model, as_matrix(model, rows))


def options_for(case):
    facts, folder = case.facts, case.folder
    names = facts.get("feature_names") or [f"f{column}" for column in range(facts["n_features"])]
    options = {"feature_names": names[: facts["n_features"]], "missing": facts.get("missing")}
    if (folder / "config.json").exists():
        return options | {"config": folder / "config.json"}
    settings = facts | facts.get("params", {})
    return options | {
        "objective": facts["objective"] or "reg:squarederror",
        "base_score": settings.get("base_score", 0.5),
        "num_class": settings.get("num_class"),
        "num_parallel_tree": settings.get("num_parallel_tree"),
    }


def test_every_dump_answers_as_its_model_or_says_what_it_lost(case):
    facts, options = case.facts, options_for(case)
    gaps = set(facts.get("dump_gaps", ())) - {"no-config"}
    for path in case.folder.glob("dump.*"):
        if "dart-weights" in gaps and "config" not in options:
            assert "DART" in load(path, **options).origin.caveats[-1]
        elif "dart-weights" in gaps or ("truncated-leaves" in gaps and path.suffix == ".txt"):
            with pytest.raises(ModelError, match=r"DART|vector leaves"):
                load(path, **options)
        elif "indicator-splits" in gaps:
            with pytest.raises(OptionError, match="--indicators"):
                load(path, **options)
        else:
            check_dump(case, load(path, **options))


def check_dump(case, model):
    facts = case.facts
    if "prediction" not in facts:
        assert model.forest.is_leaf.sum() == facts["n_leaves"]
        assert "six digits" in model.origin.caveats[0]
    elif "margin" not in facts:
        found = evaluate.outputs(model.transform, margins(model, case.rows))
        np.testing.assert_allclose(found, facts["prediction"], rtol=0, atol=1e-6)
    elif model.linear:
        np.testing.assert_allclose(model.linear.weights, case.model.linear.weights, rtol=5e-6)
        assert "six digits" in model.origin.caveats[0]
    else:
        expected = margins(case.model, case.rows) if case.added_base_last else case.margins
        assert_same_bits(margins(model, case.rows), expected)


@FORMATS
@pytest.mark.parametrize(
    "kind", [k for k in KINDS if not k.startswith(("dart", "linear", "vector_c"))]
)
def test_get_dump_with_its_configuration(kind, form):
    example = trained(kind)
    booster = example.booster
    model = load(
        booster.get_dump(dump_format=form),
        config=booster.save_config(),
        feature_names=booster.feature_names,
        missing=example.missing,
    )
    assert_same_bits(margins(model, example.rows), example.margins())
    assert model.round_starts == example.model.round_starts
    assert model.forest.node_id.tolist() == example.model.forest.node_id.tolist()


@FORMATS
def test_flags_stand_in_for_the_configuration_and_statistics_are_kept(form):
    example = trained("forest")
    saved = example.model
    model = load(
        json.dumps(example.booster.get_dump(with_stats=True, dump_format=form)),
        objective="multi:softprob",
        base_score=",".join(map(str, saved.origin.base_score)),
        num_parallel_tree=3,
        feature_names=saved.feature_names,
    )
    assert model.sha256 == saved.sha256
    assert_same_bits(model.forest.gain, saved.forest.gain)
    assert_same_bits(model.forest.cover, saved.forest.cover)


@pytest.mark.parametrize(
    "retype",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.replace("\t", "").replace("]:\n", "]\n").encode(),  # as R writes it
        lambda text: text.replace("\t", "    ").replace("\n", " \n\n").strip().encode("utf-16"),
    ],
)
def test_text_as_other_systems_save_it(retype):
    folder = BUNDLED / "1.7.6-cat-onehot"
    retyped = load(retype((folder / "dump.txt").read_text()), config=folder / "config.json")
    assert retyped.sha256 == load(folder / "model.json").sha256


@FORMATS
def test_odd_names(form):
    example = trained("regression")
    booster = example.booster.copy()
    names = booster.feature_names = ["a:{1}", 'b, "c"', "yes=1,no=2", "d\\", "leaf=3", "나이\n키"]
    model = load(
        booster.get_dump(dump_format=form), config=booster.save_config(), feature_names=names
    )
    assert_same_bits(margins(model, example.rows), example.margins())


def test_names_that_old_releases_left_unescaped_and_infinite_thresholds():
    names = ['say "hi"', "a\\b", "x<1 [m]"]
    for name in names:
        text = STUMP.replace("f0<0.5", f"{name}<inf")
        as_json = (
            f'[{{ "nodeid": 0, "split": "{name}", "split_condition": inf, "yes": 1, "no": 2, '
            '"missing": 1, "children": [{"nodeid": 1, "leaf": 1}, {"nodeid": 2, "leaf": 2}]}]'
        )
        for dump in (text, as_json):
            forest = load(dump.encode(), feature_names=names, **PLAIN).forest
            assert (forest.feature[0], forest.threshold[0]) == (names.index(name), np.inf)


@FORMATS
def test_a_tree_of_depth_300(form):
    rows = np.arange(301.0)[:, None]
    text, nested = "600:leaf=300\n", '{"nodeid": 600, "leaf": 300}'
    for level in reversed(range(300)):
        node, yes, no, threshold = 2 * level, 2 * level + 1, 2 * level + 2, level + 0.5
        text = f"{node}:[f0<{threshold}] yes={yes},no={no},missing={no}\n{yes}:leaf={level}\n{text}"
        nested = (
            f'{{"nodeid": {node}, "split": "f0", "split_condition": {threshold}, "yes": {yes}, '
            f'"no": {no}, "missing": {no}, "children": [{{"nodeid": {yes}, "leaf": {level}}}, '
            f"{nested}]}}"
        )
    assert_same_bits(margins(load([text if form == "text" else nested], **PLAIN), rows), rows)


def test_the_stray_brace_that_release_1_0_writes_at_an_indicator():
    tree = """{ "nodeid": 0, "depth": 0, "split": "a", "yes": 2, "no": 1} , "children": [
        { "nodeid": 1, "leaf": -0.25 }, { "nodeid": 2, "leaf": 0.5 }]}"""
    model = load([tree], indicators="boolean", **PLAIN)
    assert margins(model, [[0], [1], [None]]).tolist() == [[-0.25], [0.5], [-0.25]]


def test_named_features_get_a_stated_order():
    model = load([STUMP.replace("f0", name) for name in ("x10", "x2", "age")], **PLAIN)
    assert model.feature_names == ("age", "x2", "x10")
    assert "'age', 'x2', 'x10'" in model.origin.notes[0]
    assert model.origin.inferred_columns


@FORMATS
@pytest.mark.parametrize("method", ["hist", "exact"])
def test_boolean_and_integer_columns(form, method):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"flag": random.random(200) < 0.5, "visits": random.integers(9, size=200)})
    data = xgb.DMatrix(frame, frame.flag * frame.visits)
    booster = xgb.train({"tree_method": method}, data, 3)
    model = load(
        booster.get_dump(dump_format=form), config=booster.save_config(), indicators="boolean"
    )
    assert_same_bits(margins(model, frame), booster.predict(xgb.DMatrix(frame)))
    assert "'visits' is a whole number" in model.origin.caveats[0]


@pytest.mark.parametrize("method", ["hist", "exact"])
def test_indicators_of_sparse_data_with_a_feature_map(tmp_path, method):
    dense = np.random.default_rng(0).random((200, 3)) < 0.4
    rows = scipy.sparse.csr_matrix(dense, dtype=float)
    booster = xgb.train({"tree_method": method}, xgb.DMatrix(rows, dense @ [1, 2, -3]), 3)
    (names := tmp_path / "featmap.txt").write_text("0\todor=none\ti\n1\tage<30\ti\n2\tbig\ti\n")
    dump = booster.get_dump(names)
    model = load(dump, config=booster.save_config(), feature_names=names, indicators="present")
    assert model.feature_names == ("odor=none", "age<30", "big")
    assert_same_bits(margins(model, rows), booster.predict(xgb.DMatrix(rows)))


@pytest.mark.parametrize(
    ("dump", "options", "message"),
    [
        (STUMP, {}, "save_config.*--objective and --base-score"),
        (STUMP, {"objective": "binary:logistic"}, "give --base-score"),
        (STUMP, PLAIN | {"objective": "multi:softprob"}, "--num-class"),
        (STUMP * 2, PLAIN | {"objective": "binary:logistic", "num_class": 2}, "leave out"),
        (STUMP * 4, PLAIN | {"num_class": 3}, "whole rounds of 3"),
        (STUMP, PLAIN | {"indicators": "boolean"}, "no indicator splits"),
        (STUMP, PLAIN | {"config": "{}"}, "not both"),
        (STUMP, {"config": BUNDLED / "1.3.3-dart" / "model.json"}, "output of booster.save_config"),
        (STUMP, {"config": BUNDLED / "3.4.1-names-odd" / "config.json"}, "1 trees, but its config"),
        (STUMP.replace("f0", "age"), PLAIN | {"feature_names": ["size"]}, "splits on 'age'"),
        (STUMP.replace("f0", "f99999999999"), PLAIN, "beyond the limit"),
        (STUMP.replace("0.5", "-2147483648"), PLAIN, "overflowed"),
        (STUMP.replace("0.25", "[1, 2, ..., 4]"), PLAIN, "vector leaves"),
        (STUMP.replace("0.25", "abc"), PLAIN, "not a number"),
        (STUMP.replace("missing=1", "missing=7"), PLAIN, "neither child"),
        (STUMP.replace("no=2", "no=0"), PLAIN, "cycle"),
        (STUMP.replace("\t2:", "\t1:"), PLAIN, "appears twice"),
        (STUMP + "\t3:leaf=1\n", PLAIN, "no split leads to"),
        (STUMP.rsplit("\t", 1)[0], PLAIN, "child 2, which is not there"),
        (f"booster[0]:\n{STUMP}booster[1]:\n", PLAIN, "truncated"),
        (f"My model\n{STUMP}", PLAIN, "line 1 of the dump is not a node: 'My model'"),
        ('[{"nodeid": 0, "leaf": 1, "scale": 2}]', PLAIN, "'scale'.*--allow-unknown-fields"),
        ("[]", PLAIN, "0 trees"),
    ],
)
def test_refusals_name_the_cause(dump, options, message):
    with pytest.raises(Error, match=message):
        load(dump.encode(), **options)
