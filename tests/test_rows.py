import subprocess
import sys
from collections import namedtuple
from decimal import Decimal
from types import SimpleNamespace

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
import xgboost as xgb

import xgbcodegen
from tests.cases import BUNDLED
from tests.checks import assert_same_bits
from tests.training import CITIES, trained
from xgbcodegen import DataError, evaluate
from xgbcodegen.rows import as_base_margin, as_matrix, open_rows

SHOPS = list(range(100, 170))


def cells(rows, gap=None):
    return [[gap if np.isnan(value) else value for value in row] for row in rows.tolist()]


def unaligned(rows):
    data = b"\0" + rows.astype(np.float32).tobytes()
    return np.frombuffer(data, np.float32, offset=1).reshape(rows.shape)


def sparse(rows):
    present = np.nonzero(~np.isnan(rows))
    return scipy.sparse.coo_array((rows[present], present), rows.shape)


NAMES = [f"f{column}" for column in range(6)]
NUMERIC_FORMS = {
    "float64": lambda rows: rows,
    "fortran": lambda rows: np.asfortranarray(rows, np.float32),
    "strided": lambda rows: np.repeat(rows, 2, axis=1)[:, ::2],
    "big-endian": lambda rows: rows.astype(">f4"),
    "unaligned": unaligned,
    "masked": lambda rows: np.ma.array(np.nan_to_num(rows, nan=5), mask=np.isnan(rows)),
    "objects": lambda rows: np.array(cells(rows), object),
    "structured": lambda rows: np.rec.fromarrays(rows.T[::-1], names=NAMES[::-1]),
    "lists": np.ndarray.tolist,
    "lists with None": cells,
    "tuples with NA": lambda rows: tuple(map(tuple, cells(rows, pd.NA))),
    "decimals": lambda rows: [list(map(Decimal, row)) for row in rows.tolist()],
    "list of arrays": list,
    "generator": lambda rows: (row for row in rows),
    "dicts": lambda rows: [dict(zip(NAMES, row, strict=True), id="x") for row in cells(rows)],
    "named tuples": lambda rows: list(map(namedtuple("Row", NAMES[::-1])._make, rows[:, ::-1])),
    "tuples with other names": lambda rows: list(map(namedtuple("Row", "u v w x y z")._make, rows)),
    "dask": lambda rows: dd.from_pandas(pd.DataFrame(rows[:, ::-1], columns=NAMES[::-1]), 3),
    "dict of columns": lambda rows: dict(zip(NAMES[::-1], cells(rows.T[::-1]), strict=True)),
    "pandas": pd.DataFrame,
    "pandas with its own names": lambda rows: pd.DataFrame(rows, columns=list("uvwxyz")),
    "pandas reordered": lambda rows: pd.DataFrame(rows[:, ::-1], columns=NAMES[::-1]),
    "pandas nullable": lambda rows: pd.DataFrame(rows).astype("Float64"),
    "pandas on arrow": lambda rows: pd.DataFrame(rows).astype("double[pyarrow]"),
    "pandas objects": lambda rows: pd.DataFrame(cells(rows, pd.NA), dtype=object),
    "pandas in pieces": lambda rows: pd.concat(map(pd.Series, rows.T), axis=1),
    "polars": lambda rows: pl.DataFrame(rows, NAMES),
    "polars with nulls": lambda rows: pl.DataFrame(rows, NAMES).fill_nan(None).lazy(),
    "arrow": lambda rows: pa.table(list(rows.T.copy()), NAMES),
    "arrow stream": lambda rows: pa.table(pd.DataFrame(rows)).to_reader(max_chunksize=70),
    "coo": sparse,
    "csr": lambda rows: scipy.sparse.csr_matrix(sparse(rows)),
    "csc": lambda rows: sparse(rows).tocsc(),
}


