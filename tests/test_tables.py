import gzip
import os
import sys
import threading
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xgboost as xgb

import xgbcodegen
from tests.checks import assert_same_bits
from tests.training import CITIES, trained
from xgbcodegen import DataError, ToolchainError, tables

NAN = np.nan
CLEAN = "id,age,unit price,member\n007,31,1.5,1\n008,,-0.25,0\n009,45,1250.75,1\n"
ROWS = [[31, 1.5, 1], [NAN, -0.25, 0], [45, 1250.75, 1]]


def model_of(*names, width=None):
    rows = np.random.default_rng(0).normal(size=(200, width or len(names)))
    matrix = xgb.DMatrix(rows, rows.sum(axis=1), feature_names=list(names) or None)
    return xgbcodegen.load(xgb.train({}, matrix, 3))


@pytest.fixture(scope="module")
def named():
    return model_of("age", "unit price", "member")


@pytest.fixture(scope="module")
def unnamed():
    return model_of(width=3)


@pytest.fixture
def saved(tmp_path):
    def save(content, name="rows.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


def kept(model, path, name):
    blocks = tables.read_blocks(model, path, [name])
    return [cell for block in blocks for cell in block.kept[name].to_pylist()]


SAME_TABLE = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "no last line end": CLEAN.strip(),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs and decimal commas": CLEAN.replace(",", "\t").replace(".", ","),
    "quoted decimal commas": CLEAN.replace("1.5", '"1,5"')
    .replace("-0.25", '"-0,25"')
    .replace("1250.75", '"1250,75"'),
    "all quoted": "".join(
        '"' + line.replace(",", '","') + '"\n' for line in CLEAN.split("\n")[:-1]
    ),
    "title": "Loans by age, 2024\n\n" + CLEAN,
    "padded title": "Loans,,,\n,,,\n" + CLEAN,
    "title of two lines": '"Loans\nby age",,,\r\n' + CLEAN.replace("\n", "\r\n"),
    "wrapped header": CLEAN.replace("\n", "\r\n").replace("unit price", '"unit\nprice"'),
    "header wrapped by CRLF": CLEAN.replace("unit price", '"unit\r\nprice"'),
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "title with numbers": "Exported,2024,12\n" + CLEAN,
    "footnotes": CLEAN + ",,,\nSource: the census,,,\n* estimated,,,\n",
    "blank lines": "\n" + CLEAN.replace("\n", "\n\n"),
    "line of spaces": CLEAN.replace("008", "  \n008"),
    "empty rows": CLEAN.replace("008", ",,,\n008") + ",,,\n",
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "letter case": CLEAN.replace("age,unit price", "AGE, Unit\u00a0Price "),
    "padded numbers": CLEAN.replace(",1.5,", ", 1.5 ,"),
    "booleans": CLEAN.replace(",1\n", ",TRUE\n").replace(",0\n", ",False\n"),
    "minus sign": CLEAN.replace("-", "\u2212"),
    "column order": "member,id,x,unit price,age\n1,007,x,1.5,31\n0,008,,-.25,\n1,009,,1250.75,45",
    "gzip": gzip.compress(CLEAN.encode()),
    **{na: CLEAN.replace(",,", f",{na},") for na in ("NA", "n/a", "#N/A", "NaN", "NULL", "None")},
}


