"""What the IR means, in NumPy. Routing is stated here apart from the lowering, as its check.

`rows` is always a float32 matrix in column order, with categories as codes, and results are
two-dimensional until they are `squeezed`.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xgbcodegen.errors import OptionError
from xgbcodegen.ir import CODE_LIMIT, Bools, Decision, Ensemble, Floats, Forest, Ints, Transform

_PAIRS_AT_A_TIME = 1 << 16  # of a row and a tree: small enough to stay in cache


class Router:
    """Sends values down the splits of a forest."""

    def __init__(self, forest: Forest) -> None:
        self._forest = forest
        self._members = np.append(forest.category_sets.keys, np.iinfo(np.int64).max)

    def goes_right(self, splits: Ints, values: Floats) -> Bools:
        """Whether each value takes the right child of its split. Only NaN is missing here."""
        forest = self._forest
        right: Bools = values >= forest.threshold[splits]
        if forest.category_sets:
            sets = forest.category_set[splits]
            coded = (sets >= 0) & (values >= 0) & (values < CODE_LIMIT)
            keys = sets[coded] * CODE_LIMIT + values[coded].astype(np.int64)
            right[coded] = self._members[np.searchsorted(self._members, keys)] == keys
        missing = np.isnan(values)
        if missing.any():
            right |= missing & ~forest.missing_left[splits]
        return right

    def descend(self, rows: Floats) -> Ints:
        """The leaf that each row reaches in each tree, shaped (trees, rows)."""
        roots, row_numbers = self._forest.roots, np.arange(len(rows))
        reached = self.follow(rows, np.tile(row_numbers, len(roots)), np.repeat(roots, len(rows)))
        return reached.reshape(len(roots), len(rows))

    def follow(self, rows: Floats, row_numbers: Ints, starts: Ints) -> Ints:
        """The leaf that each numbered row reaches from the node that goes with it."""
        forest, cells = self._forest, rows.ravel()
        reached, row_start = starts.copy(), row_numbers * rows.shape[1]
        nodes, pairs = reached, np.arange(len(reached))
        while len(nodes):
            feature = forest.feature[nodes]
            if feature.min() < 0:
                reached[pairs] = nodes
                going = np.flatnonzero(feature >= 0)
                nodes, pairs, row_start = nodes[going], pairs[going], row_start[going]
                feature = feature[going]
            right = self.goes_right(nodes, cells[row_start + feature])
            nodes = nodes + 1
            nodes += forest.size[nodes] * right
        return reached


def mark_missing(model: Ensemble, rows: Floats) -> Floats:
    """The rows with NaN in place of the model's missing marker."""
    if model.missing is None:
        return rows
    return np.where(rows == np.float32(model.missing), np.float32("nan"), rows)


