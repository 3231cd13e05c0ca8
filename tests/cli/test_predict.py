import io
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xgboost as xgb
from click.testing import CliRunner

from tests.checks import assert_same_bits, assert_within_4_ulp
from tests.training import trained
from xgbcodegen.api import predicting
from xgbcodegen.cli import main
from xgbcodegen.cli import predict as command
from xgbcodegen.tables.writing import write_blocks

IDS = ["007", "a,b", 'say "no"', "two\nlines", " NA ", "1e3"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def prepare(name):
    kind = trained(name)
    kind.booster.save_model("model.json")
    frame = pd.DataFrame(kind.rows).add_prefix("f").assign(id=IDS * 50)
    frame.to_csv("rows.csv", index=False)
    frame.to_parquet("rows.parquet")
    return kind


def run(*arguments, status=0, **options):
    result = CliRunner().invoke(main, ["predict", "model.json", *arguments], **options)
    assert result.exit_code == status, result.output or result.exception
    return result


def read(source, **options):
    source = io.StringIO(source.stdout) if hasattr(source, "stdout") else source
    exact = {"dtype": {"id": str}, "keep_default_na": False}
    return pd.read_csv(source, **exact, **options)


@pytest.mark.parametrize("name", ["binary", "softprob", "softmax", "multi_label"])
def test_each_output_is_xgboosts(name):
    kind = prepare(name)
    probabilities, classes = kind.classify(kind.rows)
    assert_within_4_ulp(read(run("rows.csv")), kind.predict())
    assert_same_bits(read(run("rows.csv", "--output", "margin")), kind.margins())
    assert_same_bits(read(run("rows.csv", "--output", "leaves")), kind.predict(pred_leaf=True))
    assert_same_bits(read(run("rows.csv", "--output", "class")), classes)
    given = read(run("rows.csv", "--output", "probability"))
    np.testing.assert_allclose(given, probabilities, 1e-6, 3e-7)
    assert list(given)[:2] == ["probability_0", "probability_1"]


@pytest.mark.parametrize("source", ["rows.csv", "rows.parquet"])
@pytest.mark.parametrize("target", ["out.csv", "out.TSV", "out.csv.gz", "out.parquet"])
def test_ids_keep_their_text_in_every_format(source, target):
    kind = prepare("regression")
    result = run(source, "--keep", "id", "-o", target)
    assert (result.stdout, result.stderr.split("\n")[0]) == ("", f"Scored 300 rows into {target}")
    separator = "\t" if target.endswith("TSV") else ","
    table = pd.read_parquet(target) if "parquet" in target else read(target, sep=separator)
    assert list(table) == ["id", "prediction"]
    assert table["id"].tolist() == IDS * 50
    assert_same_bits(table["prediction"], kind.predict())


def test_kept_parquet_columns_keep_their_types():
    prepare("regression")
    extra = {
        "seen": pa.array(range(300), pa.timestamp("ns", "Asia/Seoul")),
        "waited": pa.array(range(300), pa.duration("s")),
        "sum": pa.array(range(300), pa.decimal256(50, 2)),
    }
    table = pq.read_table("rows.parquet")
    pq.write_table(pa.table(dict(zip(table.column_names, table, strict=True)) | extra), "rows.pq")
    run("rows.pq", *(f"--keep={name}" for name in extra), "-o", "out.parquet")
    assert pq.read_table("out.parquet").select(list(extra)).equals(pa.table(extra))
    assert "write Parquet instead" in run("rows.pq", "--keep=waited", status=2).stderr
    months = pd.period_range("2020-01", periods=300, freq="M")
    table.to_pandas().assign(month=months).to_parquet("rows.pq")
    assert "pandas periods" in run("rows.pq", "--keep=month", status=2).stderr


def test_columns_that_are_taken_in_order_are_named(folder):
    prepare("regression")
    (folder / "rows.csv").write_text("a,b,c,d,e,f\n1,2,3,4,5,6\n")
    assert "reads 'a', 'b'" in run("rows.csv").stderr
    (folder / "rows.csv").write_text("Title\n1,2,3,4,5,6\n")
    assert "first row is line 2" in run("rows.csv").stderr


def test_numbers_read_back_to_the_same_float32(folder):
    bits = np.random.default_rng(0).integers(0x7F800000, size=5000, dtype=np.uint32)
    # The shortest text of 0x15AE43FD gives its neighbour when it is read through a double.
    numbers = np.append(bits, np.uint32([0x15AE43FD, 1, 0x80000000, 0x7F800000])).view(np.float32)
    write_blocks(folder / "out.csv", [{"x": numbers}])
    assert_same_bits(list(map(float, (folder / "out.csv").read_text().split()[1:])), numbers)


def test_standard_input_and_model_options(folder):
    kind = prepare("marker")
    result = run(
        "-",
        "--missing",
        "-999",
        "--rounds",
        "0:2",
        "--output",
        "margin",
        input=(folder / "rows.csv").read_bytes(),
    )
    assert_same_bits(read(result), kind.predict(output_margin=True, iteration_range=(0, 2)))
    assert "-999" in result.stderr


def test_a_long_run_is_built_or_else_falls_back_to_numpy(folder, monkeypatch):
    prepare("binary")
    unbuilt = run("rows.csv").stdout
    monkeypatch.setattr(predicting, "_PAIRS_WORTH_A_BUILD", 0)
    monkeypatch.setattr(command, "_QUIET_SECONDS", 0)
    built = run("rows.csv")
    assert built.stdout == unbuilt
    assert "300 rows (" in built.stderr and "NumPy" not in built.stderr
    monkeypatch.setenv("XGBCODEGEN_CACHE", str(folder / "cache"))
    monkeypatch.setenv("PATH", "")
    monkeypatch.setitem(sys.modules, "ziglang", None)
    fallen_back = run("rows.csv")
    assert fallen_back.stdout == unbuilt
    assert "no C compiler" in fallen_back.stderr


def test_a_header_alone_gives_a_header_alone(folder):
    prepare("binary")
    (folder / "none.csv").write_text("id,f0,f1,f2,f3,f4,f5\n")
    assert run("none.csv", "--keep", "id").stdout == "id,prediction\n"
    run("none.csv", "--output", "leaves", "-o", "out.parquet")
    assert pd.read_parquet("out.parquet").shape == (0, 6)


@pytest.mark.parametrize("target", ["out.csv", "out.parquet"])
def test_a_late_fault_leaves_the_output_as_it_was(folder, target):
    prepare("binary")
    (folder / "rows.csv").write_text("1,2,3,4,5,6\n" * 70_000 + "1,2,x,4,5,6\n")
    (folder / target).write_text("earlier")
    before = set(folder.iterdir())
    assert "line 70001" in run("rows.csv", "-o", target, status=2).stderr
    assert (folder / target).read_text() == "earlier"
    assert set(folder.iterdir()) == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("rows.csv -o rows.csv", "rows.csv is one of the inputs"),
        ("rows.csv -o model.json", "model.json is one of the inputs"),
        ("rows.csv -o out.xlsx", "end its name in .csv"),
        ("rows.csv -o nowhere/out.csv", "cannot write nowhere/out.csv"),
        ("rows.csv --keep idd", "is 'id' meant"),
        ("rows.csv --output class", "has no classes"),
        ("clash.csv --keep prediction", "a result has that name"),
        ("absent.csv", "No such file"),
        (".", "is a folder"),
    ],
)
def test_bad_usage(folder, arguments, message):
    prepare("regression")
    (folder / "clash.csv").write_text("prediction,f0,f1,f2,f3,f4,f5\n1,1,1,1,1,1,1\n")
    result = run(*arguments.split(), status=2)
    assert message in result.stderr
    assert not result.stdout


def test_an_estimator_stops_at_its_best_round():
    kind = prepare("regression")
    labels = np.random.default_rng(0).normal(size=300)
    estimator = xgb.XGBRegressor(early_stopping_rounds=3)
    estimator.fit(
        kind.rows[:200], labels[:200], eval_set=[(kind.rows[200:], labels[200:])], verbose=False
    )
    estimator.save_model("model.json")
    assert_same_bits(read(run("rows.parquet")), estimator.predict(kind.rows))
