"""What holds for every row, proved from the trees alone.

Rounding to float32 never reverses an order, so a bound or a direction that holds for each tree
holds for the rounded sum too.
"""

import numpy as np

from xgbcodegen.ir import Bools, Ensemble, Floats, Forest, Ints
from xgbcodegen.lowering.reach import reach

_STEPS_FOR_A_SPLIT = 2_000  # after which a direction counts as not proved

# The values of one feature that are still possible: from, below, and whether missing is.
_Span = tuple[float, float, bool]
_ANY: _Span = (-np.inf, np.inf, True)


class Proofs:
    def __init__(self, model: Ensemble) -> None:
        forest = model.forest
        self._model = model
        self.reachable: Bools = reach(model).reachable
        # The least and the greatest leaf that a row can reach below each node.
        self._low = np.where(self.reachable[:, None], forest.value, np.float32("inf"))
        self._high = np.where(self.reachable[:, None], forest.value, np.float32("-inf"))
        for splits in reversed(forest.levels):
            left, right = forest.left[splits], forest.right[splits]
            self._low[splits] = np.minimum(self._low[left], self._low[right])
            self._high[splits] = np.maximum(self._high[left], self._high[right])

    @np.errstate(over="ignore", invalid="ignore")
    def margin_bounds(self) -> Floats:
        """The least and the greatest that each margin could be, shaped (2, margins)."""
        model, forest = self._model, self._model.forest
        bounds = np.tile(model.base_margin, (2, 1))
        if model.linear:
            free = model.linear.weights.any(axis=0)
            return np.where(free, np.float32([[-np.inf], [np.inf]]), bounds + model.linear.bias)
        margins = forest.output[:, None] + np.arange(forest.leaf_width)
        np.add.at(bounds[0], margins, self._low[forest.roots])
        np.add.at(bounds[1], margins, self._high[forest.roots])
        return bounds

    def never_moves(self, sign: int) -> Bools:
        """Whether each margin never rises (sign 1) or falls (sign -1) as one feature grows.

        Shaped (used features, margins). False means that it is not proved. Two rows that differ
        in one feature part at a split on it, so it is enough to compare each split's two sides.
        """
        model, forest = self._model, self._model.forest
        if model.linear:
            return sign * model.linear.weights <= 0
        low, high = (self._low, self._high) if sign > 0 else (-self._high, -self._low)
        splits = np.flatnonzero(~forest.is_leaf)
        splits = splits[self.reachable[forest.left[splits]] & self.reachable[forest.right[splits]]]
        left, right = forest.left[splits], forest.right[splits]
        at, lanes = np.nonzero(high[right] > low[left])
        moves = low[right[at], lanes] > high[left[at], lanes]
        doubtful = splits[at]
        row_of = np.zeros(model.n_features, np.int64)
        row_of[list(model.used_features)] = np.arange(len(model.used_features))
        rows, margins = (
            row_of[forest.feature[doubtful]],
            forest.output[forest.tree_of[doubtful]] + lanes,
        )

        proved = np.ones((len(model.used_features), model.n_margins), np.bool_)
        proved[row_of[list(model.set_features)]] = False
        proved[rows[moves], margins[moves]] = False
        still_open = proved[rows, margins]
        for split, lane, row, margin in np.c_[doubtful, lanes, rows, margins][still_open].tolist():
            if proved[row, margin]:
                proved[row, margin] = _right_is_never_higher(
                    forest, split, low[:, lane], high[:, lane]
                )
        return proved

    def missing_routes(self) -> tuple[Ints, Ints, Floats, Floats]:
        """For each used feature, how many reachable splits send missing left and right, and the
        values (from, below) that take the same side at all of them, which may be none.
        """
        model, forest = self._model, self._model.forest
        splits = self.reachable & ~forest.is_leaf
        sides = splits & forest.missing_left, splits & ~forest.missing_left
        lefts, rights = (np.bincount(forest.feature[s], minlength=model.n_features) for s in sides)
        start, stop = np.full((2, model.n_features), np.float32([[-np.inf], [np.inf]]))
        np.fmin.at(stop, forest.feature[sides[0]], forest.threshold[sides[0]])
        np.fmax.at(start, forest.feature[sides[1]], forest.threshold[sides[1]])
        used = list(model.used_features)
        return lefts[used], rights[used], start[used], stop[used]

    def dead_branches(self) -> Ints:
        """The nodes that no row reaches, although some row reaches their parent."""
        return np.flatnonzero(~self.reachable & self.reachable[self._model.forest.parent])


def _right_is_never_higher(forest: Forest, split: int, low: Floats, high: Floats) -> bool:
    """Compare the leaves of a split's two sides that rows alike in the other features can reach."""
    feature = forest.feature[split]
    pending: list[tuple[int, int, dict[int, _Span]]] = [
        (forest.left[split], forest.right[split], {})
    ]
    for _ in range(_STEPS_FOR_A_SPLIT):
        if not pending:
            return True
        left, right, spans = pending.pop()
        if high[right] <= low[left]:
            continue
        node = left if forest.size[left] >= forest.size[right] else right
        if forest.is_leaf[node]:
            return False
        tested, threshold = forest.feature[node], forest.threshold[node]
        start, stop, missing = spans.get(tested, _ANY)
        missing_left = forest.missing_left[node]
        for child, span in (
            (forest.left[node], (start, min(stop, threshold), missing and missing_left)),
            (forest.right[node], (max(start, threshold), stop, missing and not missing_left)),
        ):
            # Both rows may take any side of a set test, which is more pairs than can occur.
            free = tested == feature or np.isnan(threshold)
            if free or span[0] < span[1] or span[1] == np.inf or span[2]:
                narrowed = spans if free else spans | {tested: span}
                pending.append(
                    (child, right, narrowed) if node == left else (left, child, narrowed)
                )
    return False
