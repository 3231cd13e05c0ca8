import os
import pickle
import signal
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp
import xgboost as xgb

import xgbcodegen
from tests.checks import assert_same_bits, assert_within_4_ulp
from tests.training import CITIES, trained
from xgbcodegen import DataError, OptionError
from xgbcodegen.running import predictor as predictor_module

KINDS = (
    "binary hinge softprob softprob_of_two softmax multi_label quantiles linear marker no_rounds"
)


@cache
def compiled(kind):
    return xgbcodegen.compile(trained(kind).model)


def many(rows, count):
    return rows[np.random.default_rng(0).integers(len(rows), size=count)]


def as_sparse(rows):
    stored = ~np.isnan(rows)
    return sp.csr_matrix((rows[stored], np.nonzero(stored)), rows.shape)


@pytest.fixture(scope="module")
def wide():
    """Wider than the strips that the bridge transposes, and not a multiple of them."""
    random = np.random.default_rng(0)
    rows = random.normal(size=(1500, 23)) * 40
    rows[random.random(rows.shape) < 0.1] = np.nan
    rows[random.random(rows.shape) < 0.1] = 0
    names = [f"x{at}" for at in range(23)]
    matrix = xgb.DMatrix(rows, np.nansum(rows, axis=1), feature_names=names)
    booster = xgb.train({"max_depth": 5}, matrix, 20)

    def margins(data, **options):
        return booster.inplace_predict(
            data, predict_type="margin", validate_features=False, **options
        )

    return xgbcodegen.compile(booster), rows, margins


@pytest.mark.parametrize("name", KINDS.split())
def test_every_answer_is_xgboosts(name):
    kind, predictor = trained(name), compiled(name)
    rows = many(kind.rows, 1100)
    base = np.random.default_rng(1).normal(size=kind.margins(rows).shape).squeeze()
    for base_margin in (None, base):
        margins, outputs = kind.margins(rows, base_margin), kind.predict(rows, base_margin)
        assert predictor.predict_margin(rows, base_margin).shape == margins.squeeze().shape
        assert predictor.predict(rows, base_margin).shape == outputs.squeeze().shape
        assert_same_bits(predictor.predict_margin(rows, base_margin), margins)
        assert_within_4_ulp(predictor.predict(rows, base_margin), outputs)
    if predictor.model.classifier:
        probabilities, classes = kind.classify(rows)
        np.testing.assert_allclose(
            predictor.predict_proba(rows), probabilities, 1e-6, 3e-7, strict=True
        )
        np.testing.assert_array_equal(predictor.predict_class(rows), classes)
        own_base = predictor.model.base_margin.squeeze()
        assert_same_bits(predictor.predict_proba(rows, own_base), predictor.predict_proba(rows))
    else:
        for method in (predictor.predict_proba, predictor.predict_class):
            with pytest.raises(OptionError, match="no classes"):
                method(rows)


@pytest.mark.parametrize("dtype", [*"efdgbhilqBHILQ?", ">f4", ">i8"])
def test_arrays_of_every_type_and_order(wide, dtype):
    predictor, rows, margins = wide
    if np.dtype(dtype).kind != "f":
        rows = np.nan_to_num(rows).astype(np.int64)  # the negative ones become huge if unsigned
    array = rows.astype(dtype)
    expected = margins(array.astype(np.float32))
    padded = np.repeat(array, 2, axis=1)
    unaligned = np.frombuffer(b"." + array.tobytes(), dtype, offset=1).reshape(array.shape)
    by_columns = np.asfortranarray(array)
    for form in (array, by_columns, padded[:, ::2], np.hstack([array, array])[:, :23], unaligned):
        for run in (slice(None), slice(None, None, -3), slice(1), slice(5, 12), slice(0)):
            assert_same_bits(predictor.predict_margin(form[run]), expected[run])
        assert_same_bits(predictor.predict_margin(form[7]), expected[7:8])