@pytest.mark.parametrize("form", SAME_TABLE)
def test_a_table_reads_the_same_however_it_was_saved(named, saved, form):
    (block,) = tables.read_blocks(named, saved(SAME_TABLE[form]), ["id"])
    assert_same_bits(block.matrix, ROWS)
    assert block.kept["id"].to_pylist() == ["007", "008", "009"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("-0.25", "#DIV/0!"), r"line 3, column 'unit price': '#DIV/0!' is not a num"),
        ("Title\n\n" + CLEAN.replace("008", '\n"0\n8"').replace("45", "4 5"), "line 8, .*'4 5'"),
        (CLEAN.replace("1250.75", '"1,250"'), "line 4, .*'1,250'.* thousands"),
        ("age;unit price;member\n1;0,5;1\n1;1.250;1\n", "line 3, .*'1.250'.* thousands"),
        ("age;unit price;member\n1;1.250;1\n", "line 2, .*'1.250'.* thousands"),
        ("age\tunit price\tmember\n1\t1,250\t1\n", "line 2, .*'1,250'.* thousands"),
        ('fee,age,unit price,member\n"0,5",1,1.250,1\n', "'1.250' could be thousands"),
        (CLEAN.replace("1250.75", "1,250.75"), "line 4 has more cells"),
        (CLEAN + "Total,76\n", "line 5 has fewer cells"),
        (CLEAN.replace("008", '"008'), "line 3 has a quote that is not closed"),
        (CLEAN + "Total,76,,\n", "line 5 is the total of the rows above it"),
        (CLEAN + CLEAN, "line 5, column 'age'"),
        (CLEAN.replace("unit price", "unit_price"), "is 'unit_price' meant to be 'unit price'"),
        (CLEAN.replace("id", "age"), "columns 1 and 2 are both named 'age'"),
        (CLEAN.replace("1.5", "1.5é").encode("cp1252"), "line 2 is not UTF-8.* CSV UTF-8"),
        (CLEAN.encode("utf-16"), "CSV UTF-8"),
        (b"PK\x03\x04\x14\x00\x06\x00", "neither Parquet nor UTF-8"),
        (b"PAR1 cut short", "cannot be read"),
        (gzip.compress(CLEAN.encode())[:-9], "cannot be read"),
        ("", "is empty"),
        (CLEAN.split("\n")[0], "has no rows"),
        ("1,2\n3,4\n", "no line names the model's features"),
    ],
)
def test_a_fault_is_named(named, saved, content, message):
    with pytest.raises(DataError, match=f"rows.csv.*{message}"):
        tables.read_matrix(named, saved(content))


def test_a_line_of_separators_among_features_alone(named, saved):
    def read(rows):
        return tables.read_matrix(named, saved("age,unit price,member\n" + rows))

    assert_same_bits(read("1,,3\n,,\n"), [[1, NAN, 3], [NAN] * 3])  # as pandas writes gaps
    assert_same_bits(read("1,2,3\n,,\n,,\n"), [[1, 2, 3]])  # as a sheet is padded
    assert_same_bits(read("NA,,\n1,2,3\n"), [[NAN] * 3, [1, 2, 3]])
    with pytest.raises(DataError, match=r"line 3 has no values; delete it .* or write NA"):
        read("1,2,3\n,,\n4,5,6\n")


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_line_breaks_within_a_cell_are_kept(named, saved, end):
    ids = ["a\r\nb", "a\n \nb", "a\rb"]
    path = saved(end.join(["id,age,unit price,member", *(f'"{text}",1,2,3' for text in ids)]))
    assert kept(named, path, "id") == ids


def test_a_row_may_be_named_total(named, saved):
    assert kept(named, saved(CLEAN + "Total,50,3.5,0\n"), "id")[-1] == "Total"


def test_one_column_keeps_its_missing_rows(saved):
    path = saved(pd.DataFrame({"age": [1, NAN, 3]}).to_csv(index=False) + "\n")
    assert_same_bits(tables.read_matrix(model_of("age"), path), [[1], [NAN], [3]])


@pytest.mark.parametrize(
    "content",
    [
        "1.5,2,3\n4,,6\n",
        "1,5;2;3\n4;;6\n",
        "Title\n1.5,2,3\n4,,6\n",
        "a,b,c\n1.5,2,3\n4,,6\n",
        "Title,,\na,b,c\n1.5,2,3\n4,,6\n",
        "f2,label,f0,f1\n3,0,1.5,2\n6,1,4,\n",
        "f1,f2,f3\n1.5,2,3\n4,,6\n",
        "RI,Na,Mg\n1.5,2,3\n4,,6\n",
        "0,1,2\n1.5,2,3\n4,,6\n",
        ",0,1,2\n0,1.5,2,3\n1,4,,6\n",
        "0,1,2,label\n1.5,2,3,0\n4,,6,1\n",
    ],
)
def test_a_model_without_names(unnamed, saved, content):
    assert_same_bits(tables.read_matrix(unnamed, saved(content)), [[1.5, 2, 3], [4, NAN, 6]])


