import numpy as np
import pytest

from tests.checks import assert_same_bits, assert_within_4_ulp
from tests.training import KINDS, trained
from xgbcodegen import evaluate


@pytest.mark.parametrize("kind", KINDS)
def test_margins_and_outputs_are_xgboosts(kind):
    example = trained(kind)
    margins = evaluate.margins(example.model, example.rows.astype(np.float32))
    assert_same_bits(margins, example.margins())
    assert_within_4_ulp(evaluate.outputs(example.model.transform, margins), example.predict())


@pytest.mark.parametrize("kind", ["binary", "softprob", "vector_leaves", "linear_classes"])
def test_base_margin_replaces_the_base(kind):
    example = trained(kind)
    base = np.random.default_rng(1).normal(size=example.margins().shape).astype(np.float32)
    margins = evaluate.margins(example.model, example.rows.astype(np.float32), base)
    assert_same_bits(margins, example.margins(base_margin=base))


@pytest.mark.parametrize("kind", ["pruned", "forest", "category_codes", "marker", "root_only"])
def test_leaves_keep_xgboosts_ids(kind):
    example = trained(kind)
    model = example.model
    leaves = evaluate.leaves(model, example.rows.astype(np.float32))
    np.testing.assert_array_equal(model.forest.node_id[leaves], example.predict(pred_leaf=True))


@pytest.mark.parametrize("kind", ["forest", "dart", "category_names"])
def test_a_slice_of_rounds_is_an_iteration_range(kind):
    example = trained(kind)
    margins = evaluate.margins(example.model.select_rounds(1, 2), example.rows.astype(np.float32))
    assert_same_bits(margins, example.predict(output_margin=True, iteration_range=(1, 2)))
