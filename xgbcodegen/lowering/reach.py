"""Which values can reach each node, given every split above it. Ranges are of ranks, so exact."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from xgbcodegen.ir import Bools, Ensemble, Forest, Ints
from xgbcodegen.lowering.ranks import INFINITE_RANK, rank_of


@dataclass(frozen=True, eq=False)
class Reach:
    """For each node but a root, what its parent's feature must be for a row to arrive there."""

    low: Ints  # the ranks low to high, inclusive; there are none if low > high
    high: Ints
    codes: dict[int, frozenset[int]]  # below a categorical split; low and high are one of them
    missing: Bools  # whether a missing value will do
    reachable: Bools  # whether any row at all arrives


def reach(model: Ensemble, *, finite: bool = False) -> Reach:
    """With `finite`, rows hold no infinity, as those that `DMatrix` accepts."""
    forest = model.forest
    end = INFINITE_RANK - finite
    low, high = np.full(forest.n_nodes, -end), np.full(forest.n_nodes, end)
    missing, reachable = np.ones((2, forest.n_nodes), np.bool_)
    codes: dict[int, frozenset[int]] = {}
    all_codes = category_codes(model)
    marker = None if model.missing is None else rank_of(model.missing)
    ranks, narrowed = rank_of(forest.threshold), last_word(forest)
    for splits in forest.levels:
        left, right, above = forest.left[splits], forest.right[splits], narrowed[splits]
        low[left], high[left] = low[above], np.minimum(high[above], ranks[splits] - 1)
        low[right], high[right] = np.maximum(low[above], ranks[splits]), high[above]
        missing[left] = missing[above] & forest.missing_left[splits]
        missing[right] = missing[above] & ~forest.missing_left[splits]
        coded = splits[forest.category_set[splits] >= 0]
        for split in coded.tolist():
            arriving = codes.get(int(narrowed[split]), all_codes[forest.feature[split]])
            inside = arriving.intersection(forest.category_sets[forest.category_set[split]])
            codes[split + 1], codes[int(forest.right[split])] = arriving - inside, inside
        for children in (forest.left[coded], forest.right[coded]):
            one = np.array([_one_of(codes[child], model.missing) for child in children.tolist()])
            low[children], high[children] = rank_of(np.abs(one)), rank_of(one)
        for children in (left, right):
            if marker is not None:
                low[children] += low[children] == marker
                high[children] -= high[children] == marker
            possible = missing[children] | (low[children] <= high[children])
            reachable[children] = reachable[splits] & possible
    return Reach(low, high, codes, missing, reachable)


def category_codes(model: Ensemble) -> dict[int, frozenset[int]]:
    """For each feature with sets, the codes in them, and one code that stands for all others."""
    forest = model.forest
    splits = np.flatnonzero(forest.category_set >= 0)
    pairs = zip(forest.feature[splits].tolist(), forest.category_set[splits].tolist(), strict=True)
    found: dict[int, set[int]] = defaultdict(set)
    for feature, number in set(pairs):
        found[feature].update(forest.category_sets[number])
    for codes in found.values():
        others = (code for code in range(len(codes) + 2) if code not in codes)
        codes.add(next(code for code in others if code != model.missing))
    return {feature: frozenset(codes) for feature, codes in found.items()}


def _one_of(codes: frozenset[int], marker: float | None) -> float:
    """A value that is among the codes, or -1 if there are none."""
    for code in codes:
        if code != marker:
            return code
    return min(codes) + 0.5 if codes else -1  # with a fraction, the marker is a code again


def last_word(forest: Forest) -> Ints:
    """For each split, the deepest node on its path that narrows its feature, or else its root."""
    word = np.arange(forest.n_nodes)
    climbing = np.flatnonzero(~forest.is_leaf)
    while len(climbing):
        parents = forest.parent[word[climbing]]
        going = (parents >= 0) & (forest.feature[parents] != forest.feature[climbing])
        climbing = climbing[going]
        word[climbing] = parents[going]
    return word