def test_a_model_without_names_needs_no_guess(unnamed, saved):
    path = saved("id,a,b,c\nf1,1,2,3\n")
    assert kept(unnamed, path, "id") == ["f1"]
    with pytest.raises(DataError, match="takes 3 columns in order, but there are 4"):
        tables.read_matrix(unnamed, path)
    with pytest.raises(DataError, match=r"line 1 .* could be a header or a row"):
        tables.read_matrix(unnamed, saved("0,1,2\n3,4,5\n"))
    with pytest.raises(DataError, match="line 1 counts up from 2019"):
        tables.read_matrix(unnamed, saved("2019,2020,2021\n3.5,4,5\n"))
    for header in ("0,1,2,3", "f0,f1,f2,f3"):  # the label may come first
        with pytest.raises(DataError, match=r"but there are 4|4 columns, not 3"):
            tables.read_matrix(unnamed, saved(header + "\n1,2.5,3,4\n"))


def test_a_row_is_never_taken_for_the_header(saved):
    rows = [[5, 6, 7], [0, 1, 2], [8, 9, 3]]
    path = saved("5,6,7\n0,1,2\n8,9,3\n")
    assert_same_bits(tables.read_matrix(model_of("0", "1", "2"), path), rows)


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_names_that_differ_only_in_case(tmp_path, suffix):
    path, frame = tmp_path / f"rows{suffix}", pd.DataFrame({"X": [1.0], "x": [2.0]})
    frame.to_csv(path, index=False) if suffix == ".csv" else frame.to_parquet(path)
    assert_same_bits(tables.read_matrix(model_of("x", "X"), path), [[2, 1]])


@pytest.mark.filterwarnings("ignore:.*float_precision")
def test_numbers_are_those_of_pandas_and_xgboost(named, saved):
    random = np.random.default_rng(0)
    low = (random.normal(size=300) * 10.0 ** random.integers(-30, 30, 300)).astype(np.float32)
    ties = (low.astype(float) + np.nextafter(low, np.float32("inf"))) / 2
    just_above = [f"{Decimal(tie) * (1 + Decimal('1e-25')):e}" for tie in ties]
    whole = 2**60 + 2**36 + random.integers(-2, 3, 300)  # around a tie that a double cannot see
    lines = [
        f"{a},{b},{b if at else 0.5}\n"
        for at, (a, b) in enumerate(zip(just_above, whole, strict=True))
    ]
    path = saved("age,unit price,member\n" + "".join(lines))
    expected = xgb.DMatrix(pd.read_csv(path, float_precision="round_trip")).get_data().toarray()
    assert_same_bits(tables.read_matrix(named, path), expected)


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_category_names_become_the_models_codes(tmp_path, suffix):
    kind = trained("category_names")
    frame = pd.DataFrame(kind.rows, columns=kind.model.feature_names)
    frame["city"] = [None if np.isnan(code) else CITIES[int(code)] for code in frame["city"]]
    frame["shop"] += 100
    path = tmp_path / f"rows{suffix}"
    frame.to_csv(path) if suffix == ".csv" else frame.astype({"city": "category"}).to_parquet(path)
    assert_same_bits(tables.read_matrix(kind.model, path), kind.rows)


def test_category_names_stay_text(saved):
    names = ["01", "1", "NA", "new york", "true"]
    frame = pd.DataFrame({"kind": pd.Categorical(names * 9), "x": range(45)})
    matrix = xgb.DMatrix(frame, frame["kind"].cat.codes, enable_categorical=True)
    model = xgbcodegen.load(xgb.train({}, matrix, 2))
    path = saved("kind,x\n1,0\n01,0\nNA,0\n,0\nnull,0\ntrue,0\n new\u00a0york ,0\n")
    assert_same_bits(tables.read_matrix(model, path)[:, 0], [1, 0, 2, NAN, NAN, 4, 3])
    with pytest.raises(DataError, match=r"line 3, column 'kind': '001' is not one of the model's"):
        tables.read_matrix(model, saved("kind,x\n1,0\n001,0\n"))


