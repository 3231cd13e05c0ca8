import gzip
import io
import json
import pickle
from pathlib import Path

import joblib
import numpy as np
import pytest
import xgboost as xgb
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tests.checks import assert_same_bits
from xgbcodegen import ModelError, evaluate, load
from xgbcodegen.rows import as_matrix

# Early-stopped classifiers with missing=-999, pickled by the release in each file's name.
OLD_PICKLES = Path(__file__).parent / "pickles"
OLD_ANSWERS = json.loads((OLD_PICKLES / "answers.json").read_text())

random = np.random.default_rng(0)
X = random.normal(size=(200, 4))
Y = X[:, 0] + X[:, 1] * X[:, 2] + random.normal(size=200)
X[random.random(X.shape) < 0.1] = -999
CLASSES = np.digitize(Y, [-0.5, 0.5])
SMALL = {"n_estimators": 3, "max_depth": 2, "missing": -999}


def margins(model, rows=X):
    return evaluate.margins(model, as_matrix(model, rows))


def joblib_bytes(value, **options):
    joblib.dump(value, file := io.BytesIO(), **options)
    return file.getvalue()


def live_and_pickled(value):
    return value, pickle.dumps(value), joblib_bytes(value)


@pytest.fixture(scope="module")
def stopped():
    estimator = xgb.XGBClassifier(
        learning_rate=1, missing=np.float32(-999), early_stopping_rounds=2
    )
    return estimator.fit(X[:99], CLASSES[:99], eval_set=[(X[99:], CLASSES[99:])], verbose=False)


WRITERS = {
    "live": lambda value: value,
    **{f"protocol {n}": lambda value, n=n: pickle.dumps(value, n) for n in range(6)},
    "gzipped pickle": lambda value: gzip.compress(pickle.dumps(value)),
    "joblib": joblib_bytes,
    **{
        f"joblib {method}": lambda value, method=method: joblib_bytes(value, compress=(method, 3))
        for method in ("zlib", "gzip", "bz2", "xz", "lzma")
    },
}


@pytest.mark.parametrize("writer", WRITERS)
def test_an_estimator_keeps_its_marker_and_best_iteration(stopped, writer):
    model = load(WRITERS[writer](stopped))
    assert model.n_rounds == stopped.best_iteration + 1 < model.origin.total_rounds
    assert_same_bits(margins(model), stopped.predict(X, output_margin=True))


def test_a_booster_uses_every_round_even_if_an_estimator_saved_it(stopped, tmp_path):
    stopped.save_model(path := tmp_path / "model.ubj")
    assert load(path).n_rounds == stopped.best_iteration + 1
    booster = xgb.Booster(model_file=path)
    for source in live_and_pickled(booster):
        assert_same_bits(margins(load(source)), booster.predict(xgb.DMatrix(X), output_margin=True))


def squared_error(labels, predictions):
    return predictions - labels, np.ones_like(labels)