@pytest.mark.parametrize("form", NUMERIC_FORMS)
def test_numbers_in_every_form_score_as_in_xgboost(form):
    example = trained("regression")
    model, make = example.model, NUMERIC_FORMS[form]
    matrix = as_matrix(model, make(example.rows))
    assert (matrix.dtype, matrix.flags.c_contiguous, matrix.flags.aligned) == ("f4", True, True)
    assert_same_bits(evaluate.margins(model, matrix), example.margins())
    rows = open_rows(model, make(example.rows))
    assert_same_bits(rows.convert(slice(65, 150)), matrix[65:150])
    if rows.columns:
        assert_same_bits(np.column_stack(rows.columns(slice(65, 150))), matrix[65:150])


@pytest.fixture(scope="module")
def named():
    """A model with named categories, a frame for it, and XGBoost's margins."""
    example = trained("category_names")
    frame = pd.DataFrame(example.rows, columns=example.booster.feature_names)
    for column, names in (("city", CITIES), ("shop", SHOPS)):
        frame[column] = pd.Categorical.from_codes(frame[column].fillna(-1).astype(int), names)
    margins = example.booster.predict(
        xgb.DMatrix(frame, enable_categorical=True), output_margin=True
    )
    return example.model, frame, margins


def reordered(frame):
    return frame.assign(
        city=frame.city.cat.set_categories(["unused", *sorted(CITIES)]),
        shop=frame.shop.cat.reorder_categories(SHOPS[::-1]),
        comment="text",
    ).iloc[:, ::-1]


def as_text(frame):
    return frame.astype({"city": "string"}).assign(shop=frame.shop.astype("Int64").astype("string"))


NAMED_FORMS = {
    "frame": lambda frame: frame,
    "reordered": reordered,
    "text": as_text,
    "categories of floats": lambda frame: frame.assign(
        shop=frame.shop.astype(float).astype("category")
    ),
    "pandas rows": lambda frame: [row for _, row in reordered(frame).iterrows()],
    "records": lambda frame: as_text(frame).to_dict("records"),
    "lists": lambda frame: as_text(frame).to_numpy().tolist(),
    "dict of series": lambda frame: dict(reordered(frame).items()),
    "arrow": lambda frame: pa.table(reordered(frame)),
    "arrow text": lambda frame: pa.record_batch(as_text(frame)),
    "arrow chunks": lambda frame: pa.concat_tables(
        pa.table(as_text(part).astype({"city": "category"})) for part in (frame[:3], frame[3:])
    ),
    "polars text": lambda frame: pl.from_pandas(as_text(frame)),
    "polars categories": lambda frame: pl.from_pandas(as_text(frame)).cast(
        {"city": pl.Enum(CITIES[::-1]), "shop": pl.Categorical}
    ),
}


@pytest.mark.parametrize("form", NAMED_FORMS)
def test_columns_and_categories_are_matched_by_name(named, form):
    model, frame, margins = named
    assert_same_bits(evaluate.margins(model, as_matrix(model, NAMED_FORMS[form](frame))), margins)


def test_one_row_in_every_form(named):
    model, frame, margins = named
    codes = trained("category_names").rows[0]
    by_code = dict(zip(model.feature_names, codes, strict=True))
    forms = [frame.iloc[0], pd.DataFrame(codes[None]).to_numpy(), codes, codes.astype("f4")]
    for row in [*forms, tuple(codes), by_code, as_text(frame).iloc[0].to_dict()]:
        assert_same_bits(evaluate.margins(model, as_matrix(model, row)), margins[:1])


