"""Every kind of model, and the edges of float32, on every engine against XGBoost."""

from dataclasses import replace
from decimal import Decimal

import numpy as np
import pytest
import xgboost as xgb

from tests import handmade
from tests.checks import assert_same_bits
from tests.targets import Expected
from tests.training import KINDS, Trained, trained
from xgbcodegen.errors import ToolchainError
from xgbcodegen.ir import CodeSets
from xgbcodegen.lowering.probes import probe_rows

LARGEST, SMALLEST = float(np.finfo(np.float32).max), 2.0**-149


def one_bit_each(splits, **options):
    """Trees on the feature "a" whose margin shows which way each went, for both missing sides."""
    trees = [(0, split, 0.0, 2.0**at, *["left"] * (at % 2)) for at, split in enumerate(splits)]
    assert len(trees) <= 24
    return handmade.booster(trees, names=["a"], base_score=0.0, **options)


def expected_margins(booster, values, missing=np.nan):
    return booster.inplace_predict(values.reshape(-1, 1), predict_type="margin", missing=missing)


def around(values):
    """The doubles at and beside the points where rounding to these float32s starts and stops."""
    exact = np.float32(values)
    with np.errstate(over="ignore"):
        sides = np.array([np.nextafter(exact, np.float32(end)) for end in (-np.inf, np.inf)], float)
    halfway = ((sides.clip(-(2.0**128), 2.0**128) + exact) / 2).ravel()
    return np.r_[exact, halfway, np.nextafter(halfway, -np.inf), np.nextafter(halfway, np.inf)]


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_model(session, kind):
    example = trained(kind)
    # Where expectiles cancel, the last bit of the C library's log1pf is worth many of theirs.
    probes = [] if kind == "expectiles" else [probe_rows(example.model)]
    rows = np.vstack([example.rows, *probes])
    session.check(Expected.of_trained(kind, example, rows))


def test_saved_cases(session, saved_case):
    session.check(Expected.of_case(saved_case))


@pytest.mark.parametrize("missing", [np.nan, 0.1, 0.0, np.inf])
def test_doubles_route_as_their_float32(session, missing):
    thresholds = [0.1, -0.1, 5.1, 30, 0, SMALLEST, -3 * SMALLEST, 2.0**-126, 1e-5, 1e25, LARGEST]
    booster = one_bit_each([*thresholds, -LARGEST, np.inf, -np.inf])
    values = np.r_[around(thresholds), 1e-300, -1e-300, -0.0, 1e300, -1e300, np.inf, -np.inf]
    values = np.r_[values, np.nan]
    scores = session.scores(Trained(booster, values, missing).model, values[:, None])
    for margins in scores.margins:
        assert_same_bits(margins, expected_margins(booster, values, missing))


def test_real_columns(session):
    thresholds = np.float32([0.1, -0.1, 5.1, 30, 0, 1e-40])
    booster, values = one_bit_each(thresholds), np.float32(np.r_[around(thresholds), np.nan])
    margins = session.margins(Trained(booster, values).model, {"a": ("REAL", values.tolist())})
    assert_same_bits(margins, expected_margins(booster, values))


def test_boolean_columns(session):
    booster, columns = one_bit_each([0.5, 1]), {"a": ("BOOLEAN", [False, True, None])}
    model = Trained(booster, None).model
    if session.dialect == "postgres":
        with pytest.raises(ToolchainError, match="cannot cast type boolean"):
            session.margins(model, columns)
    else:
        expected = expected_margins(booster, np.array([0, 1, np.nan]))
        assert_same_bits(session.margins(model, columns), expected)


def test_integer_columns_round_once(session):
    thresholds = [3, 2.5, 2**24 + 2, 2**24 + 4, 2**60 + 2**37, 2**60 + 2**38, -(2**60), 2**63]
    points = [2, 2**24 + 1, 2**24 + 3, 2**60 + 2**36, 2**60 + 3 * 2**36, 2**63 - 2**38, 2**63 - 2]
    values = [sign * point + step for point in points for sign in (1, -1) for step in (-1, 0, 1)]
    booster, values = one_bit_each(thresholds), [*values, -(2**63)]
    margins = session.margins(Trained(booster, None).model, {"a": ("BIGINT", values)})
    assert_same_bits(margins, expected_margins(booster, np.array(values, np.int64)))


