"""The generated Python module, as its users call it."""

import subprocess
import sys
from collections import namedtuple
from pathlib import Path
from shutil import which

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
import xgboost as xgb

import xgbcodegen
from tests.checks import assert_same_bits, assert_within_4_ulp, unavailable
from tests.training import CITIES, KINDS, trained


def scorer_of(source):
    module = type(sys)("scorer")
    exec(xgbcodegen.render(source, "python"), module.__dict__)  # noqa: S102
    return module


@pytest.fixture(scope="module")
def named():
    """A scorer, a frame whose categories are in another order than in training, and its margins."""
    example = trained("category_names")
    frame = pd.DataFrame(example.rows[:40], columns=example.booster.feature_names)
    for column, names in (("city", CITIES), ("shop", list(range(100, 170)))):
        coded = pd.Categorical.from_codes(frame[column].fillna(-1).astype(int), names)
        frame[column] = coded.reorder_categories(names[::-1])
    matrix = xgb.DMatrix(frame, enable_categorical=True)
    return scorer_of(example.booster), frame, example.booster.predict(matrix, output_margin=True)


@pytest.mark.parametrize(
    "form",
    [
        list,
        tuple,
        iter,
        np.float32,
        pd.Series,
        lambda row: pd.Series(row).astype("Float64"),
        lambda row: [None if np.isnan(value) else value for value in row],
        lambda row: {"id": "a", **{f"f{i}": row[i] for i in reversed(range(6))}},
        lambda row: pd.Series({f"f{i}": row[i] for i in reversed(range(6))}),
        lambda row: namedtuple("Row", "id f5 f4 f3 f2 f1 f0")("a", *row[::-1]),
        lambda row: namedtuple("Row", "f0 b c d e f")(*row),
        lambda row: np.rec.fromrecords([tuple(row[::-1])], names="f5,f4,f3,f2,f1,f0")[0],
    ],
)
def test_every_form_of_row(form):
    example = trained("regression")
    scorer = scorer_of(example.booster)
    assert_same_bits([scorer.predict_margin(form(row)) for row in example.rows], example.margins())


def test_tables_that_would_be_misread_are_refused():
    example = trained("regression")
    scorer, square = scorer_of(example.booster), example.rows[:6]
    with pytest.raises(TypeError, match=r"sparse|one row"):
        scorer.predict_batch(scipy.sparse.csr_array(square))
    with pytest.raises(TypeError, match="to_pandas"):
        scorer.predict_batch(pl.DataFrame(square))


def test_categories_by_name(named):
    scorer, frame, margins = named
    rows = [scorer.encode(row) for _, row in frame[frame.columns[::-1]].iterrows()]
    assert_same_bits([scorer.predict_margin(row) for row in rows], margins)
    for (_, row), codes, margin in zip(frame.iterrows(), rows, margins, strict=True):
        assert scorer.predict_margin({**row, "shop": codes[3]}) == margin
        assert scorer.predict_margin(row) == margin


def test_encode_reads_a_number_as_the_name_that_has_its_digits():
    frame = pd.DataFrame({"zip": pd.Categorical(["1", "2", "3"] * 9)})
    regressor = xgb.XGBRegressor(n_estimators=3, enable_categorical=True).fit(frame, [1, 5, 9] * 9)
    scorer = scorer_of(regressor)
    assert scorer.predict(scorer.encode({"zip": 1})) == regressor.predict(frame)[0]


def test_a_frame_is_matched_by_name(named):
    scorer, frame, _ = named
    expected = trained("category_names").booster.predict(
        xgb.DMatrix(frame, enable_categorical=True)
    )
    shuffled = frame[frame.columns[::-1]].astype({"age": "Float64"})
    assert_within_4_ulp(scorer.predict_batch(shuffled), expected)


def test_a_frame_gives_its_codes_to_a_model_without_names():
    example = trained("category_codes")
    frame = pd.DataFrame(example.rows, columns=list("abcdef"))
    frame["d"] = pd.Categorical.from_codes(frame["d"].fillna(-1).astype(int), range(100, 170))
    assert_same_bits(scorer_of(example.booster).predict_batch(frame), example.predict())


def test_bad_rows_are_named(named):
    scorer, frame, _ = named
    row = dict(zip(frame.columns, scorer.encode(frame.iloc[0]), strict=True))
    with pytest.raises(ValueError, match="6 features, but this has 2"):
        scorer.predict([1, 2])
    with pytest.raises(KeyError, match="lacks 'city'"):
        scorer.predict({name: value for name, value in row.items() if name != "city"})
    with pytest.raises(ValueError, match="'city' has no category 'rome'"):
        scorer.predict({**row, "city": "rome"})
    with pytest.raises(ValueError, match="'shop' has no category '7'"):
        scorer.encode({**row, "city": "oslo", "shop": 7})
    with pytest.raises(TypeError, match="'age' takes a number, not a str"):
        scorer.predict({**row, "age": "3"})
    with pytest.raises(TypeError, match="predict_batch"):
        scorer.predict(frame)


def test_columns_with_two_levels():
    frame = pd.DataFrame({("age", "min"): np.arange(20.0), ("age", "max"): np.arange(20.0) % 3})
    regressor = xgb.XGBRegressor(n_estimators=2).fit(frame, frame.sum(axis=1))
    scorer, expected = scorer_of(regressor), regressor.predict(frame)
    assert_same_bits(scorer.predict_batch(frame.iloc[:, ::-1]), expected)
    assert scorer.predict(frame.iloc[7, ::-1]) == expected[7]


def test_a_mapping_may_lack_an_unused_feature():
    frame = pd.DataFrame({"used": np.arange(20.0), "unused": 1.0})
    regressor = xgb.XGBRegressor(n_estimators=2).fit(frame, frame["used"])
    assert scorer_of(regressor).predict({"used": 7}) == regressor.predict(frame)[7]


def test_an_integer_beyond_a_doubles_precision_is_rounded_once():
    low, high = 2**60, 2**60 + 2**37
    booster = xgb.train({}, xgb.DMatrix(np.array([[low], [high]] * 9), [0, 1] * 9), 1)
    rows = np.array([[low + 2**36 + step] for step in (-1, 0, 1)])
    expected = booster.predict(xgb.DMatrix(rows))
    assert expected[1] != expected[2]
    assert_same_bits(scorer_of(booster).predict_batch(rows), expected)


@pytest.fixture(scope="module")
def every_kind(tmp_path_factory):
    folder = tmp_path_factory.mktemp("python")
    for kind in KINDS:
        xgbcodegen.generate(trained(kind).model, folder / f"{kind}.py")
    return folder


@pytest.mark.parametrize("linter", [["ruff", "check", "--isolated"], ["mypy", "--strict"]])
def test_linters_accept_it(every_kind, linter):
    done = subprocess.run(
        [sys.executable, "-m", *linter, "."],
        cwd=every_kind,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout


def test_it_runs_on_bare_python_3_8(every_kind):
    python = which("python3.8")
    if not python or subprocess.run([python, "-V"], capture_output=True, check=False).returncode:
        unavailable("python3.8 is not installed")
    script = "import runpy, sys; print(runpy.run_path(sys.argv[1])['predict_margin']([1.0] * 6))"
    for file in Path(every_kind).glob("*.py"):
        printed = subprocess.check_output([python, "-I", "-S", "-c", script, file], text=True)
        margins = np.array(printed.strip("[]\n").split(","), float)
        assert_same_bits(margins, trained(file.stem).margins(np.ones((1, 6))))