def test_an_empty_cell_is_refused_where_a_category_has_no_name(saved):
    frame = pd.DataFrame({"kind": pd.Categorical(["", "a"] * 9), "x": range(18)})
    model = xgbcodegen.load(xgb.XGBRegressor(enable_categorical=True).fit(frame, [0, 1] * 9))
    path = saved("kind,x\na,0\n ,0\nNA,0\n")
    assert_same_bits(tables.read_matrix(model, path)[:, 0], [1, 0, NAN])
    with pytest.raises(DataError, match=r'line 3, .* missing or the category ""'):
        tables.read_matrix(model, saved("kind,x\na,0\n,0\n"))


def test_names_for_a_model_that_stores_only_codes(saved):
    with pytest.raises(DataError, match=r"'oslo' is not a number; .* give the code"):
        tables.read_matrix(trained("category_codes").model, saved("oslo,1,2,3,4,5\n"))


def test_parquet_columns_whose_names_repeat_or_look_nested(unnamed, tmp_path):
    columns = [[1.0], [2.0], [{"x": 9}], [3.0]]
    pq.write_table(pa.table(columns, ["a.x", "b", "a", "b"]), tmp_path / "rows")
    (block,) = tables.read_blocks(unnamed, tmp_path / "rows", ["a"])
    assert_same_bits(block.matrix, [[1, 2, 3]])


def test_parquet_types(named, tmp_path):
    path = tmp_path / "age=99" / "rows"
    path.parent.mkdir()
    columns = {
        "age": pa.array([31, None, 45], pa.uint8()),
        "unit price": pa.array([Decimal("1.5"), Decimal("-0.25"), Decimal("1250.75")]),
        "member": [True, False, True],
        "id": [2**62 + 1, 2, None],
    }
    pq.write_table(pa.table(columns), path)
    assert_same_bits(tables.read_matrix(named, path), ROWS)
    assert kept(named, path, "id") == columns["id"]
    pq.write_table(pa.table(columns | {"age": pa.array([1, 2, 3], pa.date32())}), path)
    with pytest.raises(DataError, match="'age' holds date32"):
        tables.read_matrix(named, path)


@pytest.mark.parametrize(
    "name", ["*.csv", "r?ws.csv", "[r]ows.csv", "it's.csv", "{a,b}.csv", "a\\*.csv", "a.gz", "~"]
)
def test_a_file_name_is_only_a_name(named, saved, name, monkeypatch):
    saved(CLEAN.replace("31", "99"))
    monkeypatch.chdir(saved(CLEAN, name).parent)
    assert_same_bits(tables.read_matrix(named, name), ROWS)


def test_a_name_like_a_url_is_a_local_path(named, saved, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "file:").mkdir()
    saved(CLEAN, "file:/rows.csv")
    assert_same_bits(tables.read_matrix(named, "file://rows.csv"), ROWS)
    with pytest.raises(DataError, match="No such file"):
        tables.read_matrix(named, "*.csv")


def test_a_pipe(named, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_text, args=[CLEAN], daemon=True).start()
    assert_same_bits(tables.read_matrix(named, pipe), ROWS)


def test_a_long_file_keeps_its_order_and_its_line_numbers(named, saved):
    count = 150_000
    text = "id;age;unit price;member\n" + "".join(f"{n:06};{n};2;1\n" for n in range(count))
    path = saved(text + "last;0;2,5;1\n")  # only now does the decimal mark show
    blocks = list(tables.read_blocks(named, path, ["id"]))
    assert len(blocks) > 2
    assert_same_bits(np.concatenate([b.matrix[:, 0] for b in blocks]), [*range(count), 0])
    assert_same_bits(tables.read_row(named, path, count), [0, 2.5, 1])
    with pytest.raises(DataError, match=f"no row {count + 1}; its rows are 0 to {count}"):
        tables.read_row(named, path, count + 1)
    for last, problem in (("last;x;2;1", ", column 'age'"), ("last;1", " has fewer cells")):
        with pytest.raises(DataError, match=f"line {count + 2}{problem}"):
            tables.read_matrix(named, saved(text + last))


def test_the_missing_extra_is_named(named, saved, monkeypatch):
    monkeypatch.setitem(sys.modules, "duckdb", None)
    with pytest.raises(ToolchainError, match="pip install duckdb pyarrow"):
        tables.read_matrix(named, saved(CLEAN))