@pytest.mark.parametrize(
    ("estimator", "labels"),
    [
        (xgb.XGBRegressor(**SMALL), Y),
        (xgb.XGBRegressor(**SMALL, objective=squared_error), Y),
        (xgb.XGBRegressor(booster="gblinear", n_estimators=3, missing=-999), Y),
        (xgb.XGBRFRegressor(**SMALL), Y),
        (xgb.XGBRanker(**SMALL), CLASSES),
        (xgb.XGBRFClassifier(**SMALL), CLASSES),
        (xgb.XGBClassifier(**SMALL), Y > 0),
        (xgb.XGBClassifier(**SMALL), np.column_stack([Y > 0, Y > 1])),
        (xgb.XGBClassifier(**SMALL, objective="reg:logistic"), Y > 0),
        (xgb.XGBClassifier(**SMALL, objective="binary:logitraw"), Y > 0),
        (xgb.XGBClassifier(**SMALL, objective="multi:softmax"), CLASSES),
        (xgb.XGBClassifier(**SMALL, objective="multi:softprob", num_class=2), Y > 0),
    ],
)
@pytest.mark.filterwarnings("ignore:.*XGBRF")
def test_every_estimator_answers_as_it_does_itself(estimator, labels):
    groups = {"qid": np.arange(200) // 20} if isinstance(estimator, xgb.XGBRanker) else {}
    estimator.fit(X, labels, **groups)
    for model in map(load, live_and_pickled(estimator)):
        assert_same_bits(margins(model), estimator.predict(X, output_margin=True))
        if isinstance(estimator, xgb.XGBClassifier):
            assert_same_bits(evaluate.classes(model, margins(model)), estimator.predict(X))


@pytest.mark.parametrize("name", OLD_ANSWERS)
def test_pickles_from_old_releases(name):
    model, answers = load(OLD_PICKLES / name), OLD_ANSWERS[name]
    found = margins(model, answers["rows"])
    if name < "1.3":  # which added the base last
        np.testing.assert_allclose(found, answers["margin"], rtol=0, atol=1e-6)
    else:
        assert_same_bits(found, answers["margin"])
    labels = model.classifier.labels or range(3)
    assert [labels[number] for number in evaluate.classes(model, found)[:, 0]] == answers["labels"]
    assert model.feature_names == ("age", "size m2", "dose")
    assert model.n_rounds == answers["best"] + 1


def test_a_fitted_search_and_a_lone_step_are_unwrapped():
    grid = {"max_depth": np.array([1, 2]), "grow_policy": ["lossguide"]}
    search = GridSearchCV(xgb.XGBRegressor(**SMALL), grid, cv=2)
    for source in live_and_pickled(search):
        with pytest.raises(ModelError, match="no best estimator"):
            load(source)
    for wrapper in (search, make_pipeline("passthrough", xgb.XGBRegressor(**SMALL))):
        for source in live_and_pickled(wrapper.fit(X, Y)):
            assert_same_bits(margins(load(source)), wrapper.predict(X))


class Doubled(xgb.XGBRegressor):
    def predict(self, rows):
        return 2 * super().predict(rows)


def scaled():
    return make_pipeline(StandardScaler(), xgb.XGBClassifier(**SMALL))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (scaled, r"Pipeline \(StandardScaler\).*\[-1\]"),
        (lambda: GridSearchCV(scaled(), {}, cv=2), r"StandardScaler.*best_estimator_\[-1\]"),
        (lambda: CalibratedClassifierCV(xgb.XGBClassifier(**SMALL), cv=2), "calibrator changes"),
        (LinearRegression, "LinearRegression: it is not a Booster"),
        (lambda: Doubled(**SMALL), r"Doubled.*\.get_booster\(\)"),
    ],
)
def test_a_wrapper_is_never_dropped_in_silence(make, message):
    for source in live_and_pickled(make().fit(X, Y > 0)):
        with pytest.raises(ModelError, match="(?s)" + message):
            load(source)


def test_the_lines_in_a_refusal_save_the_model(stopped, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    joblib.dump({"means": np.zeros(3), "model": stopped}, "model.pkl")
    with pytest.raises(ModelError, match="holds a dict") as refusal:
        load("model.pkl")
    exec("\n".join(map(str.strip, str(refusal.value).splitlines()[-2:])))  # noqa: S102
    assert load("model.json", missing=-999).sha256 == load(stopped).sha256


def test_what_is_not_fitted_is_refused():
    for source in (*live_and_pickled(xgb.XGBClassifier()), xgb.Booster()):
        with pytest.raises(ModelError, match="fitted"):
            load(source)


class Touch:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_nothing_in_a_pickle_is_run_or_imported(tmp_path, monkeypatch):
    witness = tmp_path / "ran"
    with pytest.raises(ModelError, match=r"holds a _?io\.open"):
        load(pickle.dumps(Touch(witness)))
    estimator = xgb.XGBRegressor(**SMALL).fit(X, Y)
    estimator.extra = np.array([Touch(witness)])  # which joblib writes as a pickle of its own
    assert load(joblib_bytes(estimator)).sha256 == load(estimator).sha256
    (tmp_path / "planted.py").write_text(f"open({str(witness)!r}, 'w')")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(ModelError, match=r"holds a planted\.Model"):
        load(b"cplanted\nModel\n)R.")
    assert not witness.exists()


def test_a_bytearray_as_dill_writes_it(stopped):
    data = pickle.dumps(stopped, 2)
    as_dill = data.replace(
        b"c__builtin__\nbytearray\n", b"cdill._dill\n_load_type\n(Vbytearray\ntR"
    )
    assert as_dill != data
    assert load(as_dill).sha256 == load(stopped).sha256


def test_a_truncated_pickle_is_refused(stopped):
    for data in (pickle.dumps(stopped), joblib_bytes(stopped, compress=3)):
        with pytest.raises(ModelError, match="truncated"):
            load(data[:-20])
