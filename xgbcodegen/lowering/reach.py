"""Which values can reach each node, given every split above it. Ranges are of ranks, so exact."""

from dataclasses import dataclass

import numpy as np

from xgbcodegen.ir import Bools, CodeSets, Ensemble, Forest, Ints
from xgbcodegen.lowering.ranks import INFINITE_RANK, rank_of


@dataclass(frozen=True, eq=False)
class Reach:
    """For each node but a root, what its parent's feature must be for a row to arrive there."""

    low: Ints  # the ranks low to high, inclusive; there are none if low > high
    high: Ints
    codes: dict[int, "Codes"]  # by feature
    choices: dict[int, int]  # of codes, below a categorical split; low and high are one of them
    missing: Bools  # whether a missing value will do
    reachable: Bools  # whether any row at all arrives


def reach(model: Ensemble, *, finite: bool = False) -> Reach:
    """With `finite`, rows hold no infinity, as those that `DMatrix` accepts."""
    forest = model.forest
    end = INFINITE_RANK - finite
    low, high = np.full(forest.n_nodes, -end), np.full(forest.n_nodes, end)
    missing, reachable = np.ones((2, forest.n_nodes), np.bool_)
    codes, choices = _codes_by_feature(model), dict[int, int]()
    marker = None if model.missing is None else rank_of(model.missing)
    ranks, narrowed = rank_of(forest.threshold), last_word(forest)
    for splits in forest.levels:
        left, right, above = forest.left[splits], forest.right[splits], narrowed[splits]
        low[left], high[left] = low[above], np.minimum(high[above], ranks[splits] - 1)
        low[right], high[right] = np.maximum(low[above], ranks[splits]), high[above]
        missing[left] = missing[above] & forest.missing_left[splits]
        missing[right] = missing[above] & ~forest.missing_left[splits]
        coded = splits[forest.category_set[splits] >= 0]
        sides, values = np.c_[forest.left[coded], forest.right[coded]], list[float]()
        facts = np.c_[sides, narrowed[coded], forest.feature[coded], forest.category_set[coded]]
        for outside, inside, last, feature, number in facts.tolist():
            known = codes[feature]
            arriving = choices.get(last, known.every)
            in_set = known.choice_of(forest.category_sets.members(number))
            choices[outside], choices[inside] = arriving & ~in_set, arriving & in_set
            values += known.one_of(choices[outside]), known.one_of(choices[inside])
        low[sides.ravel()], high[sides.ravel()] = rank_of(np.abs(values)), rank_of(values)
        for children in (left, right):
            if marker is not None:
                low[children] += low[children] == marker
                high[children] -= high[children] == marker
            possible = missing[children] | (low[children] <= high[children])
            reachable[children] = reachable[splits] & possible
    return Reach(low, high, codes, choices, missing, reachable)


class Codes:
    """The codes in one feature's sets, and one that stands for all others.

    A choice among them is an integer with a bit for each, which is quick to narrow.
    """

    def __init__(self, sets: CodeSets, marker: float | None) -> None:
        listed = np.unique(sets.codes)
        unlisted = np.setdiff1d(np.arange(len(listed) + 2), listed)
        self.known = np.union1d(listed, unlisted[unlisted != marker][:1])
        self.every = (1 << len(self.known)) - 1
        self._marker_bit = _as_integer(self.known == marker)

    def choice_of(self, codes: Ints) -> int:
        chosen = np.zeros(len(self.known), np.bool_)
        chosen[self.known.searchsorted(codes)] = True
        return _as_integer(chosen)

    def among(self, choice: int) -> Ints:
        packed = np.frombuffer(choice.to_bytes(len(self.known) // 8 + 1, "little"), np.uint8)
        return self.known[np.flatnonzero(np.unpackbits(packed, bitorder="little"))]

    def one_of(self, choice: int) -> float:
        """A value that is among the chosen codes, or -1 if there are none."""
        if not choice:
            return -1
        plain = choice & ~self._marker_bit
        code = float(self.known[(plain or choice).bit_length() - 1])
        return code if plain else code + 0.5  # with a fraction, the marker is a code again


def _as_integer(bits: Bools) -> int:
    return int.from_bytes(np.packbits(bits, bitorder="little").tobytes(), "little")


def _codes_by_feature(model: Ensemble) -> dict[int, Codes]:
    forest = model.forest
    splits = np.flatnonzero(forest.category_set >= 0)
    features, numbers = forest.feature[splits], forest.category_set[splits]
    return {
        feature: Codes(forest.category_sets.take(numbers[features == feature]), model.missing)
        for feature in model.set_features
    }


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
