import json
import re

import numpy as np
import pytest

import xgbcodegen
from tests.cases import find_cases
from tests.checks import require_tools
from tests.training import trained
from xgbcodegen.errors import DataError, ToolchainError


@pytest.mark.parametrize(
    ("kind", "target"),
    [
        ("category_names", {"lang": "python"}),
        ("linear_classes", {"lang": "python"}),
        ("zero_marker", {"lang": "c"}),
        ("softmax", {"lang": "c", "layout": "fast"}),
        ("dart", {"lang": "c", "layout": "compact", "rounds": "2:4"}),
        ("binary", {"lang": "python", "rounds": "0:0"}),
        ("multi_label", {"lang": "sql", "dialect": "sqlite"}),
    ],
)
def test_good_code_passes_against_xgboost(kind, target):
    require_tools("cc")
    example = trained(kind)
    result = xgbcodegen.verify(example.model, data=example.rows, **target)
    assert result.ok, result
    assert result.reference.startswith("XGBoost 3.")
    assert result.largest_difference == 0
    assert result.leaves_covered == result.leaves_reachable
    assert result.rows_checked > result.data_rows == len(example.rows)


def alter(path, tree, pattern, change):
    """Change the last number that matches in one tree's function, and return its match."""
    source = path.read_text()
    start, stop = source.index(f"tree_{tree}("), source.index(f"tree_{tree + 1}(")
    found = list(re.compile(pattern).finditer(source, start, stop))[-1]
    number = repr(float(change(np.float32(found[1]))))
    path.write_text(source[: found.start(1)] + number + source[found.end(1) :])
    return found


@pytest.mark.parametrize("file", ["scorer.py", "scorer.c"])
def test_a_threshold_moved_by_one_float_is_caught_and_located(file, tmp_path):
    require_tools("cc")
    model = trained("regression").model
    xgbcodegen.generate(model, tmp_path / file)
    alter(tmp_path / file, 3, r"(?:<|>=) (-?\d\.\d+)", lambda t: np.nextafter(t, np.float32(-9)))
    result = xgbcodegen.verify(model, code=tmp_path / file)
    assert not result
    assert result.mismatch.tree == 3
    assert result.mismatch.expected == trained("regression").margins(
        np.array([list(result.mismatch.row.values())])
    )
    assert "MISMATCH" in str(result)


@pytest.mark.parametrize(("file", "kind"), [("scorer.py", "softprob"), ("scorer.c", "binary")])
def test_an_altered_leaf_is_caught_and_located(file, kind, tmp_path):
    require_tools("cc")
    model = trained(kind).model
    xgbcodegen.generate(model, tmp_path / file)
    leaf = alter(tmp_path / file, 4, r"return (-?\d\.\d+).*leaf (\d+)", lambda value: value + 1e-5)
    result = xgbcodegen.verify(model, code=tmp_path / file)
    assert result.mismatch.tree == 4
    assert result.mismatch.cause.endswith(f"leaf {leaf[2]}")
    assert result.largest_difference == pytest.approx(1e-5, rel=0.1)


@pytest.mark.parametrize(
    ("right", "wrong", "what"),
    [("_exp(min(-margin", "_exp(min(margin", "predictions"), ("> cut", "> 0.5", "classes")],
)
def test_a_fault_after_the_margin_is_caught(right, wrong, what, tmp_path):
    model = trained("binary").model
    (tmp_path / "scorer.py").write_text(xgbcodegen.render(model).replace(right, wrong))
    assert xgbcodegen.verify(model, code=tmp_path / "scorer.py").mismatch.what == what


def test_a_dump_is_plainly_not_compared_with_xgboost():
    booster = trained("binary").booster
    result = xgbcodegen.verify(booster.get_dump(), config=json.loads(booster.save_config()))
    assert result.ok
    assert "not XGBoost" in str(result)
    assert "cannot load a dump" in str(result)


def test_files_that_todays_xgboost_crashes_on_refuses_or_misreads(pytestconfig):
    awkward = [
        case
        for case in find_cases(pytestconfig)
        if case.name in ("0.90-dart", "1.0.2-binary-logitraw", "2.0.3-reg-quantile-multi")
        or case.name.startswith(("2.0.3-vector", "2.1.4-vector", "0.90-binary"))
    ]
    assert awkward
    for case in awkward:
        result = xgbcodegen.verify(case.model)
        assert result.ok, result
        assert result.notes or result.reference.startswith("XGBoost 3.2"), case.name


def test_infinite_rows_are_refused_as_dmatrix_refuses_them():
    with pytest.raises(DataError, match="'f0' is infinite in row 0"):
        xgbcodegen.verify(trained("binary").model, data=np.full((1, 6), np.inf))


def test_a_missing_toolchain_is_named(monkeypatch):
    monkeypatch.setenv("CC", "no-such-cc")
    with pytest.raises(ToolchainError, match="no-such-cc"):
        xgbcodegen.verify(trained("binary").model, "c")


@pytest.mark.parametrize("file", ["scorer.py", "scorer.c"])
@pytest.mark.parametrize("change", [{"missing": -999}, {"feature_names": list("abcdef")}])
def test_a_file_of_another_model_is_a_mismatch_though_its_numbers_agree(file, change, tmp_path):
    model = trained("binary").model
    xgbcodegen.generate(model, tmp_path / file, **change)
    result = xgbcodegen.verify(model, code=tmp_path / file)
    assert not result.ok
    assert "is of another model" in str(result)


def test_c_that_was_printed_as_one_text_can_be_verified(tmp_path):
    require_tools("cc")
    model = trained("binary").model
    (tmp_path / "one.c").write_text(xgbcodegen.render(model, "c"))
    with pytest.raises(ToolchainError, match="made with --name"):
        xgbcodegen.verify(model, code=tmp_path / "one.c")
    assert xgbcodegen.verify(model, code=tmp_path / "one.c", name="scorer").ok
