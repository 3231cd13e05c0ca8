from dataclasses import replace

import numpy as np
import pytest

from tests.training import KINDS, trained
from xgbcodegen import evaluate
from xgbcodegen.lowering.probes import probe
from xgbcodegen.lowering.reach import reach

TREE_KINDS = [kind for kind in KINDS if "linear" not in kind and kind != "no_rounds"]


@pytest.mark.parametrize("kind", TREE_KINDS)
def test_xgboost_finds_every_reachable_leaf_in_the_probes(kind):
    example = trained(kind)
    model = example.model
    forest, probes = model.forest, probe(model)
    reached = example.predict(np.vstack([probes.rows, example.rows]), pred_leaf=True)
    by_probes = {(t, leaf) for row in reached[: len(probes.rows)] for t, leaf in enumerate(row)}
    nodes = np.flatnonzero(forest.is_leaf & reach(model, finite=True).reachable)
    assert by_probes == set(zip(forest.tree_of[nodes], forest.node_id[nodes], strict=True))
    assert by_probes >= {(t, leaf) for row in reached for t, leaf in enumerate(row)}
    assert probes.leaves_covered == probes.leaves_reachable == len(nodes)


@pytest.mark.parametrize("kind", ["regression", "category_codes", "leaf_wise"])
def test_any_change_to_a_split_moves_some_probe(kind):
    model = trained(kind).model
    forest, rows = model.forest, probe(model).rows.astype(np.float32)
    before, limits = evaluate.leaves(model, rows), reach(model)

    def is_noticed(column, node, value):
        changed = getattr(forest, column).copy()
        changed[node] = value
        after = evaluate.leaves(replace(model, forest=replace(forest, **{column: changed})), rows)
        return (after != before).any()

    for node in np.flatnonzero(~forest.is_leaf)[:60]:
        if limits.missing[forest.left[node]] or limits.missing[forest.right[node]]:
            assert is_noticed("missing_left", node, not forest.missing_left[node])
        for child, end in ((forest.left[node], -np.inf), (forest.right[node], np.inf)):
            if forest.category_set[node] < 0 and limits.low[child] <= limits.high[child]:
                moved = np.nextafter(forest.threshold[node], np.float32(end))
                assert is_noticed("threshold", node, moved)


def test_doubles_round_across_every_threshold():
    model = trained("regression").model
    forest, rows = model.forest, probe(model).rows
    for node in forest.roots:
        column, threshold = rows[:, forest.feature[node]], forest.threshold[node]
        assert ((column < float(threshold)) & (column.astype(np.float32) == threshold)).any()
