"""The category sets of a model's splits, ready for a template to join."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from xgbcodegen.codegen.features import NamedFeature
from xgbcodegen.codegen.languages import Functions
from xgbcodegen.ir import CodeSets, Forest
from xgbcodegen.ir.arrays import starts_of

_WIDTH = 100
_MOST_IN_A_LINE = 12
_ALWAYS_LISTED = 16  # a set this small is clearer as it is


@dataclass(frozen=True)
class CategorySet:
    """The listed codes or, if `all_below` is not 0, every code below it but those listed."""

    feature: NamedFeature
    codes: Sequence[int]
    all_below: int
    node: int
    inline: bool  # if not, it is among its tree's `large_sets`

    @property
    def literals(self) -> list[str]:
        """The listed categories as strings or integers: their names, or else their codes."""
        return list(map(self.feature.spelling(None).__getitem__, self.codes))

    def constants(self, prefix: str) -> list[str]:
        """The listed categories as named constants, or else as codes."""
        return list(map(self.feature.spelling(prefix).__getitem__, self.codes))

    def lines(self, prefix: str | None, start: str, between: str, end: str = "") -> list[str]:
        """The constants, or without a prefix the literals, at most 12 to a line."""
        texts = self.literals if prefix is None else self.constants(prefix)
        widest = max(map(len, texts), default=1) + len(between)
        step = min(_MOST_IN_A_LINE, max(1, (_WIDTH - len(start.expandtabs(4))) // widest))
        return [
            f"{start}{between.join(texts[at : at + step])}{end}"
            for at in range(0, len(texts), step)
        ]


def category_sets(
    forest: Forest, features: Sequence[NamedFeature], functions: Functions
) -> Iterator[tuple[int, CategorySet]]:
    """Each categorical split of the forest, with its set."""
    nodes = np.flatnonzero(forest.category_set >= 0)
    listings = list(_listings(forest.category_sets, functions.complements))
    columns = (nodes, forest.feature[nodes], forest.category_set[nodes], forest.node_id[nodes])
    most = functions.max_inline_members
    for node, column, number, node_id in zip(*(each.tolist() for each in columns), strict=True):
        codes, all_below = listings[number]
        inline = most is None or (0 < len(codes) <= most and not all_below)
        yield node, CategorySet(features[column], codes, all_below, node_id, inline)


def _listings(sets: CodeSets, may_complement: bool) -> Iterator[tuple[list[int], int]]:
    """XGBoost picks a few categories for one side, and often stores all those of the other."""
    crowded = may_complement & (sets.sizes > _ALWAYS_LISTED) & (3 * sets.sizes > 2 * sets.last)
    ends = np.where(crowded, sets.last + 1, 0)
    turned, starts = sets.take(np.flatnonzero(crowded)), starts_of(ends[crowded])
    is_gap = np.ones(ends.sum(), np.bool_)
    is_gap[np.repeat(starts, turned.sizes) + turned.codes] = False
    n_gaps = ends[crowded] - turned.sizes
    gaps = iter(CodeSets(np.flatnonzero(is_gap) - np.repeat(starts, n_gaps), n_gaps))
    others = iter(sets.take(np.flatnonzero(~crowded)))
    return ((next(gaps if end else others), end) for end in ends.tolist())