def test_a_model_without_category_names_takes_a_frames_codes():
    example = trained("category_codes")
    frame = pd.DataFrame(example.rows)
    frame[0] = pd.Categorical.from_codes(frame[0].fillna(-1).astype(int), CITIES)
    for data in (frame, pa.table(frame)):
        assert_same_bits(as_matrix(example.model, data), example.rows)
    for data in (frame.astype({0: object}), pl.from_pandas(frame)):
        with pytest.raises(DataError, match="no stored category names"):
            as_matrix(example.model, data)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda f: f.assign(city="atlantis"), "'city' has no category 'atlantis'"),
        (lambda f: f.assign(city="atlantis").astype({"city": "category"}), "no category 'atl"),
        (lambda f: pl.from_pandas(as_text(f).assign(city="atlantis")), "no category 'atlantis'"),
        (lambda f: f.assign(shop=105), "'shop' has integers as category names"),
        (lambda f: f.assign(age="old"), "'age' takes numbers, not the text 'old'"),
        (lambda f: f.assign(age=pd.Timestamp(0)), "'age' takes numbers, not datetime"),
        (lambda f: f.astype({"age": "category"}), "'age' takes numbers, not categories"),
        (lambda f: f.drop(columns="age"), "lack the feature 'age'"),
        (lambda f: pd.concat([f, f.age], axis=1), "2 columns are named 'age'"),
        (lambda f: [as_text(f).iloc[0].to_dict(), {"city": "oslo"}], "row 1 lacks the feature"),
        (lambda f: {**as_text(f).to_dict("list"), "age": [1]}, "not lists of one length"),
        (lambda f: f.to_dict(), "not a mapping"),
        (lambda f: [[0] * 6, [0] * 5], r"takes 6 features, not 5 \(row 1\)"),
        (lambda f: [[0] * 6, 0], "row 1 is a int"),
        (lambda f: [[0, [1], 0, 0, 0, 0]], "takes numbers, not list"),
        (lambda f: np.zeros((2, 7), np.float32), "takes 6 features, not 7"),
        (lambda f: np.zeros((2, 2, 6), np.float32), "one or two dimensions"),
        (lambda f: np.zeros((2, 6), complex), "not complex128"),
        (lambda f: scipy.sparse.eye(5), "takes 6 features, not 5"),
        (lambda f: SimpleNamespace(columns=f.columns, __array__=f.to_numpy), "cannot match"),
        (lambda f: "rows.csv", "cannot take rows from a str"),
        (lambda f: xgb.DMatrix(np.zeros((1, 6))), "cannot take rows from a DMatrix"),
    ],
)
def test_rows_that_do_not_fit_are_refused_by_name(named, change, message):
    model, frame, _ = named
    with pytest.raises(DataError, match=message):
        as_matrix(model, change(frame))


def test_a_surplus_numbered_column_may_be_the_label():
    with pytest.raises(DataError, match="takes 6 features, not 7"):
        as_matrix(trained("regression").model, pd.DataFrame(np.zeros((2, 7))).add_prefix("f"))


def test_a_feature_that_is_never_read_may_be_absent():
    model = trained("root_only").model
    assert np.isnan(as_matrix(model, {"f1": 2})).tolist() == [[True, False, True, True, True, True]]


def test_int64_is_rounded_once():
    model, number = trained("regression").model, (1 << 60) + (1 << 36) + 1
    rows = np.full((2, 6), number)
    expected = xgb.DMatrix(rows).get_data().toarray()
    assert expected[0, 0] != np.float32(float(number))
    gaps = [[number] * 6, [None] * 6]
    frames = [pd.DataFrame(gaps, dtype="Int64"), pl.DataFrame(gaps, orient="row")]
    for data in [rows, rows.tolist(), pd.DataFrame(rows), gaps, *frames, pa.table(frames[0])]:
        assert_same_bits(as_matrix(model, data)[0], expected[0])


def test_a_stored_zero_is_a_value_and_an_absent_entry_is_missing():
    example = trained("regression")
    rows = scipy.sparse.csr_matrix(sparse(example.rows.round()))
    assert 0 in rows.data
    expected = example.booster.predict(xgb.DMatrix(rows), output_margin=True)
    assert_same_bits(evaluate.margins(example.model, as_matrix(example.model, rows)), expected)


