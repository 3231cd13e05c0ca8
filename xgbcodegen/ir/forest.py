"""All of a model's trees as one set of read-only columns, so that NumPy works on them at once."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NoReturn, Self

import numpy as np

from xgbcodegen.errors import ModelError
from xgbcodegen.ir.arrays import Bools, Floats, Ints, freeze_arrays, starts_of
from xgbcodegen.ir.sets import CODE_LIMIT, CodeSets

MAX_DEPTH = 10_000


@dataclass(frozen=True, eq=False)
class RawTrees:
    """Trees as a reader found them, end to end: unchecked, and with any pruned nodes.

    Children count from the start of their own tree, whose first node is its root.
    """

    lengths: Ints
    output: Ints
    left: Ints
    right: Ints
    feature: Ints
    threshold: Floats
    missing_left: Bools
    value: Floats
    set_nodes: Ints = field(default_factory=lambda: np.zeros(0, np.int64))  # places in a column
    sets: CodeSets = field(default_factory=lambda: CodeSets.of([]))  # one for each of those
    node_id: Ints | None = None  # if not the place in the tree
    gain: Floats | None = None
    cover: Floats | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Forest:
    """Trees in summation order. Nodes are in pre-order, left child first, and all are attached.

    A node is its index in the columns, so the subtree of `n` is `n : n + size[n]`. A missing
    value goes to the side that `missing_left` gives. Any other goes right when it is at least
    `threshold` or, at a categorical split, when its code is in the node's set.
    """

    starts: Ints  # tree t owns the nodes starts[t] : starts[t + 1]
    output: Ints  # for each tree, the first margin that it feeds
    left: Ints  # -1 at a leaf
    right: Ints  # -1 at a leaf
    feature: Ints  # -1 at a leaf
    threshold: Floats  # NaN at leaves and categorical splits; may be infinite
    missing_left: Bools
    category_set: Ints  # index into category_sets, or -1
    value: Floats  # (nodes, leaf_width): what a leaf adds, with any DART weight; 0 at a split
    node_id: Ints  # XGBoost's number for the node
    depth: Ints
    size: Ints
    gain: Floats | None
    cover: Floats | None
    category_sets: CodeSets  # distinct, and each in ascending order

    def __post_init__(self) -> None:
        freeze_arrays(self)

    def __repr__(self) -> str:
        return f"<Forest of {self.n_trees} trees and {self.n_nodes} nodes>"

    @property
    def n_trees(self) -> int:
        return len(self.output)

    @property
    def n_nodes(self) -> int:
        return len(self.left)

    @property
    def leaf_width(self) -> int:
        """How many margins a leaf feeds: 1, or all of them for vector leaves."""
        return int(self.value.shape[1])

    @property
    def roots(self) -> Ints:
        return self.starts[:-1]

    @cached_property
    def is_leaf(self) -> Bools:
        return self.left < 0

    @cached_property
    def tree_of(self) -> Ints:
        """The tree that each node belongs to."""
        return np.repeat(np.arange(self.n_trees), np.diff(self.starts))

    @cached_property
    def parent(self) -> Ints:
        """Each node's parent, or -1 at a root."""
        parent = np.full(self.n_nodes, -1)
        splits = np.flatnonzero(~self.is_leaf)
        parent[self.left[splits]] = parent[self.right[splits]] = splits
        return parent

    @cached_property
    def levels(self) -> tuple[Ints, ...]:
        """The splits at each depth, for passes that go down or up all trees together."""
        splits = np.flatnonzero(~self.is_leaf)
        depth = self.depth[splits].astype(np.int16)  # narrow keys get NumPy's radix sort
        by_depth = splits[np.argsort(depth, kind="stable")]
        return tuple(np.split(by_depth, np.cumsum(np.bincount(depth)))[:-1])

    def select(self, start: int, stop: int) -> Self:
        """The trees `start : stop`."""
        first = self.starts[start]
        nodes = slice(first, self.starts[stop])
        leaf = self.is_leaf[nodes]
        sets = self.category_set[nodes].copy()
        category_sets, sets[sets >= 0] = self.category_sets.distinct(sets[sets >= 0])
        return replace(
            self,
            starts=self.starts[start : stop + 1] - first,
            output=self.output[start:stop],
            left=np.where(leaf, -1, self.left[nodes] - first),
            right=np.where(leaf, -1, self.right[nodes] - first),
            feature=self.feature[nodes],
            threshold=self.threshold[nodes],
            missing_left=self.missing_left[nodes],
            category_set=sets,
            value=self.value[nodes],
            node_id=self.node_id[nodes],
            depth=self.depth[nodes],
            size=self.size[nodes],
            gain=None if self.gain is None else self.gain[nodes],
            cover=None if self.cover is None else self.cover[nodes],
            category_sets=category_sets,
        )

    @classmethod
    def empty(cls) -> Self:
        none = np.zeros(0, np.int64)
        floats = np.zeros(0, np.float32)
        return cls.build(RawTrees(none, none, none, none, none, floats, none > 0, floats[:, None]))

    @classmethod
    def build(cls, raw: RawTrees) -> Self:
        """Check that the nodes form trees, drop the pruned ones and put the rest in pre-order."""
        walk = _Walk(raw)
        size, depth, place = (np.zeros(len(raw.left), np.int64) for _ in range(3))
        size[walk.seen] = 1
        for splits, left, right in reversed(walk.levels):
            size[splits] += size[left] + size[right]
        starts = np.concatenate([[0], np.cumsum(size[walk.roots])])
        place[walk.roots] = starts[:-1]
        for level, (splits, left, right) in enumerate(walk.levels, 1):
            place[left] = place[splits] + 1
            place[right] = place[left] + size[left]
            depth[left] = depth[right] = level
        kept = np.empty(starts[-1], np.int64)
        kept[place[walk.seen]] = np.flatnonzero(walk.seen)

        size = size[kept]
        leaf = size == 1
        left = np.where(leaf, -1, np.arange(len(kept)) + 1)
        category_sets, category_set = _category_sets(raw, walk, kept, leaf)
        numeric = ~leaf & (category_set < 0)
        feature, threshold, value = raw.feature[kept], raw.threshold[kept], raw.value[kept]
        walk.reject(kept, ~leaf & (feature < 0), "splits on a negative feature index")
        walk.reject(kept, numeric & np.isnan(threshold), "has a threshold that is not a number")
        walk.reject(
            kept,
            leaf & ~np.isfinite(value).all(axis=1),
            "has a leaf value that is not finite, so training diverged or the file is damaged",
        )
        return cls(
            starts=starts,
            output=raw.output,
            left=left,
            right=np.where(leaf, -1, left + size[left]),
            feature=np.where(leaf, -1, feature),
            threshold=np.where(numeric, threshold, np.float32("nan")),
            missing_left=raw.missing_left[kept] & ~leaf,
            category_set=category_set,
            value=np.where(leaf[:, None], value, np.float32(0)),
            node_id=walk.node_id[kept],
            depth=depth[kept],
            size=size,
            gain=None if raw.gain is None else np.where(leaf, np.float32(0), raw.gain[kept]),
            cover=None if raw.cover is None else raw.cover[kept],
            category_sets=category_sets,
        )