def test_frames_are_matched_by_name(wide):
    predictor, rows, margins = wide
    frame = pd.DataFrame(rows, columns=predictor.model.feature_names)
    mixed = frame.assign(x1=frame.x1.fillna(0).astype(int), x2=frame.x2.astype("Float32"))
    for table in (frame, mixed):
        shuffled = table[table.columns[::-1]].assign(note="text")
        for form in (table, shuffled, pl.from_pandas(shuffled), pa.table(shuffled)):
            assert_same_bits(predictor.predict_margin(form), margins(table))
    with pytest.raises(DataError, match="x3"):
        predictor.predict(frame.drop(columns="x3"))


def test_categories_are_matched_by_name():
    kind = trained("category_names")
    frame = pd.DataFrame(kind.rows, columns=kind.model.feature_names)
    for column, names in (("city", CITIES), ("shop", list(range(100, 170)))):
        values = pd.Categorical.from_codes(frame[column].fillna(-1).astype(int), names)
        frame[column] = values.reorder_categories(names[::-1])
    assert_same_bits(compiled("category_names").predict_margin(frame), kind.margins())


def test_absent_entries_are_missing_and_stored_zeros_are_not(wide):
    predictor, rows, margins = wide
    sparse = as_sparse(rows)
    long_indices = sp.csr_array(sparse)
    long_indices.indices, long_indices.indptr = (
        sparse.indices.astype(int),
        sparse.indptr.astype(int),
    )
    for form in (sparse, sparse.astype(np.float32), sparse.tocsc(), sparse.tocoo(), long_indices):
        assert_same_bits(predictor.predict_margin(form), margins(sparse))
    with pytest.raises(DataError, match="23 features"):
        predictor.predict(sparse[:, 1:])


@pytest.mark.parametrize("rounds", [0, 10])
def test_a_model_that_reads_few_of_its_features(rounds):
    random = np.random.default_rng(0)
    sparse = sp.random(300, 3000, 0.05, "csr", random_state=0)
    booster = xgb.train({"max_depth": 3}, xgb.DMatrix(sparse, random.normal(size=300)), rounds)
    expected = booster.predict(xgb.DMatrix(sparse), output_margin=True)
    rows = np.where(sparse.toarray() == 0, np.nan, sparse.toarray())
    predictor = xgbcodegen.compile(booster)
    frame = pd.DataFrame(rows).astype({0: "f4"})
    for scorer in (predictor, predictor.model):
        for form in (sparse, rows, rows.astype("f4"), np.asfortranarray(rows), frame):
            assert_same_bits(scorer.predict_margin(form), expected)
        assert_same_bits(scorer.predict_margin(rows[5].astype("f4")), expected[5:6])
        with pytest.raises(DataError, match="3000 features"):
            scorer.predict(sparse[:, 1:])


def test_one_row_in_any_form(wide):
    predictor, rows, margins = wide
    by_name = dict(zip(predictor.model.feature_names, rows[0], strict=True))
    for row in (rows[0], rows[0].tolist(), by_name, pd.Series(by_name)):
        answer = predictor.predict_margin(row, base_margin=[2.5])
        assert answer.shape == (1,)
        assert_same_bits(answer, margins(rows[:1], base_margin=np.array([2.5])))


def test_masked_values_are_missing(wide):
    predictor, rows, margins = wide
    masked = np.ma.array(np.nan_to_num(rows), mask=np.isnan(rows))
    assert_same_bits(predictor.predict_margin(masked), margins(rows))


@pytest.mark.parametrize(
    "data",
    [
        np.zeros((2, 22)),
        np.zeros(24),
        np.zeros((2, 2, 23)),
        np.array(1.0),
        np.zeros((2, 23), "M8[s]"),
        np.zeros((2, 23), complex),
        "rows",
        None,
    ],
)
def test_what_is_not_rows_is_refused(wide, data):
    with pytest.raises(DataError):
        wide[0].predict(data)


def test_a_wrong_base_margin_or_thread_count_is_refused(wide):
    with pytest.raises(DataError, match="base_margin"):
        wide[0].predict(wide[1], np.zeros(7))
    for threads in (0, -1, 1.5, "2"):
        with pytest.raises(OptionError, match="threads"):
            xgbcodegen.compile(wide[0].model, threads)