def leaf_blocks(model: Ensemble, rows: Floats) -> Iterator[tuple[slice, Ints]]:
    """Successive blocks of rows with their leaves (trees, rows), so that memory stays bounded."""
    router = Router(model.forest)
    step = max(1, _PAIRS_AT_A_TIME // max(1, model.forest.n_trees))
    for start in range(0, len(rows), step):
        block = slice(start, start + step)
        yield block, router.descend(mark_missing(model, rows[block]))


def leaves(model: Ensemble, rows: Floats) -> Ints:
    """The forest node at which each row ends in each tree, shaped (rows, trees)."""
    reached = np.empty((len(rows), model.forest.n_trees), np.int64)
    for block, nodes in leaf_blocks(model, rows):
        reached[block] = nodes.T
    return reached


@np.errstate(over="ignore", invalid="ignore")
def margins(model: Ensemble, rows: Floats, base_margin: Floats | None = None) -> Floats:
    """Each row's margins. `base_margin`, shaped (rows, margins), replaces the model's own."""
    sums = np.empty((len(rows), model.n_margins), np.float32)
    sums[:] = model.base_margin if base_margin is None else base_margin
    if model.linear:
        sums += model.linear.bias
        for values, weights in zip(mark_missing(model, rows).T, model.linear.weights, strict=True):
            np.add(sums, values[:, None] * weights, out=sums, where=~np.isnan(values)[:, None])
        return sums
    forest = model.forest
    groups = [
        (slice(first, first + forest.leaf_width), np.flatnonzero(forest.output == first))
        for first in set(forest.output.tolist())
    ]
    for block, nodes in leaf_blocks(model, rows):
        for outputs, trees in groups:
            terms = forest.value[nodes[trees]]
            terms[0] += sums[block, outputs]
            # Unlike sum, cumsum adds strictly in order.
            sums[block, outputs] = np.cumsum(terms, axis=0, out=terms)[-1]
    return sums


@np.errstate(over="ignore", invalid="ignore")
def outputs(transform: Transform, margins: Floats) -> Floats:
    """The predictions for these margins."""
    one = np.float32(1)
    match transform:
        case Transform.IDENTITY:
            return margins
        case Transform.SIGMOID:
            return one / (_exp(np.minimum(-margins, np.float32(88.7))) + one)
        case Transform.EXP:
            return _exp(margins)
        case Transform.SOFTMAX:
            powers = _exp(margins - margins.max(axis=1, keepdims=True))
            return powers / np.cumsum(powers, axis=1, dtype=np.float64)[:, -1:].astype(np.float32)
        case Transform.ARGMAX:
            return np.asarray(margins.argmax(axis=1, keepdims=True), np.float32)
        case Transform.HINGE:
            return (margins > 0).astype(np.float32)
        case Transform.SORT:
            return np.sort(margins, axis=1)
        case Transform.EXPECTILE:
            tails = np.log1p(_exp(-np.abs(margins)), dtype=np.float64).astype(np.float32)
            steps = np.float32(1e-6) + (np.maximum(margins, 0) + tails)
            steps[:, 0] = margins[:, 0]
            return np.cumsum(steps, axis=1)


def probabilities(model: Ensemble, margins: Floats) -> Floats:
    """What `XGBClassifier.predict_proba` gives for these margins."""
    if _decision(model) is Decision.LARGEST_MARGIN:
        return outputs(Transform.SOFTMAX, margins)
    chances = outputs(model.transform, margins)
    return np.hstack([np.float32(1) - chances, chances]) if model.n_margins == 1 else chances


def classes(model: Ensemble, margins: Floats) -> Ints:
    """The class numbers that `XGBClassifier.predict` gives for these margins."""
    decision = _decision(model)
    if decision is Decision.LARGEST_MARGIN:
        return np.asarray(margins.argmax(axis=1, keepdims=True))
    if decision is Decision.LARGEST_PROBABILITY:
        return np.asarray(probabilities(model, margins).argmax(axis=1, keepdims=True))
    if decision is Decision.EACH_PROBABILITY:
        return (probabilities(model, margins) > 0.5).astype(np.int64)
    assert model.classifier
    return (margins > np.float32(model.classifier.cut)).astype(np.int64)


def labels(model: Ensemble, margins: Floats) -> NDArray[Any]:
    """The same classes by their labels, if the model has any."""
    numbers = classes(model, margins)
    names = model.classifier and model.classifier.labels
    return np.asarray(names)[numbers] if names else numbers


def squeezed(values: NDArray[Any]) -> NDArray[Any]:
    """Shaped as XGBoost shapes a result: without its axis of outputs, if there is only one."""
    return values[:, 0] if values.shape[1] == 1 else values


def _decision(model: Ensemble) -> Decision:
    if model.classifier is None:
        raise OptionError(f"a {model.origin.objective} model has no classes")
    return model.classifier.decision


def _exp(values: Floats) -> Floats:
    """NumPy's float32 exp is several ulp from the C library's; its rounded double is within one."""
    return np.exp(values, dtype=np.float64).astype(np.float32)