class _Walk:
    """A breadth-first walk from every root, which fails where the nodes are not a tree."""

    def __init__(self, raw: RawTrees) -> None:
        if (raw.lengths < 1).any():
            raise ModelError(f"tree {np.argmin(raw.lengths)} has no nodes")
        self.roots = starts_of(raw.lengths)
        self.tree = np.repeat(np.arange(len(raw.lengths)), raw.lengths)
        first = self.roots[self.tree]
        self.node_id = np.arange(len(first)) - first if raw.node_id is None else raw.node_id
        self.seen = np.zeros(len(first), np.bool_)
        self.seen[self.roots] = True
        self.levels: list[tuple[Ints, Ints, Ints]] = []

        length = raw.lengths[self.tree]
        stray = (raw.left < 0) | (raw.left >= length) | (raw.right < 0) | (raw.right >= length)
        claim = np.zeros(len(first), np.int64)
        nodes = self.roots
        while len(splits := nodes[raw.left[nodes] != -1]):
            if len(self.levels) == MAX_DEPTH:
                self.fail(splits[0], f"is deeper than the limit of {MAX_DEPTH:,} levels")
            self.reject(splits, stray[splits], "has a child outside the tree")
            left, right = raw.left[splits] + first[splits], raw.right[splits] + first[splits]
            nodes = np.concatenate([left, right])
            claim[nodes] = order = np.arange(len(nodes))
            twice = self.seen[nodes] | (claim[nodes] != order)
            self.reject(
                nodes, twice, "is reached twice, so the nodes form a cycle or share a child"
            )
            self.seen[nodes] = True
            self.levels.append((splits, left, right))

    def reject(self, nodes: Ints, faulty: Bools, problem: str) -> None:
        if faulty.any():
            self.fail(nodes[np.argmax(faulty)], problem)

    def fail(self, node: int, problem: str) -> NoReturn:
        raise ModelError(f"node {self.node_id[node]} of tree {self.tree[node]} {problem}")


def _category_sets(raw: RawTrees, walk: _Walk, kept: Ints, leaf: Bools) -> tuple[CodeSets, Ints]:
    """The distinct sets, and each kept node's number among them."""
    if (stray := (raw.sets.codes < 0) | (raw.sets.codes >= CODE_LIMIT)).any():
        walk.reject(raw.set_nodes[raw.sets.owners], stray, "has a category code out of range")
    numbers = np.full(len(raw.left), -1)
    numbers[raw.set_nodes] = np.arange(len(raw.set_nodes))
    numbers = np.where(leaf, -1, numbers[kept])
    sets, numbers[numbers >= 0] = raw.sets.sorted().distinct(numbers[numbers >= 0])
    return sets, numbers