def test_a_ready_array_is_not_copied_and_no_rows_are_allowed():
    model, rows = trained("regression").model, np.zeros((3, 6), np.float32)
    assert as_matrix(model, rows) is rows
    for empty in ([], rows[:0], pd.DataFrame(rows[:0]), scipy.sparse.csr_matrix((0, 6))):
        assert as_matrix(model, empty).shape == (0, 6)


def test_a_flat_sequence_is_the_column_of_a_model_with_one_feature():
    model = xgbcodegen.load(xgb.train({}, xgb.DMatrix([[1], [2]], [1, 2]), 1))
    for data in ([1, 2], np.array([1, 2], np.float32), pd.Series([1, 2])):
        assert as_matrix(model, data).tolist() == [[1], [2]]


def test_base_margin_shapes():
    model, margins = trained("multi_output").model, np.arange(6.0).reshape(2, 3)
    assert as_base_margin(model, None, 2) is None
    for given in (margins, margins.ravel(), margins.tolist(), pd.DataFrame(margins)):
        assert_same_bits(as_base_margin(model, given, 2), margins)
    assert as_base_margin(model, [0, 1, 2], 2).tolist() == [[0, 1, 2]] * 2
    assert as_base_margin(model, 4, 2).tolist() == [[4, 4, 4]] * 2
    for wrong in (margins.T, [1, 2], "high"):
        with pytest.raises(DataError, match="base_margin must be"):
            as_base_margin(model, wrong, 2)


def test_loading_and_scoring_import_no_other_library():
    script = (
        "import sys, xgbcodegen; xgbcodegen.load(sys.argv[1]).predict_margin([[1, 2, None, 4, 5]]);"
        "print(*sorted(sys.modules))"
    )
    path = BUNDLED / "2.1.4-binary-logistic" / "model.ubj"
    loaded = subprocess.check_output([sys.executable, "-c", script, path], text=True).split()
    rare = {f"xgbcodegen.readers.{name}" for name in ("legacy", "dumps", "objects", "unpickling")}
    assert not set(loaded) & {"pandas", "polars", "pyarrow", "scipy", "xgboost", *rare}


def test_reordered_categories_that_are_not_ascii_are_recoded_or_refused():
    """XGBoost 3.1 to 3.3 save such names damaged."""
    frame = pd.DataFrame({"city": pd.Categorical(["köln", "서울", "oslo"] * 9)})
    regressor = xgb.XGBRegressor(n_estimators=2, enable_categorical=True).fit(frame, [0, 5, 9] * 9)
    model, expected = xgbcodegen.load(regressor), regressor.predict(frame)
    assert_same_bits(model.predict(frame), expected)
    frame["city"] = frame["city"].cat.reorder_categories(["서울", "oslo", "köln"])
    if model.origin.release < (3, 4):
        with pytest.raises(DataError, match="not the training categories in their order"):
            model.predict(frame)
    else:
        assert_same_bits(model.predict(frame), expected)


@pytest.mark.parametrize("marker", [0, 1])
@pytest.mark.parametrize("names", [["b", "c"], ["c", "a", "b"]])
def test_a_marker_hides_the_category_that_has_its_code_in_the_frame(marker, names):
    frame = pd.DataFrame({"c": pd.Categorical(["a", "b", "c"] * 9)})
    regressor = xgb.XGBRegressor(n_estimators=5, enable_categorical=True, missing=marker)
    regressor.fit(frame, [10, 20, 30] * 9)
    new = pd.DataFrame({"c": pd.Categorical(names, names)})
    assert_same_bits(xgbcodegen.load(regressor).predict(new), regressor.predict(new))
    module = {}
    exec(xgbcodegen.render(regressor), module)  # noqa: S102
    assert_same_bits(module["predict_batch"](frame), regressor.predict(frame))
    with pytest.raises(ValueError, match="in that order"):
        module["predict_batch"](new)