def test_calls_leak_nothing(wide):
    predictor, rows, _ = wide
    row, base = rows[:2].copy(), np.zeros(2, np.float32)
    before = sys.getrefcount(row), sys.getrefcount(base)
    tracemalloc.start()
    for _ in range(3000):
        compiled("binary").predict_proba(row[:, :6])
        predictor.predict(row)
        predictor.predict(row, base)
    held = tracemalloc.take_snapshot().filter_traces([tracemalloc.Filter(True, "*/predictor.py")])
    tracemalloc.stop()
    assert len(held.traces) < 500
    assert (sys.getrefcount(row), sys.getrefcount(base)) == before


FORMS = {
    "doubles": lambda rows: rows,
    "by columns": np.asfortranarray,
    "halves": lambda rows: rows.astype(np.float16),
    "frame": lambda rows: pd.DataFrame(rows).add_prefix("x").astype({"x0": "Float64"}),
    "sparse": as_sparse,
}


@pytest.mark.parametrize("form", FORMS)
def test_working_memory_does_not_grow_with_the_rows(wide, form):
    predictor, rows, margins = wide

    def working_memory(count):
        data, base = FORMS[form](many(rows, count)), np.linspace(0, 1, count)
        tracemalloc.start()
        answers = predictor.predict_margin(data, base)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert_same_bits(answers[-2000:], margins(data[-2000:], base_margin=base[-2000:]))
        return peak - answers.nbytes

    assert working_memory(400_000) < working_memory(200_000) + 100_000


def test_many_callers_each_with_many_threads(wide, monkeypatch):
    monkeypatch.setattr(predictor_module, "_usable_cores", lambda: 5)
    _, rows, margins = wide
    predictor, rows = xgbcodegen.compile(wide[0].model), many(rows, 60_001)
    expected = margins(rows)
    starts = [0, 1, 511, 30_000, 59_000, 60_000] * 8
    with ThreadPoolExecutor(4) as pool:
        answers = pool.map(lambda start: predictor.predict_margin(rows[start:]), starts)
    for start, answer in zip(starts, answers, strict=True):
        assert_same_bits(answer, expected[start:])


def test_other_threads_run_during_a_call(wide):
    """With no forced switches, the other thread can run only if the call gives up the GIL."""
    predictor, rows, _ = wide
    rows, may_run, ran = many(rows, 50_000), threading.Event(), []
    other = threading.Thread(target=lambda: ran.append(may_run.wait()))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        other.start()
        may_run.set()
        for _ in range(2000):
            if not ran:
                predictor.predict(rows)
        assert ran
    finally:
        sys.setswitchinterval(interval)
        other.join()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_scores_while_the_parent_does(wide):
    predictor, rows, margins = wide
    rows = many(rows, 100_000)
    expected = margins(rows)
    with ThreadPoolExecutor(1) as pool:
        busy = pool.submit(lambda: [predictor.predict(rows) for _ in range(20)])
        if not (child := os.fork()):
            signal.alarm(60)
            try:
                os._exit(int((predictor.predict_margin(rows) != expected).any()))
            finally:
                os._exit(2)
        assert os.waitpid(child, 0)[1] == 0
        assert_same_bits(busy.result()[-1], expected)


def test_a_pickle_needs_no_compiler(wide, tmp_path, monkeypatch):
    predictor, rows, margins = wide
    pickled = pickle.dumps(predictor.predict_margin)
    monkeypatch.setenv("XGBCODEGEN_CACHE", str(tmp_path))
    monkeypatch.setenv("PATH", "")
    monkeypatch.setitem(sys.modules, "ziglang", None)
    assert_same_bits(pickle.loads(pickled)(rows), margins(rows))


def test_dask_workers(wide, tmp_path):
    import dask.array
    from distributed import Client, LocalCluster

    predictor, rows, margins = wide
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=2,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            env={"XGBCODEGEN_CACHE": str(tmp_path)},
        ) as cluster,
        Client(cluster),
    ):
        blocks = dask.array.from_array(rows, chunks=(200, -1))
        answers = blocks.map_blocks(predictor.predict_margin, drop_axis=1, dtype="f4").compute()
    assert_same_bits(answers, margins(rows))
    assert list(tmp_path.iterdir())
