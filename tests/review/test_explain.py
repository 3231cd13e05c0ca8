from pathlib import Path

import numpy as np
import pytest

import xgbcodegen
from tests import handmade
from tests.checks import assert_same_bits, assert_within_4_ulp
from tests.training import KINDS, trained

TREES = [(0, 1.5, -1.0, (1, 2, 0.25, 4.0, "left")), (2, {1, 4}, 8.0, 16.0), 0.125]


@pytest.mark.parametrize("kind", KINDS)
def test_the_running_sum_ends_on_xgboosts_margin(kind):
    made = trained(kind)
    model, margins, predictions = made.model, made.margins(), made.predict()
    for row in range(8):
        explanation = xgbcodegen.explain(model, made.rows, row)
        totals = np.float32(explanation.base_margin)
        for step in explanation.steps:
            totals[step.margin] += np.float32(step.value)
            assert totals[step.margin] == step.total
        assert_same_bits(totals, margins[row])
        assert_same_bits(explanation.margin, margins[row])
        assert_within_4_ulp(explanation.prediction, predictions[row])


def test_leaves_contributions_and_class_are_xgboosts():
    made = trained("softprob")
    explanation = xgbcodegen.explain(made.booster, made.rows[7])
    assert [step.leaf for step in explanation.steps] == made.predict(pred_leaf=True)[7].tolist()
    assert explanation.label == made.classify(made.rows)[1][7]
    expected = made.predict(pred_contribs=True)[7].reshape(4, -1)
    assert explanation.expected_margin == pytest.approx(expected[:, -1], abs=1e-5)
    for items, shares in zip(explanation.contributions, expected, strict=True):
        sizes = [abs(item.contribution) for item in items]
        assert sizes == sorted(sizes, reverse=True)
        by_name = {item.feature: item.contribution for item in items}
        assert [by_name[f"f{at}"] for at in range(6)] == pytest.approx(shares[:-1], abs=1e-5)


@pytest.mark.parametrize(
    ("row", "paths"),
    [
        ([1, 0, 4], [["a < 1.5"], ["c in {1, 4}"], []]),
        ([1.5, 2, 3], [["a >= 1.5", "b >= 2"], ["c not in {1, 4}"], []]),
        ([np.nan, -9, np.nan], [["a is missing", "b is missing"], ["c is missing"], []]),
    ],
)
def test_paths_in_words(row, paths):
    explanation = xgbcodegen.explain(handmade.model(TREES, missing=-9), row)
    assert [step.path for step in explanation.steps] == paths


def test_a_base_margin_replaces_the_base():
    made = trained("poisson")
    explanation = xgbcodegen.explain(made.model, made.rows[:1], base_margin=0.75)
    assert explanation.base_margin == [0.75]
    assert_same_bits(explanation.margin, made.margins(made.rows[:1], [0.75]))


def test_the_command_reads_columns_by_name(run):
    Path("m.json").write_bytes(handmade.saved(TREES))
    Path("rows.csv").write_text("id,c,b,a\nx,0,0,0\ny,4,,3\n")
    found = run("explain", "m.json", "rows.csv", "--row", 1, "--json")
    assert found["row"] == {"a": 3, "b": None, "c": 4}
    assert [step["total"] for step in found["steps"]] == [0.75, 16.75, 16.875]
    text = run("explain", "m.json", "rows.csv", "--row", 1)
    assert "   0     3   0.25    0.75  a >= 1.5 and b is missing\n" in text
    assert text.endswith("Margin      16.875\nPrediction  16.875\n")
    assert "no row 2" in run("explain", "m.json", "rows.csv", "--row", 2, status=2)
    assert "has 2 rows" in run("explain", "m.json", "rows.csv", status=2)


@pytest.mark.parametrize("row", [-1, 2])
def test_a_row_that_is_not_there(row):
    with pytest.raises(xgbcodegen.DataError, match=f"no row {row}"):
        xgbcodegen.explain(handmade.model(TREES), np.zeros((2, 3)), row)
