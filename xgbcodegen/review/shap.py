"""Exact TreeSHAP, as `Booster.predict(pred_contribs=True)`, for many trees and rows at once.

For a leaf and a feature on its path, let z be the share of the cover that passes the path's tests
on that feature, o be 1 if the row passes them and 0 if not, and f(t) = z (1 - t) + o t. The leaf
credits the feature with its value times the integral over [0, 1] of (o - z) times the other
features' f(t). That is a polynomial, so Gauss-Legendre quadrature with a few points is exact.
Leaves share their paths, so one pass down builds the products and one pass up sums them.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.polynomial.legendre import leggauss

from xgbcodegen import evaluate
from xgbcodegen.errors import OptionError
from xgbcodegen.ir import Doubles, Ensemble, Floats, Forest, Ints
from xgbcodegen.lowering.reach import last_word
from xgbcodegen.review.importance import NO_STATISTICS

_CELLS_AT_A_TIME = 1 << 16  # of a node and a row: small enough to stay in cache
_NODES_AT_A_TIME = 1 << 11


def can_attribute(model: Ensemble) -> bool:
    return model.forest.cover is not None or not model.forest.n_trees


@np.errstate(over="ignore", invalid="ignore")
def contributions(model: Ensemble, rows: Floats, base_margin: Floats | None = None) -> Floats:
    """Shaped (rows, margins, features + 1). The last column is the expected margin."""
    if not can_attribute(model):
        raise OptionError(f"contributions need covers, but {NO_STATISTICS}")
    rows = evaluate.mark_missing(model, rows)
    credit = np.zeros((model.n_margins, model.n_features + 1, len(rows)))
    credit[:, -1] = (model.base_margin[None] if base_margin is None else base_margin).T
    if model.linear:
        products = model.linear.weights.T[:, :, None] * rows.T
        credit[:, :-1] = np.where(np.isnan(rows.T), 0, products)
        credit[:, -1] += model.linear.bias[:, None]
    forest, columns = model.forest, np.ascontiguousarray(rows.T)
    nodes_at_a_time = max(_NODES_AT_A_TIME, _CELLS_AT_A_TIME // max(1, len(rows)))
    firsts = np.unique(forest.roots // nodes_at_a_time, return_index=True)[1]
    for start, stop in pairwise([*firsts.tolist(), forest.n_trees]):
        trees = forest.select(start, stop)
        step = max(1, _CELLS_AT_A_TIME // trees.n_nodes)
        for lane in range(forest.leaf_width):
            plan = _Plan(trees, lane)
            np.add.at(credit[:, -1], trees.output + lane, plan.expected[:, None])
            for first in range(0, len(rows) if plan.levels else 0, step):
                block = slice(first, first + step)
                credit[plan.margins, plan.features, block] += plan.credit(columns[:, block])
    return np.ascontiguousarray(credit.transpose(2, 0, 1), np.float32)


@dataclass(frozen=True)
class _Level:
    """The splits at one depth. Their children are all the left ones, then all the right ones."""

    splits: Ints
    place: Ints  # of each split among the children of the level above
    children: Ints
    earlier: Ints  # for each split, where the last test of its feature led, or else the root
    slot: Ints  # for each split, the (margin, feature) pair that it credits
    # For each point, child and state, where a state counts the tests that the row passes: those
    # before this split (1), and this one too (2).
    factor: Doubles  # what the child multiplies the product by
    share: Doubles  # what it adds to the weighted (o - z) / f(t) of its feature


class _Plan:
    """All that a few trees need and that does not depend on the rows."""

    def __init__(self, trees: Forest, lane: int) -> None:
        assert trees.cover is not None
        self._trees, self._router = trees, evaluate.Router(trees)
        splits = np.flatnonzero(~trees.is_leaf)
        earlier = last_word(trees)
        cover, value = trees.cover.astype(np.float64), trees.value[:, lane].astype(np.float64)
        above = cover[trees.parent]
        passing = np.divide(cover, above, out=np.full(trees.n_nodes, 0.5), where=above > 0)

        z, reach = np.ones((2, trees.n_nodes))
        distinct = np.zeros(trees.n_nodes, np.int64)
        for level in trees.levels:
            for child in (trees.left[level], trees.right[level]):
                z[child] = z[earlier[level]] * passing[child]
                reach[child] = reach[level] * passing[child]
                distinct[child] = distinct[level] + (trees.depth[earlier[level]] == 0)
        self.expected = np.add.reduceat(reach * value, trees.roots)

        width = trees.feature.max() + 2
        keys = (trees.output[trees.tree_of] + lane) * width + trees.feature
        pairs = np.unique(keys[splits])
        self.margins, self.features = np.divmod(pairs, width)

        points, masses = leggauss(max(1, (int(distinct.max()) + 1) // 2))
        t, weights = (points[:, None] + 1) / 2, masses[:, None] / 2
        place = np.zeros(trees.n_nodes, np.int64)
        self.levels = []
        for level in trees.levels:
            children = np.concatenate([trees.left[level], trees.right[level]])
            place[children] = np.arange(len(children))
            z_now, z_before = z[children], np.tile(z[earlier[level]], 2)
            before, failed = z_before * (1 - t) + t, z_now * (1 - t)
            factor, share = np.zeros((2, len(t), len(children), 3))
            factor[..., 0] = passing[children]
            factor[..., 1] = failed / before
            factor[..., 2] = (failed + t) / before
            factor *= np.where(trees.is_leaf[children], value[children], 1)[:, None]
            share[..., 1] = weights * (-1 / (1 - t) - (1 - z_before) / before)
            share[..., 2] = weights * ((1 - z_now) / (failed + t) - (1 - z_before) / before)
            self.levels.append(
                _Level(
                    splits=level,
                    place=place[level],
                    children=children,
                    earlier=earlier[level],
                    slot=np.searchsorted(pairs, keys[level]),
                    factor=factor.reshape(len(t), -1),
                    share=share.reshape(len(t), -1),
                )
            )

    def credit(self, columns: Floats) -> Doubles:
        """The credit of each (margin, feature) pair for each row, given (features, rows)."""
        n_rows = columns.shape[1]
        passes = np.ones((self._trees.n_nodes, n_rows), np.bool_)
        states: list[Ints] = []
        products: list[Doubles] = []
        for level in self.levels:
            values = columns[self._trees.feature[level.splits]]
            right = self._router.goes_right(
                np.broadcast_to(level.splits[:, None], values.shape), values
            )
            before = passes[level.earlier]
            now = np.stack([before & ~right, before & right])
            passes[level.children] = now.reshape(-1, n_rows)
            count = now.view(np.uint8) + before.view(np.uint8)
            state = count + np.arange(0, 3 * len(level.children), 3).reshape(2, -1, 1)
            product = level.factor.take(state, axis=1, mode="clip")
            if products:
                product *= products[-1].take(level.place, axis=1)[:, None]
            states.append(state)
            products.append(product.reshape(len(product), -1, n_rows))

        total = np.zeros(len(self.features) * n_rows)
        for level in reversed(self.levels):
            share = level.share.take(states.pop(), axis=1, mode="clip")
            sums = products.pop().reshape(share.shape)
            cells = level.slot[:, None] * n_rows + np.arange(n_rows)
            credit = np.einsum("pcsr,pcsr->sr", share, sums)
            total += np.bincount(cells.ravel(), credit.ravel(), len(total))
            if products:
                products[-1][:, level.place] = sums[:, 0] + sums[:, 1]
        return total.reshape(-1, n_rows)