def test_decimal_columns_route_as_their_double(session):
    thresholds = np.random.default_rng(0).normal(size=20) * 100
    booster, values = one_bit_each(thresholds), around(thresholds)
    # SQLite has no such type: it stores the double.
    stored = [x if session.dialect == "sqlite" else Decimal(repr(x)) for x in values.tolist()]
    margins = session.margins(Trained(booster, None).model, {"a": ("DECIMAL(38, 25)", stored)})
    assert_same_bits(margins, expected_margins(booster, values))


def test_sets_of_codes(session):
    most = set(range(40))
    booster = one_bit_each([s for s in ({0}, {1, 3}, most, most - {2, 30}, {99}) for _ in "12"])
    values = np.r_[np.arange(-2, 42), -0.5, -0.0, -1e-60, 2.5, 3 - 1e-9, 40 - 1e-9, 1e30, np.nan]
    expected = Expected.of_trained("codes", Trained(booster, values[:, None]))
    # XGBoost cannot load an empty set, but one that no row is in acts as one.
    forest = expected.model.forest
    emptied = replace(forest, category_sets=CodeSets.of([*list(forest.category_sets)[:-1], []]))
    session.check(replace(expected, model=replace(expected.model, forest=emptied)))


@pytest.mark.parametrize("scale", [1.0, 1e-38, 1e-43, 1e30])
def test_each_addition_rounds_to_float32(session, scale):
    """Leaves of like size make many sums that lie exactly halfway between two float32s."""
    random = np.random.default_rng(0)
    trees = [(at % 3, random.normal(), *random.normal(size=2) * scale) for at in range(40)]
    example = Trained(handmade.booster(trees, base_score=0.0), random.normal(size=(300, 3)))
    session.check(Expected.of_trained("sums", example))


def test_a_sum_beyond_float32_is_infinite_or_an_error(session):
    trees = [(0, 0, 1.0, 3e38), (1, 0, 1.0, 3e38), (2, 0, 1.0, -3e38)]
    example = Trained(handmade.booster(trees), np.array([[1.0, 1, 1], [1, -1, 1]]))
    if session.dialect == "postgres":
        with pytest.raises(ToolchainError, match="overflow"):
            session.scores(example.model, example.rows)
    else:
        session.check(Expected.of_trained("overflow", example))


@pytest.mark.parametrize("objective", ["binary:logistic", "reg:gamma"])
def test_extreme_margins_have_predictions(session, objective):
    leaves = [-1e30, -800, -104, -95, -88.8, -20, 0, 20, 88.7, 89, 800, 1e30]
    tree = leaves[0]
    for at, leaf in enumerate(leaves[1:], 1):
        tree = (0, at, tree, leaf)
    booster = handmade.booster([tree], names=["a"], objective=objective)
    session.check(Expected.of_trained(objective, Trained(booster, np.arange(12.0)[:, None])))


@pytest.mark.parametrize("kind", ["linear", "linear_classes"])
def test_linear_models_at_every_scale(session, kind):
    example = trained(kind)
    rows = example.rows * 10.0 ** np.linspace(-50, 30, len(example.rows))[:, None]
    session.check(Expected.of_trained(kind, example, rows))


def test_products_too_small_for_float32(session):
    rows = np.random.default_rng(0).normal(size=(200, 3))
    plain = {"booster": "gblinear", "base_score": 0}
    booster = xgb.train(plain, xgb.DMatrix(np.vstack([rows, -rows]), np.zeros(400)), 1)
    saved = booster.save_raw("json").decode()
    start = saved.index('"weights":[')
    saved = saved[:start] + '"weights":[0.3,-0.011,7e-5,0.0' + saved[saved.index("]", start) :]
    example = Trained(xgb.Booster(model_file=bytearray(saved.encode())), rows * 1e-39)
    session.check(Expected.of_trained("subnormal products", example))
